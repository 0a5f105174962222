"""The settings of a job. Every interface takes its ranges, defaults and help text from here."""

from dataclasses import dataclass
from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field


class Quality(StrEnum):
    DRAFT = "draft"
    STANDARD = "standard"
    BEST = "best"


@dataclass(frozen=True)
class Range:
    low: int
    high: int


STRENGTH = Range(0, 100)
SIZE = Range(64, 2048)


class Settings(BaseModel):
    """How to paint, apart from which pictures to use."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    strength: int = Field(
        default=50,
        ge=STRENGTH.low,
        le=STRENGTH.high,
        description="How far to go: 0 stays close to the photo, 100 is mostly the painting",
    )
    quality: Quality = Field(
        default=Quality.STANDARD,
        description="draft is a quick look, standard is the usual, best takes about three times as long",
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
