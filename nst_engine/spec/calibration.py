"""The strength and brush that suit one painting."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from nst_engine.spec.settings import DEFAULTS, STRENGTH


@dataclass(frozen=True)
class Calibration:
    """What the default strength and brush stand for with one painting. Other values move with them."""

    strength: int = DEFAULTS.strength
    brush: float = DEFAULTS.brush  # It multiplies the brush that is asked for.


UNCALIBRATED = Calibration()


def calibrated_strength(asked: int, calibrations: Sequence[Calibration], weights: Sequence[float]) -> int:
    """Return the strength at which to paint a blend. The two ends of the range stay where they are."""
    suited = fmean([each.strength for each in calibrations], weights)
    end = STRENGTH.low if asked < DEFAULTS.strength else STRENGTH.high
    return round(suited + (end - suited) * (asked - DEFAULTS.strength) / (end - DEFAULTS.strength))
