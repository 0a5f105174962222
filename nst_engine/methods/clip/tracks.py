"""Following a frame's pixels back to a key frame, and judging where that can be trusted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from nst_engine.methods.clip.flow import View
from nst_engine.network.canvas import resize_map
from nst_engine.optimize.windows import Windows

MISMATCH = (0.02, 0.07)  # A difference in colour under the first is noise, and over the second is new.
MISALIGNMENT = 0.5  # the share of the local contrast that is forgiven, since no flow is exact
STRAIN = (0.3, 0.7)  # how far paint may be stretched, squeezed or sheared before it looks smeared
SMEAR = (0.5, 1.0)  # the same, before it is worse than paint in the wrong place
STIFFNESS = 0.12  # of the long side
STILL = (0.1, 0.5)  # pixels
UNCHANGED = (0.012, 0.025)  # a difference in colour
WINDOW = 7  # pixels


@dataclass(frozen=True)
class Track:
    """Where each pixel of `view` lies in `key`. Flows are chained, so paint is resampled only once."""

    key: View
    view: View
    offsets: Tensor  # in pixels, across and down: [1, 2, height, width]

    @classmethod
    def at(cls, key: View) -> Self:
        """Return the track from a key frame to itself."""
        return cls(key, key, torch.zeros_like(key.colours[:, :2]))

    def extended(self, view: View, flow: Tensor) -> Track:
        """Return the track of a neighbouring frame, given the flow from that to this one."""
        further = functional.grid_sample(
            self.offsets, _grid(flow, flow).clamp_(-1, 1), padding_mode="reflection", align_corners=False
        )
        return Track(self.key, view, flow + further)

    def fetch(self, maps: Tensor, mode: str = "bicubic") -> Tensor:
        """Move a picture or maps of the key frame, of any size, to where they belong in this frame."""
        return functional.grid_sample(
            maps, _grid(self.offsets, maps), mode, "reflection", align_corners=False
        )

    @cached_property
    def trust(self) -> Tensor:
        """A map that is 1 where the key frame's paint fits, and 0 where it was hidden or would be smeared."""
        inside = (_grid(self.offsets, self.offsets).abs().amax(3) <= 1)[None]
        colours = self.view.colours
        contrast = _magnitude(colours - blurred(colours, WINDOW))
        alike = _below(self._mismatch - MISALIGNMENT * contrast, MISMATCH)
        doubt = 1 - inside * alike * _below(_strain(self.offsets), STRAIN)
        return 1 - (1.5 * blurred(doubt, WINDOW)).clamp_(max=1)

    @cached_property
    def wear(self) -> float:
        """The share of the visible frame that needs fresh paint. Reading it waits for the device."""
        alpha = self.view.alpha
        return float(((1 - self.trust) * alpha).sum() / alpha.sum().clamp(min=1))

    @cached_property
    def stillness(self) -> Tensor:
        """A map that is 1 where nothing has moved or changed since the key frame."""
        still = _below(self.offsets.abs().amax(1, keepdim=True), STILL) * _below(self._mismatch, UNCHANGED)
        return blurred(still, WINDOW) * self.trust

    @cached_property
    def smear(self) -> Tensor:
        """A map that is 1 where the key frame's strokes would be drawn out into streaks."""
        return 1 - blurred(_below(_strain(self.offsets), SMEAR), WINDOW).square_()

    def stiffened(self) -> Track:
        """Return the broad movement alone, which fits the scene less well, but leaves strokes whole."""
        windows, weights = Windows(self.offsets, STIFFNESS), self.trust + 0.03
        broad = windows.means(self.offsets * weights) / windows.means(weights)
        return Track(self.key, self.view, resize_map(broad, self.offsets))

    @cached_property
    def _mismatch(self) -> Tensor:
        return _magnitude(blurred(self.view.colours - self.fetch(self.key.colours, "bilinear"), 3))


def blurred(maps: Tensor, side: int) -> Tensor:
    """Return the mean in a square window around each pixel. Its side is odd."""
    padded = functional.pad(maps, [side // 2] * 4, mode="replicate")
    return padded.unfold(2, side, 1).mean(-1).unfold(3, side, 1).mean(-1)  # On a CPU, pooling is far slower.


def _grid(offsets: Tensor, like: Tensor) -> Tensor:
    """Return the places that the offsets point to, as `grid_sample` takes them, at the size of `like`."""
    scaled = offsets if offsets.shape[2:] == like.shape[2:] else resize_map(offsets, like)
    (height, width), place = like.shape[2:], like.device
    across = torch.linspace(1 / width - 1, 1 - 1 / width, width, device=place)
    down = torch.linspace(1 / height - 1, 1 - 1 / height, height, device=place)[:, None]
    return torch.stack(
        [
            across.add(scaled[:, 0], alpha=2 / offsets.shape[3]),
            down.add(scaled[:, 1], alpha=2 / offsets.shape[2]),
        ],
        -1,
    )


def _strain(offsets: Tensor) -> Tensor:
    """Return how far the offsets are from a rigid movement at each pixel. A turn does paint no harm."""
    down, across = torch.gradient(blurred(offsets, 5), dim=(2, 3))
    scale = torch.hypot(2 + across[:, :1] + down[:, 1:], across[:, 1:] - down[:, :1]) / 2
    shear = torch.hypot(across[:, :1] - down[:, 1:], across[:, 1:] + down[:, :1]) / 2
    return (scale - 1).abs() + shear


def _magnitude(differences: Tensor) -> Tensor:
    return blurred(differences.square().mean(1, keepdim=True), WINDOW).sqrt()


def _below(values: Tensor, limits: tuple[float, float]) -> Tensor:
    """Return a map that falls from 1 at the first limit to 0 at the second."""
    low, high = limits
    return ((high - values) / (high - low)).clamp_(0, 1)
