"""Reading a photo for painting: what is in it, how it is cropped, and which parts of it are painted."""

from dataclasses import dataclass

from PIL import Image, ImageChops
from torch import Tensor

from nst_engine.errors import ImageError
from nst_engine.images.compositing import Compositor
from nst_engine.images.inputs import load_as, load_mask, load_matching
from nst_engine.images.reading import ImageSource
from nst_engine.network.canvas import to_image
from nst_engine.segmentation.edges import at_full_size
from nst_engine.segmentation.framing import cropped, square_around
from nst_engine.segmentation.segmenter import SIDE, Regions, Segmenter
from nst_engine.spec.settings import SIZE, Area, Crop, Settings

LARGEST_UNCROPPED = 2 * SIZE.high  # the long side at which a photo is read, however small its crop


@dataclass(frozen=True)
class Scene:
    """A photo at its final size and crop, with its mask and its regions."""

    compositor: Compositor
    regions: Regions


def read_scene(
    source: ImageSource,
    mask: ImageSource | None,
    size: int,
    settings: Settings,
    segmenter: Segmenter,
    like: Image.Image | None = None,
) -> Scene:
    """Read a photo at this long side. Its regions and its crop are the same at every size.

    With `like`, it must have that picture's shape once it is cropped, and gets exactly that size.
    """
    small = load_as("The photo", source, SIDE)
    regions = segmenter.regions(small)
    if settings.area is not Area.ALL:
        require_subject(regions)
    if settings.crop is Crop.SQUARE:
        left, top, side = square_around(regions)
        whole = load_as("The photo", source, min(round(size * SIDE / side), LARGEST_UNCROPPED))
        across, down = whole.width / small.width, whole.height / small.height
        box = (
            left * across,
            top * down,
            min((left + side) * across, whole.width),
            min((top + side) * down, whole.height),
        )
        allowed = load_mask(mask, whole)
        photo = whole.resize((size, size), Image.Resampling.LANCZOS, box)
        allowed = allowed and allowed.resize((size, size), Image.Resampling.LANCZOS, box)
        regions = cropped(regions, left, top, side)
        if like and like.size != photo.size:
            raise ImageError("is not square, so it was not painted with a square crop", "The picture")
    else:
        if like:
            photo = load_matching("The photo", source, like)
        else:
            photo = small if size == SIDE else load_as("The photo", source, size)
        allowed = load_mask(mask, photo)
    if settings.area is not Area.ALL:
        photo, allowed = with_area(photo, allowed, regions.subject, settings.area)
    return Scene(Compositor(photo, allowed, settings.colors), regions)


def require_subject(regions: Regions) -> None:
    """Raise `ImageError` if there is no subject to tell from a background."""
    if not regions.has_subject:
        reason = "has no clear subject, such as a person, a pet or an object. Paint all of it, or give a mask"
        raise ImageError(reason, "The photo")


def with_area(
    photo: Image.Image, mask: Image.Image | None, found: Tensor, area: Area
) -> tuple[Image.Image, Image.Image | None]:
    """Return the photo and the mask that paint only this area. A cut-out's photo is clear elsewhere."""
    subject = to_image(at_full_size(found, photo))
    if area is Area.CUTOUT:
        cutout = photo.convert("RGBA")
        cutout.putalpha(ImageChops.multiply(cutout.getchannel("A"), subject))
        return cutout, mask
    painted = subject if area is Area.SUBJECT else ImageChops.invert(subject)
    return photo, ImageChops.multiply(painted, mask) if mask else painted
