"""Preparing a style: all that one stage needs to know of the paintings."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import torch

from nst_engine.optimize.losses import LayerTarget
from nst_engine.optimize.moments import Gaussian
from nst_engine.optimize.stages import StageRunner
from nst_engine.optimize.style import Blend
from nst_engine.spec.schedule import Stage

STYLE_LAYERS = {  # weight, damping
    "relu1_1": (256 / 341, 0.02),
    "relu2_1": (64 / 341, 2.0),
    "relu3_1": (16 / 341, 2.0),
    "relu4_1": (4 / 341, 2.0),
}


@dataclass(frozen=True)
class StyleTarget:
    """A style at one stage's size. It can be kept, and serves any strength and any shape of picture."""

    layers: Mapping[str, LayerTarget]

    @classmethod
    def prepare(
        cls, runner: StageRunner, style: Blend, stage: Stage, layers: Collection[str], tile_side: int
    ) -> Self:
        """Measure the style in those of `layers` that the stage reaches, unless that was done lately."""
        network, reached = runner.network.separable, [layer for layer in layers if layer <= stage.top]

        def measure() -> Mapping[str, LayerTarget]:
            return cls.of(style.moments(network, stage.size, reached, tile_side), network.device.dtype).layers

        # Another tiling would round differently, and the picture must not depend on what came before it.
        return cls(runner.styles.targets.get((network, style.key, stage.size, *reached, tile_side), measure))

    @classmethod
    def of(cls, moments: Mapping[str, Gaussian], dtype: torch.dtype) -> Self:
        """Prepare each layer's moments, with that layer's damping."""
        return cls(
            {layer: LayerTarget.of(found, STYLE_LAYERS[layer][1], dtype) for layer, found in moments.items()}
        )
