"""Dividing a picture into regions, each of which is matched to a style of its own."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from torch import Tensor

from nst_engine.methods.painting.likeness import Likeness
from nst_engine.methods.painting.target import STYLE_LAYERS
from nst_engine.network.canvas import Canvas, resize_map
from nst_engine.optimize.style import Blend

# The first layer would flatten a face to one colour, and the deepest would draw stars or petals on it.
SKIN_LAYERS = ("relu2_1", "relu3_1")
SKIN_WEIGHT = 2.0  # Strokes of so little contrast would hardly pull against the other terms.


@dataclass(frozen=True)
class Region:
    """A part of the picture, and its style. `share` is a map of it, or None for the whole picture."""

    style: Blend
    share: Tensor | None = None
    layers: Collection[str] = tuple(STYLE_LAYERS)
    weight: float = 1.0  # of its style, beside that of a region as large

    def of(self, picture: Canvas) -> Canvas:
        """Return the picture with everything else hidden."""
        if self.share is None:
            return picture
        share = resize_map(self.share, picture.pixels)
        return Canvas(picture.pixels, share if picture.alpha is None else share * picture.alpha)

    def without(self, part: Tensor) -> Region:
        """Return what is left of this region outside a map."""
        return replace(self, share=1 - part if self.share is None else self.share * (1 - part))


def with_skin(regions: list[Region], likeness: Likeness | None) -> list[Region]:
    """Take the skin out of these regions, and give it the first one's style in its own colours."""
    if not likeness:
        return regions
    skin = Region(
        regions[0].style.changed(likeness.recoloured),
        likeness.open_skin,
        SKIN_LAYERS,
        SKIN_WEIGHT,
    )
    return [*(region.without(likeness.skin) for region in regions), skin]
