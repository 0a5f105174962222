"""How much each term of the loss weighs, for a strength and a stage."""

from dataclasses import dataclass

import numpy as np

from nst_engine.schedule import COARSEST, Stage

STYLE = 2.3  # at strength 50
DOUBLINGS = {0: -7, 40: -0.9, 50: 0, 100: 2.8}  # by strength, so that equal changes look about equal
CONTENT = 0.015
SMOOTHNESS = 1.0
SHALLOW_SMOOTHNESS = 2.0
SKIN = 3.0
SKIN_SIZE = 362  # where it has that weight. Coarser stages get more, since their blots are larger.


@dataclass(frozen=True)
class Balance:
    """With no `content`, the network stops at the last style layer. `skin` is extra smoothness on faces."""

    style: float
    content: float
    smoothness: float
    skin: float


def balance(strength: int, softness: float, stage: Stage) -> Balance:
    """At a fixed weight the style would wipe out a soft photo, so that is held more firmly.

    The hold fades with size: coarse stages settle the layout, and at fine ones it would muddy the strokes.
    """
    style = STYLE * 2 ** float(np.interp(strength, list(DOUBLINGS), list(DOUBLINGS.values())))
    if not stage.deep:
        return Balance(style, 0.0, SHALLOW_SMOOTHNESS, SKIN)
    skin = SKIN * SKIN_SIZE / stage.size
    return Balance(style, CONTENT * softness ** min(1, COARSEST / stage.size), SMOOTHNESS, skin)
