"""The sizes of picture that are accepted. They can be checked from a file's header or metadata alone."""

from nst_engine.errors import ImageError

MAX_PIXELS = 80_000_000
MIN_SIDE = 16
MAX_ASPECT = 16


def too_many_pixels() -> ImageError:
    return ImageError(f"is too large: the limit is {MAX_PIXELS // 1_000_000} megapixels")


def check_dimensions(width: int, height: int) -> None:
    short, long = sorted((width, height))
    if width * height > MAX_PIXELS:
        raise too_many_pixels()
    if short < MIN_SIDE:
        raise ImageError(f"is too small at {width}×{height}: each side needs at least {MIN_SIDE} pixels")
    if long > short * MAX_ASPECT:
        raise ImageError(f"is too narrow at {width}×{height}: the limit is {MAX_ASPECT} to 1")
