"""Choosing the device, and the number format that is fastest on it."""

import os
import re
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

import torch

from nst_engine.errors import SetupError

# What is left of a CPU's features when ONEDNN_MAX_CPU_ISA holds oneDNN to an older instruction set.
HELD_TO = {
    "SSE41": (),
    "AVX": (),
    "AVX2": ("avx2",),
    "AVX2_VNNI": ("avx2", "avx_vnni"),
    "AVX2_VNNI_2": ("avx2", "avx_vnni"),
    "AVX512_CORE": ("avx2",),
    "AVX512_CORE_VNNI": ("avx2", "avx512_vnni"),
}


@dataclass(frozen=True)
class Device:
    place: torch.device
    dtype: torch.dtype
    hardware: str
    int8: bool = False  # whether convolutions multiply in 8-bit integers
    vnni: bool = False  # whether the CPU adds those products in 32 bits, and not first in 16
    fused: bool = False  # whether cuDNN adds the bias and applies the ReLU as it convolves
    graphs: bool = False  # whether a step is replayed as a CUDA graph

    @property
    def ordinary(self) -> Device:
        """The same hardware with none of the fast path."""
        return Device(self.place, torch.float32, self.hardware)

    @property
    def is_gpu(self) -> bool:
        return self.place.type != "cpu"

    def current(self) -> AbstractContextManager[object]:
        """Return a block in which this is the current card.

        Some calls go to the current card whatever their tensors, and would take memory on the first.
        """
        return torch.cuda.device(self.place) if self.place.type == "cuda" else nullcontext()

    def peak_memory(self) -> int | None:
        """Return the most bytes that this process has held on a CUDA card."""
        return torch.cuda.max_memory_reserved(self.place) if self.place.type == "cuda" else None

    def __str__(self) -> str:
        traits = [self.hardware, str(self.dtype).removeprefix("torch.")]
        extras = {
            "int8 convolutions": self.int8,
            "fused convolutions": self.fused,
            "CUDA graphs": self.graphs,
        }
        traits += [name for name, used in extras.items() if used]
        return f"{self.place} ({', '.join(traits)})"


PLAIN_CPU = Device(torch.device("cpu"), torch.float32, "CPU")


def fallbacks(device: Device) -> list[Device]:
    """List the device, and then ever plainer ways to compute, for when one fails its check at start-up.

    Apple's GPU ends with the CPU. A CUDA card does not, since other engines may be using that.
    """
    ways = [device, replace(device, fused=False), replace(device.ordinary, graphs=device.graphs)]
    if device.is_gpu and device.place.type != "cuda":
        ways += fallbacks(choose_device("cpu"))
    return list(dict.fromkeys(ways))


def share_cores(engines: int) -> None:
    """Leave this process its part of the CPU's threads."""
    if engines > 1:
        torch.set_num_threads(max(1, torch.get_num_threads() // engines))


def available_devices() -> list[str]:
    """Return the names of this machine's devices, best first.

    A card too old for this build of torch is left out.
    """
    cards = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    built_for = re.findall(r"sm_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    oldest = min(((int(major), int(minor)) for major, minor in built_for), default=(0, 0))
    cuda = [f"cuda:{index}" for index in cards if torch.cuda.get_device_capability(index) >= oldest]
    return [*cuda, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]


def choose_device(name: str = "auto") -> Device:
    """Return the device called `name`, or the best one.

    Emulated bfloat16 is slower than float32, so is not used.
    """
    names = available_devices()
    wanted = {"auto": names[0], "cuda": "cuda:0"}.get(name, name)
    if wanted not in names:
        raise SetupError(
            f"There is no usable device called {name!r} here. Choose from: auto, {', '.join(names)}."
        )
    place = torch.device(wanted)
    if place.type == "cuda":
        hardware, is_nvidia = torch.cuda.get_device_name(place), torch.version.hip is None
        return Device(place, _cuda_format(place), hardware, fused=is_nvidia, graphs=True)
    if place.type == "mps":
        return Device(place, torch.float32, "Apple GPU")
    features = torch.cpu.get_capabilities()
    hardware = f"{features.get('cpu_name', 'CPU')}, {torch.get_num_threads()} threads"
    limit = (os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA", "")).upper()
    features = {name: features.get(name) for name in HELD_TO.get(limit, features)}
    return Device(
        place,
        torch.bfloat16 if features.get("avx512_bf16") or features.get("amx_bf16") else torch.float32,
        hardware,
        int8=bool(features.get("avx2")),
        vnni=bool(features.get("avx512_vnni") or features.get("avx_vnni")),
    )


def _cuda_format(place: torch.device) -> torch.dtype:
    capability = torch.cuda.get_device_capability(place)
    if capability >= (8, 0):
        return torch.bfloat16
    return torch.float16 if capability >= (7, 0) else torch.float32  # Earlier cards have no tensor cores.
