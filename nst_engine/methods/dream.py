"""DeepDream (Mordvintsev, Olah and Tyka, 2015): gradient ascent on what a layer already half sees."""

import random
from collections.abc import Callable

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from nst_engine.images.compositing import Compositor
from nst_engine.images.inputs import load_as
from nst_engine.images.reading import ImageSource
from nst_engine.images.resizing import resize
from nst_engine.network.canvas import Canvas, resample, to_image
from nst_engine.optimize.losses import ActivationLoss
from nst_engine.optimize.objective import Evaluation, Objective, Terms
from nst_engine.optimize.palette import NATURAL_COLOURS
from nst_engine.optimize.preconditioner import Preconditioner
from nst_engine.optimize.solver import GradientDescent
from nst_engine.optimize.stages import Resources, StageRunner
from nst_engine.optimize.steps import Rendering, Steps
from nst_engine.optimize.tiles import Tile
from nst_engine.spec.layers import stride
from nst_engine.spec.plans import check_layers, dream_enlarging_plan, dream_plan
from nst_engine.spec.requests import DreamRequest
from nst_engine.spec.schedule import FINEST
from nst_engine.spec.settings import Colors

JITTER = 16  # pixels: one cell of the deepest layer
BOOST = 0.8
ZOOM = 1.6  # into a dream, to go deeper
DISTANCE = 0.6  # that the steps add up to, at intensity 50, in root mean square


class Jittered:
    """An objective that sees the picture a little shifted each time, or the network's grid would show."""

    def __init__(self, objective: Callable[[Tensor], Evaluation], dice: random.Random) -> None:
        self._objective = objective
        self._dice = dice

    @staticmethod
    def shift(image: Tensor, down: int = 0, across: int = 0) -> Tensor:
        return functional.pad(image, [across, JITTER - across, down, JITTER - down], mode="replicate")

    def __call__(self, image: Tensor) -> Evaluation:
        down, across = (self._dice.randrange(JITTER) for _ in range(2))
        loss, gradient = yield from self._objective(self.shift(image, down, across))
        return loss, gradient[..., down : down - JITTER, across : across - JITTER].contiguous()


def dream(request: DreamRequest[ImageSource], resources: Resources) -> Steps[Rendering]:
    """Climb the layer's activations at each octave, carrying what was added on to the next.

    A finished dream is enlarged by one more octave, which starts from what that dream added.
    """
    settings, place = request.settings, resources.network.device.place
    check_layers(settings, resources.network.kind)
    plan = dream_plan(settings)
    move = DISTANCE * settings.intensity / 50 / sum(stage.steps for stage in plan)
    finished = None if request.picture is None else load_as("The picture", request.picture, None)
    if finished:
        plan = dream_enlarging_plan(settings, max(finished.size))
    compositor = Compositor(_photo(request, plan[-1].size), None, Colors.STYLE)
    runner = StageRunner(resources, plan, compositor.shrunk(FINEST).finish)
    dice, detail = random.Random(settings.seed), torch.zeros(1, 3, 1, 1, device=place)
    if finished:
        after, before = (
            Canvas.of(each, max(finished.size), place).pixels
            for each in (finished, resize(compositor.photo, finished.size))
        )
        detail = after - before
    for stage in plan:
        ground = Canvas.of(compositor.photo, stage.size, place).pixels
        start = (ground + resample(detail, ground.shape[2:])).clamp_(0, 1)
        objective = _excitement(runner, Canvas(Jittered.shift(start), None), stage.top, settings.channel)
        guess = Preconditioner(start, NATURAL_COLOURS, BOOST)
        solver = GradientDescent(Jittered(objective, dice), start, guess, move)
        pixels = yield from runner.run(stage, solver, capture=False)  # Each step has a shift of its own.
        detail = pixels - ground
    return Rendering(compositor.finish(to_image(pixels)))


def _photo(request: DreamRequest[ImageSource], size: int) -> Image.Image:
    """Return what to dream over. Without the zoom, a second dream only hardens the first one's shapes."""
    if request.draft is None:
        return load_as("The photo", request.photo, size)
    dreamt = load_as("The dream", request.draft, size)
    across, down = (side * (1 - 1 / ZOOM) / 2 for side in dreamt.size)
    middle = (across, down, dreamt.width - across, dreamt.height - down)
    return dreamt.resize(dreamt.size, Image.Resampling.LANCZOS, middle)


def _excitement(runner: StageRunner, canvas: Canvas, layer: str, channel: int | None) -> Objective:
    weights = canvas.visibility(stride(layer)) / canvas.positions(stride(layer))

    def for_tile(tile: Tile) -> ActivationLoss:
        return ActivationLoss(channel, tile.own(weights, stride(layer)).reshape(-1, 1))

    terms = Terms(local={layer: for_tile}, magnitude=100)
    return Objective(runner.network, canvas, terms, runner.tile_side(canvas.pixels))
