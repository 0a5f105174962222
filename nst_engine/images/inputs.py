"""Reading a job's pictures, and checking that they belong together."""

import math
from collections.abc import Sequence

from PIL import Image

from nst_engine.errors import ImageError
from nst_engine.images.masks import flatten_mask, is_mask
from nst_engine.images.reading import ImageSource, load_image
from nst_engine.images.resizing import resize
from nst_engine.spec.limits import check_same_shape
from nst_engine.spec.schedule import FINEST
from nst_engine.spec.settings import BRUSH, check_blend

Styles = Sequence[tuple[ImageSource, float]]
"""Paintings, each with its weight."""

LARGEST_STYLE = 2048
JUDGED_SIZE = 80  # of a mask. At this size, compression has left no colours along its edges.


def load_as(role: str, source: ImageSource, size: int | None, only_shrink: bool = False) -> Image.Image:
    """Call `load_image`, with an error that says which picture is at fault."""
    try:
        return load_image(source, size, only_shrink=only_shrink)
    except ImageError as error:
        raise ImageError(error.reason, role) from error


def load_matching(role: str, source: ImageSource, like: Image.Image) -> Image.Image:
    """Read a picture at the size of `like`, whose shape it must have."""
    image = load_as(role, source, max(*like.size, FINEST))
    try:
        check_same_shape(image.size, like.size)
    except ImageError as error:
        raise ImageError(error.reason, role) from error
    return resize(image, like.size)


def load_mask(source: ImageSource | None, like: Image.Image) -> Image.Image | None:
    return None if source is None else flatten_mask(load_matching("The mask", source, like))


def check_mask(source: ImageSource) -> None:
    """Raise `ImageError` if a new mask is something else, such as a photo with a scribble on it.

    `load_mask` does not ask this, since a stored job must stay as it was accepted.
    """
    if not is_mask(load_as("The mask", source, JUDGED_SIZE, only_shrink=True)):
        raise ImageError(
            "looks like a colour picture. A mask must be white where to paint and black where to keep "
            "the photo, or drawn in one colour on a clear ground, without the photo under it",
            "The mask",
        )


def check_request_mask(request: object) -> None:
    """Call `check_mask` on the mask of a request, if it has one."""
    if (mask := getattr(request, "mask", None)) is not None:
        check_mask(mask)


def load_styles(styles: Styles, size: int) -> list[tuple[Image.Image, float]]:
    """Load the styles that have any weight, no larger than a picture of this size can use."""
    check_blend([weight for _, weight in styles])
    most = min(LARGEST_STYLE, math.ceil(max(size, FINEST) * BRUSH.high))
    return [
        (
            load_as(f"Style {number}" if len(styles) > 1 else "The style", source, most, only_shrink=True),
            weight,
        )
        for number, (source, weight) in enumerate(styles, start=1)
        if weight
    ]
