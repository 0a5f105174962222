"""Choosing another frame when an animation that is read as a picture starts with a blank one."""

import io
import itertools

from PIL import Image, ImageSequence, ImageStat

BLANK = 10  # A frame with less contrast than this, out of 255, shows nothing yet.
MOST_PIXELS = 60 * 10**6  # of all the frames that are looked at
MOST_FRAMES = 300


def is_blank(frame: Image.Image) -> bool:
    return _showing(frame)[0] < BLANK


def clearest_frame(data: bytes, kind: str, size: tuple[int, int]) -> Image.Image | None:
    """Return the early frame that shows most, or None if that is the first or there is no other."""
    count = min(MOST_FRAMES, MOST_PIXELS // (size[0] * size[1]))
    if count < 2:
        return None
    try:
        with Image.open(io.BytesIO(data), formats=[kind]) as file:
            if not getattr(file, "is_animated", False):
                return None
            frames = (
                frame.convert("RGBA") for frame in itertools.islice(ImageSequence.Iterator(file), count)
            )
            number, frame = max(enumerate(frames), key=lambda numbered: _showing(numbered[1]))
    except OSError, SyntaxError, ValueError:  # Pillow is stricter than the decoder of the first frame.
        return None
    return frame if number else None


def _showing(frame: Image.Image) -> tuple[int, float]:
    """Return a frame's contrast, and then how opaque it is."""
    small = frame.resize((64, 64), Image.Resampling.NEAREST).convert("RGBA").convert("RGBa")
    levels = ImageStat.Stat(Image.merge("RGBA", small.split()))
    return round(max(levels.stddev)), levels.mean[3]
