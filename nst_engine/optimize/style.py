"""One or more paintings as a target for the optimizer, at whatever size it is working."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import cached_property
from statistics import fmean
from typing import Self

import torch
from PIL import Image, ImageOps, ImageStat

from nst_engine.hardware.recent import fingerprint
from nst_engine.images.resizing import fit, resize, with_alpha
from nst_engine.network.canvas import Canvas, luma
from nst_engine.network.vgg import VGG
from nst_engine.optimize.moments import Gaussian, describe
from nst_engine.optimize.palette import Palette
from nst_engine.spec.calibration import UNCALIBRATED, Calibration, calibrated_strength
from nst_engine.spec.schedule import FINEST
from nst_engine.spec.settings import Colors, Settings

FLAT = 6  # the standard deviation, out of 255, below which a picture is one colour
LEAST_CONTRAST = 32  # the same, of strokes that are laid over the photo's own colours
MAX_STRETCH = 2.0  # A painting that is magnified further has no detail left to give.
SMALLEST_STYLE = 32  # its long side


class Blend:
    def __init__(
        self,
        paintings: Sequence[tuple[Image.Image, float]],
        brush: float,
        least: float,
        calibrations: Sequence[Calibration] = (),
    ) -> None:
        """Blend these weighted paintings, each with its calibration if any are given.

        One with a long side under `least` counts as a detail of one that long.
        """
        self._paintings = [painting for painting, _ in paintings]
        self._weights = [weight for _, weight in paintings]
        self._brush = brush
        self._least = least
        self._calibrations = calibrations or [UNCALIBRATED for _ in paintings]
        self._palettes: dict[int, Palette] = {}
        self._roughness: dict[int, float] = {}
        self._sizes: dict[int, list[Image.Image]] = {}  # only the latest

    @classmethod
    def for_photo(
        cls,
        paintings: Sequence[tuple[Image.Image, float]],
        photo: Image.Image,
        settings: Settings,
        calibrations: Sequence[Calibration] = (),
    ) -> Self:
        """Blend the paintings as this photo and its settings need them. `photo` may be a small copy."""
        paintings = [(_usable(painting, photo), weight) for painting, weight in paintings]
        if settings.colors is Colors.PHOTO:
            paintings = [(_in_greys_of(painting, photo), weight) for painting, weight in paintings]
        return cls(paintings, settings.brush, FINEST / MAX_STRETCH, calibrations)

    def changed(self, change: Callable[[Image.Image], Image.Image]) -> Blend:
        """Return the same blend of altered paintings."""
        return Blend(
            list(zip(map(change, self._paintings), self._weights, strict=True)),
            self._brush,
            self._least,
            self._calibrations,
        )

    @cached_property
    def key(self) -> Hashable:
        """What an equal blend has too, for finding it in a cache."""
        paintings = zip(map(fingerprint, self._paintings), self._weights, self._calibrations, strict=True)
        return *paintings, self._brush, self._least

    def strength(self, asked: int) -> int:
        """Return the strength that the one asked for stands for with these paintings."""
        return calibrated_strength(asked, self._calibrations, self._weights)

    def moments(
        self, network: VGG, size: int, layers: Collection[str], tile_side: int
    ) -> dict[str, Gaussian]:
        """Return the target in each of `layers`, for a picture with this long side."""
        canvases = self._canvases(size, network.device.place)
        each = [describe(network, canvas, layers, tile_side) for canvas in canvases]
        return {layer: Gaussian.blend([found[layer] for found in each], self._weights) for layer in layers}

    def palette(self, size: int) -> Palette:
        if size not in self._palettes:
            self._palettes[size] = Palette.of(list(self._canvases(size, torch.device("cpu"))), self._weights)
        return self._palettes[size]

    def roughness(self, size: int) -> float:
        """Return the median step in brightness between neighbouring pixels, at a stage's scale."""

        def of(canvas: Canvas) -> float:
            return float(luma(canvas.pixels[:, :, ::5]).diff().abs().median())

        if size not in self._roughness:
            self._roughness[size] = fmean(map(of, self._canvases(size, torch.device("cpu"))), self._weights)
        return self._roughness[size]

    def _canvases(self, size: int, place: torch.device) -> Iterator[Canvas]:
        if size not in self._sizes:
            self._sizes = {size: self._resize(size)}
        return (Canvas.of(painting, max(painting.size), place) for painting in self._sizes[size])

    def _resize(self, size: int) -> list[Image.Image]:
        """Return the paintings at a stage's scale.

        Every stage up to `FINEST` aims at the same strokes, so a small painting is small in them all.

        Past that, a painting is not magnified any further: its blur would be copied.
        """

        def side(own: int, brush: float) -> int:
            scale = self._brush * brush * min(1, own / self._least)
            return round(max(min(size * scale, max(FINEST * scale, own)), SMALLEST_STYLE))

        return [
            resize(painting, fit(painting.size, side(max(painting.size), calibration.brush)))
            for painting, calibration in zip(self._paintings, self._calibrations, strict=True)
        ]


def _statistics(image: Image.Image, mode: str) -> ImageStat.Stat:
    return ImageStat.Stat(image.convert(mode), image.getchannel("A") if image.mode == "RGBA" else None)


def _usable(painting: Image.Image, photo: Image.Image) -> Image.Image:
    """Return the painting, or a stand-in for it.

    A style of one flat colour would paint the photo out, so the photo toned in that colour stands in.
    """
    colours = _statistics(painting, "RGB")
    if not colours.count[0] or max(colours.stddev) >= FLAT:
        return painting
    tone = tuple(round(level) for level in colours.mean)
    midpoint = min(max(sum(tone) // 3, 64), 192)
    return with_alpha(
        ImageOps.colorize(photo.convert("L"), "black", "white", mid=tone, midpoint=midpoint), photo
    )


def _in_greys_of(painting: Image.Image, photo: Image.Image) -> Image.Image:
    """Return the painting in greys like the photo's, to transfer luminance alone (Gatys et al., 2017)."""
    theirs, ours = _statistics(painting, "L"), _statistics(photo, "L")
    if not (theirs.count[0] and ours.count[0]):
        return painting
    gain = max(ours.stddev[0], LEAST_CONTRAST) / max(theirs.stddev[0], 1)
    mean = max(
        ours.mean[0], 1.5 * LEAST_CONTRAST
    )  # In a darker one, black would swallow half of each stroke.
    greys = painting.convert("L").point(lambda level: (level - theirs.mean[0]) * gain + mean)
    return with_alpha(greys.convert("RGB"), painting)
