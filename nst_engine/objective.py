"""The whole loss at one size: which terms there are, and how much each weighs."""

from dataclasses import dataclass

import torch
from torch import Tensor

from nst_engine.canvas import Canvas
from nst_engine.losses import ContentLoss, SmoothnessLoss, StyleLoss, moments
from nst_engine.schedule import COARSEST
from nst_engine.vgg import STRIDES, VGG, Term

STYLE_LAYERS = (  # name, weight, damping
    ("relu1_1", 256 / 341, 0.02),
    ("relu2_1", 64 / 341, 2.0),
    ("relu3_1", 16 / 341, 2.0),
    ("relu4_1", 4 / 341, 2.0),
    ("relu5_1", 1 / 341, 2.0),
)
CONTENT_LAYER = "relu4_2"
STYLE_WEIGHT = 2.3  # at strength 50
CONTENT_WEIGHT = 0.015
SHARP_VARIANCE = 24.0  # of a crisp photo's features in the content layer
MAX_SOFTNESS = 4.0
SMOOTHNESS_WEIGHT = 0.6


@dataclass(frozen=True)
class Balance:
    """The weights of style and content at one size."""

    style: float
    content: float


def softness(network: VGG, photo: Canvas) -> float:
    """How many times weaker the photo's features are than a crisp photo's. `photo` is at `COARSEST`."""
    features = network.features(photo.pixels, [CONTENT_LAYER])[CONTENT_LAYER].float()
    share = photo.share(STRIDES[CONTENT_LAYER], torch.float32)
    variance = float(moments(features, share)[1].diagonal().mean())
    return SHARP_VARIANCE / max(variance, SHARP_VARIANCE / MAX_SOFTNESS)


def balance(strength: int, softness: float, size: int) -> Balance:
    """At a fixed weight the style would wipe out a soft photo, so that is held more firmly.

    The hold fades with size: coarse stages settle the layout, and at fine ones it would muddy the strokes.
    """
    return Balance(
        style=STYLE_WEIGHT * ((strength + 10) / 60) ** 2.5,  # so that equal changes look about equal
        content=CONTENT_WEIGHT * softness ** min(1, COARSEST / size),
    )


class Objective:
    """From an image to its loss and gradient, using the first `depth` of `STYLE_LAYERS`."""

    def __init__(self, network: VGG, photo: Canvas, painting: Canvas, weights: Balance, depth: int) -> None:
        def share(canvas: Canvas, layer: str) -> Tensor | None:
            return canvas.share(STRIDES[layer], network.device.dtype)

        layers = STYLE_LAYERS[:depth]
        style = network.features(painting.pixels, [name for name, _, _ in layers])
        self._terms: dict[str, Term] = {
            name: StyleLoss(
                style.pop(name),
                share(painting, name),
                share(photo, name),
                weights.style * weight,
                damping,
            )
            for name, weight, damping in layers
        }
        content = network.features(photo.pixels, [CONTENT_LAYER])[CONTENT_LAYER]
        self._terms[CONTENT_LAYER] = ContentLoss(content, share(photo, CONTENT_LAYER), weights.content)
        self._smoothness = SmoothnessLoss(photo.pixels, SMOOTHNESS_WEIGHT)
        self._network = network

    def __call__(self, image: Tensor) -> tuple[Tensor, Tensor]:
        loss, gradient = self._network.evaluate(image, self._terms)
        roughness, smoothing = self._smoothness(image)
        return loss + roughness, gradient.add_(smoothing)
