"""The whole loss at one size: which terms there are, and how much each weighs."""

from torch import Tensor

from nst_engine.canvas import Canvas
from nst_engine.losses import ContentLoss, SmoothnessLoss, StyleLoss
from nst_engine.vgg import STRIDES, VGG, Term

STYLE_LAYERS = (  # name, weight, damping
    ("relu1_1", 256 / 341, 0.02),
    ("relu2_1", 64 / 341, 2.0),
    ("relu3_1", 16 / 341, 2.0),
    ("relu4_1", 4 / 341, 2.0),
    ("relu5_1", 1 / 341, 2.0),
)
CONTENT_LAYER = "relu4_2"
CONTENT_WEIGHT = 0.015
SMOOTHNESS_WEIGHT = 0.6


def style_weight(strength: int) -> float:
    """Geometric, so that equal changes of strength look about equally large."""
    return float(2.3 * 2 ** ((strength - 50) / 15))


class Objective:
    """From an image to its loss and gradient, using the first `style_layers` of `STYLE_LAYERS`."""

    def __init__(
        self, network: VGG, photo: Canvas, painting: Canvas, strength: int, style_layers: int
    ) -> None:
        def share(canvas: Canvas, layer: str) -> Tensor | None:
            return canvas.share(STRIDES[layer], network.device.dtype)

        layers = STYLE_LAYERS[:style_layers]
        style = network.features(painting.pixels, [name for name, _, _ in layers])
        self._terms: dict[str, Term] = {
            name: StyleLoss(
                style.pop(name),
                share(painting, name),
                share(photo, name),
                style_weight(strength) * weight,
                damping,
            )
            for name, weight, damping in layers
        }
        content = network.features(photo.pixels, [CONTENT_LAYER])[CONTENT_LAYER]
        self._terms[CONTENT_LAYER] = ContentLoss(content, share(photo, CONTENT_LAYER), CONTENT_WEIGHT)
        self._smoothness = SmoothnessLoss(photo.pixels, SMOOTHNESS_WEIGHT)
        self._network = network

    def __call__(self, image: Tensor) -> tuple[Tensor, Tensor]:
        loss, gradient = self._network.evaluate(image, self._terms)
        roughness, smoothing = self._smoothness(image)
        return loss + roughness, gradient.add_(smoothing)
