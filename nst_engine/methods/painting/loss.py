"""The default loss: its terms, and how much each weighs for a strength and a stage."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn import functional

from nst_engine.methods.painting.likeness import Likeness
from nst_engine.methods.painting.people import TONE_BLUR
from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.methods.painting.target import STYLE_LAYERS, StyleTarget
from nst_engine.network.canvas import Canvas, resize_map
from nst_engine.network.vgg import VGG
from nst_engine.optimize.losses import SmoothnessLoss, StyleLoss, ToneLoss
from nst_engine.optimize.objective import StyleTerm, Terms, content_term
from nst_engine.optimize.windows import Windows
from nst_engine.spec.layers import stride
from nst_engine.spec.schedule import COARSEST, DEEP, Stage

STYLE = 2.6  # at strength 50
DOUBLINGS = {0: -7, 40: -0.9, 50: 0, 100: 2.8}  # by strength, so that equal changes look about equal
CONTENT = 0.0125  # at `COARSEST`
CONTENT_RISE = 0.7  # It grows by this power of the size, which frees the large forms and keeps the detail.
SOFT_HOLD = 0.6  # and, at `COARSEST`, by this power of the photo's softness
SMOOTHNESS = 1.7
SHALLOW_SMOOTHNESS = 2.4
FACE = 3.0
FACE_SIZE = 362  # where it has that weight. Coarser stages get more, since their blots are larger.
FACE_HOLD = 1.0  # how much more the content weighs on a face, unless its skin is kept
KEPT_SKIN = 0.4  # its share of that weight. Its style has no spots to copy, so it needs less.
TONE = 45.0  # up to strength 50
HAIR_TONE = 0.3  # These two are beside the skin's weight of 1.
FEATURE_TONE = 4.0


@dataclass(frozen=True)
class Balance:
    """The weight of each term. With no `content`, the network stops at the last style layer."""

    style: float
    content: float
    smoothness: float
    face: float  # extra smoothness on faces, and on skin that is kept
    tone: float  # of people's skin and hair


def emphasis(strength: int) -> float:
    """Return how many times its usual weight the style has."""
    return float(2 ** np.interp(strength, list(DOUBLINGS), list(DOUBLINGS.values())))


def balance(strength: int, softness: float, stage: Stage, boldness: float = 1.0) -> Balance:
    """Weigh the terms for a stage. `boldness` multiplies the weight of the style.

    At a fixed weight the style would wipe out a soft photo, so that is held more firmly.

    The hold fades with size: coarse stages settle the layout, and at fine ones it would muddy the strokes.
    """
    style = STYLE * boldness * emphasis(strength)
    tone = 0.0 if stage.enlarges else TONE * max(1, style / STYLE)
    if stage.top != DEEP:
        return Balance(style, 0.0, SHALLOW_SMOOTHNESS, FACE, tone)
    face = FACE * FACE_SIZE / stage.size
    scale = max(1, stage.size / COARSEST)
    return Balance(
        style, CONTENT * scale**CONTENT_RISE * softness ** (SOFT_HOLD / scale), SMOOTHNESS, face, tone
    )


def painting_terms(
    network: VGG,
    photo: Canvas,
    ground: Tensor,
    targets: Sequence[tuple[Canvas, StyleTarget, float]],
    study: PhotoStudy,
    likeness: Likeness | None,
    weights: Balance,
) -> Terms:
    """Build one stage's loss. Each target comes with the photo, hidden outside its region, and its weight."""
    style = [
        _style_term(network, photo, region, target, weights.style * weight)
        for region, target, weight in targets
    ]
    faces, local, tone = resize_map(study.faces, ground), {}, None
    skin = resize_map(likeness.skin, ground) if likeness else 0.0
    if weights.content:
        cell = stride(DEEP)
        exposed = faces * (1 - skin)
        held = photo.visibility(cell) * (1 + FACE_HOLD * functional.avg_pool2d(exposed, cell, ceil_mode=True))
        values = photo.positions(cell) * network.kind.layer(DEEP).outputs
        local[DEEP] = content_term(network, photo, DEEP, held * (weights.content / values))
    if likeness and weights.tone:
        kept = resize_map(
            likeness.skin + HAIR_TONE * likeness.hair + FEATURE_TONE * likeness.features, ground
        )
        tone = ToneLoss(ground, kept, weights.tone, Windows(ground, TONE_BLUR))
    smooth = faces + skin * (KEPT_SKIN - faces)
    stiffness = (weights.smoothness + weights.face * smooth) / ground.numel()
    return Terms(style, local, lambda tile: SmoothnessLoss(tile.crop(ground), tile.own(stiffness)), tone)


def _style_term(network: VGG, photo: Canvas, region: Canvas, target: StyleTarget, weight: float) -> StyleTerm:
    """Build a region's style losses.

    It counts in proportion to its area, so that each pixel is pulled as hard in any of them.
    """
    area = region.opacity() / photo.opacity()
    return StyleTerm(
        region,
        {
            layer: StyleLoss(
                found,
                area * (weight * STYLE_LAYERS[layer][0]),
                photo.positions(stride(layer)),
                network.device.dtype,
            )
            for layer, found in target.layers.items()
        },
    )
