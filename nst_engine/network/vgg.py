"""VGG's convolutions, forwards and backwards, without autograd.

The weights never change, so the backward pass is the same convolutions with flipped, transposed
kernels. Writing it out lets each ReLU work in place and frees each map as soon as it is used.
"""

import copy
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from nst_engine.hardware.device import Device
from nst_engine.network.convolution import (
    Convolution,
    FloatConvolution,
    FoldedConvolution,
    Int8Convolution,
    channels_last,
)
from nst_engine.network.separable import separated
from nst_engine.spec.layers import Network

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

Convolutions = Sequence[tuple[Tensor, Tensor]]
"""The weight and bias of each layer."""

Pull = Callable[[Tensor], Tensor]
"""From a layer's features, [positions, channels], to a loss's gradient in them."""


@dataclass(frozen=True)
class Activation:
    name: str
    maps: Tensor  # [1, channels, height, width], channels-last
    maxima: tuple[Tensor, Tensor] | None  # the layer's input and where each value was, if it pools by those

    @property
    def rows(self) -> Tensor:
        """The maps as [positions, channels], without a copy."""
        return self.maps[0].permute(1, 2, 0).flatten(0, 1)


class VGG:
    """The network on one device.

    Images are float32 [1, 3, height, width] in 0 to 1. Features are in the device's number format.
    """

    def __init__(
        self, kind: Network, convolutions: Convolutions, device: Device, separates: bool = False
    ) -> None:
        self.kind = kind
        self.device = device
        self._convolutions = convolutions
        self._separates = separates
        self._prepared = cache(self._prepare)  # Most jobs never reach the last block.
        self._averages = False
        self._mean = torch.tensor(IMAGENET_MEAN, device=device.place).view(1, 3, 1, 1)
        self._std = torch.tensor(IMAGENET_STD, device=device.place).view(1, 3, 1, 1)

    @cached_property
    def averaging(self) -> Self:
        """The same network with average pooling."""
        twin = copy.copy(self)
        twin._averages = True
        return twin

    @cached_property
    def separable(self) -> VGG:
        """An approximation that is much quicker on a CPU. For a GPU, it is the network itself."""
        return self if self.device.is_gpu else VGG(self.kind, self._convolutions, self.device, separates=True)

    def __deepcopy__(self, _: object) -> Self:
        """Return the network itself. It never changes, so copies of whatever holds it can share it."""
        return self

    def features(self, image: Tensor, names: Collection[str]) -> dict[str, Activation]:
        return {found.name: found for found in self.forward(image, names) if found.name in names}

    def forward(self, image: Tensor, names: Collection[str]) -> Iterator[Activation]:
        """Yield every layer's output, as far as the last of `names`."""
        # Zero padding would look like an edge around the picture, and the optimizer would paint a frame.
        padded = functional.pad((image - self._mean) / self._std, [1] * 4, mode="replicate")
        maps = channels_last(padded, self.device)
        for index, layer in enumerate(self.kind.up_to(names)):
            maxima = None
            # Rounding up keeps an odd last row in sight, and a map of one row alive.
            if layer.pools and self._averages:
                maps = functional.avg_pool2d(maps, 2, ceil_mode=True)
            elif layer.pools:
                maps, _ = maxima = functional.max_pool2d(maps, 2, ceil_mode=True, return_indices=True)
            maps = self._convolve(maps, index, backward=False)
            yield Activation(layer.name, maps, maxima)

    def backward(self, trace: list[Activation], pulls: Sequence[tuple[str, Pull]]) -> Tensor:
        """Return the gradient in the image of a loss with these gradients in its layers.

        It empties `trace`.
        """

        def through(found: Activation, gradient: Tensor | None) -> Tensor:
            for pull in (pull for layer, pull in pulls if layer == found.name):
                more = pull(found.rows).view(1, *found.maps.shape[2:], -1).permute(0, 3, 1, 2)
                gradient = more if gradient is None else gradient.add_(more)
            assert gradient is not None
            torch.ops.aten.threshold_backward.grad_input(gradient, found.maps, 0, grad_input=gradient)
            return gradient

        return self._descend(trace, through, [layer for layer, _ in pulls])

    def project(self, trace: list[Activation], top: Tensor, guided: bool = False) -> Tensor:
        """Return the deconvnet's picture of `top`, some of the last layer's maps (Zeiler and Fergus, 2014).

        Where a gradient is cut by the ReLUs of the forward pass, this is rectified itself. A `guided` one is
        both (Springenberg et al., 2015).
        """

        def through(found: Activation, signal: Tensor | None) -> Tensor:
            rectified = (top if signal is None else signal).relu()
            return rectified.mul_(found.maps > 0) if guided else rectified

        return self._descend(list(trace), through)

    def _descend(
        self,
        trace: list[Activation],
        through_relu: Callable[[Activation, Tensor | None], Tensor],
        pulled: Collection[str] = (),
    ) -> Tensor:
        """Carry a signal down to the image. The `pulled` layers add to it, so need it at their own size."""
        signal, pools, maxima = None, False, None
        while trace:
            found = trace.pop()
            if signal is None or not pools:
                signal = through_relu(found, signal)
            elif maxima and found.name not in pulled:  # Only the maxima matter, which are a quarter as many.
                signal = _unpool(through_relu(replace(found, maps=maxima[0]), signal), maxima, found.maps)
            else:
                signal = through_relu(found, _unpool(signal, maxima, found.maps))
            signal = self._convolve(signal, len(trace), backward=True)
            pools, maxima = self.kind.layers[len(trace)].pools, found.maxima
        assert signal is not None
        return _unpad(signal.to(torch.float32, memory_format=torch.contiguous_format)) / self._std

    def _convolve(self, maps: Tensor, index: int, backward: bool) -> Tensor:
        for convolution in self._prepared(index, backward):
            maps = convolution(maps)
        return maps

    def _prepare(self, index: int, backward: bool) -> list[Convolution]:
        """Build the convolutions that make up a layer.

        The first layer stays in floats, since it sees colours, for which a byte is too coarse. Its input
        comes already padded, and that padding has a gradient too.
        """
        device, (weight, bias) = self.device, self._convolutions[index]
        kernels = separated(self.kind.layers[index].name, weight, bias) if self._separates else [weight]
        if backward:
            kernels = [kernel.flip(2, 3).transpose(0, 1) for kernel in reversed(kernels)]
        biases = [*(None for _ in kernels[1:]), None if backward else bias]
        if not index and backward and not device.is_gpu:
            return [FoldedConvolution(kernels[0], device)]
        if not index:
            return [FloatConvolution(kernels[0], biases[0], device, padding=2 if backward else 0)]
        if device.int8:
            return [Int8Convolution(kernels, biases[-1], device)]
        return [
            FloatConvolution(kernel, added, device) for kernel, added in zip(kernels, biases, strict=True)
        ]


def _unpool(gradient: Tensor, maxima: tuple[Tensor, Tensor] | None, before: Tensor) -> Tensor:
    aten, window = torch.ops.aten, ([2, 2], [2, 2], [0, 0])
    if maxima is None:
        unpooled: Tensor = aten.avg_pool2d_backward(gradient, before, *window, True, True, None)
    elif gradient.is_cpu:  # Five times quicker there. On CUDA it would copy the maps out of channels-last.
        unpooled = aten.max_unpool2d(gradient, maxima[1], before.shape[2:])
    else:
        unpooled = aten.max_pool2d_with_indices_backward(gradient, before, *window, [1, 1], True, maxima[1])
    return unpooled


def _unpad(gradient: Tensor) -> Tensor:
    """Fold the padding back onto the border. torch's own kernel adds in no fixed order on CUDA."""
    for axis in (2, 3):
        gradient.select(axis, 1).add_(gradient.select(axis, 0))
        gradient.select(axis, -2).add_(gradient.select(axis, -1))
    return gradient[..., 1:-1, 1:-1]
