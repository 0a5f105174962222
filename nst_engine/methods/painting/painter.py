"""Optimizing one picture's pixels at each size, from coarse to fine (Gatys et al., 2017).

The *ground* is the photo in the painting's colours, and the *paint* is the picture minus its ground.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from PIL import Image
from torch import Tensor

from nst_engine.hardware.memory import history_length, release_memory
from nst_engine.images.resizing import resize
from nst_engine.methods.painting.legibility import legible
from nst_engine.methods.painting.likeness import Likeness
from nst_engine.methods.painting.loss import balance, painting_terms
from nst_engine.methods.painting.magnify import calmed, magnified, pulled_back
from nst_engine.methods.painting.regions import Region, with_skin
from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.methods.painting.target import StyleTarget
from nst_engine.methods.painting.underpainting import Underpainting, covered, lay_over
from nst_engine.network.canvas import Canvas
from nst_engine.optimize.objective import Objective
from nst_engine.optimize.preconditioner import Preconditioner
from nst_engine.optimize.solver import FIRST_MOVE, LBFGS
from nst_engine.optimize.stages import StageRunner
from nst_engine.optimize.steps import Steps
from nst_engine.spec.schedule import (
    COARSEST,
    FINEST,
    TIERS,
    Stage,
    coarse_shape,
)
from nst_engine.spec.settings import Settings, Skin

BOOST = 1.2  # of low frequencies, at the sizes that lay out the large forms
BOOST_UP_TO = 200
BOLD_MOVE = 0.02  # the solver's first, where there is no earlier paint to stay near
BLUR = 0.8  # Without it, a print shows the staircases of the network's grid. With more, fine strokes suffer.

type Targets = dict[tuple[int, int, str], StyleTarget]  # by the region's place, and the stage's size and top


class Painter:
    """Takes one picture through its stages. Its skin, if that is kept, has the colours of `people`."""

    def __init__(
        self,
        runner: StageRunner,
        people: Image.Image,
        study: PhotoStudy,
        regions: list[Region],
        settings: Settings,
        targets: Targets | None = None,
    ) -> None:
        """Prepare to paint. The frames of a clip share `targets`, so that each is measured only once."""
        self._runner = runner
        self._targets = {} if targets is None else targets
        self._place = runner.device.place
        self._study = study
        self._regions = regions = [
            replace(region, style=runner.styles.kept(region.style)) for region in regions
        ]
        self._settings = settings
        self._strength = regions[0].style.strength(settings.strength)
        palettes = [region.style.palette(COARSEST) for region in regions]
        self._colours = torch.stack([palette.spread() for palette in palettes]).mean(0)
        self._contrast = palettes[0].contrast()
        self._likeness = None
        if settings.skin is Skin.KEEP:
            self._likeness = Likeness.of(Canvas.of(people, FINEST, self._place), study, palettes[0])
        self._under = Underpainting(people, regions, study, self._likeness, self._strength)
        self._styled = with_skin(regions, self._likeness)

    def coarse_to_fine(
        self, photo: Image.Image, plan: Sequence[Stage], draft: Image.Image | None
    ) -> Steps[Tensor]:
        """Return the pixels at the size of `photo`, with its lettering and features made legible."""
        pixels = yield from self.lay_paint(photo, plan, draft)
        whole = Canvas.of(photo, max(photo.size), self._place).pixels
        return legible(pixels, whole, self._study, self._contrast)

    def lay_paint(
        self,
        photo: Image.Image,
        plan: Sequence[Stage],
        draft: Image.Image | None,
        earlier: Canvas | None = None,
    ) -> Steps[Tensor]:
        """Return the pixels at the size of `photo`. Each stage starts from `earlier`, where that is opaque.

        Only the paint is carried from one size to the next, so the photo's own detail comes in at each.
        """
        under = self._under
        if draft:
            drafted, original = (Canvas.of(each, plan[0].size, self._place) for each in (draft, photo))
            paint = drafted.pixels - under.ground(original.pixels)
        else:
            paint = under.first_marks(plan[0].size, self._settings.seed)
        for stage in plan:
            coarse = stage.size < max(photo.size)
            shaped = resize(photo, coarse_shape(photo.size, stage.size)) if coarse else photo
            canvas = Canvas.of(shaped, stage.size, self._place)
            ground = under.ground(canvas.pixels)
            start = lay_over(ground, paint)
            under.adopt(Canvas(start, canvas.alpha), stage.size)
            under.roughen(start, stage.size, self._settings.seed)
            paint = (yield from self._optimize(stage, canvas, ground, start, earlier)) - ground
            paint = self._likeness.restrained(paint, self._settings.quality) if self._likeness else paint
        whole = Canvas.of(photo, max(photo.size), self._place).pixels
        return lay_over(under.ground(whole), paint)

    def enlarge(
        self, small: Tensor, photo: Image.Image, plan: Sequence[Stage], earlier: Canvas | None = None
    ) -> Steps[Tensor]:
        """Add finer brushwork at each size, within a slight change to `small`. `photo` is at the last."""
        pixels = small
        for stage in plan:
            ground = magnified(pixels, Canvas.of(photo, stage.size, self._place))
            pixels = ground.pixels.clone()
            self._under.roughen(pixels, stage.size, self._settings.seed)
            release_memory(self._runner.device)
            pixels = yield from self._optimize(stage, ground, ground.pixels, pixels, earlier)
            pixels = pulled_back(calmed(pixels, ground.pixels, small), small)
        return pixels

    def _optimize(
        self, stage: Stage, photo: Canvas, ground: Tensor, start: Tensor, earlier: Canvas | None
    ) -> Steps[Tensor]:
        """Run one stage from `start`, which is used up, and return its pixels."""
        start, first_move = covered(start, earlier), FIRST_MOVE if earlier else BOLD_MOVE
        yield self._runner.pause(start)
        objective = self._objective(stage, photo, ground)
        if objective.tiled:  # The tiles have their parts of the maps, which are as large as the picture.
            release_memory(self._runner.device)
        guess = Preconditioner(start, self._colours, BOOST if stage.size <= BOOST_UP_TO else 0.0, blur=BLUR)
        solver = LBFGS(objective, start, history_length(start, stage.steps), guess, first_move)
        return (yield from self._runner.run(stage, solver, capture=not objective.tiled))

    def _objective(self, stage: Stage, photo: Canvas, ground: Tensor) -> Objective:
        network, side = self._runner.network.separable, self._runner.tile_side(ground)
        targets = []
        for place, region in enumerate(self._styled):
            if (key := (place, stage.size, stage.top)) not in self._targets:
                self._targets[key] = StyleTarget.prepare(
                    self._runner, region.style, stage, region.layers, side
                )
            targets.append((region.of(photo), self._targets[key], region.weight))
        weights = balance(self._strength, self._study.softness, stage, TIERS[self._settings.quality].boldness)
        terms = painting_terms(network, photo, ground, targets, self._study, self._likeness, weights)
        return Objective(network, photo, terms, side)
