"""How many steps each quality takes at each size, from coarse to fine."""

import math
from dataclasses import dataclass
from functools import cached_property

from nst_engine.spec.layers import Network, stride
from nst_engine.spec.settings import SIZE, Quality

COARSEST = 128
FINEST = 512  # A larger picture is painted at this size, then enlarged.
SLACK = 1.2  # unless it is larger by no more than this
USUAL_SHAPE = 3 / 4  # A squarer picture has more pixels, so takes fewer steps, to be done as soon.
ASPECTS = (1, 7 / 8, 4 / 5, 3 / 4, 2 / 3, 5 / 8, 9 / 16, 1 / 2)  # of the canvases of coarse stages
MOST_STRETCH = 1.07
CPU_TILE_SIDE = 640
DEEP = "relu4_2"  # A stage that goes this far has the content loss and all the style layers.
SHALLOW = "relu3_1"


def _work(top: str) -> float:
    """Return the products of a step, and about a wide layer's worth for everything else."""
    layers = (layer for layer in Network.VGG16.layers if layer.name <= top)
    return 64**2 + sum(layer.inputs * layer.outputs / stride(layer.name) ** 2 for layer in layers)


@dataclass(frozen=True)
class Stage:
    size: int  # the long side
    steps: int
    top: str  # the last layer that it runs
    enlarges: bool = False

    @cached_property
    def step_cost(self) -> float:
        return self.size**2 * _work(self.top) / _work(DEEP)


@dataclass(frozen=True)
class Tier:
    stages: tuple[Stage, ...]  # for a picture of `FINEST`
    enlarging_steps: int  # at twice `FINEST`
    cpu_size: int  # the default long sides
    gpu_size: int
    boldness: float = 1.0  # More steps keep the photo clearer, which leaves room for more of the style.


def _stages(deep: dict[int, int], shallow: dict[int, int]) -> tuple[Stage, ...]:
    return tuple(
        Stage(size, steps, top)
        for top, sizes in ((DEEP, deep), (SHALLOW, shallow))
        for size, steps in sizes.items()
    )


TIERS = {
    Quality.DRAFT: Tier(_stages({128: 16}, {256: 5}), 4, cpu_size=384, gpu_size=512),
    Quality.STANDARD: Tier(_stages({128: 52, 256: 40}, {512: 9}), 6, 512, 1024),
    Quality.BEST: Tier(
        _stages({128: 150, 181: 85, 256: 100, 362: 32, 512: 14}, {512: 12}), 30, 512, 1024, boldness=1.8
    ),
}


def default_size(quality: Quality, on_gpu: bool) -> int:
    return TIERS[quality].gpu_size if on_gpu else TIERS[quality].cpu_size


def classic_size(size: int) -> int:
    """Cap a default size for the classic method, in which a larger picture has only smaller strokes."""
    return min(size, FINEST)


def doubled(size: int) -> int:
    """Return the size to which a picture is enlarged by default."""
    return min(2 * size, SIZE.high)


def whole_plan(quality: Quality, size: int, aspect: float, from_draft: bool = False) -> list[Stage]:
    """Plan a painting and any enlarging.

    `aspect` is the short side over the long one. A draft has already laid out the large forms.
    """
    painted = painted_size(size)
    plan = painting_plan(quality, painted, aspect)
    plan = plan[1:] if from_draft and len(plan) > 1 else plan
    return plan + (enlarging_plan(quality, painted, size) if painted < size else [])


def coarse_shape(size: tuple[int, int], long_side: int) -> tuple[int, int]:
    """Return the width and height at which a coarse stage paints a photo of this size.

    The photo is stretched a little to one of a few shapes, so that a GPU has its graph already.
    """
    own = min(size) / max(size)
    nearest = min(ASPECTS, key=lambda aspect: abs(math.log(aspect / own)))
    short_side = max(1, round(long_side * (nearest if nearest / own <= MOST_STRETCH else own)))
    return (long_side, short_side) if size[0] >= size[1] else (short_side, long_side)


def painted_size(size: int) -> int:
    return size if size <= FINEST * SLACK else FINEST


def painting_plan(quality: Quality, size: int, aspect: float) -> list[Stage]:
    """Return the tier's stages, up to the first that is near `size` or past it, done at exactly that size.

    A draft stops short of a size that is far beyond its last stage, and is only resampled.
    """
    stages = TIERS[quality].stages
    nearest = next((stage.size for stage in stages if size <= stage.size * SLACK), stages[-1].size)
    last = size if size <= nearest * SLACK else nearest
    share = min(1, USUAL_SHAPE / aspect)
    return [
        Stage(last if stage.size == nearest else stage.size, round(stage.steps * share), stage.top)
        for stage in stages
        if stage.size <= nearest
    ]


def enlarging_plan(quality: Quality, start: int, size: int) -> list[Stage]:
    """Return stages that at most about double. Larger ones have less left to do, so take fewer steps."""
    rises = max(1, math.ceil(math.log2(size / start / SLACK)))
    sizes = [round(size * (start / size) ** (fall / rises)) for fall in reversed(range(rises))]
    steps = TIERS[quality].enlarging_steps
    return [
        Stage(side, max(3, round(steps * min(1, 2 * FINEST / side) ** 0.5)), SHALLOW, enlarges=True)
        for side in sizes
    ]
