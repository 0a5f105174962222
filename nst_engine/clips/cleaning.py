"""Making the clean copies of an uploaded clip: its frames and sound alone, and a still of it."""

from dataclasses import replace

from nst_engine.clips.reading import Clip
from nst_engine.clips.stills import SECONDS, telling_index
from nst_engine.clips.writers.base import LOSSLESS
from nst_engine.clips.writing import write_clip
from nst_engine.images.cleaning import clean_copy
from nst_engine.images.writing import encode
from nst_engine.spec.limits import check_uploaded_clip
from nst_engine.spec.requests import Encoded
from nst_engine.spec.settings import SIZE

QUALITY = 92
FEW_PIXELS = 4 * 10**6  # in all of an animation's frames. One as small as an emoji is kept without loss.
BIT_RATE = 192_000  # of the sound, which is encoded once more with the result


def clean_frames(clip: Clip, long_side: int, as_animation: bool = False) -> Encoded:
    """Return a clip upright, in sRGB, with no metadata and no larger than `long_side`."""
    check_uploaded_clip(clip.numbers[-1] + 1, clip.size, clip.is_video)
    small = not clip.is_video and len(clip.durations) * clip.size[0] * clip.size[1] <= FEW_PIXELS
    return write_clip(
        clip.frames(long_side, only_shrink=True),
        "webp" if as_animation else clip.extension,
        clip.plays,
        clip.sound and replace(clip.sound, bit_rate=BIT_RATE),
        LOSSLESS if small else QUALITY,
    )


def clean_still(clip: Clip, index: int | None = None) -> tuple[Encoded, float]:
    """Return a clean copy of one frame and its aspect. By default, `telling_index` picks the frame."""
    if index is None:
        check_uploaded_clip(clip.limited(SECONDS).numbers[-1] + 1, clip.size, clip.is_video)
        index = telling_index(clip)
    frame = clip.picture(index, SIZE.high, only_shrink=True)
    return clean_copy(encode(frame, "jpg" if clip.extension == "mp4" else "png").data)
