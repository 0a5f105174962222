"""Measuring how much a painted clip flickers."""

from collections.abc import Iterable

import cv2
import numpy as np
from PIL import Image

type Pair = tuple[Image.Image, Image.Image]  # a frame, and the one after it


def warp_error(pairs: Iterable[tuple[Pair, Pair]]) -> float:
    """Return the root mean square, in 0 to 1, between painted frames once they move as their sources did.

    Each pair of source frames comes with its painted pair. Pixels that were hidden or out of the frame are
    left out (Sundaram, Brox and Keutzer, 2010).
    """
    search, squares, count = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM), 0.0, 0
    for source, painted in pairs:
        (width, height), (first, second) = source[0].size, (np.array(each.convert("L")) for each in source)
        before, after = (np.array(each.convert("RGB"), np.float32) / 255 for each in painted)
        back, ahead = (search.calc(*pair, None) for pair in ((second, first), (first, second)))  # type: ignore[call-overload]
        origins = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32) + back
        forth = cv2.remap(ahead, origins, None, cv2.INTER_LINEAR)
        agree = ((back + forth) ** 2).sum(2) < 0.01 * (back**2 + forth**2).sum(2) + 0.5
        inside = ((origins >= 0) & (origins <= (width - 1, height - 1))).all(2)
        errors = (cv2.remap(before, origins, None, cv2.INTER_CUBIC) - after)[agree & inside]
        squares, count = squares + float((errors**2).sum()), count + errors.size
    return float(np.sqrt(squares / count))
