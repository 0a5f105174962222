"""The sizes of picture and clip that are accepted. A file's header is enough to check them."""

from nst_engine.errors import ImageError

MAX_JPEG_MEGAPIXELS = 260  # A JPEG is reduced as it is decoded, and no other format can be.
MAX_HEIC_MEGAPIXELS = 210  # what phones save, and no more, since it is decoded whole
MAX_MEGAPIXELS = 120
MIN_SIDE = 16
MAX_ASPECT = 16
SHAPE_TOLERANCE = 0.02
MAX_FRAME_MEGAPIXELS = 36  # enough for 8K
# Of the part of an upload that is decoded. These allow 15 seconds of slow motion, or of 4K at 60 a second.
MAX_UPLOAD_FRAMES = 4000
MAX_VIDEO_GIGAPIXELS = 8
MAX_ANIMATION_GIGAPIXELS = 1  # Its decoders are several times slower.


def check_dimensions(width: int, height: int, megapixels: int = MAX_JPEG_MEGAPIXELS) -> None:
    """Raise `ImageError` past a limit. `megapixels` is that of the file's format, where it is known."""
    short, long = sorted((width, height))
    if width * height > megapixels * 10**6:
        raise ImageError(
            f"is too large: the limit is {MAX_MEGAPIXELS} megapixels, "
            f"or {MAX_HEIC_MEGAPIXELS} for a HEIC and {MAX_JPEG_MEGAPIXELS} for a JPEG"
        )
    if short < MIN_SIDE:
        raise ImageError(f"is too small at {width}×{height}: each side needs at least {MIN_SIDE} pixels")
    if long > short * MAX_ASPECT:
        raise ImageError(f"is too narrow at {width}×{height}: the limit is {MAX_ASPECT} to 1")


def check_frame(width: int, height: int) -> None:
    """Raise `ImageError` if a clip's frames are past a limit."""
    if width * height > MAX_FRAME_MEGAPIXELS * 10**6:
        raise ImageError(
            f"is too large at {width}×{height}: the limit for a clip is {MAX_FRAME_MEGAPIXELS} megapixels"
        )
    check_dimensions(width, height)


def check_uploaded_clip(frames: int, size: tuple[int, int], is_video: bool) -> None:
    """Raise `ImageError` if this many frames of this size are too much to decode for one upload."""
    gigapixels = MAX_VIDEO_GIGAPIXELS if is_video else MAX_ANIMATION_GIGAPIXELS
    if frames > MAX_UPLOAD_FRAMES or frames * size[0] * size[1] > gigapixels * 10**9:
        raise ImageError(
            f"is too large, with {frames} frames of {size[0]}×{size[1]}: the limit is {MAX_UPLOAD_FRAMES} "
            f"frames, and {gigapixels} billion pixels in all. Try a shorter or smaller copy"
        )


def check_same_shape(size: tuple[int, int], like: tuple[int, int]) -> None:
    """Raise `ImageError` unless a picture of `size` can be scaled to lie over one of size `like`."""
    ratio, wanted = size[0] / size[1], like[0] / like[1]
    rounding = 1 / min(size) + 1 / min(like)
    if abs(ratio / wanted - 1) > SHAPE_TOLERANCE + rounding:
        raise ImageError(
            f"has a different shape from the picture: {ratio:.2f} wide to 1 high, not {wanted:.2f}"
        )
