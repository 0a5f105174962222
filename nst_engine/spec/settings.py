"""The settings of a job. Every interface takes its ranges, defaults and help text from here."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from nst_engine.errors import RequestError
from nst_engine.spec.limits import MAX_ASPECT


class Quality(StrEnum):
    DRAFT = "draft"
    STANDARD = "standard"
    BEST = "best"


class Colors(StrEnum):
    STYLE = "style"
    PHOTO = "photo"


class Skin(StrEnum):
    KEEP = "keep"
    STYLE = "style"


class Area(StrEnum):
    ALL = "all"
    SUBJECT = "subject"
    BACKGROUND = "background"
    CUTOUT = "cutout"


class Crop(StrEnum):
    SQUARE = "square"


class Pooling(StrEnum):
    MAX = "max"
    AVERAGE = "average"


class Init(StrEnum):
    NOISE = "noise"
    PHOTO = "photo"


class Optimizer(StrEnum):
    LBFGS = "lbfgs"
    DESCENT = "descent"


class Depth(StrEnum):
    STROKES = "strokes"
    PATTERNS = "patterns"
    CREATURES = "creatures"


class View(StrEnum):
    FEATURES = "features"
    STYLE = "style"
    CONTENT = "content"


@dataclass(frozen=True)
class Range[Number: (int, float)]:
    low: Number
    high: Number


STRENGTH = Range(0, 100)
BRUSH = Range(0.5, 2.0)
SEED = Range(0, 2**32 - 1)
SIZE = Range(64, 4096)
WEIGHT = Range(0, 100)  # of one style in a blend
STEPS = Range(1, 10_000)
INTENSITY = Range(1, 100)
OCTAVES = Range(1, 8)
MAX_STYLES = 5
DRAFTS = 4  # on a sheet

BACKGROUND_HELP = "A second style, for everything but the subject"
MASK_HELP = "A black and white picture, shaped like the photo: only its white parts are painted"


def _read_layers(given: object) -> object:
    """Read layers' weights from a list, or text with commas, of `layer` or `layer:weight`.

    Those with no weight share 1.
    """
    items = given.replace(",", " ").split() if isinstance(given, str) else given
    if not isinstance(items, list | tuple):
        return given
    pairs = (str(item).partition(":") for item in items)
    return {name: weight or 1 / len(items) for name, _, weight in pairs}


def _some_weight(weights: Mapping[str, float]) -> Mapping[str, float]:
    if not any(weights.values()):
        raise ValueError("the weights cannot all be 0: give at least one layer a weight above that")
    return weights


def _read_aspect(given: object) -> object:
    if not isinstance(given, str):
        return given
    try:
        width, *height = re.split("[:xX×/]", given, maxsplit=1)
        return float(width) / float(height[0] if height else 1)
    except ValueError, ZeroDivisionError:
        raise ValueError("give a width and a height, such as 16:9") from None


Weight = Annotated[float, Field(ge=0, le=1e30)]
LayerWeights = Annotated[dict[str, Weight], BeforeValidator(_read_layers), AfterValidator(_some_weight)]
Steps = Annotated[int, Field(ge=STEPS.low, le=STEPS.high)]
Size = Annotated[int, Field(ge=SIZE.low, le=SIZE.high)]


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Classic(_Model):
    """The method of Gatys, Ecker and Bethge, which minimizes `alpha` × content + `beta` × style."""

    alpha: Weight = Field(default=1, description="The weight of the content")
    beta: Weight | None = Field(
        default=None, description="The weight of the style. By default it follows the strength and the size"
    )
    content_layer: str = Field(default="relu4_2", description="The layer that holds the content")
    style_layers: LayerWeights = Field(
        default={f"relu{block}_1": 0.2 for block in range(1, 6)},
        description="Such as relu1_1:0.7,relu3_1:0.3. By default the first of each block, equally",
    )
    steps: Steps | None = Field(default=None, description="By default they follow the quality")
    pooling: Pooling = Field(default=Pooling.AVERAGE, description="How the network halves its maps")
    init: Init = Field(default=Init.NOISE, description="What the picture starts from")
    optimizer: Optimizer = Field(default=Optimizer.LBFGS, description="L-BFGS, or gradient descent")

    @model_validator(mode="after")
    def _has_a_loss(self) -> Self:
        if self.alpha == self.beta == 0:
            raise ValueError("alpha and beta cannot both be 0: give at least one a weight above that")
        return self


class AnySettings(_Model):
    """What every kind of job has."""

    seed: int = Field(
        default=0,
        ge=SEED.low,
        le=SEED.high,
        description="Another number gives another picture from the same settings",
    )
    size: Size | None = Field(
        default=None,
        description="The long side of the picture in pixels. By default it suits the quality and device",
    )


class _Brushwork(AnySettings):
    brush: float = Field(
        default=1.0,
        ge=BRUSH.low,
        le=BRUSH.high,
        description="The size of the strokes: 0.5 is thin, 1 is as in the painting, 2 is broad",
    )
    quality: Quality = Field(
        default=Quality.STANDARD,
        description="draft is a quick look, standard is the usual, best takes about five times as long",
    )


class Settings(_Brushwork):
    """How to paint, apart from which pictures to use."""

    strength: int = Field(
        default=50,
        ge=STRENGTH.low,
        le=STRENGTH.high,
        description="How far to go: 0 stays close to the photo, 100 is mostly the painting",
    )
    colors: Colors = Field(default=Colors.STYLE, description="Take the style's colours, or keep the photo's")
    skin: Skin = Field(
        default=Skin.KEEP, description="Keep the tones of people's skin and hair, or leave them to the style"
    )
    area: Area = Field(
        default=Area.ALL, description="What to paint. cutout is the subject alone, on transparency"
    )
    crop: Crop | None = Field(default=None, description="square frames the subject, as for a profile picture")
    classic: Classic | None = Field(
        default=None, description="The original method of 2015: one scale, from noise, and much slower"
    )
    timelapse: Literal["webp", "gif"] | None = Field(
        default=None, description="Also make an animation of the picture forming"
    )


class ClipSettings(Settings):
    """How to paint a clip, and how much of it."""

    max_seconds: float | None = Field(
        default=None, gt=0, description="Paint only this much of the start. By default all is painted"
    )
    max_fps: float | None = Field(
        default=None, gt=0, description="Drop frames beyond this many a second. By default all are kept"
    )

    @model_validator(mode="after")
    def _suits_a_clip(self) -> Self:
        if self.classic or self.timelapse:
            raise ValueError("the classic method and timelapses are for one picture: paint a still instead")
        return self


class TextureSettings(_Brushwork):
    aspect: Annotated[float, BeforeValidator(_read_aspect)] = Field(
        default=1.0, ge=1 / MAX_ASPECT, le=MAX_ASPECT, description="Width to height, such as 16:9"
    )
    tileable: bool = Field(default=False, description="Make its edges meet, so that it repeats with no seam")
    layers: LayerWeights | None = Field(
        default=None, description="Such as relu1_2:0.7,relu3_3:0.3. By default the last of each block"
    )
    steps: Steps | None = Field(default=None, description="In all. By default they follow the quality")


class DreamSettings(AnySettings):
    depth: Depth = Field(default=Depth.CREATURES, description="What the network looks for, and brings out")
    intensity: int = Field(
        default=50, ge=INTENSITY.low, le=INTENSITY.high, description="How far to go: 1 is faint, 100 is wild"
    )
    layer: str | None = Field(
        default=None, description="A layer to use instead of the depth, such as relu4_3"
    )
    channel: int | None = Field(default=None, ge=0, description="Bring out only this channel of the layer")
    octaves: int = Field(
        default=4, ge=OCTAVES.low, le=OCTAVES.high, description="At how many sizes, each 1.4 times the last"
    )
    steps: Steps | None = Field(default=None, description="In all, over the octaves")


class InspectSettings(AnySettings):
    view: View = Field(
        default=View.FEATURES,
        description="features: what excites each depth. style and content: what each keeps of the picture",
    )


DEFAULTS = Settings()


def painting_settings(
    timelapse: Path | None = None, classic: bool | Classic | None = None, **chosen: Any
) -> Settings:
    """Build settings from one flat set of names, as a command line gives them.

    `timelapse` is where that goes.
    """
    own = {name: chosen.pop(name) for name in Classic.model_fields if name in chosen}
    if own and not classic:
        raise RequestError(f"Only the classic method takes {', '.join(own)}. Add --classic, or classic=True.")
    if timelapse:
        chosen["timelapse"] = timelapse.suffix.removeprefix(".").lower()
        if chosen["timelapse"] not in ("webp", "gif"):
            raise RequestError(f"{timelapse} must end in .webp or .gif.")
    if classic:
        chosen["classic"] = Classic(**(dict(classic) if isinstance(classic, Classic | Mapping) else {}) | own)
    return Settings(**chosen)


def given(**settings: Any) -> dict[str, Any]:
    """Return the settings without those that were left out, so that their defaults stand."""
    return {name: value for name, value in settings.items() if value is not None}


def help_text(setting: str, among: type[BaseModel] = Settings) -> str:
    return str(among.model_fields[setting].description)


def check_blend(weights: Sequence[float]) -> None:
    """Raise `RequestError` unless styles can be blended with these weights."""
    if not 1 <= len(weights) <= MAX_STYLES:
        raise RequestError(f"A picture takes 1 to {MAX_STYLES} styles, not {len(weights)}.")
    if not all(WEIGHT.low <= weight <= WEIGHT.high for weight in weights) or not any(weights):
        raise RequestError(f"Weights go from {WEIGHT.low} to {WEIGHT.high}, and cannot all be 0.")


def check_background(settings: Settings, has_background: bool) -> None:
    """Raise `RequestError` if a second style for the background could not show with these settings."""
    if has_background and settings.classic:
        raise RequestError("The classic method paints in one style, so it takes no background.")
    if has_background and settings.area in (Area.SUBJECT, Area.CUTOUT):
        raise RequestError(
            f"With the area {settings.area}, the background is not painted, so it takes no style."
        )
