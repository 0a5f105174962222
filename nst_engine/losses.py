"""The terms of the loss. Each returns its value and its gradient; docs/engine.md gives the formulas.

Features are [positions, channels]. A `share` is how much each position counts, [positions, 1] with a
mean of 1, and is None where all count alike. It keeps transparent pixels out of the loss.
"""

import torch
from torch import Tensor
from torch.nn import functional

MAX_CHUNKS = 32
PRECISE_CHANNELS = 128  # Layers this narrow have the widest spread of eigenvalues, and cheap matrices.
VARIANCE_FLOOR = 1e-4  # A one-colour painting has no variance to divide by.

EDGE = 0.03  # a step between neighbours that is about where shading ends and an edge begins
FLAT_BOOST = 4.0
COLOUR_NOISE = 5.0


def gram(features: Tensor) -> Tensor:
    """FᵀF / positions, in float32. Chunks are summed in float32, so bfloat16's rounding averages out."""
    positions, channels = features.shape
    count = min(MAX_CHUNKS, max(1, positions // (8 * channels)))
    even = positions - positions % count
    chunks, rest = features[:even].view(count, -1, channels), features[even:]
    total = (chunks.mT @ chunks).sum(0, dtype=torch.float32)
    if even < positions:
        total += rest.T @ rest
    return total / positions


def moments(centred: Tensor, share: Tensor | None) -> tuple[Tensor, Tensor]:
    """The mean and covariance of features. In bfloat16, bring their mean near zero first."""
    row = centred.new_ones(1, len(centred)) if share is None else share.T
    mean = (row @ centred)[0].float() / len(centred)
    return mean, gram(centred if share is None else centred * share.sqrt()) - torch.outer(mean, mean)


class StyleLoss:
    """The distance of a layer's mean and centred Gram matrix from the painting's.

    Gatys et al. (2016) take the plain squared error of the Gram matrix, which a few strong features rule.
    Here it is weighed in the painting's eigenbasis, making it the Wasserstein distance between Gaussians
    to second order, with no matrix square root. `damping` raises each eigenvalue by that share of their
    mean, so that features which the painting hardly has do not rule instead.
    """

    def __init__(
        self,
        painting: Tensor,
        painting_share: Tensor | None,
        share: Tensor | None,
        weight: float,
        damping: float,
    ) -> None:
        channels = painting.shape[1]
        self._weight = weight / channels
        self._share = share
        self._centre = (painting if painting_share is None else painting * painting_share).mean(0)
        self._mean, self._covariance = moments(painting - self._centre, painting_share)
        # On the CPU, because not every device has `eigh`. In float64, because float32's can fail to converge.
        values, vectors = torch.linalg.eigh(self._covariance.cpu().double())
        values = values.clamp(min=0).float().to(painting.device)
        values = values + damping * values.mean() + VARIANCE_FLOOR
        self._scales = 1 / (2 * (values[:, None] + values))
        self._basis = vectors.to(torch.float32 if channels <= PRECISE_CHANNELS else painting.dtype).to(
            painting.device
        )

    def __call__(self, features: Tensor) -> tuple[Tensor, Tensor]:
        basis, centred = self._basis, features - self._centre
        mean, covariance = moments(centred, self._share)
        error = (basis.T @ (covariance - self._covariance).to(basis.dtype) @ basis).float()
        weighed, drift = error * self._scales, mean - self._mean
        loss = self._weight * ((weighed * error).sum() + drift.square().sum())

        per_position = self._weight / len(features)
        slope = (basis @ weighed.to(basis.dtype) @ basis.T).float() * (4 * per_position)
        offset = drift * (2 * per_position) - mean @ slope
        gradient = torch.addmm(offset.to(features.dtype), centred, slope.to(features.dtype))
        return loss, gradient if self._share is None else gradient.mul_(self._share)


class ContentLoss:
    """The mean squared distance of a layer's features from the photo's."""

    def __init__(self, photo: Tensor, share: Tensor | None, weight: float) -> None:
        self._photo = photo
        self._share = share
        self._weight = weight / photo.numel()

    def __call__(self, features: Tensor) -> tuple[Tensor, Tensor]:
        error = features - self._photo
        weighed = error if self._share is None else error * self._share
        return self._weight * (weighed * error).sum(dtype=torch.float32), weighed * (2 * self._weight)


class SmoothnessLoss:
    """Squared differences between neighbouring pixels, on images [1, 3, height, width].

    Unlike the usual total variation, it is stronger where the photo is smooth, which keeps skin and sky
    clean, and on differences of colour than of brightness, which removes rainbow speckle.
    """

    def __init__(self, photo: Tensor, weight: float) -> None:
        self._weight = weight / photo.numel()
        self._stiffness = {}
        for axis in (2, 3):
            activity = photo.diff(dim=axis).square().mean(1, keepdim=True)
            activity = functional.avg_pool2d(functional.pad(activity, [1] * 4, mode="replicate"), 3, stride=1)
            self._stiffness[axis] = 1 + FLAT_BOOST / (1 + activity / EDGE**2)

    def __call__(self, image: Tensor) -> tuple[Tensor, Tensor]:
        loss, gradient = image.new_zeros(()), torch.zeros_like(image)
        for axis, stiffness in self._stiffness.items():
            steps = image.diff(dim=axis)
            pull = (steps * (stiffness + COLOUR_NOISE)).sub_(steps.mean(1, keepdim=True), alpha=COLOUR_NOISE)
            loss += torch.dot(pull.flatten(), steps.flatten())
            gradient.narrow(axis, 1, steps.shape[axis]).add_(pull, alpha=2 * self._weight)
            gradient.narrow(axis, 0, steps.shape[axis]).sub_(pull, alpha=2 * self._weight)
        return self._weight * loss, gradient
