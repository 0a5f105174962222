"""Simplifying a picture into planes of even colour, as a painter blocks in a face."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from nst_engine.network.canvas import luma

DIRECTIONS = 8
CHOOSINESS = 3  # the power of a side's variance by which its weight falls
EVEN = 2e-5  # Sides whose variance is under this count alike.
LEAST_REACH = 0.7  # pixels


def in_planes(pixels: Tensor, reach: float) -> Tensor:
    """Give each pixel the colour of the most even of its surroundings (Kuwahara et al., 1976).

    Specks and lines that are narrower than `reach` pixels go, and the edges between planes grow crisp.
    """
    if reach < LEAST_REACH:
        return pixels
    light = luma(pixels).clamp(min=0).sqrt()  # so that dark skin keeps as much detail as pale
    margin, (height, width) = math.ceil(reach), pixels.shape[2:]
    means = _blurred(torch.cat([pixels, light, light.square()], 1), 0.6 * reach, margin)
    colours, variance = means[:, :3], (means[:, 4:] - means[:, 3:4].square()).clamp(min=0)
    weights = (EVEN / (variance + EVEN)) ** CHOOSINESS
    weighed, total = torch.cat([colours * weights, weights], 1), pixels.new_zeros(1, 4, height, width)
    for turn in range(DIRECTIONS):
        angle = math.tau * (turn + 0.5) / DIRECTIONS
        top, left = (margin + round(reach * part) for part in (math.sin(angle), math.cos(angle)))
        total += weighed[..., top : top + height, left : left + width]
    return total[:, :3] / total[:, 3:]


def _blurred(maps: Tensor, deviation: float, margin: int) -> Tensor:
    """Return the maps under a Gaussian blur, and wider by `margin` on each side."""
    radius = math.ceil(2 * deviation)
    bell = (torch.arange(-radius, radius + 1, device=maps.device) / deviation).square().div(-2).softmax(0)
    maps = functional.pad(maps, [radius + margin] * 4, mode="replicate")
    for axis in (2, 3):
        length = maps.shape[axis] - 2 * radius
        blurred = torch.zeros_like(maps.narrow(axis, 0, length))
        for offset, weight in enumerate(bell):
            blurred.addcmul_(maps.narrow(axis, offset, length), weight)
        maps = blurred
    return maps
