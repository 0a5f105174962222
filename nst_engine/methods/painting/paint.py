"""The default method: reading a request, planning its stages, and handing them to a `Painter`."""

from collections.abc import Sequence

from PIL import Image

from nst_engine.errors import ImageError, RequestError
from nst_engine.images.compositing import Compositor, enlargement_base
from nst_engine.images.inputs import load_as, load_matching, load_styles
from nst_engine.images.reading import ImageSource
from nst_engine.images.resizing import fit, resize, with_alpha
from nst_engine.methods.painting.painter import Painter
from nst_engine.methods.painting.regions import Region
from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.methods.scene import read_scene, require_subject
from nst_engine.network.canvas import Canvas, to_image
from nst_engine.optimize.stages import Resources, StageRunner
from nst_engine.optimize.steps import Rendering, Steps
from nst_engine.optimize.style import Blend
from nst_engine.spec.built_in import calibration_of
from nst_engine.spec.requests import ClipRequest, EnlargeRequest, Style, StylizeRequest, weighted
from nst_engine.spec.schedule import (
    FINEST,
    default_size,
    doubled,
    enlarging_plan,
    painted_size,
    whole_plan,
)
from nst_engine.spec.settings import Area


def paint(request: StylizeRequest[ImageSource], resources: Resources) -> Steps[Rendering]:
    """Read a request's photo, study it, and paint it."""
    settings = request.settings
    size = settings.size or default_size(settings.quality, resources.network.device.is_gpu)
    scene = read_scene(request.photo, request.mask, size, settings, resources.segmenter)
    if request.background:
        require_subject(scene.regions)
    study = PhotoStudy.of(resources.network, scene.compositor.shrunk(FINEST).photo, scene.regions)
    picture = yield from paint_studied(request, resources, scene.compositor, study)
    return Rendering(picture, has_subject=scene.regions.has_subject)


def paint_studied(
    request: StylizeRequest[ImageSource], resources: Resources, compositor: Compositor, study: PhotoStudy
) -> Steps[Image.Image]:
    """Paint a photo that has been read and studied. A large one is painted small, and then enlarged."""
    settings, thumbnail = request.settings, compositor.shrunk(FINEST)
    photo, size = compositor.working(compositor.photo), max(compositor.photo.size)
    small = photo if size == painted_size(size) else compositor.working(thumbnail.photo)
    draft = (
        None
        if request.draft is None
        else compositor.working(load_matching("The draft", request.draft, small))
    )
    regions = styled_regions(request, thumbnail.photo, size, study)
    plan = whole_plan(settings.quality, size, min(photo.size) / size, from_draft=draft is not None)

    painter = Painter(StageRunner(resources, plan, thumbnail.finish), small, study, regions, settings)
    pixels = yield from painter.coarse_to_fine(small, [stage for stage in plan if not stage.enlarges], draft)
    pixels = yield from painter.enlarge(pixels, photo, [stage for stage in plan if stage.enlarges])
    return compositor.finish(to_image(pixels))


def enlarge(request: EnlargeRequest[ImageSource], resources: Resources) -> Steps[Rendering]:
    """Read a finished picture, and go on from it to a larger size. Its skin stays as it is."""
    settings = request.settings
    small = load_as("The picture", request.picture, None)
    start = max(small.size)
    size = settings.size or doubled(start)
    if size <= start:
        raise ImageError(f"is {start} pixels long already, so cannot be enlarged to {size}", "The picture")
    photo = large = resize(small, fit(small.size, size))
    if request.photo is not None:
        scene = read_scene(request.photo, request.mask, size, settings, resources.segmenter, like=large)
        found, original, mask = scene.regions, scene.compositor.photo, scene.compositor.mask
        if settings.area is Area.CUTOUT:  # Its edge is found again at the new size.
            large = with_alpha(large.convert("RGB"), original)
        photo = with_alpha(original.convert("RGB"), large)
    elif request.mask is not None or settings.area in (Area.SUBJECT, Area.BACKGROUND):
        raise RequestError("A mask or an area needs the photo, for the parts that stay the photo.")
    else:
        found, mask = resources.segmenter.regions(small), None
    compositor = Compositor(enlargement_base(small, photo, mask) if mask else large, mask, settings.colors)
    thumbnail, plan = compositor.shrunk(FINEST), enlarging_plan(settings.quality, start, size)
    study, picture = PhotoStudy.of(resources.network, photo, found), compositor.working(small)
    regions = styled_regions(request, thumbnail.photo, size, study)

    painter = Painter(StageRunner(resources, plan, thumbnail.finish), picture, study, regions, settings)
    pixels = Canvas.of(picture, start, resources.network.device.place).pixels
    pixels = yield from painter.enlarge(pixels, photo, plan)
    return Rendering(compositor.finish(to_image(pixels)), has_subject=found.has_subject)


def styled_regions(
    request: StylizeRequest[ImageSource] | EnlargeRequest[ImageSource] | ClipRequest[ImageSource],
    photo: Image.Image,
    size: int,
    study: PhotoStudy,
) -> list[Region]:
    """Read the request's styles, and give each its part of the picture."""

    def blend(styles: Sequence[Style[ImageSource]]) -> Blend:
        paintings = load_styles(weighted(styles), size)
        calibrations = [calibration_of(style.image) for style in styles if style.weight]
        return Blend.for_photo(paintings, photo, request.settings, calibrations)

    if not request.background:
        return [Region(blend(request.styles))]
    return [
        Region(blend(request.styles), study.subject),
        Region(blend(request.background), 1 - study.subject),
    ]
