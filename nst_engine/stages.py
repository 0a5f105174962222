"""Running one stage of a job: optimizing the pixels at one size."""

from collections.abc import Callable, Sequence

from torch import Tensor

from nst_engine.balance import balance
from nst_engine.canvas import Canvas
from nst_engine.errors import NotFinite
from nst_engine.graphs import Graphs, Step
from nst_engine.memory import history_length, tile_side
from nst_engine.objective import SHALLOW_LAYERS, STYLE_LAYERS, Objective
from nst_engine.preconditioner import Preconditioner
from nst_engine.schedule import COARSEST, Stage
from nst_engine.solver import Solver
from nst_engine.style import Blend
from nst_engine.subject import Subject
from nst_engine.vgg import VGG

BOOST = 1.2  # of low frequencies, at the sizes that lay out the large forms
BOOST_UP_TO = 200

OnStep = Callable[[float, Tensor | None], None]
"""Is given the share of the job that is done, and, unless a step is under way, the pixels so far."""


class StageRunner:
    """Holds what is the same in all of a job's stages."""

    def __init__(
        self,
        network: VGG,
        graphs: Graphs | None,
        subject: Subject,
        style: Blend,
        strength: int,
        plan: Sequence[Stage],
        on_step: OnStep,
    ) -> None:
        self.device = network.device
        self.subject = subject
        self.style = style
        self._network = network
        self._graphs = graphs
        self._strength = strength
        self._on_step = on_step
        self._colours = style.palette(COARSEST).spread()
        self._done, self._total = 0.0, sum(stage.step_cost * stage.steps for stage in plan)

    def run(self, stage: Stage, photo: Canvas, ground: Tensor, start: Tensor) -> Tensor:
        """The pixels after the stage. `start` is used up; `ground` is the picture without paint."""
        self._on_step(self._done / self._total, start)
        side = tile_side(self.device, start)
        layers = STYLE_LAYERS if stage.deep else SHALLOW_LAYERS
        target = self.style.moments(self._network, stage.size, layers, side)
        weights = balance(self._strength, self.subject.softness, stage)
        objective = Objective(self._network, photo, ground, self.subject.faces, target, weights, side)
        precondition = Preconditioner(start, self._colours, BOOST if stage.size <= BOOST_UP_TO else 0.0)
        solver = Solver(objective, start, min(history_length(start), stage.steps), precondition)
        step: Step = solver.step
        if objective.tiled:  # Tiles keep a GPU busy without a graph.
            objective.on_tile = lambda part: self._on_step(
                (self._done + part * stage.step_cost) / self._total, None
            )
        elif self._graphs is not None:
            solver, step = self._graphs.prepare(solver)
        for _ in range(stage.steps):
            self._on_step(self._done / self._total, solver.image)
            step()
            self._done += stage.step_cost
        if not solver.is_finite():
            raise NotFinite("The optimization gave numbers that are not finite.")
        return start.copy_(solver.image)
