"""Moving a picture's colours towards a painting's."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from nst_engine.network.canvas import Canvas, luma

SAMPLES = 768
VARIANCE_FLOOR = 1e-3  # A grey photo's colour noise must not be stretched over a whole palette.
OFF_PALETTE = 0.002  # the share of the variance that is granted to colours which the painting lacks

BLUR = 0.04  # how far apart two colours can be and still be mixed by `adopt`
ROUNDS = 15
TABLE_SIDE = 15
HUE_STEPS = 17

# A `spread` for any photo: neighbouring pixels differ in brightness far more than in hue.
NATURAL_COLOURS = 0.25 * torch.eye(3) + 0.25


def mix_channels(matrix: Tensor, image: Tensor) -> Tensor:
    return (matrix @ image[0].flatten(1)).view_as(image)


def _power(matrix: Tensor, exponent: float) -> Tensor:
    values, vectors = torch.linalg.eigh(matrix)
    power: Tensor = (vectors * values**exponent) @ vectors.T
    return power


class Palette:
    """A fair sample of a picture's visible colours, [`SAMPLES`, 3]. The algebra is done on the CPU."""

    def __init__(self, colours: Tensor) -> None:
        self._colours = colours
        self._mean = colours.mean(0)
        self._covariance = colours.T.double().cov()

    @classmethod
    def of(cls, canvases: Sequence[Canvas], weights: Sequence[float] = (1,)) -> Self:
        colours = torch.cat([canvas.pixels[0].flatten(1).T.cpu() for canvas in canvases])
        each = [canvas.visibility(1).flatten().cpu() / canvas.positions(1) for canvas in canvases]
        chances = torch.cat([chance * weight for chance, weight in zip(each, weights, strict=True)])
        # Even steps through the colours in order of brightness make a steadier sample than random draws.
        order = colours.sum(1).argsort(stable=True)
        passed = chances[order].double().cumsum(0)
        marks = (torch.arange(SAMPLES) + 0.5) / SAMPLES * passed[-1]
        return cls(colours[order[torch.searchsorted(passed, marks.double())]])

    def shift(self, image: Tensor, target: Palette) -> Tensor:
        """Return `image` under the linear map that gives these colours the target's mean and covariance.

        Of all such maps, this changes them least (Pitié and Kokaram, 2007).
        """
        floor = VARIANCE_FLOOR * torch.eye(3)
        root, inverse_root = (_power(self._covariance + floor, exponent) for exponent in (0.5, -0.5))
        matrix = (
            inverse_root @ _power(root @ (target._covariance + floor) @ root, 0.5) @ inverse_root
        ).float()
        offset = target._mean - matrix @ self._mean
        return mix_channels(matrix.to(image.device), image).add_(offset.view(3, 1, 1).to(image.device))

    def adopt(self, canvas: Canvas) -> Tensor:
        """Return the picture in these very colours, and about as much of each, by optimal transport.

        The losses see only means and covariances, which greens and pinks that the painting lacks satisfy too.
        The transport is found by Sinkhorn's iteration (Cuturi, 2013).
        """
        place = (
            canvas.pixels.device if canvas.pixels.is_cuda else "cpu"
        )  # MPS has no lookup in three dimensions.
        ours = self._colours.to(place)
        bias, nearness = ours.new_zeros(SAMPLES), _nearness(Palette.of([canvas])._colours.to(place), ours)
        for _ in range(ROUNDS):
            bias -= (_shares(nearness + bias).sum(0) + 1e-3).log()
        corners = torch.cartesian_prod(*[torch.linspace(0, 1, TABLE_SIDE, device=place)] * 3)
        table = (_shares(_nearness(corners, ours).add_(bias)) @ ours).T.reshape(1, 3, *[TABLE_SIDE] * 3)
        places = canvas.pixels.to(place).permute(0, 2, 3, 1).flip(3)[None] * 2 - 1
        adopted = functional.grid_sample(table, places, padding_mode="border", align_corners=True)
        return adopted[:, :, 0].to(canvas.pixels.device)

    def noise(self, like: Tensor, seed: int, contrast: float) -> Tensor:
        """Return white noise shaped `like` an image, with the palette's mean and a share of its deviation."""
        white = torch.randn(like.shape, generator=torch.Generator().manual_seed(seed)).to(like.device)
        mix = contrast * _power(self._covariance + VARIANCE_FLOOR * torch.eye(3), 0.5).float()
        return (
            mix_channels(mix.to(like.device), white)
            .add_(self._mean.view(3, 1, 1).to(like.device))
            .clamp_(0, 1)
        )

    def colour_at(self, brightness: Tensor) -> Tensor:
        """Return the colour that the palette typically has at each of these lumas, [1, 1, height, width]."""
        at = brightness.clamp(0, 1)[0, 0] * (HUE_STEPS - 1)
        below = at.long().clamp(max=HUE_STEPS - 2)
        hues = self._hues.to(brightness.device)
        return brightness + torch.lerp(hues[below], hues[below + 1], (at - below)[..., None]).permute(2, 0, 1)

    def contrast(self) -> float:
        """Return the standard deviation of its luma."""
        return float(luma(self._colours.T[None]).std())

    def hue_variety(self) -> float:
        """Return how far its colours lie from those that are typical of their brightness. Sepia has none."""
        colours = self._colours.T[None, :, :, None]
        return float((colours - self.colour_at(luma(colours))).square().mean().sqrt())

    @cached_property
    def _hues(self) -> Tensor:
        """The mean of colour minus luma, at even steps of luma. It fades to grey at black and at white."""
        own, steps = luma(self._colours.T[None]).flatten(), torch.linspace(0, 1, HUE_STEPS)[:, None]
        nearness = (((own - steps) * HUE_STEPS / 1.5).square() / -2).softmax(1)
        return nearness @ (self._colours - own[:, None]) * (steps.minimum(1 - steps) * 8).clamp(max=1)

    def spread(self) -> Tensor:
        """Return a matrix that favours changes of colour along this palette over changes that leave it."""
        shape = self._covariance / (self._covariance.trace() + 1e-9)
        return _power(shape + OFF_PALETTE * torch.eye(3), 0.5).float()


def _nearness(colours: Tensor, others: Tensor) -> Tensor:
    """Return −|a − b|² / 2·`BLUR`² for each a in `colours` and b in `others`, up to a constant a row."""
    return torch.addmm(others.square().sum(1) / -2, colours, others.T).div_(BLUR**2)


def _shares(scores: Tensor) -> Tensor:
    """Return a softmax of each row. The floor keeps out denormal numbers, which are very slow."""
    return scores.sub_(scores.amax(1, keepdim=True)).clamp_(min=-30).softmax(1)
