"""Keeping people like themselves: the tones of their skin and hair, and a style in their skin's colours."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from nst_engine.images.resizing import fit, resize, with_alpha
from nst_engine.methods.painting.people import BROAD, LINE_SHARE, TONE_BLUR, people_maps, shrunk
from nst_engine.methods.painting.planes import in_planes
from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.network.canvas import Canvas, luma, resize_map, to_image
from nst_engine.optimize.palette import Palette
from nst_engine.optimize.windows import Windows
from nst_engine.spec.schedule import FINEST
from nst_engine.spec.settings import Quality

LEAST_SKIN = 2e-4  # of the photo. Less is a speck that was mistaken for skin.
GLOW = 1.15  # Beside paint, skin looks grey unless it is this much more saturated.
TINT = 0.05  # how much of the painting's hue the skin takes
ONE_HUE = (0.02, 0.035)  # A painting whose hues vary less than the first gives all of its own.
THINNING = 0.75  # how much of the paint is taken off features, and off faces and limbs that are far away
DEEPEST = 0.05  # the most that one stroke changes skin. A deeper one looks like a scar.
DEEPEST_IN_DRAFT = 0.025  # Its few steps leave mottling, where more would form strokes.
TOLERANCE = 0.03  # of luma, which is about 3 L*
HAIR_HUE = 0.5  # how much of its own hue hair keeps
CONTRAST = (0.06, 0.08)  # the least and the most standard deviation of the luma of strokes on skin
COLOUR_PLAY = 0.6  # how much of the painting's variety of hue those strokes keep
PLANES = 0.08  # the reach within which skin is evened out, as a share of its breadth
WIDEST_PLANES = 0.008  # of the long side
CLEARANCE = 7  # pixels of a map
DETAIL = 2 / 3  # of a painting's sides. That much serves skin, on which finer strokes look like wrinkles.
STROKES = 0.0375  # of that detail's long side. Broader changes are its subject, and not its brushwork.
SPECKS = 0.006  # of the same. Finer marks would be spots or wrinkles on skin.


@dataclass(frozen=True)
class Likeness:
    """Where a photo's people are, and how their colours may change. Maps are as in `PhotoStudy`."""

    skin: Tensor
    hair: Tensor
    features: Tensor  # the eyes, and the lines of the nose and mouth, which are part of the skin
    palette: Palette
    tint: float  # how much of the painting's hue the skin takes
    colour: Tensor  # the skin's mean, [3]
    contrast: float  # of the strokes on it
    breadth: float  # the skin's area over its outline, as a share of the long side

    @classmethod
    def of(cls, photo: Canvas, study: PhotoStudy, palette: Palette) -> Self | None:
        """Return None if the photo shows no skin."""
        skin, hair, features = people_maps(photo.pixels, study)
        if skin.mean() < LEAST_SKIN:
            return None
        shares = resize_map(skin, photo.pixels)
        shares = shares / shares.sum()
        tint = float(np.interp(palette.hue_variety(), ONE_HUE, (1, TINT)))
        pixels = _tinted(photo.pixels, palette, tint)
        colour = (pixels * shares).sum((0, 2, 3))
        deviation = math.sqrt(((luma(pixels) - (luma(pixels) * shares).sum()).square() * shares).sum())
        outline = sum(skin.diff(dim=axis).abs().sum() for axis in (2, 3)) + 1
        breadth = float(skin.sum() / outline) / max(skin.shape)
        contrast = float(np.clip(deviation, *CONTRAST))
        return cls(skin, hair, features, palette, tint, colour.cpu(), contrast, breadth)

    @property
    def people(self) -> Tensor:
        return self.skin + self.hair

    @property
    def open_skin(self) -> Tensor:
        """The skin away from its edges and features, whose own contrast would pass for strokes."""
        return shrunk(self.skin - self.features, CLEARANCE)

    def over(self, ground: Tensor, photo: Tensor) -> Tensor:
        """Return the ground with the photo's skin and hair on it, in planes tinted by the painting."""
        skin, hair, features = (resize_map(each, photo) for each in (self.skin, self.hair, self.features))
        planes = in_planes(photo, min(PLANES * self.breadth, WIDEST_PLANES) * max(photo.shape))
        return (
            ground * (1 - skin - hair)
            + _tinted(planes.lerp(photo, (features / LINE_SHARE).clamp(max=1)), self.palette, self.tint)
            * skin
            + _tinted(planes.lerp(photo, 0.5), self.palette, max(self.tint, 1 - HAIR_HUE)) * hair
        )

    def restrained(self, paint: Tensor, quality: Quality) -> Tensor:
        """Thin the paint on features and small faces, and take off what marks or moves the skin too much."""
        skin, windows = resize_map(self.skin, paint), Windows(paint, TONE_BLUR)
        breadth = functional.max_pool2d(Windows(paint, BROAD).means(skin), 5, 1, 2)
        narrow = resize_map((1 - breadth / 0.7).clamp(min=0), paint) * skin
        paint = paint * (1 - THINNING * narrow.maximum(resize_map(self.features, paint)))
        deepest = DEEPEST_IN_DRAFT if quality is Quality.DRAFT else DEEPEST
        paint = paint.lerp(deepest * (paint / deepest).tanh(), skin)
        for _ in range(3):
            drift = windows.means(luma(paint) * skin) / (windows.means(skin) + 0.02)
            paint -= skin * functional.interpolate(
                functional.softshrink(drift, TOLERANCE), paint.shape[2:], mode="bilinear", align_corners=True
            )
        return paint

    def recoloured(self, painting: Image.Image) -> Image.Image:
        """Return the middle of the painting in the skin's colours, and with about the skin's contrast."""
        painting = resize(painting, min(fit(painting.size, FINEST), painting.size))
        across, down = (int(side * (1 - DETAIL) / 2) for side in painting.size)
        painting = painting.crop((across, down, painting.width - across, painting.height - down))
        canvas = Canvas.of(painting, max(painting.size), torch.device("cpu"))
        visible = canvas.visibility(1)
        planes = in_planes(canvas.pixels, SPECKS * max(painting.size))
        change = planes - resize_map(Windows(planes, STROKES).means(planes), planes)
        light, colour = luma(change), self.colour.view(1, 3, 1, 1)
        gain = min(1, self.contrast / math.sqrt((light.square() * visible).mean() + 1e-8))
        shading = (1 + colour / luma(colour).clamp(min=0.05)) / 2  # Skin keeps about its hue in the shade.
        pixels = colour + gain * (light * shading + COLOUR_PLAY * (change - light))
        return with_alpha(to_image(pixels.clamp_(0, 1)), painting)


def _tinted(photo: Tensor, palette: Palette, amount: float) -> Tensor:
    """Move each pixel towards the colour that the painting has at the same brightness."""
    light = luma(photo)
    return torch.lerp(torch.lerp(light, photo, GLOW), palette.colour_at(light), amount).clamp_(0, 1)
