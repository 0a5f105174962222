"""Studying a photo before it is painted: what is in it, and how crisp it is."""

from dataclasses import dataclass
from typing import Self

from PIL import Image
from torch import Tensor

from nst_engine.network.canvas import Canvas
from nst_engine.network.vgg import VGG
from nst_engine.segmentation.segmenter import Regions
from nst_engine.spec.layers import stride
from nst_engine.spec.schedule import DEEP

SHARPNESS_SIZE = 128
SHARP_VARIANCE = 24.0  # of a crisp photo's features
MAX_SOFTNESS = 4.0


@dataclass(frozen=True)
class PhotoStudy:
    """What is known of a photo. It can be kept, and serves every style and setting.

    Each map is [1, 1, height, width] in 0 to 1, on the network's device.
    """

    softness: float  # how many times weaker its features are than a crisp photo's
    subject: Tensor
    skin: Tensor
    hair: Tensor
    faces: Tensor
    eyes: Tensor

    @classmethod
    def of(cls, network: VGG, photo: Image.Image, regions: Regions) -> Self:
        canvas = Canvas.of(photo, SHARPNESS_SIZE, network.device.place)
        maps, visible = (
            network.separable.features(canvas.pixels, [DEEP])[DEEP].maps.float(),
            canvas.visibility(stride(DEEP)),
        )
        variance = float(((maps - (maps * visible).mean((2, 3), True)).square() * visible).mean())
        found = (regions.subject, regions.skin, regions.hair, regions.faces, regions.eyes)
        softness = SHARP_VARIANCE / max(variance, SHARP_VARIANCE / MAX_SOFTNESS)
        return cls(softness, *(each.to(network.device.place) for each in found))
