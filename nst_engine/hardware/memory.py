"""How much memory a stage may use, holding on to it between steps, and giving it back between jobs."""

import ctypes
import platform
import re

import torch
from torch import Tensor

from nst_engine.hardware.device import Device
from nst_engine.spec.schedule import CPU_TILE_SIDE

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_GIGABYTE = 2**30
_LARGEST_KEPT = 2**27  # Above any tile's maps. Whole pictures at print size would fragment the heap.

GPU_TILE_SIDES = (1024, 768, 512, 384, 256)  # Few, so that a picture seldom depends on what else is running.
LARGE_PRINT = 2**24  # bytes of pixels. From here on, a CPU's tiles shrink, to leave memory for the solver.
PRINT_TILE_SIDE = 384
FRUGAL_TILE_SIDES = (384, 192, 96)  # the largest allowed in each new try, once memory has run out
TILE_VALUES = 600  # how many numbers the network holds at once for each pixel of a tile, with room to spare
HISTORY_BYTES = 2**27
LONGEST_HISTORY = 20
WORKING_COPIES = 9  # of the whole picture, beside the solver's history


def history_length(image: Tensor, steps: int = LONGEST_HISTORY) -> int:
    """Return how many of its steps the solver may remember. Each takes two copies of the picture."""
    return max(1, min(LONGEST_HISTORY, steps, HISTORY_BYTES // (2 * image.nbytes)))


def tile_side(device: Device, image: Tensor) -> int:
    """Return the largest tile that fits on the device, beside the solver's copies of `image`."""
    if not device.is_gpu:
        return CPU_TILE_SIDE if image.nbytes < LARGE_PRINT else PRINT_TILE_SIDE
    room = _free_bytes(device.place) - (WORKING_COPIES + 2 * history_length(image)) * image.nbytes
    fitting = (side for side in GPU_TILE_SIDES if side**2 * TILE_VALUES * device.dtype.itemsize <= room)
    return next(fitting, GPU_TILE_SIDES[-1])


def _free_bytes(place: torch.device) -> int:
    if place.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    return torch.cuda.mem_get_info(place)[0]  # Not torch's cache too: some of that belongs to graphs.


def keep_freed_memory() -> None:
    """Have the allocator keep freed memory.

    By default glibc unmaps each large tensor as it is freed, and every step pays to fault it in again.
    """
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2 * _GIGABYTE - 1)


def release_memory(device: Device) -> None:
    """Give free memory back to the host, which has other uses for it while the engine is idle."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
    if device.is_gpu:
        torch.get_device_module(device.place).empty_cache()


def is_out_of_memory(error: Exception) -> bool:
    """Tell whether an error means that memory ran out.

    torch has an error type for this only on CUDA, and its libraries there have words of their own.
    """
    words = "out of memory|can't allocate memory|not enough memory|bad_alloc|ALLOC_FAILED|ALLOCATION_FAILED"
    return isinstance(error, MemoryError) or re.search(words, str(error)) is not None
