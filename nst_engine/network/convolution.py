"""One convolution with fixed weights, in floating point or in 8-bit integers."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from nst_engine.hardware.device import Device

Convolution = Callable[[Tensor], Tensor]
"""Maps are channels-last, in the device's number format. One that has a bias is followed by a ReLU."""

LEVELS = 253  # of a byte's 255, so that rounding cannot overflow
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
    """A convolution in 8-bit integers, which on an x86 CPU is about twice as fast as one in floats.

    It goes through the oneDNN operators that `torch.compile` uses. Weights have a scale for each output
    channel. Each input is scaled to fill a byte as it comes, so nothing is calibrated. An input that is not
    `signed` is a ReLU's output, and needs no negative levels.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, device: Device, signed: bool) -> None:
        self._bias = bias
        self._zero = 128 if signed else 0
        self._shift = torch.tensor(self._zero - 128, dtype=device.dtype)
        self._geometry = ([1, 1], _same_size(weight), [1, 1], 1)  # stride, padding, dilation, groups
        # Without VNNI, products are added in pairs in 16 bits, which 7-bit weights cannot overflow.
        scales = weight.abs().amax((1, 2, 3)).clamp(min=1e-12) / (127 if device.vnni else 63)
        levels = (weight / scales.view(-1, 1, 1, 1)).round().to(torch.int8).contiguous()
        packed = torch.ops.onednn.qconv_prepack(levels, scales, 1.0, self._zero, *self._geometry, None)
        self._weight = (packed, scales, torch.zeros_like(scales, dtype=torch.long))

    def __call__(self, maps: Tensor) -> Tensor:
        lowest, highest = torch.aminmax(maps.permute(0, 2, 3, 1))
        span = highest.maximum(-lowest).float() * (2 if self._zero else 1)
        gain = (LEVELS / span.clamp(min=1e-30)).to(maps.dtype).float()
        # By way of signed bytes, which torch converts to five times faster than unsigned ones.
        signed = torch.empty_like(maps, dtype=torch.int8, memory_format=torch.channels_last)
        for piece, into in zip(_pieces(maps), _pieces(signed), strict=True):
            into.copy_(torch.add(self._shift, piece, alpha=float(gain)).round_())
        levels = signed.view(torch.uint8).bitwise_xor_(128)
        source = (levels, float(1 / gain), self._zero)
        output: tuple[object, ...] = (1.0, 0, maps.dtype, "none" if self._bias is None else "relu", [], "")
        result: Tensor = torch.ops.onednn.qconv_pointwise(
            *source, *self._weight, self._bias, *self._geometry, *output
        )
        return result


def _same_size(weight: Tensor) -> list[int]:
    """Return the padding with which a kernel's output is as large as its input."""
    return [side // 2 for side in weight.shape[2:]]


def _pieces(maps: Tensor) -> tuple[Tensor, ...]:
    return torch.split(maps.permute(0, 2, 3, 1).reshape(-1), PIECE)
