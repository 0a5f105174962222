import pytest
import torch

from nst_engine import SetupError
from nst_engine.hardware.device import choose_device


def pretend(monkeypatch, cuda=None, mps=False, cpu=()):
    for name in ("ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(cuda))
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "sm_120", "compute_120"])
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: cuda)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Some GPU")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(cpu, True))


@pytest.mark.parametrize(
    ("machine", "place", "dtype"),
    [
        ({"cuda": (8, 6), "mps": True}, "cuda:0", torch.bfloat16),
        ({"cuda": (7, 5)}, "cuda:0", torch.float16),
        ({"cuda": (6, 1)}, "cpu", torch.float32),
        ({"mps": True}, "mps", torch.float32),
        ({"cpu": ["avx512_bf16"]}, "cpu", torch.bfloat16),
        ({"cpu": ["avx512_f", "avx2"]}, "cpu", torch.float32),
    ],
)
def test_the_best_device_is_chosen_with_bfloat16_only_in_hardware(monkeypatch, machine, place, dtype):
    pretend(monkeypatch, **machine)

    device = choose_device()

    assert (str(device.place), device.dtype) == (place, dtype)


@pytest.mark.parametrize(
    ("cpu", "int8", "vnni"),
    [
        ("avx2 avx512_vnni", True, True),
        ("avx2 avx_vnni", True, True),
        ("avx2", True, False),
        ("neon", False, False),
    ],
)
def test_int8_is_used_from_avx2_on_and_at_full_width_only_with_vnni(monkeypatch, cpu, int8, vnni):
    pretend(monkeypatch, cpu=cpu.split())

    assert (choose_device().int8, choose_device().vnni) == (int8, vnni)


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ("avx2", (torch.float32, True, False)),
        ("AVX2_VNNI", (torch.float32, True, False)),
        ("AVX512_CORE_VNNI", (torch.float32, True, True)),
        ("AVX512_CORE_BF16", (torch.bfloat16, True, True)),
        ("SSE41", (torch.float32, False, False)),
    ],
)
def test_instructions_that_onednn_is_told_to_avoid_are_not_counted_on(monkeypatch, limit, expected):
    pretend(monkeypatch, cpu=["avx2", "avx512_vnni", "avx512_bf16"])
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", limit)

    device = choose_device()

    assert (device.dtype, device.int8, device.vnni) == expected


def test_a_missing_device_is_an_error_that_lists_the_real_ones(monkeypatch):
    pretend(monkeypatch)

    with pytest.raises(SetupError, match="Choose from: auto, cpu"):
        choose_device("cuda")
