"""The whole loss at one size: which terms there are, and how they add up over tiles."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from nst_engine.balance import Balance
from nst_engine.canvas import Canvas
from nst_engine.losses import ContentLoss, SmoothnessLoss, StyleLoss
from nst_engine.moments import Gaussian, shares
from nst_engine.tiles import Tile, split
from nst_engine.vgg import STRIDES, VGG, Pull

STYLE_LAYERS = {  # weight, damping
    "relu1_1": (256 / 341, 0.02),
    "relu2_1": (64 / 341, 2.0),
    "relu3_1": (16 / 341, 2.0),
    "relu4_1": (4 / 341, 2.0),
}
SHALLOW_LAYERS = ("relu1_1", "relu2_1", "relu3_1")
CONTENT_LAYER = "relu4_2"
GAIN_PER_PIXEL = 4  # brings the gradients in the network to about 0.1, the middle of float16's range
FACE_RELIEF = 0.25  # The content loss speckles skin, so on faces the smoothness takes over this much of it.


@dataclass(frozen=True)
class _Patch:
    """A tile, and its part of each term."""

    tile: Tile
    shares: dict[str, Tensor | None]
    content: ContentLoss | None
    smoothness: SmoothnessLoss


class Objective:
    """From an image to its loss and gradient, which are the same however it is tiled.

    `style` is the target in each style layer. `ground` is the picture before any paint, and `faces` is a
    map of any size, in 0 to 1, of where the paint has to lie smoothly on it.
    """

    def __init__(
        self,
        network: VGG,
        photo: Canvas,
        ground: Tensor,
        faces: Tensor,
        style: Mapping[str, Gaussian],
        weights: Balance,
        tile_side: int,
    ) -> None:
        self.on_tile: Callable[[float], None] | None = None  # is given the share of the step that is done
        dtype = network.device.dtype
        self._network = network
        self._gain = GAIN_PER_PIXEL * photo.positions(1)
        self._layers = [*style, CONTENT_LAYER] if weights.content else [*style]
        self._style = {}
        for layer, target in style.items():
            weight, damping = STYLE_LAYERS[layer]
            positions = photo.positions(STRIDES[layer])
            self._style[layer] = StyleLoss(target, weights.style * weight, damping, positions, dtype)

        tiles = split(photo.pixels, self._layers, tile_side)
        counted = {layer: shares(photo, tiles, layer, dtype) for layer in style}
        faces = functional.interpolate(faces, ground.shape[2:], mode="bilinear")
        stiffness = (weights.smoothness + weights.skin * faces) / ground.numel()
        self._patches = [
            _Patch(
                tile,
                {layer: counted[layer][index] for layer in style},
                _content_loss(network, photo, faces, tile, weights.content) if weights.content else None,
                SmoothnessLoss(tile.crop(ground), tile.own(stiffness)),
            )
            for index, tile in enumerate(tiles)
        ]

    @property
    def tiled(self) -> bool:
        return len(self._patches) > 1

    def __call__(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The style needs every tile's features before any gradient, so all but the last are run twice."""
        tallies = {layer: term.tally() for layer, term in self._style.items()}
        for index, patch in enumerate(self._patches):
            self._report(index)
            trace = []
            for found in self._network.forward(patch.tile.crop(image), self._layers):
                if found.name in tallies:
                    tallies[found.name].add(found.rows, patch.shares[found.name])
                if patch is self._patches[-1]:
                    trace.append(found)

        loss, gradient, style = image.new_zeros(()), torch.zeros_like(image), {}
        for layer, term in self._style.items():
            value, style[layer] = term(tallies[layer].total(), self._gain)
            loss += value
        for index, patch in enumerate(reversed(self._patches)):
            self._report(len(self._patches) + 2 * index)
            pixels, own_gradient = patch.tile.crop(image), patch.tile.crop(gradient)
            trace = trace or list(self._network.forward(pixels, self._layers))
            pulls: dict[str, Pull] = {
                layer: partial(pull, share=patch.shares[layer]) for layer, pull in style.items()
            }
            if patch.content:
                loss += patch.content(next(found.rows for found in trace if found.name == CONTENT_LAYER))
                pulls[CONTENT_LAYER] = partial(patch.content.pull, gain=self._gain)
            own_gradient.add_(self._network.backward(trace, pulls), alpha=1 / self._gain)
            loss += patch.smoothness(pixels, own_gradient)
        return loss, gradient

    def _report(self, passes: int) -> None:
        if self.on_tile:
            self.on_tile(passes / (3 * len(self._patches)))


def _content_loss(network: VGG, photo: Canvas, faces: Tensor, tile: Tile, weight: float) -> ContentLoss:
    stride = STRIDES[CONTENT_LAYER]
    features = network.features(tile.crop(photo.pixels), [CONTENT_LAYER])[CONTENT_LAYER].rows
    relief = FACE_RELIEF * functional.avg_pool2d(faces, stride, ceil_mode=True)
    weights = tile.own(photo.visibility(stride) * (1 - relief), stride).reshape(-1, 1)
    return ContentLoss(features, weights * (weight / photo.positions(stride) / features.shape[1]))
