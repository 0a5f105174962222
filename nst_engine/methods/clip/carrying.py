"""Carrying a key frame's paint to another frame, and blending what comes from two of them."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from nst_engine.methods.clip.flow import View
from nst_engine.methods.clip.tracks import Track, blurred
from nst_engine.network.canvas import resize_map
from nst_engine.optimize.palette import mix_channels

RIDGE = 2e-3  # Colours that a key frame hardly has are carried as they are.
GRAIN = 0.015  # A smaller change between frames is dithering or noise.
LAST_RESORT = 0.02  # the weight of paint that is not trusted, which shows only where there is no other
WILD = 0.5  # If this share of a frame cannot be tracked, its flow is too tangled to carry strokes.
STROKE = 0.015  # of the long side: about how wide the strokes are that a blend would wash out


@dataclass(frozen=True)
class Coat:
    """A frame's painted pixels, and its maps: those of `PhotoStudy`, as channels at the size of its view."""

    pixels: Tensor
    maps: Tensor

    @property
    def subject(self) -> Tensor:
        return self.maps[:, :1]

    @property
    def faces(self) -> Tensor:
        return self.maps[:, 3:4]

    @property
    def people(self) -> Tensor:
        return self.maps[:, 1:3].sum(1, keepdim=True).clamp_(max=1)

    def mixed(self, other: Coat, share: Tensor) -> Coat:
        """Blend in another coat by a map. Strokes that differ would cancel, so their contrast is restored."""
        maps, share = self.maps.lerp(other.maps, share), resize_map(share, self.pixels)
        side = round(STROKE * max(self.pixels.shape)) * 2 + 1
        ours, theirs = (coat.pixels - blurred(coat.pixels, side) for coat in (self, other))
        strokes = ours.lerp(theirs, share)
        wanted = ours.square().lerp_(theirs.square(), share)
        energy = (
            blurred(torch.cat([each.mean(1, True) for each in (wanted, strokes.square())], 1), side) + 1e-5
        )
        gain = (energy[:, :1] / energy[:, 1:]).sqrt_().clamp_(max=2**0.5)
        return Coat(self.pixels.lerp(other.pixels, share).addcmul_(strokes, gain - 1).clamp_(0, 1), maps)


@dataclass(frozen=True)
class Key:
    """A painted key frame. `photo` is the pixels that it was painted from."""

    view: View
    photo: Tensor
    coat: Coat
    contrast: float  # of its painting

    def carried(self, track: Track, photo: Tensor, grain: float = 0.0) -> Coat:
        """Move the paint to a frame, and add what the flow does not explain, such as a blink.

        Changes within `grain` are left out.
        """
        pixels, before = track.fetch(torch.cat([self.coat.pixels, self.photo], 1)).chunk(2, 1)
        moved = Coat(pixels, track.fetch(self.coat.maps, "bilinear"))
        change = functional.softshrink(photo - before, grain)
        change = mix_channels(self._colours, change).lerp_(change, resize_map(moved.people, change))
        return Coat(change.add_(pixels).clamp_(0, 1), moved.maps)

    @cached_property
    def _colours(self) -> Tensor:
        """The matrix that best turns a change in the photo's colours into one in the picture's."""
        both = torch.cat([self.photo, self.coat.pixels], 1)[0].flatten(1)
        covariance, ridge = both.cov().cpu(), RIDGE * torch.eye(3)
        matrix: Tensor = torch.linalg.solve(covariance[:3, :3] + ridge, covariance[:3, 3:] + ridge).T
        return matrix.to(both.device)


def inbetween(before: tuple[Key, Track], after: tuple[Key, Track], photo: Tensor, time: float) -> Coat:
    """Paint a frame that lies `time` of the way between two keys, from whichever shows each part."""
    early, late = (_unsmeared(key, track, photo) for key, track in (before, after))
    first, second = (track.trust + LAST_RESORT for _, track in (before, after))
    return early.mixed(late, time * second / ((1 - time) * first + time * second))


def _unsmeared(key: Key, track: Track, photo: Tensor) -> Coat:
    coat = key.carried(track, photo, GRAIN)
    return (
        coat.mixed(key.carried(track.stiffened(), photo, GRAIN), track.smear) if track.wear > WILD else coat
    )
