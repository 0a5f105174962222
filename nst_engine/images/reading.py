"""Reading image files as people save them."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from nst_engine.errors import ImageError
from nst_engine.images import colour, vips
from nst_engine.images.animations import clearest_frame, is_blank
from nst_engine.images.formats import open_file
from nst_engine.images.formats.base import Decoded, Reader, from_pillow
from nst_engine.images.resizing import fit, resize, resize_strips, stacked
from nst_engine.spec.limits import check_dimensions

ImageSource = str | os.PathLike[str] | bytes | Image.Image

PIXEL_ASPECTS = (1.02, 3)  # Nearer to square is rounding, and further is a mistake in the file.
TOO_MUCH_MEMORY = "is too large for this machine's memory"
_OUT_OF_MEMORY = re.compile("(out of|insufficient) memory|memory allocation error", re.IGNORECASE)
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def load_image(
    source: ImageSource, long_side: int | None = None, *, only_shrink: bool = False
) -> Image.Image:
    """Return a file's picture: upright, in sRGB, with no metadata, and `RGBA` only if some of it is clear.

    With `long_side` the picture comes back at that size, which for a large photo is much quicker than
    resizing afterwards; with `only_shrink` too, a smaller one is left as it is. Raises `ImageError` if the
    file cannot be used.
    """
    if isinstance(source, Image.Image):
        check_dimensions(*source.size)
        with decoding():
            return _visible(develop(from_pillow(source), long_side, only_shrink))
    file = read_header(source if isinstance(source, bytes) else Path(source).read_bytes())
    return read_picture(file, long_side, only_shrink)


def read_header(data: bytes) -> Reader:
    """Return a file's reader, with nothing decoded yet. Raises `ImageError`."""
    with decoding():
        return open_file(data)


def read_picture(file: Reader, long_side: int | None, only_shrink: bool) -> Image.Image:
    """Decode a file as `load_image` does."""
    with decoding():
        decoded = file.decode(long_side)
        image = develop(decoded, long_side, only_shrink)
        if file.animates and is_blank(image) and (frame := clearest_frame(file.data, file.name, file.size)):
            later = replace(decoded, pixels=frame)
            if file.name == "AVIF":  # Its still may differ from its frames, in size and in rotation.
                later = from_pillow(frame)
            image = develop(later, long_side, only_shrink)
    return _visible(image)


@contextmanager
def decoding() -> Iterator[None]:
    """Turn whatever a decoder raises into an `ImageError`."""
    try:
        yield
    except ImageError:
        raise
    except Exception as error:  # Each decoder has errors of its own.
        if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
            raise ImageError(TOO_MUCH_MEMORY) from error
        raise ImageError("is cut short or damaged. Try saving it again") from error


def develop(decoded: Decoded, long_side: int | None, only_shrink: bool) -> Image.Image:
    """Turn stored pixels into the picture that they stand for."""
    size = developed_size(decoded, long_side, only_shrink)
    pixels, profile = decoded.pixels, decoded.profile
    if isinstance(pixels, Image.Image):
        image = _eight_bit(pixels)
    else:
        space = decoded.code_points or colour.CodePoints.of_hdr_profile(profile)
        stream = vips.levelled(pixels)
        if profile and not space and vips.size_of(stream) == size and not vips.has_alpha(stream):
            # For a phone's photo at full size, converting takes as long as decoding, so they overlap.
            with ThreadPoolExecutor(1) as thread:
                convert = partial(colour.by_profile, profile=profile)
                image, profile = (
                    stacked(thread.map(convert, vips.strips(stream), buffersize=8), size[1]),
                    None,
                )
        else:
            image, profile = _run(stream, size, space), None if space else profile
    if image.mode in ("LA", "RGBA") and image.getchannel("A").getextrema()[0] == 255:
        image = image.convert(image.mode[:-1])
    if image.size != size or image is pixels:  # A caller's own image is never handed back.
        image = resize(image, size)
    image = colour.by_profile(image, profile)
    if decoded.orientation in _UPRIGHT:
        image = image.transpose(_UPRIGHT[decoded.orientation])
    image.info = {}
    return image


def developed_size(decoded: Decoded, long_side: int | None, only_shrink: bool) -> tuple[int, int]:
    """Return the size that `develop` gives, before it turns the picture upright."""
    whole = _squared(decoded.size, decoded.pixel_aspect)
    check_dimensions(*whole)
    size = fit(whole, long_side) if long_side else whole
    return min(size, whole) if only_shrink else size


def _run(stream: vips.Stream, size: tuple[int, int], space: colour.CodePoints | None) -> Image.Image:
    """Return a stream's pixels, converted from `space`. A large picture is reduced to `size` on the way."""
    space = None if stream.interpretation == "cmyk" or (space and space.is_srgb) else space
    if stream.width * stream.height > max(vips.MOST_HELD, size[0] * size[1]):
        image = resize_strips(vips.strips(stream), stream.height, size)
        if not space:
            return image
        stream = vips.from_image(image)
    return vips.to_pillow(colour.by_code_points(stream, space) if space else stream)


def _squared(size: tuple[int, int], pixel_aspect: float) -> tuple[int, int]:
    """Return the size in square pixels. The coarser side is stretched, so that nothing is lost."""
    (width, height), (least, most) = size, PIXEL_ASPECTS
    if least < pixel_aspect <= most:
        return round(width * pixel_aspect), height
    if 1 / most <= pixel_aspect < 1 / least:
        return width, round(height / pixel_aspect)
    return size


def _eight_bit(image: Image.Image) -> Image.Image:
    """Return the image as L, LA, RGB, RGBA or CMYK. Pillow's own conversion would clip deep greys."""
    if image.mode[0] in "IF":
        levels = np.asarray(image) * (255 if image.mode == "F" else 1 / 257)
        return Image.fromarray(np.nan_to_num(levels).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        return image.convert("LA" if image.mode in ("L", "LA") else "RGBA")
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def _visible(image: Image.Image) -> Image.Image:
    if image.mode == "RGBA" and not image.getchannel("A").getbbox():
        raise ImageError("is fully transparent, so there is nothing in it to see")
    return image
