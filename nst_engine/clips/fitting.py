"""Fitting a clip into a number of bytes. Its length, looping, transparency and sound are kept."""

import math
from dataclasses import replace

from nst_engine.clips.reading import Clip
from nst_engine.clips.sound import Sound
from nst_engine.clips.writing import QUALITY, write_clip
from nst_engine.errors import ImageError
from nst_engine.spec.requests import Encoded

LOWER_QUALITY = 65
SAVING = 0.6  # about what is left of the bytes at that quality
SMALLEST = 64  # pixels. Frames are dropped before they get smaller than this.
MARGIN = 0.92  # of the limit, at which each new try aims
SOUND_SHARE, LEAST_BIT_RATE = 0.25, 16_000


def fit_clip(clip: Clip, extension: str, limit: int, long_side: int | None = None) -> Encoded:
    """Write a clip in at most `limit` bytes, giving up some quality first, then pixels, and frames last.

    Raises `ImageError` if even one small frame is too large.
    """
    side, quality = min(max(clip.size), long_side or max(clip.size)), QUALITY
    sound = clip.sound and _within(clip.sound, limit)
    while True:
        file = write_clip(clip.frames(side), extension, clip.plays, sound, quality)
        if len(file.data) <= limit:
            return file
        share = MARGIN * limit / len(file.data)
        if quality > LOWER_QUALITY:
            quality, side = LOWER_QUALITY, _scaled(side, share / SAVING)
        elif side > SMALLEST:
            side = _scaled(side, share)
        else:
            clip = thinned(clip, share)


def thinned(clip: Clip, share: float) -> Clip:
    """Return the clip with no more than this share of its frames, and as long as it was."""
    fewer = clip.limited(fps=max(1, int(share * len(clip.durations))) * 1000 / (clip.milliseconds + 1))
    if len(fewer.durations) == len(clip.durations):
        raise ImageError("cannot be made small enough")
    return fewer


def _scaled(side: int, share: float) -> int:
    """Return the side that leaves this share of the pixels."""
    return min(side, max(SMALLEST, int(side * math.sqrt(share))))


def _within(sound: Sound, limit: int) -> Sound:
    affordable = int(SOUND_SHARE * limit * 8 / sound.seconds)
    return replace(sound, bit_rate=min(sound.bit_rate, max(affordable, LEAST_BIT_RATE)))
