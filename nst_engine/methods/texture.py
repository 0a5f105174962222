"""Texture Synthesis Using Convolutional Neural Networks (Gatys, Ecker and Bethge, arXiv:1505.07376)."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from torch.nn import functional

from nst_engine.hardware.memory import history_length
from nst_engine.images.inputs import load_as, load_styles
from nst_engine.images.reading import ImageSource
from nst_engine.images.resizing import fit, resize
from nst_engine.network.canvas import Canvas, to_image
from nst_engine.optimize.losses import GramLoss
from nst_engine.optimize.objective import Evaluation, Objective, StyleTerm, Terms
from nst_engine.optimize.preconditioner import Preconditioner
from nst_engine.optimize.solver import LBFGS
from nst_engine.optimize.stages import Resources, StageRunner
from nst_engine.optimize.steps import Rendering, Steps
from nst_engine.optimize.style import Blend
from nst_engine.spec.layers import stride
from nst_engine.spec.plans import check_layers, texture_enlarging_plan, texture_plan
from nst_engine.spec.requests import TextureRequest, weighted
from nst_engine.spec.schedule import COARSEST, Stage, painted_size

BLOCK_WEIGHTS = (16, 8, 4, 2, 1)
BOOST = 1.0
COARSE_UP_TO = 200
NOISE = 0.3
ADOPT_UP_TO = 300
OVERLAP = 8  # pixels
GRAM_FLOOR = 1e-6


class Wrapped:
    """An objective that sees the picture's opposite side past each edge, so that the two come to meet."""

    def __init__(self, objective: Callable[[Tensor], Evaluation]) -> None:
        self._objective = objective

    @staticmethod
    def canvas(image: Tensor) -> Canvas:
        """Return what the objective is given. The margin is only seen, and does not count."""
        margins = [_margin(image)] * 4
        counts = functional.pad(torch.ones_like(image[:, :1]), margins)
        return Canvas(functional.pad(image, margins, mode="circular"), counts)

    def __call__(self, image: Tensor) -> Evaluation:
        margin = _margin(image)
        loss, gradient = yield from self._objective(functional.pad(image, [margin] * 4, mode="circular"))
        for axis in (2, 3):
            before, gradient, after = gradient.tensor_split([margin, -margin], axis)
            gradient.narrow(axis, 0, margin).add_(after)
            gradient.narrow(axis, -margin, margin).add_(before)
        return loss, gradient.contiguous()


def _margin(image: Tensor) -> int:
    return min(OVERLAP, *image.shape[2:])


def texture(request: TextureRequest[ImageSource], resources: Resources) -> Steps[Rendering]:
    """Grow a texture from noise, from coarse to fine, or go on from a finished one to a larger size."""
    settings, network = request.settings, resources.network
    check_layers(settings, network.kind)
    plan, pixels = texture_plan(settings), None
    if request.picture is not None:
        finished = load_as("The picture", request.picture, None)
        plan = texture_enlarging_plan(settings, max(finished.size))
        pixels = Canvas.of(finished, max(finished.size), network.device.place).pixels
    grown_at = painted_size(plan[-1].size if pixels is None else max(pixels.shape))
    size, runner = plan[-1].size, StageRunner(resources, plan)
    shape = fit((round(settings.aspect * 10**6), 10**6), size)
    style = Blend(load_styles(weighted(request.styles), size), settings.brush, grown_at)
    weights = settings.layers or dict(zip(network.kind.block_outputs, BLOCK_WEIGHTS, strict=True))
    for stage in plan:
        width, height = (max(side, 2) for side in fit(shape, stage.size))
        if pixels is None:
            like = torch.empty(1, 3, height, width, device=network.device.place)
            pixels = style.palette(stage.size).noise(like, settings.seed, NOISE)
        else:
            pixels = _magnified(pixels, height, width, settings.tileable)
            if stage.size <= ADOPT_UP_TO and request.picture is None:
                pixels = style.palette(stage.size).adopt(Canvas(pixels, None))
        used = {layer: weight for layer, weight in weights.items() if weight and layer <= stage.top}
        pixels = yield from grow(
            runner, stage, style, used, pixels, settings.tileable, stage.size <= COARSE_UP_TO
        )
        if settings.tileable and request.picture is None:  # An enlargement stays where it was.
            pixels = _turned(pixels)
    assert pixels is not None
    return Rendering(resize(to_image(pixels), shape))


def grow(
    runner: StageRunner,
    stage: Stage,
    style: Blend,
    weights: Mapping[str, float],
    start: Tensor,
    wraps: bool,
    coarse: bool,
) -> Steps[Tensor]:
    """Run one stage. Each layer's error counts as a share of its target, so that the weights compare.

    A `coarse` one pools by averages, as the paper does. That gives better large forms, but blockier detail.
    """
    yield runner.pause(start)
    network, side = runner.network.averaging if coarse else runner.network, runner.tile_side(start)
    canvas, losses = Wrapped.canvas(start) if wraps else Canvas(start, None), {}
    for layer, target in style.moments(network, stage.size, weights, side).items():
        size = float(target.gram.square().mean()) / 4 + GRAM_FLOOR
        weight = weights[layer] / sum(weights.values()) / size
        losses[layer] = GramLoss(target, weight, canvas.positions(stride(layer)), network.device.dtype)
    objective = Objective(network, canvas, Terms([StyleTerm(canvas, losses)]), side)
    guess = Preconditioner(start, style.palette(COARSEST).spread(), BOOST if coarse else 0.0, wraps)
    solver = LBFGS(
        Wrapped(objective) if wraps else objective, start, history_length(start, stage.steps), guess
    )
    return (yield from runner.run(stage, solver, capture=not objective.tiled))


def _turned(pixels: Tensor) -> Tensor:
    """Roll the texture round so that it wraps at its calmest row and column.

    Edges gather on the borders of the network's cells. Unmoved, the wrap would be one at every stage.
    """
    for axis, others in ((2, (0, 1, 3)), (3, (0, 1, 2))):
        jumps = (pixels - pixels.roll(1, axis)).abs_().mean(others)
        pixels = pixels.roll(-int(jumps.argmin()), axis)
    return pixels


def _magnified(pixels: Tensor, height: int, width: int, wraps: bool) -> Tensor:
    margin = 2  # as far as bicubic interpolation looks
    padded = functional.pad(pixels, [margin] * 4, mode="circular" if wraps else "replicate")
    across, down = (pixels.shape[axis] / padded.shape[axis] for axis in (3, 2))
    zoom = pixels.new_tensor([[[across, 0, 0], [0, down, 0]]])
    places = functional.affine_grid(zoom, [1, 3, height, width], align_corners=False)
    return functional.grid_sample(padded, places, mode="bicubic", align_corners=False).clamp_(0, 1)
