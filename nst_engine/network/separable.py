"""Splitting a 3×3 convolution into a 3×1 and a 1×3, with few channels between them (Tai et al., 2016).

The pair takes about a quarter of the products. benchmarks/fit_bases.py fits it for torchvision's VGG-16, so
that the split network's features come near the whole one's on real pictures.
"""

from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor

from nst_engine.spec.built_in import ASSETS

BASES = ASSETS / "bases.safetensors"
SAME_WEIGHTS = 0.9999  # the least cosine between a layer's bias and the one that its basis was fitted to


def by_column(weight: Tensor) -> Tensor:
    """Return each of a kernel's three columns as filters of their own: [3 × outputs, inputs, 3, 1]."""
    return weight.permute(0, 3, 1, 2).flatten(0, 1)[..., None]


def separated(layer: str, weight: Tensor, bias: Tensor) -> list[Tensor]:
    """Return the kernels to apply in turn. With no basis for these very weights, that is the one kernel."""
    fitted = _fitted()
    if (
        f"{layer}.bias" not in fitted
        or torch.cosine_similarity(bias, fitted[f"{layer}.bias"], 0) < SAME_WEIGHTS
    ):
        return [weight]
    return pair(weight, fitted[f"{layer}.down"].float(), fitted[f"{layer}.across"].float())


def pair(weight: Tensor, down: Tensor, across: Tensor) -> list[Tensor]:
    """Return a 3×1 kernel that mixes the weight's columns by `down`, and a 1×3 that spreads that by `across`.

    Both bases are [3 × outputs, channels between].
    """
    return [
        torch.tensordot(down.T, by_column(weight), 1),
        across.view(len(weight), 1, 3, -1).permute(0, 3, 1, 2),
    ]


@cache
def _fitted() -> dict[str, Tensor]:
    return load_file(BASES)
