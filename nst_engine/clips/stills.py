"""Choosing the one frame that stands for a clip."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from nst_engine.clips.containers import demuxer_of
from nst_engine.clips.reading import Clip, open_clip
from nst_engine.errors import ImageError
from nst_engine.images.reading import ImageSource, load_image

SECONDS, CANDIDATES = 15, 24  # Only so many frames are looked at, from so much of the start.
JUDGED_SIZE = 128
UNTYPICAL = 64  # levels out of 255. A frame this far from the others, on average, has half the score.
FIRST_WILL_DO, NEARLY_BEST = 0.5, 0.85  # of the best score


def telling_index(clip: Clip) -> int:
    """Return the index of the first frame, unless the clip opens with a fade, a blur or a title.

    Then it is the earliest frame that is about as sharp, full and typical as any.
    """
    start = clip.limited(SECONDS)
    candidates = start.limited(fps=CANDIDATES * 1000 / start.milliseconds)
    frames = [_levels(frame.image) for frame in candidates.frames(JUDGED_SIZE, only_shrink=True)]
    detail = np.array([sum(np.abs(np.diff(each, axis=axis)).mean() for axis in (0, 1)) for each in frames])
    coarse = np.array([each[::4, ::4].ravel() for each in frames])
    distances = np.array([np.abs(coarse - each).mean(axis=1) for each in coarse])
    oddness = np.average(distances, axis=1, weights=candidates.durations)
    scores = detail / (1 + oddness / UNTYPICAL)
    if scores[0] >= FIRST_WILL_DO * scores.max():
        return 0
    earliest = int(np.argmax(scores >= NEARLY_BEST * scores.max()))
    return clip.numbers.index(candidates.numbers[earliest])


def telling_frame(clip: Clip, long_side: int | None = None) -> Image.Image:
    """Return the frame that stands for a clip, no larger than `long_side`."""
    return load_image(clip.picture(telling_index(clip), long_side, only_shrink=True))


def as_still[Source: ImageSource](source: Source) -> Source | Image.Image:
    """Return a clip's telling frame. Anything else comes back as it is, for `load_image` to judge."""
    if isinstance(source, Image.Image):
        return source
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    with unless_video(data):
        if clip := open_clip(data):
            return telling_frame(clip)
    return source


@contextmanager
def unless_video(data: bytes) -> Iterator[None]:
    """Suppress an `ImageError`, unless the file is a video.

    An animation that is too large or damaged to play may still be read as a picture.
    """
    try:
        yield
    except ImageError:
        if demuxer_of(data):
            raise


def _levels(image: Image.Image) -> np.ndarray:
    """Return a frame's colours weighed by their opacity, and that opacity."""
    return np.asarray(image.convert("RGBA").convert("RGBa"), np.float32)
