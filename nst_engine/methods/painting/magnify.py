"""The resampling around each stage of an enlargement, which keeps it true to the smaller picture."""

from torch import Tensor
from torch.nn import functional

from nst_engine.network.canvas import Canvas, resample, resize_map

NEIGHBOURHOOD = 7  # pixels of the smaller picture
FAINT_DETAIL = 0.02  # Fainter detail says too little about whether the picture follows the photo.
BUSY = 0.03  # From this much detail on, a part takes all of its new paint.
LEAST_PAINT = 0.2
PINNING_ROUNDS = 3
LEEWAY = 10 ** (-38 / 20)  # root mean square, once shrunk back. With none, strokes stay blurred.


def magnified(pixels: Tensor, photo: Canvas) -> Canvas:
    """Magnify a picture, adding the photo's finer detail only where the picture follows it, as in eyes."""
    shape, fine = photo.pixels.shape[2:], photo.pixels.mean(1, keepdim=True)
    coarse = resample(fine, pixels.shape[2:])
    ours, theirs = pixels - _blur(pixels, 3), coarse - _blur(coarse, 3)
    follows = _blur(ours * theirs, NEIGHBOURHOOD) / (_blur(theirs.square(), NEIGHBOURHOOD) + FAINT_DETAIL**2)
    detail = resample(follows.clamp(0, 1), shape).mul_(fine - resample(coarse, shape))
    return Canvas(_pinned(detail.add_(resample(pixels, shape)), pixels), photo.alpha)


def calmed(large: Tensor, ground: Tensor, small: Tensor) -> Tensor:
    """Thin the new paint in `large`, in place, wherever `small` is flat.

    The style asks for so much fine detail in all, and would speckle a plain sky with it.
    """
    light = small.mean(1, keepdim=True)
    detail = _blur((light - _blur(light, 3)).abs(), NEIGHBOURHOOD)
    return large.lerp_(ground, resize_map(1 - (detail / BUSY).clamp(LEAST_PAINT, 1), large))


def pulled_back(large: Tensor, small: Tensor) -> Tensor:
    """Change `large`, in place, until it shrinks to within `LEEWAY` of `small`."""
    drift = resample(large, small.shape[2:]) - small
    return _pinned(large, small + drift * (LEEWAY / drift.square().mean().sqrt().clamp(min=LEEWAY)))


def _pinned(large: Tensor, small: Tensor) -> Tensor:
    """Change `large` until it shrinks to `small`, by back-projection (Irani and Peleg, 1991)."""
    for _ in range(PINNING_ROUNDS):
        large.add_(resample(small - resample(large, small.shape[2:]), large.shape[2:])).clamp_(0, 1)
    return large


def _blur(pixels: Tensor, width: int) -> Tensor:
    return functional.avg_pool2d(functional.pad(pixels, [width // 2] * 4, mode="replicate"), width, stride=1)
