"""The settings of a job. Every interface takes its ranges, defaults and help text from here."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from nst_engine.errors import RequestError

Number = TypeVar("Number", int, float)


class Quality(StrEnum):
    DRAFT = "draft"
    STANDARD = "standard"
    BEST = "best"


class Colors(StrEnum):
    STYLE = "style"
    PHOTO = "photo"


@dataclass(frozen=True)
class Range(Generic[Number]):
    low: Number
    high: Number


STRENGTH = Range(0, 100)
BRUSH = Range(0.5, 2.0)
SEED = Range(0, 2**32 - 1)
SIZE = Range(64, 4096)
WEIGHT = Range(0, 100)  # of one style in a blend
MAX_STYLES = 5

MASK_HELP = "A picture of the photo's shape: white is painted, and black stays the photo"


class Settings(BaseModel):
    """How to paint, apart from which pictures to use."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    strength: int = Field(
        default=50,
        ge=STRENGTH.low,
        le=STRENGTH.high,
        description="How far to go: 0 stays close to the photo, 100 is mostly the painting",
    )
    brush: float = Field(
        default=1.0,
        ge=BRUSH.low,
        le=BRUSH.high,
        description="The size of the strokes: 0.5 is fine, 1 is as in the painting, 2 is broad",
    )
    colors: Colors = Field(default=Colors.STYLE, description="Take the style's colours, or keep the photo's")
    quality: Quality = Field(
        default=Quality.STANDARD,
        description="draft is a quick look, standard is the usual, best takes about five times as long",
    )
    seed: int = Field(
        default=0,
        ge=SEED.low,
        le=SEED.high,
        description="Another number gives another picture from the same settings",
    )
    size: int | None = Field(
        default=None,
        ge=SIZE.low,
        le=SIZE.high,
        description="The long side of the picture in pixels. By default it suits the quality and device",
    )


DEFAULTS = Settings()


def help_text(setting: str) -> str:
    return str(Settings.model_fields[setting].description)


def check_blend(weights: Sequence[float]) -> None:
    """Raises `RequestError` unless styles can be blended with these weights."""
    if not 1 <= len(weights) <= MAX_STYLES:
        raise RequestError(f"A picture takes 1 to {MAX_STYLES} styles, not {len(weights)}.")
    if not all(WEIGHT.low <= weight <= WEIGHT.high for weight in weights) or not any(weights):
        raise RequestError(f"Weights go from {WEIGHT.low} to {WEIGHT.high}, and cannot all be 0.")
