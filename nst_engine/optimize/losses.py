"""The terms of the loss, each with its gradient; docs/engine.md and docs/methods.md give the formulas.

Weights are held in tensors, so that one CUDA graph serves every strength. A `gain` multiplies a gradient
in the network, where float16 would otherwise round it to zero.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from nst_engine.optimize.moments import Gaussian, Tally
from nst_engine.optimize.windows import Windows

PRECISE_CHANNELS = 128  # Layers this narrow have the widest spread of eigenvalues, and cheap matrices.
VARIANCE_FLOOR = 1e-4  # A one-colour painting has no variance to divide by.
COLOUR_NOISE = 4.0  # how much more a difference of colour between neighbours costs than one of brightness


@dataclass(frozen=True)
class LayerTarget:
    """A painting's moments in one layer, with the inverse square root of their covariance."""

    moments: Gaussian
    whitening: Tensor

    @classmethod
    def of(cls, moments: Gaussian, damping: float, dtype: torch.dtype) -> Self:
        """Find that root, with each eigenvalue of the covariance raised by `damping` times their mean.

        Without that, the features which the painting hardly has would rule the loss.
        """
        channels = len(moments.mean)
        # Raised first, because `eigh` can fail to converge on the zeros that dead channels leave.
        floor = damping * moments.covariance.diagonal().mean() + VARIANCE_FLOOR
        values, vectors = _eigh(moments.covariance + torch.diag(floor.expand(channels)))
        whitening = (vectors * values.clamp(min=floor).rsqrt()) @ vectors.T
        # The largest covariances would overflow float16.
        coarse = dtype == torch.bfloat16 and channels > PRECISE_CHANNELS
        return cls(moments, whitening.to(dtype) if coarse else whitening)


class StyleLoss:
    """The distance of a layer's mean and centred Gram matrix from the painting's.

    Gatys et al. (2016) take the plain squared error of the Gram matrix, which a few strong features rule.
    Here it is weighed by the painting's own spread, which brings it near the Wasserstein distance between
    Gaussians, with no matrix square root in a step.
    """

    def __init__(self, target: LayerTarget, weight: Tensor, positions: int, dtype: torch.dtype) -> None:
        self._target, self._whitening = target.moments, target.whitening
        self._positions = positions
        self._centre = target.moments.mean.to(dtype)
        self._weight = weight / len(self._centre)

    def tally(self) -> Tally:
        return Tally(self._centre, self._positions)

    def __call__(self, found: Gaussian, gain: Tensor) -> tuple[Tensor, StylePull]:
        whitening, dtype = self._whitening, self._centre.dtype
        error, drift = found.covariance - self._target.covariance, found.mean - self._target.mean
        weighed = (whitening @ error.to(whitening.dtype) @ whitening).float()
        loss = self._weight * torch.add(drift @ drift, weighed.flatten() @ error.flatten(), alpha=1 / 4)

        per_position = gain * self._weight / self._positions
        slope = (weighed * per_position).to(dtype)
        # From the slope as it was rounded, so that the two cancel at the features' mean.
        offset = drift * (2 * per_position) - found.mean @ slope.float()
        return loss, StylePull(slope, offset.to(dtype))


class GramLoss:
    """The classic style loss (Gatys et al., 2016).

    It is `weight` × ‖G − A‖² / (2 × positions × channels)², for Gram matrices G and A.

    The painting's is taken as if it had as many positions as the picture.
    """

    def __init__(self, target: Gaussian, weight: float, positions: int, dtype: torch.dtype) -> None:
        self._target = target.gram
        self._positions = positions
        self._centre = target.mean.to(dtype)
        self._weight = target.mean.new_tensor(weight / (2 * len(target.mean)) ** 2)

    def tally(self) -> Tally:
        return Tally(self._centre, self._positions)

    def __call__(self, found: Gaussian, gain: Tensor) -> tuple[Tensor, StylePull]:
        error = found.gram - self._target
        slope = (error * (self._weight * gain * (4 / self._positions))).to(self._centre.dtype)
        return self._weight * error.square().sum(), StylePull(slope, slope.new_zeros(len(slope)))


class StylePull:
    """The gradient of a style loss in a layer's features.

    Once the whole picture's moments are known, the style's gradient is one affine map for every tile.
    """

    def __init__(self, slope: Tensor, offset: Tensor) -> None:
        self._slope, self._offset = slope, offset

    def __call__(self, features: Tensor, share: Tensor | None) -> Tensor:
        gradient = torch.addmm(self._offset, features, self._slope)
        return gradient if share is None else gradient.mul_(share)


def _eigh(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Decompose a symmetric matrix.

    Apple's GPUs cannot. On CUDA, torch takes a slower route for float32 than for float64.
    """
    solvable = matrix.cpu() if matrix.is_mps else matrix.double() if matrix.is_cuda else matrix
    values, vectors = torch.linalg.eigh(solvable)
    return values.to(matrix), vectors.to(matrix).contiguous()


class ContentLoss:
    """The squared distance of features from the photo's, with float32 `weights` for each position."""

    def __init__(self, photo: Tensor, weights: Tensor) -> None:
        self._photo = photo
        self._weights = weights

    def __call__(self, features: Tensor) -> Tensor:
        distances = torch.linalg.vector_norm(features - self._photo, dim=1, keepdim=True, dtype=torch.float32)
        return torch.sum(distances.square_() * self._weights)

    def pull(self, features: Tensor, gain: Tensor) -> Tensor:
        return (features - self._photo).mul_((self._weights * (2 * gain)).to(features.dtype))


class ActivationLoss:
    """A loss that falls as features rise: their squares, or one `channel` itself.

    `weights` is as in `ContentLoss`.
    """

    def __init__(self, channel: int | None, weights: Tensor) -> None:
        self._channel = channel
        self._weights = weights

    def __call__(self, features: Tensor) -> Tensor:
        if self._channel is None:
            return -torch.sum(features.float().square() * self._weights)
        return -torch.sum(features[:, self._channel, None] * self._weights)

    def pull(self, features: Tensor, gain: Tensor) -> Tensor:
        weights = (self._weights * -gain).to(features.dtype)
        if self._channel is None:
            return features * (2 * weights)
        # A deep channel is off nearly everywhere, and its ReLU would let nothing back. This holds it open.
        features[:, self._channel].clamp_(min=1)
        gradient = torch.zeros_like(features)
        gradient[:, self._channel] = weights[:, 0]
        return gradient


class SmoothnessLoss:
    """The squared differences between neighbours in the paint: what has been added to `ground`.

    The usual total variation would blur the photo's own edges too. Costing colour more than brightness
    removes rainbow speckle. `stiffness` weighs each pixel's differences from those below and to its right.
    """

    def __init__(self, ground: Tensor, stiffness: Tensor) -> None:
        self._ground = ground
        self._stiffness = stiffness

    def __call__(self, image: Tensor, gradient: Tensor) -> Tensor:
        """Return the loss, and add to `gradient`. Both arguments are [1, 3, height, width]."""
        loss, paint = image.new_zeros(()), image - self._ground
        for axis in (2, 3):
            steps = paint.diff(dim=axis)
            count = steps.shape[axis]
            pull = (steps * (1 + COLOUR_NOISE)).sub_(steps.mean(1, keepdim=True), alpha=COLOUR_NOISE)
            pull *= self._stiffness.narrow(axis, 0, count)
            loss += torch.dot(pull.flatten(), steps.flatten())
            gradient.narrow(axis, 1, count).add_(pull, alpha=2)
            gradient.narrow(axis, 0, count).sub_(pull, alpha=2)
        return loss


class ToneLoss:
    """The squared difference from `ground` of the picture's mean colour in each window, where it is `kept`.

    The mean is over what is kept alone, so nothing beside that gets a halo. Finer strokes cost nothing.
    """

    def __init__(self, ground: Tensor, kept: Tensor, weight: float, windows: Windows) -> None:
        self._ground = ground
        self._kept = kept
        self._windows = windows
        cover = windows.means(kept)
        self._weights = weight / (3 * cover.numel()) / (cover + 0.02)

    def __call__(self, image: Tensor, gradient: Tensor) -> Tensor:
        """Return the loss, and add to `gradient`."""
        drift = self._windows.means((image - self._ground).mul_(self._kept))
        pull = drift * self._weights
        gradient.addcmul_(self._windows.spread(pull), self._kept, value=2)
        return torch.sum(pull * drift)
