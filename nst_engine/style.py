"""One or more paintings as a target for the optimizer, at whatever size it is working."""

from collections.abc import Collection, Sequence

import torch
from PIL import Image, ImageOps, ImageStat

from nst_engine.canvas import Canvas
from nst_engine.images import with_alpha
from nst_engine.moments import Gaussian, describe
from nst_engine.palette import Palette
from nst_engine.schedule import FINEST
from nst_engine.settings import Colors, Settings
from nst_engine.vgg import VGG

FLAT = 6  # the standard deviation, out of 255, below which a picture is one colour
MAX_STRETCH = 2.0  # A painting that is magnified further has no detail left to give.
SMALLEST_STYLE = 32  # its long side


class Blend:
    def __init__(
        self, paintings: Sequence[tuple[Image.Image, float]], photo: Image.Image, settings: Settings
    ) -> None:
        """`photo` may be a small copy."""
        self._paintings = [_usable(painting, photo) for painting, _ in paintings]
        if settings.colors is Colors.PHOTO:
            self._paintings = [_in_greys_of(painting, photo) for painting in self._paintings]
        self._weights = [weight for _, weight in paintings]
        self._brush = settings.brush

    def palette(self, size: int) -> Palette:
        canvases = [self._canvas(painting, size, torch.device("cpu")) for painting in self._paintings]
        return Palette.of(canvases, self._weights)

    def moments(
        self, network: VGG, size: int, layers: Collection[str], tile_side: int
    ) -> dict[str, Gaussian]:
        """The target in each of `layers`, for a picture with this long side."""
        canvases = (self._canvas(painting, size, network.device.place) for painting in self._paintings)
        each = [describe(network, canvas, layers, tile_side) for canvas in canvases]
        return {layer: Gaussian.blend([found[layer] for found in each], self._weights) for layer in layers}

    def _canvas(self, painting: Image.Image, size: int, place: torch.device) -> Canvas:
        """Every stage up to `FINEST` aims at the same strokes, so a small painting is small in them all.

        Past that, a painting is not magnified any further: its blur would be copied.
        """
        own = max(painting.size)
        scale = self._brush * min(1, own * MAX_STRETCH / FINEST)
        return Canvas.of(
            painting, round(max(min(size * scale, max(FINEST * scale, own)), SMALLEST_STYLE)), place
        )


def _statistics(image: Image.Image, mode: str) -> ImageStat.Stat:
    return ImageStat.Stat(image.convert(mode), image.getchannel("A") if image.mode == "RGBA" else None)


def _usable(painting: Image.Image, photo: Image.Image) -> Image.Image:
    """A style of one flat colour would paint the photo out, so the photo toned in that colour stands in."""
    colours = _statistics(painting, "RGB")
    if not colours.count[0] or max(colours.stddev) >= FLAT:
        return painting
    tone = tuple(round(level) for level in colours.mean)
    midpoint = min(max(sum(tone) // 3, 64), 192)
    return with_alpha(
        ImageOps.colorize(photo.convert("L"), "black", "white", mid=tone, midpoint=midpoint), photo
    )


def _in_greys_of(painting: Image.Image, photo: Image.Image) -> Image.Image:
    """With the photo's brightness and contrast, for transferring luminance alone (Gatys et al., 2017)."""
    theirs, ours = _statistics(painting, "L"), _statistics(photo, "L")
    if not (theirs.count[0] and ours.count[0]):
        return painting
    gain = max(ours.stddev[0], 3 * FLAT) / max(theirs.stddev[0], 1)
    greys = painting.convert("L").point(lambda level: (level - theirs.mean[0]) * gain + ours.mean[0])
    return with_alpha(greys.convert("RGB"), painting)
