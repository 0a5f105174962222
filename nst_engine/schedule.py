"""How many steps each quality takes at each size, from coarse to fine."""

import math
from dataclasses import dataclass

from nst_engine.settings import Quality

COARSEST = 128
BOOST = 1.2  # of low frequencies, at the sizes that lay out the large forms
BOOST_UP_TO = 200
ALL_LAYERS_UP_TO = 300  # Above this, the deepest layer sees only what coarser stages have settled.


@dataclass(frozen=True)
class Tier:
    first_steps: int
    falloff: float  # steps go as size^−falloff
    fewest_steps: int
    cpu_size: int  # the default long sides
    gpu_size: int
    finest: float = math.inf  # beyond this size the picture is only resampled


TIERS = {
    Quality.DRAFT: Tier(32, 2.4, 6, cpu_size=384, gpu_size=512, finest=256),
    Quality.STANDARD: Tier(64, 1.35, 10, cpu_size=512, gpu_size=1024),
    Quality.BEST: Tier(160, 1.15, 24, cpu_size=512, gpu_size=1024),
}


@dataclass(frozen=True)
class Stage:
    size: int  # the long side
    steps: int

    @property
    def boost(self) -> float:
        return BOOST if self.size <= BOOST_UP_TO else 0.0

    @property
    def style_layers(self) -> int:
        return 5 if self.size <= ALL_LAYERS_UP_TO else 4


def plan(quality: Quality, size: int) -> list[Stage]:
    """Stages that grow evenly, by about √2 each."""
    tier = TIERS[quality]
    last = min(size, tier.finest)
    rises = max(0, round(2 * math.log2(last / COARSEST)))
    sizes = [round(last * (COARSEST / last) ** (fall / max(rises, 1))) for fall in range(rises, -1, -1)]
    return [
        Stage(side, max(tier.fewest_steps, round(tier.first_steps * min(1, COARSEST / side) ** tier.falloff)))
        for side in sizes
    ]
