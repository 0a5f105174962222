"""The colours of a picture, as a mean and a covariance."""

import torch
from PIL import Image, ImageOps, ImageStat
from torch import Tensor

from nst_engine.canvas import Canvas

FLAT = 6  # the standard deviation, out of 255, below which a picture is one colour
VARIANCE_FLOOR = 1e-3  # A grey photo's colour noise must not be stretched over a whole palette.
OFF_PALETTE = 0.01  # the share of the variance that is granted to colours which the painting lacks


def _power(matrix: Tensor, exponent: float) -> Tensor:
    values, vectors = torch.linalg.eigh(matrix)
    power: Tensor = (vectors * values**exponent) @ vectors.T
    return power


def usable_style(painting: Image.Image, photo: Image.Image) -> Image.Image:
    """A style of one flat colour would paint the photo out, so the photo toned in that colour stands in."""
    visible = painting.getchannel("A") if painting.mode == "RGBA" else None
    colours = ImageStat.Stat(painting.convert("RGB"), visible)
    if not colours.count[0] or max(colours.stddev) >= FLAT:
        return painting
    tone = tuple(round(level) for level in colours.mean)
    midpoint = min(max(sum(tone) // 3, 64), 192)
    return ImageOps.colorize(photo.convert("L"), "black", "white", mid=tone, midpoint=midpoint)


def mix_channels(matrix: Tensor, image: Tensor) -> Tensor:
    return (matrix @ image[0].flatten(1)).view_as(image)


class Palette:
    """The 3×3 algebra is done on the CPU."""

    def __init__(self, canvas: Canvas) -> None:
        colours, share = canvas.pixels[0].flatten(1).cpu().double(), canvas.share(1, torch.float32)
        weights = torch.ones_like(colours[0]) if share is None else share[:, 0].cpu().double()
        self._place = canvas.pixels.device
        self.mean = self._placed((colours * weights).mean(1)).view(1, 3, 1, 1)
        self._covariance = colours.cov(aweights=weights, correction=0)

    def transport(self, target: "Palette") -> Tensor:
        """The matrix that gives these colours the target's covariance with the least change.

        This is the linear Monge-Kantorovich map (Pitié and Kokaram, 2007).
        """
        floor = VARIANCE_FLOOR * torch.eye(3)
        root, inverse_root = (_power(self._covariance + floor, exponent) for exponent in (0.5, -0.5))
        return self._placed(
            inverse_root @ _power(root @ (target._covariance + floor) @ root, 0.5) @ inverse_root
        )

    def spread(self) -> Tensor:
        """A matrix that favours changes of colour along this palette over changes that leave it."""
        shape = self._covariance / (self._covariance.trace() + 1e-9)
        return self._placed(_power(shape + OFF_PALETTE * torch.eye(3), 0.5))

    def _placed(self, tensor: Tensor) -> Tensor:
        return tensor.float().to(self._place)
