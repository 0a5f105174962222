"""Keeping what matters readable: lettering, faces, and the subject in a painting of low contrast."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.network.canvas import luma, resize_map

# Each of these is the share of its brightness that a pixel takes back from the photo.
LETTERING = 0.7
EYES = 0.5
FACES = 0.2  # Skin is left out, as its planes would be lost.
SUBJECT = 0.55  # in the flattest painting. Skin and hair are left out, as they are held already.
CONTRAST = (0.15, 0.2)  # A painting's deviation of luma: the subject needs all of that share, or none.
STROKE = 5  # pixels, at 512, within which lettering has both its black and its white


def legible(picture: Tensor, photo: Tensor, study: PhotoStudy, contrast: float) -> Tensor:
    """Bring some of the photo's light and shade back into the picture, where the paint would hide them."""
    inner = (2 * study.subject - 1 - 2 * (study.skin + study.hair)).clamp(min=0)
    subject = inner * float(np.interp(contrast, CONTRAST, (SUBJECT, 0)))
    features = (EYES * study.eyes).maximum(FACES * (study.faces - study.skin))
    share = resize_map(subject.maximum(features), photo).maximum(LETTERING * _lettering(photo))
    return torch.addcmul(picture, share, luma(photo) - luma(picture)).clamp_(0, 1)


def _lettering(photo: Tensor) -> Tensor:
    """Return a map of where pure white lies against pure black, as in a caption, and often enough for one."""

    def near(found: Tensor, side: int) -> Tensor:
        return functional.max_pool2d(found, side, 1, side // 2)

    white, black = (photo.amin(1, True) > 0.85).float(), (photo.amax(1, True) < 0.15).float()
    edges = near(white, STROKE) * near(black, STROKE)
    dense = (functional.avg_pool2d(edges, 15, 1, 7) > 0.2).float()
    return functional.avg_pool2d(near(edges * dense, STROKE), 3, 1, 1)
