"""Running a method's stages, each of which is a number of solver steps at one size."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from PIL import Image
from torch import Tensor

from nst_engine.errors import NotFinite
from nst_engine.hardware.memory import tile_side
from nst_engine.hardware.recent import Recent
from nst_engine.network.canvas import to_image
from nst_engine.network.vgg import VGG
from nst_engine.optimize.graphs import Graphs
from nst_engine.optimize.losses import LayerTarget
from nst_engine.optimize.solver import Solver
from nst_engine.optimize.steps import Step, Steps
from nst_engine.optimize.style import Blend
from nst_engine.segmentation.segmenter import Segmenter
from nst_engine.spec.schedule import FINEST, Stage
from nst_engine.spec.settings import SIZE

KEPT_BLENDS = 8
KEPT_TARGETS = 48  # of up to 3 MB each: enough for a sheet of drafts, the pick, and its next few tries


class StyleCache:
    """The styles that were used last, so that the next picture in one of them need not prepare it again."""

    def __init__(self) -> None:
        self._blends = Recent[Blend](KEPT_BLENDS)
        self.targets = Recent[Mapping[str, LayerTarget]](KEPT_TARGETS)

    def kept(self, style: Blend) -> Blend:
        """Return an equal blend that has its palettes already, or else keep this one."""
        return self._blends.get(style.key, lambda: style)


@dataclass(frozen=True)
class Resources:
    """What a method may use. After an overflow or a lack of memory, it starts again with others."""

    network: VGG
    segmenter: Segmenter
    graphs: Graphs | None = None
    largest_tile: int = SIZE.high
    styles: StyleCache = field(default_factory=StyleCache)


class StageRunner:
    """Runs the stages of one plan, and counts how much of it is done. `finish` completes each preview."""

    def __init__(
        self,
        resources: Resources,
        plan: Sequence[Stage],
        finish: Callable[[Image.Image], Image.Image] | None = None,
    ) -> None:
        self.network = resources.network
        self.device = resources.network.device
        self.styles = resources.styles
        self._resources = resources
        self._finish = finish
        self._done, self._total = 0.0, sum(stage.step_cost * stage.steps for stage in plan)

    def tile_side(self, image: Tensor) -> int:
        return min(tile_side(self.device, image), self._resources.largest_tile)

    def pause(self, pixels: Tensor | None = None, cost: float = 0.0) -> Step:
        """Return a step to yield outside `run`. `cost` is that of the work done since the last one."""
        self._done += cost
        return Step(self._done / self._total, None if pixels is None else partial(self._preview, pixels))

    def run(self, stage: Stage, solver: Solver, capture: bool) -> Steps[Tensor]:
        """Take the stage's steps, yielding before each step and tile, and return the pixels.

        With `capture`, the step is replayed as a CUDA graph if there are any. That needs every step to
        run the same operators, and gains nothing over tiles, which keep a GPU busy by themselves.
        """
        pixels, replay = solver.image, None
        if capture and self._resources.graphs is not None:
            solver, replay = self._resources.graphs.prepare(solver)
        for _ in range(stage.steps):
            yield self.pause(solver.image)
            if replay:
                replay()
            else:
                for part in solver.step():
                    yield Step((self._done + part * stage.step_cost) / self._total)
            self._done += stage.step_cost
        if not solver.is_finite():
            raise NotFinite("The optimization gave numbers that are not finite.")
        return pixels.copy_(solver.image)

    def _preview(self, pixels: Tensor) -> Image.Image:
        skip = math.ceil(max(pixels.shape) / (2 * FINEST))
        image = to_image(pixels[..., ::skip, ::skip])
        return self._finish(image) if self._finish else image
