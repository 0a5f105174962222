"""The mean and covariance of a layer's features: what a style is made of.

Features are [positions, channels]. A `share` is how much each position counts, [positions, 1], and is
None where all count once. It keeps transparent pixels and a tile's margin out of the sums.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from nst_engine.network.canvas import Canvas
from nst_engine.network.vgg import VGG
from nst_engine.optimize.tiles import Tile, split
from nst_engine.spec.layers import stride

MAX_CHUNKS = 32


def gram(features: Tensor) -> Tensor:
    """Return FᵀF / positions, in float32.

    Each chunk's product is summed in float32 and scaled before it is rounded, so float16 cannot overflow.
    Chunks are then added in float32, so their rounding averages out.
    """
    positions, channels = features.shape
    count = min(MAX_CHUNKS, max(1, positions // (8 * channels)))
    even = positions - positions % count
    chunks, rest = features[:even].view(count, -1, channels), features[even:]
    total = _product(chunks.mT, chunks, count / positions).sum(0, dtype=torch.float32)
    if even < positions:
        total += _product(rest.T[None], rest[None], count / positions)[0]
    return total / count


def _product(left: Tensor, right: Tensor, scale: float) -> Tensor:
    return left.new_empty(len(left), left.shape[1], right.shape[2]).baddbmm_(left, right, beta=0, alpha=scale)


@dataclass(frozen=True)
class Gaussian:
    mean: Tensor
    covariance: Tensor

    @property
    def gram(self) -> Tensor:
        """The Gram matrix, over the number of positions."""
        return torch.addr(self.covariance, self.mean, self.mean)

    @classmethod
    def blend(cls, parts: Sequence[Self], weights: Sequence[float]) -> Self:
        """Return the weighted mean of several.

        Blending covariances, not raw Gram matrices, mixes styles instead of laying them side by side.
        """
        shares = parts[0].mean.new_tensor(weights) / sum(weights)
        return cls(
            torch.stack([part.mean for part in parts], -1) @ shares,
            torch.stack([part.covariance for part in parts], -1) @ shares,
        )


class Tally:
    """Adds up a layer's features, a tile at a time.

    `centre` is near their mean. It is taken off 16-bit features first, to spare precision.
    """

    def __init__(self, centre: Tensor, positions: int) -> None:
        self._centre = None if centre.dtype is torch.float32 else centre
        self._positions = positions  # in the whole picture
        self._first = centre.new_zeros(len(centre), dtype=torch.float32)
        self._second = self._first.new_zeros(len(centre), len(centre))

    def add(self, features: Tensor, share: Tensor | None) -> None:
        centred = features if self._centre is None else features - self._centre
        part = len(features) / self._positions
        row = centred.new_ones(1, len(centred)) if share is None else share.T
        self._first.add_(_product(row[None], centred[None], 1 / len(centred))[0, 0], alpha=part)
        self._second.add_(gram(centred if share is None else centred * share.sqrt()), alpha=part)

    def total(self) -> Gaussian:
        mean = self._first if self._centre is None else self._first + self._centre
        return Gaussian(mean, torch.addr(self._second, self._first, self._first, alpha=-1))


def shares(canvas: Canvas, tiles: Sequence[Tile], layer: str, dtype: torch.dtype) -> list[Tensor | None]:
    """Return each tile's `share` in this layer."""
    if canvas.alpha is None and len(tiles) == 1:
        return [None]
    visible = canvas.visibility(stride(layer)).to(dtype)
    return [tile.own(visible, stride(layer)).reshape(-1, 1) for tile in tiles]


def describe(network: VGG, canvas: Canvas, layers: Collection[str], tile_side: int) -> dict[str, Gaussian]:
    """Return the moments of a picture in each of `layers`."""
    tiles, tallies = split(canvas.pixels, network.kind, layers, tile_side), dict[str, Tally]()
    counted = {layer: shares(canvas, tiles, layer, network.device.dtype) for layer in layers}
    for index, tile in enumerate(tiles):
        for layer, found in network.features(tile.crop(canvas.pixels), layers).items():
            if not index:
                tallies[layer] = Tally(found.rows[::17].mean(0), canvas.positions(stride(layer)))
            tallies[layer].add(found.rows, counted[layer][index])
    return {layer: tally.total() for layer, tally in tallies.items()}
