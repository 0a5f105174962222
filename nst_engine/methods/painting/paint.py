"""The default method: a photo's pixels are optimized at each size, from coarse to fine (Gatys et al., 2017).

The *ground* is the photo in the painting's colours, and the *paint* is the picture minus its ground.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from PIL import Image
from torch import Tensor

from nst_engine.errors import ImageError, RequestError
from nst_engine.hardware.memory import history_length, release_memory
from nst_engine.images.compositing import Compositor, enlargement_base
from nst_engine.images.inputs import load_as, load_matching, load_styles
from nst_engine.images.reading import ImageSource
from nst_engine.images.resizing import fit, resize, with_alpha
from nst_engine.methods.painting.legibility import legible
from nst_engine.methods.painting.likeness import Likeness
from nst_engine.methods.painting.loss import balance, painting_terms
from nst_engine.methods.painting.magnify import magnified, pulled_back
from nst_engine.methods.painting.regions import Region, with_skin
from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.methods.painting.target import StyleTarget
from nst_engine.methods.painting.underpainting import Underpainting, covered, lay_over
from nst_engine.methods.scene import read_scene, require_subject
from nst_engine.network.canvas import Canvas, to_image
from nst_engine.optimize.objective import Objective
from nst_engine.optimize.preconditioner import Preconditioner
from nst_engine.optimize.solver import FIRST_MOVE, LBFGS
from nst_engine.optimize.stages import Resources, StageRunner
from nst_engine.optimize.steps import Rendering, Steps
from nst_engine.optimize.style import Blend
from nst_engine.spec.built_in import calibration_of
from nst_engine.spec.requests import ClipRequest, EnlargeRequest, Style, StylizeRequest, weighted
from nst_engine.spec.schedule import (
    COARSEST,
    FINEST,
    TIERS,
    Stage,
    default_size,
    doubled,
    enlarging_plan,
    painted_size,
    whole_plan,
)
from nst_engine.spec.settings import Area, Settings, Skin

BOOST = 1.2  # of low frequencies, at the sizes that lay out the large forms
BOOST_UP_TO = 200
BOLD_MOVE = 0.02  # the solver's first, where there is no earlier paint to stay near
BLUR = 0.8  # Without it, a print shows the staircases of the network's grid. With more, fine strokes suffer.

type Targets = dict[tuple[int, int, str], StyleTarget]  # by the region's place, and the stage's size and top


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


class Painter:
    """Takes one picture through its stages. Its skin, if that is kept, has the colours of `people`."""

    def __init__(
        self,
        runner: StageRunner,
        people: Image.Image,
        study: PhotoStudy,
        regions: list[Region],
        settings: Settings,
        targets: Targets | None = None,
    ) -> None:
        """Prepare to paint. The frames of a clip share `targets`, so that each is measured only once."""
        self._runner = runner
        self._targets = {} if targets is None else targets
        self._place = runner.device.place
        self._study = study
        self._regions = regions = [
            replace(region, style=runner.styles.kept(region.style)) for region in regions
        ]
        self._settings = settings
        self._strength = regions[0].style.strength(settings.strength)
        palettes = [region.style.palette(COARSEST) for region in regions]
        self._colours = torch.stack([palette.spread() for palette in palettes]).mean(0)
        self._contrast = palettes[0].contrast()
        self._likeness = None
        if settings.skin is Skin.KEEP:
            self._likeness = Likeness.of(Canvas.of(people, FINEST, self._place), study, palettes[0])
        self._under = Underpainting(people, regions, study, self._likeness, self._strength)
        self._styled = with_skin(regions, self._likeness)

    def coarse_to_fine(
        self, photo: Image.Image, plan: Sequence[Stage], draft: Image.Image | None
    ) -> Steps[Tensor]:
        """Return the pixels at the size of `photo`, with its lettering and features made legible."""
        pixels = yield from self.lay_paint(photo, plan, draft)
        whole = Canvas.of(photo, max(photo.size), self._place).pixels
        return legible(pixels, whole, self._study, self._contrast)

    def lay_paint(
        self,
        photo: Image.Image,
        plan: Sequence[Stage],
        draft: Image.Image | None,
        earlier: Canvas | None = None,
    ) -> Steps[Tensor]:
        """Return the pixels at the size of `photo`. Each stage starts from `earlier`, where that is opaque.

        Only the paint is carried from one size to the next, so the photo's own detail comes in at each.
        """
        under = self._under
        if draft:
            drafted, original = (Canvas.of(each, plan[0].size, self._place) for each in (draft, photo))
            paint = drafted.pixels - under.ground(original.pixels)
        else:
            paint = under.first_marks(plan[0].size, self._settings.seed)
        for stage in plan:
            canvas = Canvas.of(photo, stage.size, self._place)
            ground = under.ground(canvas.pixels)
            start = lay_over(ground, paint)
            under.adopt(Canvas(start, canvas.alpha), stage.size)
            under.roughen(start, stage.size, self._settings.seed)
            start = covered(start, earlier)
            move = FIRST_MOVE if earlier else BOLD_MOVE
            paint = (yield from self._optimize(stage, canvas, ground, start, move)) - ground
            paint = self._likeness.restrained(paint) if self._likeness else paint
        whole = Canvas.of(photo, max(photo.size), self._place).pixels
        return lay_over(under.ground(whole), paint)

    def enlarge(
        self, small: Tensor, photo: Image.Image, plan: Sequence[Stage], earlier: Canvas | None = None
    ) -> Steps[Tensor]:
        """Add finer brushwork at each size, within a slight change to `small`. `photo` is at the last."""
        pixels = small
        for stage in plan:
            ground = magnified(pixels, Canvas.of(photo, stage.size, self._place))
            pixels = ground.pixels.clone()
            self._under.roughen(pixels, stage.size, self._settings.seed)
            pixels = covered(pixels, earlier)
            release_memory(self._runner.device)
            pixels = pulled_back((yield from self._optimize(stage, ground, ground.pixels, pixels)), small)
        return pixels

    def _optimize(
        self, stage: Stage, photo: Canvas, ground: Tensor, start: Tensor, first_move: float = FIRST_MOVE
    ) -> Steps[Tensor]:
        """Run one stage from `start`, which is used up, and return its pixels."""
        yield self._runner.pause(start)
        network, side = self._runner.network.separable, self._runner.tile_side(start)
        targets = []
        for place, region in enumerate(self._styled):
            if (key := (place, stage.size, stage.top)) not in self._targets:
                self._targets[key] = StyleTarget.prepare(
                    self._runner, region.style, stage, region.layers, side
                )
            targets.append((region.of(photo), self._targets[key], region.weight))
        weights = balance(self._strength, self._study.softness, stage, TIERS[self._settings.quality].boldness)
        terms = painting_terms(network, photo, ground, targets, self._study, self._likeness, weights)
        objective = Objective(network, photo, terms, side)
        guess = Preconditioner(start, self._colours, BOOST if stage.size <= BOOST_UP_TO else 0.0, blur=BLUR)
        solver = LBFGS(objective, start, history_length(start, stage.steps), guess, first_move)
        return (yield from self._runner.run(stage, solver, capture=not objective.tiled))
