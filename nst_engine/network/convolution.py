"""One convolution with fixed weights, in floating point or in 8-bit integers."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from nst_engine.hardware.device import Device

Convolution = Callable[[Tensor], Tensor]
"""Maps are channels-last, in the device's number format. One that has a bias is followed by a ReLU."""

LEVELS = 253  # of a byte's 255, so that rounding cannot overflow
MIDDLE = 128  # the level that stands for 0, where there are negative values
# A filter of length 1 seldom gives more than this many times its input's peak. Any more is clipped.
FORWARD_GROWTH, BACKWARD_GROWTH = 2.0, 0.9
PIECE = 2**20  # values that are rounded at a time, so that they stay in the CPU's cache meanwhile


def channels_last(maps: Tensor, device: Device) -> Tensor:
    moved = maps.to(device.place, device.dtype, memory_format=torch.channels_last)
    return moved.contiguous(memory_format=torch.channels_last)


class FloatConvolution:
    def __init__(
        self, weight: Tensor, bias: Tensor | None, device: Device, padding: int | None = None
    ) -> None:
        self._weight = channels_last(weight, device)
        self._bias = None if bias is None else bias.to(device.place, device.dtype)
        self._padding = _same_size(weight) if padding is None else [padding] * 2
        self._fused = device.fused and bias is not None

    def __call__(self, maps: Tensor) -> Tensor:
        if self._fused:  # The bias and the ReLU, as kernels of their own, take longer than the convolution.
            return torch.cudnn_convolution_relu(
                maps, self._weight, self._bias, (1, 1), self._padding, (1, 1), 1
            )
        maps = functional.conv2d(maps, self._weight, self._bias, padding=self._padding)
        return maps if self._bias is None else maps.relu_()


class FoldedConvolution:
    """A full convolution down to a few channels, as one matrix product whose columns are then overlaid.

    The CPU's own kernel works on eight or sixteen output channels at once, and wastes most of them here.
    """

    def __init__(self, weight: Tensor, device: Device) -> None:
        self._weight = weight.flip(2, 3).permute(0, 2, 3, 1).flatten(0, 2).to(device.place, device.dtype)

    def __call__(self, maps: Tensor) -> Tensor:
        columns = self._weight @ maps[0].flatten(1)
        return functional.fold(columns.float()[None], (maps.shape[2] + 2, maps.shape[3] + 2), 3)


class Int8Convolution:
    """One or two convolutions in 8-bit integers, which on an x86 CPU are about twice as fast as in floats.

    The input is scaled to fill a byte as it comes. With a bias it is a ReLU's output, and needs no negative
    levels. Between two kernels the maps stay in bytes, at a scale that follows from the input's.
    """

    def __init__(self, kernels: Sequence[Tensor], bias: Tensor | None, device: Device) -> None:
        self._bias = bias
        self._zero = MIDDLE if bias is None else 0
        self._shift = torch.tensor(self._zero - MIDDLE, dtype=device.dtype)
        zeros = (self._zero, MIDDLE)
        self._kernels = [
            _Int8Kernel(kernel, zero, device) for kernel, zero in zip(kernels, zeros, strict=False)
        ]
        length = float(kernels[0].flatten(1).square().sum(1).mean().sqrt())
        self._growth = length * (BACKWARD_GROWTH if bias is None else FORWARD_GROWTH)

    def __call__(self, maps: Tensor) -> Tensor:
        lowest, highest = torch.aminmax(maps.permute(0, 2, 3, 1))
        peak = max(float(highest), -float(lowest), 1e-30)
        gain = float(torch.tensor(LEVELS / peak / (2 if self._zero else 1), dtype=maps.dtype))
        # By way of signed bytes, which torch converts to five times faster than unsigned ones.
        signed = torch.empty_like(maps, dtype=torch.int8, memory_format=torch.channels_last)
        for piece, into in zip(_pieces(maps), _pieces(signed), strict=True):
            into.copy_(torch.add(self._shift, piece, alpha=gain).round_())
        levels, scale = signed.view(torch.uint8).bitwise_xor_(MIDDLE), 1 / gain
        for kernel in self._kernels[:-1]:
            between = peak * self._growth / MIDDLE
            levels, scale = kernel(levels, scale, None, between, MIDDLE, None, "none"), between
        activation = "none" if self._bias is None else "relu"
        return self._kernels[-1](levels, scale, self._bias, 1.0, 0, maps.dtype, activation)


class _Int8Kernel:
    """Weights for the oneDNN operator that `torch.compile` uses, with a scale for each output channel."""

    def __init__(self, weight: Tensor, zero: int, device: Device) -> None:
        self._zero = zero  # the level that stands for 0 in the input
        self._geometry = ([1, 1], _same_size(weight), [1, 1], 1)  # stride, padding, dilation, groups
        # Without VNNI, products are added in pairs in 16 bits, which 7-bit weights cannot overflow.
        scales = weight.abs().amax((1, 2, 3)).clamp(min=1e-12) / (127 if device.vnni else 63)
        levels = (weight / scales.view(-1, 1, 1, 1)).round().to(torch.int8).contiguous()
        packed = torch.ops.onednn.qconv_prepack(levels, scales, 1.0, zero, *self._geometry, None)
        self._weight = (packed, scales, torch.zeros_like(scales, dtype=torch.long))

    def __call__(self, levels: Tensor, scale: float, bias: Tensor | None, *output: object) -> Tensor:
        """Convolve. `output` is the result's scale, zero, type (None for bytes) and activation."""
        result: Tensor = torch.ops.onednn.qconv_pointwise(
            levels, scale, self._zero, *self._weight, bias, *self._geometry, *output, [], ""
        )
        return result


def _same_size(weight: Tensor) -> list[int]:
    """Return the padding with which a kernel's output is as large as its input."""
    return [side // 2 for side in weight.shape[2:]]


def _pieces(maps: Tensor) -> tuple[Tensor, ...]:
    return torch.split(maps.permute(0, 2, 3, 1).reshape(-1), PIECE)
