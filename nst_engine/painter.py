"""The algorithm: optimize the pixels at each size in turn, from coarse to fine (Gatys et al., 2017)."""

from collections.abc import Callable

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from nst_engine.canvas import Canvas
from nst_engine.errors import RenderError
from nst_engine.objective import Objective, balance, softness
from nst_engine.palette import Palette, mix_channels, usable_style
from nst_engine.preconditioner import Preconditioner
from nst_engine.schedule import COARSEST, plan
from nst_engine.settings import Settings
from nst_engine.solver import Solver
from nst_engine.vgg import VGG

HISTORY = 20
FULL_PALETTE_STRENGTH = 40  # Below this, the first guess keeps some of the photo's colours.


def paint(
    network: VGG,
    photo: Image.Image,
    painting: Image.Image,
    settings: Settings,
    on_step: Callable[[float, Tensor], None],
) -> Tensor:
    """The pixels, at the size of `photo`. `on_step` is given the share done and the pixels so far."""
    place, size = network.device.place, max(photo.size)
    painting = usable_style(painting, photo)
    coarse = Canvas.of(photo, COARSEST, place)
    soft = softness(network, coarse)
    source, target = Palette(coarse), Palette(Canvas.of(painting, COARSEST, place))
    transport = source.transport(target)

    def recolour(canvas: Canvas) -> Tensor:
        matched = mix_channels(transport, canvas.pixels - source.mean) + target.mean
        return torch.lerp(canvas.pixels, matched, min(1, settings.strength / FULL_PALETTE_STRENGTH))

    stages = plan(settings.quality, size)
    done, total = 0, sum(stage.size**2 * (stage.steps + 1) for stage in stages)
    paint_layer = torch.zeros(1, 3, 1, 1, device=place)  # what has been added to the recoloured photo
    for stage in stages:
        canvas = Canvas.of(photo, stage.size, place)
        ground = recolour(canvas)
        start = _lay_over(ground, paint_layer)
        on_step(done / total, start)
        style = Canvas.of(painting, stage.size, place)
        weights = balance(settings.strength, soft, stage.size)
        objective = Objective(network, canvas, style, weights, stage.style_layers)
        precondition = Preconditioner(start, target.spread(), stage.boost)
        on_step(done / total, start)
        solver = Solver(objective, start, min(HISTORY, stage.steps), precondition)
        done += stage.size**2
        for _ in range(stage.steps):
            on_step(done / total, solver.image)
            solver.step()
            done += stage.size**2
        if not solver.is_finite():
            raise RenderError("The optimization gave numbers that are not finite.")
        paint_layer = solver.image - ground
    return _lay_over(recolour(Canvas.of(photo, size, place)), paint_layer)


def _lay_over(ground: Tensor, paint_layer: Tensor) -> Tensor:
    """Enlarging only the paint, and not the picture, brings in the photo's own detail at the new size."""
    return (ground + functional.interpolate(paint_layer, ground.shape[2:], mode="bicubic")).clamp_(0, 1)
