"""Holding on to memory between steps, and giving it back between jobs."""

import ctypes
import platform
import re

import torch

from nst_engine.device import Device

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_GIGABYTE = 2**30


def keep_freed_memory() -> None:
    """By default glibc unmaps each large tensor as it is freed, and every step pays to fault it in again."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _GIGABYTE)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2 * _GIGABYTE - 1)


def release_memory(device: Device) -> None:
    """The host has other uses for it while the engine is idle."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
    if device.is_gpu:
        torch.get_device_module(device.place).empty_cache()


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA has an error type for this."""
    return re.search("out of memory|can't allocate memory|not enough memory", str(error)) is not None
