"""Choosing the device, and the number format that is fastest on it."""

import re
from dataclasses import dataclass

import torch

from nst_engine.errors import SetupError


@dataclass(frozen=True)
class Device:
    place: torch.device
    dtype: torch.dtype
    hardware: str

    @property
    def is_gpu(self) -> bool:
        return self.place.type != "cpu"

    def __str__(self) -> str:
        return f"{self.place} ({self.hardware}, {str(self.dtype).removeprefix('torch.')})"


def available_devices() -> list[str]:
    """The names of this machine's devices, best first. A card too old for this build of torch is left out."""
    cards = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    built_for = re.findall(r"sm_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    oldest = min(((int(major), int(minor)) for major, minor in built_for), default=(0, 0))
    cuda = [f"cuda:{index}" for index in cards if torch.cuda.get_device_capability(index) >= oldest]
    return [*cuda, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]


def choose_device(name: str = "auto") -> Device:
    """The device called `name`, or the best one. Emulated bfloat16 is slower than float32, so is not used."""
    names = available_devices()
    wanted = {"auto": names[0], "cuda": "cuda:0"}.get(name, name)
    if wanted not in names:
        raise SetupError(
            f"There is no usable device called {name!r} here. Choose from: auto, {', '.join(names)}."
        )
    place = torch.device(wanted)
    if place.type == "cuda":
        native = torch.cuda.get_device_capability(place) >= (8, 0)
        hardware = torch.cuda.get_device_name(place)
    elif place.type == "mps":
        native, hardware = False, "Apple GPU"
    else:
        features = torch.cpu.get_capabilities()
        native = bool(features.get("avx512_bf16") or features.get("amx_bf16"))
        hardware = f"{features.get('cpu_name', 'CPU')}, {torch.get_num_threads()} threads"
    return Device(place, torch.bfloat16 if native else torch.float32, hardware)
