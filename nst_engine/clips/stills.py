"""Choosing the one frame that stands for a clip."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from nst_engine.clips.containers import demuxer_of
from nst_engine.clips.reading import Clip, open_clip
from nst_engine.errors import ImageError
from nst_engine.images.reading import ImageSource, load_image

SECONDS, CANDIDATES = 15, 24  # Only so many frames are looked at, from so much of the start.
JUDGED_SIZE = 128
GOOD_ENOUGH = 0.7  # of the best score


def telling_index(clip: Clip) -> int:
    """Return the index of the earliest frame that is about as sharp, full and typical as any.

    That is the first, unless the clip opens with a fade, a blur or a title.
    """
    start = clip.limited(SECONDS)
    candidates = start.limited(fps=CANDIDATES * 1000 / start.milliseconds)
    frames = [_levels(frame.image) for frame in candidates.frames(JUDGED_SIZE, only_shrink=True)]
    detail = np.array([sum(np.abs(np.diff(each, axis=axis)).mean() for axis in (0, 1)) for each in frames])
    coarse = np.array([each[::4, ::4].ravel() for each in frames])
    distances = np.array([np.abs(coarse - each).mean(axis=1) for each in coarse])
    oddness = np.average(distances, axis=1, weights=candidates.durations)
    scores = detail / (oddness + np.median(oddness) + 8)  # The 8 levels keep a calm clip's noise out of it.
    earliest = int(np.argmax(scores >= GOOD_ENOUGH * scores.max()))
    return clip.numbers.index(candidates.numbers[earliest])


def telling_frame(clip: Clip, long_side: int | None = None) -> Image.Image:
    """Return the frame that stands for a clip, no larger than `long_side`."""
    return load_image(clip.picture(telling_index(clip), long_side, only_shrink=True))


def as_still(source: ImageSource) -> ImageSource:
    """Return a clip's telling frame. Anything else comes back as it is, for `load_image` to judge."""
    if isinstance(source, Image.Image):
        return source
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    with unless_video(data):
        if clip := open_clip(data):
            return telling_frame(clip)
    return source


def unless_video(data: bytes) -> suppress:
    """Suppress an `ImageError`, unless the file is a video.

    An animation that is too large or damaged to play may still be read as a picture.
    """
    return suppress(*([] if demuxer_of(data) else [ImageError]))


def _levels(image: Image.Image) -> np.ndarray:
    """Return a frame's colours weighed by their opacity, and that opacity."""
    return np.asarray(image.convert("RGBA").convert("RGBa"), np.float32)
