"""VGG-16's convolutions (Simonyan and Zisserman, 2015), forwards and backwards, without autograd.

The weights never change, so the backward pass is the same convolutions with flipped, transposed
kernels. Writing it out lets each ReLU work in place and frees each map as soon as it is used.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from nst_engine.convolution import Convolution, FloatConvolution, Int8Convolution, channels_last
from nst_engine.device import Device

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

Pull = Callable[[Tensor], Tensor]
"""From a layer's features, [positions, channels], to a loss's gradient in them."""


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
)
STRIDES = {layer.name: 1 << sum(each.pools for each in LAYERS[: i + 1]) for i, layer in enumerate(LAYERS)}


def layers_for(names: Collection[str]) -> Sequence[Layer]:
    """The layers that must run to reach all of `names`."""
    return LAYERS[: max(index for index, layer in enumerate(LAYERS) if layer.name in names) + 1]


def reach(names: Collection[str]) -> int:
    """How many pixels beyond its own cell a feature can see, rounded up to whole cells of the last layer."""
    strides = [STRIDES[layer.name] for layer in layers_for(names)]
    return -(-sum(strides) // strides[-1]) * strides[-1]


@dataclass(frozen=True)
class Activation:
    name: str
    maps: Tensor  # [1, channels, height, width], channels-last
    winners: Tensor | None  # where the maxima were, if the layer pools

    @property
    def rows(self) -> Tensor:
        """[positions, channels], as a view."""
        return self.maps[0].permute(1, 2, 0).flatten(0, 1)


class VGG:
    """Images are float32 [1, 3, height, width] in 0 to 1. Features are in the device's number format."""

    def __init__(self, convolutions: Sequence[tuple[Tensor, Tensor]], device: Device) -> None:
        self.device = device
        # The first layer sees colours, for which a byte is too coarse. Its input comes already padded, and
        # that padding has a gradient too.
        (first, first_bias), *rest = convolutions
        self._forward: list[Convolution] = [FloatConvolution(first, first_bias, device, padding=0)]
        self._backward: list[Convolution] = [FloatConvolution(_transposed(first), None, device, padding=2)]
        kind = Int8Convolution if device.int8 else FloatConvolution
        self._forward += [kind(weight, bias, device) for weight, bias in rest]
        self._backward += [kind(_transposed(weight), None, device) for weight, _ in rest]
        self._mean = torch.tensor(IMAGENET_MEAN, device=device.place).view(1, 3, 1, 1)
        self._std = torch.tensor(IMAGENET_STD, device=device.place).view(1, 3, 1, 1)

    def __deepcopy__(self, _: object) -> Self:
        """It never changes, so copies of whatever holds it can share it."""
        return self

    def features(self, image: Tensor, names: Collection[str]) -> dict[str, Activation]:
        return {found.name: found for found in self.forward(image, names) if found.name in names}

    def forward(self, image: Tensor, names: Collection[str]) -> Iterator[Activation]:
        """Every layer's output, as far as the last of `names`."""
        # Zero padding would look like an edge around the picture, and the optimizer would paint a frame.
        padded = functional.pad((image - self._mean) / self._std, [1] * 4, mode="replicate")
        maps = channels_last(padded, self.device)
        for layer, convolve in zip(layers_for(names), self._forward, strict=False):
            winners = None
            if layer.pools:  # Rounding up keeps an odd last row in sight, and a map of one row alive.
                maps, winners = functional.max_pool2d(maps, 2, ceil_mode=True, return_indices=True)
            maps = convolve(maps)
            yield Activation(layer.name, maps, winners)

    def backward(self, trace: list[Activation], pulls: Mapping[str, Pull]) -> Tensor:
        """The gradient in the image of a loss with these gradients in its layers. It empties `trace`."""
        gradient = torch.zeros_like(trace[-1].maps)
        while trace:
            found = trace.pop()
            if found.name in pulls:
                rows = pulls[found.name](found.rows)
                gradient += rows.view(1, *found.maps.shape[2:], -1).permute(0, 3, 1, 2)
            torch.ops.aten.threshold_backward.grad_input(gradient, found.maps, 0, grad_input=gradient)
            gradient = self._backward[len(trace)](gradient)
            if found.winners is not None:
                gradient = _unpool(gradient, found.winners, trace[-1].maps)
        return _unpad(gradient.to(torch.float32, memory_format=torch.contiguous_format)) / self._std


def _transposed(weight: Tensor) -> Tensor:
    return weight.flip(2, 3).transpose(0, 1)


def _unpool(gradient: Tensor, winners: Tensor, before: Tensor) -> Tensor:
    """The first is five times quicker on a CPU. On CUDA it would copy the maps out of channels-last."""
    if gradient.is_cpu:
        unpooled: Tensor = torch.ops.aten.max_unpool2d(gradient, winners, before.shape[2:])
    else:
        unpooled = torch.ops.aten.max_pool2d_with_indices_backward(
            gradient, before, [2, 2], [2, 2], [0, 0], [1, 1], True, winners
        )
    return unpooled


def _unpad(gradient: Tensor) -> Tensor:
    """Fold the padding back onto the border. torch's own kernel adds in no fixed order on CUDA."""
    for axis in (2, 3):
        gradient.select(axis, 1).add_(gradient.select(axis, 0))
        gradient.select(axis, -2).add_(gradient.select(axis, -1))
    return gradient[..., 1:-1, 1:-1]
