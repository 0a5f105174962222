"""Short clips whose movement is known exactly, cut from real pictures."""

import io

import numpy as np
from PIL import Image

from nst_engine import SAMPLE_PHOTO
from nst_engine.spec.built_in import style_file

SIZE = (96, 64)


def panning(lefts, source=SAMPLE_PHOTO):
    """Return a view of a picture at each of these distances from its left edge."""
    wide = Image.open(source).convert("RGB").resize((240, 160), Image.Resampling.LANCZOS)
    return [wide.crop((left, 40, left + SIZE[0], 40 + SIZE[1])) for left in lefts]


def elsewhere(lefts):
    return panning(lefts, style_file("great-wave"))


def as_file(frames, durations=80, loop=0):
    """Return a lossless animation. Its writer would merge repeated frames, so there must be none."""
    file = io.BytesIO()
    frames[0].save(
        file, "webp", save_all=True, append_images=frames[1:], duration=durations, loop=loop, lossless=True
    )
    return file.getvalue()


def levels(image):
    return np.asarray(image.convert("RGB"), np.float32)


def distance(one, other):
    """Return the root mean square difference, in levels."""
    return float(np.sqrt(np.mean(np.square(levels(one) - levels(other)))))


def jump(before, after, shift):
    """Return how far apart two frames are once a pan of `shift` pixels to the right is undone."""
    width, height = before.size
    left, right = max(shift, 0), max(-shift, 0)
    return distance(
        before.crop((left, 0, width - right, height)), after.crop((right, 0, width - left, height))
    )
