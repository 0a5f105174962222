"""Optical flow between two frames, by dense inverse search (Kroeger et al., 2016)."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from nst_engine.images.resizing import fit, resize
from nst_engine.spec.schedule import FINEST

LEAST_SIDE = 48  # OpenCV's search needs room for its patches at several scales.
DARKEST = 0.25  # A visible pixel is raised to this, so that a black shape shows against transparency.
WINDOW = 0.03  # of the long side, each way
NOISE = (0.4, 1.0)  # A flow must explain more levels of grey than this, on average, to count as movement.
JITTER = (0.2, 0.5)  # A longer flow than this many pixels is believed, even on a blank wall.


@dataclass(frozen=True)
class View:
    """A frame as it is compared with others: no larger than `FINEST`, and black where it is transparent."""

    colours: Tensor  # [1, 3, height, width] in 0 to 1
    alpha: Tensor  # the same, with one channel
    greys: NDArray[np.uint8]  # [height, width]

    @classmethod
    def of(cls, image: Image.Image, place: torch.device) -> Self:
        width, height = (max(side, LEAST_SIDE) for side in min(fit(image.size, FINEST), image.size))
        small = resize(image, (width, height))
        alpha = small.convert("RGBA").getchannel("A")
        if small.mode == "RGBA":
            raised = small.convert("RGB").point(lambda level: 255 * DARKEST + level * (1 - DARKEST))
            small = Image.composite(raised, Image.new("RGB", small.size), alpha)
        bands = (
            torch.from_numpy(np.dstack([small, alpha])).to(place).permute(2, 0, 1)[None].contiguous() / 255
        )
        return cls(bands[:, :3], bands[:, 3:], np.array(small.convert("L")))


def flow(start: View, end: View) -> Tensor:
    """Return how far across and down each pixel of `start` lies in `end`: [1, 2, height, width]."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    found = np.asarray(search.calc(start.greys, end.greys, None), np.float32)  # type: ignore[call-overload]
    found *= _belief(start.greys, end.greys, found)[..., None]
    return torch.from_numpy(found).to(start.colours.device).permute(2, 0, 1)[None].contiguous()


def _belief(
    start: NDArray[np.uint8], end: NDArray[np.uint8], found: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Return a map that is 0 where a short flow only follows noise, which would make still paint tremble."""
    here, there = (cv2.GaussianBlur(each.astype(np.float32), (0, 0), 1.2) for each in (start, end))
    moved = cv2.remap(there, found, None, cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP, None, cv2.BORDER_REPLICATE)
    window = (round(WINDOW * max(start.shape)) * 2 + 1,) * 2
    explained = cv2.blur(cv2.absdiff(here, there) - cv2.absdiff(here, moved), window)
    length = cv2.blur(cv2.magnitude(found[..., 0], found[..., 1]), window)
    return np.maximum(_above(explained, NOISE), _above(length, JITTER))


def _above(values: cv2.typing.MatLike, limits: tuple[float, float]) -> NDArray[np.float32]:
    """Return a map that rises from 0 at the first limit to 1 at the second."""
    low, high = limits
    return np.asarray(np.clip((values - low) / (high - low), 0, 1), np.float32)
