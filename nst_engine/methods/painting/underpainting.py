"""What lies on the canvas before a stage's first step: the ground, the first marks, and adopted colours."""

import math
from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from nst_engine.methods.painting.likeness import Likeness
from nst_engine.methods.painting.regions import Region
from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.network.canvas import Canvas, resample, resize_map
from nst_engine.optimize.palette import Palette, mix_channels
from nst_engine.spec.schedule import COARSEST

FULL_PALETTE_STRENGTH = 50  # Below this, the picture keeps some of the photo's colours.
ADOPT_UP_TO = 300  # Finer stages start too near the painting's colours to gain by adopting them.
KEPT_LIGHT = 0.75  # how much of its own brightness a pixel keeps as it adopts them, so that features stay
SPARED_FACES = 0.6  # how much of that change a face is spared
FACE_HUE = 0.6  # how much of its own hue a face starts with
SEED_NOISE = 0.04
SEED_GRAIN = 4  # in pixels at the first stage
GRAIN = 0.6  # its deviation, as a share of the painting's roughness
GRAIN_SIZE = 1.5  # pixels
WASHES = 5  # along the long side
WASH_DEPTH = 0.6
ACCENT = 2.5  # the depth of the subject's own wash, beside the others
EVEN_SUBJECT = 0.65  # how far that replaces them, which would blotch a plain coat


class Underpainting:
    """Moves each region's colours towards its painting's, as far as the strength asks, and less on faces."""

    def __init__(
        self,
        photo: Image.Image,
        regions: Sequence[Region],
        study: PhotoStudy,
        likeness: Likeness | None,
        strength: int,
    ) -> None:
        self._regions = regions
        self._faces = study.faces
        self._subject = study.subject
        self._likeness = likeness
        self._spared = study.faces.maximum(likeness.skin) if likeness else study.faces
        self._amount = min(1, strength / FULL_PALETTE_STRENGTH)
        small = Canvas.of(photo, COARSEST, study.faces.device)
        self._sources = [Palette.of([self._without_people(region).of(small)]) for region in regions]

    def ground(self, photo: Tensor) -> Tensor:
        """Return the photo, roughly in the paintings' colours."""
        change = torch.zeros_like(photo)
        for region, source in zip(self._regions, self._sources, strict=True):
            change += _within(region, source.shift(photo, region.style.palette(COARSEST)) - photo)
        change *= self._amount
        ground = photo + torch.lerp(
            change, change.mean(1, keepdim=True), FACE_HUE * resize_map(self._faces, photo)
        )
        return self._likeness.over(ground, photo) if self._likeness else ground

    def first_marks(self, size: int, seed: int) -> Tensor:
        """Return faint blots, away from faces. Strokes grow from them, so each seed places those anew.

        Any seed but 0 also lays broad washes of the painting's colours, which move the large forms.
        """
        spared, generator = self._spared, torch.Generator().manual_seed(seed)
        shape = [max(1, round(side * size / SEED_GRAIN / max(spared.shape))) for side in spared.shape[2:]]
        marks = SEED_NOISE * torch.randn(1, 1, *shape, generator=generator)
        if seed:
            marks = marks + self._washes(shape, generator)
        return marks.to(spared.device) * (1 - resize_map(spared, marks)) * self._amount

    def roughen(self, pixels: Tensor, size: int, seed: int) -> None:
        """Give the pixels, in place, a grain about as rough as the painting's own, except on people.

        On smooth ground, max pooling picks the same corner of every cell, and strokes grow along its grid.
        """
        shape = [math.ceil(side / GRAIN_SIZE) for side in pixels.shape[2:]]
        grain = torch.randn(1, 1, *shape, generator=torch.Generator().manual_seed(seed + size)).to(
            pixels.device
        )
        depth = sum(_within(region, region.style.roughness(size) * grain) for region in self._regions)
        grain = depth * (GRAIN * self._amount) * (1 - resize_map(self._spared, grain))
        pixels.add_(functional.interpolate(grain, pixels.shape[2:], mode="bicubic")).clamp_(0, 1)

    def _washes(self, shape: list[int], generator: torch.Generator) -> Tensor:
        """Return broad patches of colour, with one on the subject that sets it apart from its background."""
        patches = torch.randn(
            1, 3, *(math.ceil(WASHES * side / max(shape)) for side in shape), generator=generator
        )
        washes = functional.interpolate(patches, shape, mode="bicubic")
        accent = functional.normalize(torch.randn(1, 3, 1, 1, generator=generator))
        washes = washes.lerp(ACCENT * accent, EVEN_SUBJECT * resize_map(self._subject.cpu(), washes))
        washes -= washes.mean((2, 3), keepdim=True)
        return WASH_DEPTH * mix_channels(self._regions[-1].style.palette(COARSEST).spread(), washes)

    def adopt(self, picture: Canvas, size: int) -> None:
        """At a coarse `size`, move the picture's pixels, in place, onto the paintings' very colours."""
        if size > ADOPT_UP_TO:
            return
        pixels = picture.pixels
        change = torch.zeros_like(pixels)
        for region in map(self._without_people, self._regions):
            change += _within(region, region.style.palette(size).adopt(region.of(picture)) - pixels)
        change -= change.mean(1, keepdim=True) * KEPT_LIGHT
        spared = 1 - SPARED_FACES * resize_map(self._faces, pixels)
        pixels.add_(change * spared, alpha=self._amount).clamp_(0, 1)

    def _without_people(self, region: Region) -> Region:
        return region.without(self._likeness.people) if self._likeness else region


def _within(region: Region, change: Tensor) -> Tensor:
    return change if region.share is None else change * resize_map(region.share, change)


def lay_over(ground: Tensor, paint: Tensor) -> Tensor:
    """Add paint of any size to the ground."""
    return (ground + functional.interpolate(paint, ground.shape[2:], mode="bicubic")).clamp_(0, 1)


def covered(pixels: Tensor, over: Canvas | None) -> Tensor:
    """Lay a canvas of any size over the pixels, in place, as far as it is opaque."""
    if over is None:
        return pixels
    share = resize_map(over.alpha, pixels) if over.alpha is not None else pixels.new_ones(())
    return pixels.lerp_(resample(over.pixels, pixels.shape[2:]), share).clamp_(0, 1)
