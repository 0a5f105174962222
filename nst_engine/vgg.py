"""VGG-16's convolutions (Simonyan and Zisserman, 2015), forwards and backwards, without autograd.

The weights never change, so the backward pass is the same convolutions with flipped, transposed
kernels. Writing it out lets each ReLU work in place and frees each map as soon as it is used.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from nst_engine.device import Device

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

Term = Callable[[Tensor], tuple[Tensor, Tensor]]
"""One part of a loss: from features [positions, channels] to its value and its gradient."""


@dataclass(frozen=True)
class Layer:
    name: str
    key: str  # in torchvision's state dict
    inputs: int
    outputs: int
    pools: bool = False  # whether it halves its input first


LAYERS = (
    Layer("relu1_1", "features.0", 3, 64),
    Layer("relu1_2", "features.2", 64, 64),
    Layer("relu2_1", "features.5", 64, 128, pools=True),
    Layer("relu2_2", "features.7", 128, 128),
    Layer("relu3_1", "features.10", 128, 256, pools=True),
    Layer("relu3_2", "features.12", 256, 256),
    Layer("relu3_3", "features.14", 256, 256),
    Layer("relu4_1", "features.17", 256, 512, pools=True),
    Layer("relu4_2", "features.19", 512, 512),
    Layer("relu4_3", "features.21", 512, 512),
    Layer("relu5_1", "features.24", 512, 512, pools=True),
)
STRIDES = {layer.name: 2 ** sum(each.pools for each in LAYERS[: i + 1]) for i, layer in enumerate(LAYERS)}


def layers_for(names: Collection[str]) -> Sequence[Layer]:
    """The layers that must run to reach all of `names`."""
    return LAYERS[: max(index for index, layer in enumerate(LAYERS) if layer.name in names) + 1]


def _rows(maps: Tensor) -> Tensor:
    """[1, channels, height, width] as [positions, channels]: a view, as the maps are channels-last."""
    return maps[0].permute(1, 2, 0).flatten(0, 1)


class VGG:
    """Images are float32 [1, 3, height, width] in 0 to 1. Features are in the device's number format."""

    def __init__(self, convolutions: Sequence[tuple[Tensor, Tensor]], device: Device) -> None:
        self.device = device
        self._kernels = [self._fast(weight) for weight, _ in convolutions]
        self._transposed = [self._fast(weight.flip(2, 3).transpose(0, 1)) for weight, _ in convolutions]
        self._biases = [bias.to(device.place, device.dtype) for _, bias in convolutions]
        self._mean = torch.tensor(IMAGENET_MEAN, device=device.place).view(1, 3, 1, 1)
        self._std = torch.tensor(IMAGENET_STD, device=device.place).view(1, 3, 1, 1)

    def features(self, image: Tensor, names: Collection[str]) -> dict[str, Tensor]:
        """The named layers' features, each [positions, channels]."""
        walk = self._forward(image, names)
        return {layer.name: _rows(maps) for layer, maps, _ in walk if layer.name in names}

    def evaluate(self, image: Tensor, terms: Mapping[str, Term]) -> tuple[Tensor, Tensor]:
        """The sum of `terms`, each applied to the layer that it is keyed by, and its gradient in `image`."""
        trace = list(self._forward(image, terms))
        loss = image.new_zeros(())
        gradient = torch.zeros_like(trace[-1][1])
        while trace:
            layer, maps, winners = trace.pop()
            if layer.name in terms:
                value, rows = terms[layer.name](_rows(maps))
                loss += value
                gradient += rows.view(1, *maps.shape[2:], -1).permute(0, 3, 1, 2)
            torch.ops.aten.threshold_backward.grad_input(gradient, maps, 0, grad_input=gradient)
            # The first layer's input was padded, and its padding has a gradient too.
            gradient = functional.conv2d(gradient, self._transposed[len(trace)], padding=1 if trace else 2)
            if winners is not None:
                gradient = torch.ops.aten.max_pool2d_with_indices_backward(
                    gradient, trace[-1][1], [2, 2], [2, 2], [0, 0], [1, 1], True, winners
                )
        gradient = gradient.to(torch.float32, memory_format=torch.contiguous_format)
        return loss, torch.ops.aten.replication_pad2d_backward(gradient, image, [1] * 4) / self._std

    def _forward(
        self, image: Tensor, names: Collection[str]
    ) -> Iterator[tuple[Layer, Tensor, Tensor | None]]:
        """Each layer with its output and, if it pools, the places of the maxima."""
        # Zero padding would look like an edge around the picture, and the optimizer would paint a frame.
        maps = self._fast(functional.pad((image - self._mean) / self._std, [1] * 4, mode="replicate"))
        for index, layer in enumerate(layers_for(names)):
            winners = None
            if layer.pools:  # Rounding up keeps an odd last row in sight, and a map of one row alive.
                maps, winners = functional.max_pool2d(maps, 2, ceil_mode=True, return_indices=True)
            maps = functional.conv2d(maps, self._kernels[index], self._biases[index], padding=min(index, 1))
            yield layer, maps.relu_(), winners

    def _fast(self, tensor: Tensor) -> Tensor:
        moved = tensor.to(self.device.place, self.device.dtype, memory_format=torch.channels_last)
        return moved.contiguous(memory_format=torch.channels_last)
