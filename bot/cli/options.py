"""The arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from nst_engine.spec.layers import Network
from nst_engine.spec.settings import (
    BACKGROUND_HELP,
    BRUSH,
    MASK_HELP,
    MAX_STYLES,
    SEED,
    SIZE,
    STRENGTH,
    Area,
    Colors,
    Crop,
    Quality,
    Skin,
    help_text,
)

STYLES_HELP = (
    f"Up to {MAX_STYLES}, each with an optional :WEIGHT. An image file, or one from `impasto styles`"
)

Photo = Annotated[Path, typer.Argument(help="An image file, or 'sample' for the built-in photo")]
Styles = Annotated[list[str], typer.Argument(metavar="STYLE...", help=STYLES_HELP)]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="A .png, .jpg or .webp file. By default, a new PNG here")
]
Strength = Annotated[int, typer.Option(min=STRENGTH.low, max=STRENGTH.high, help=help_text("strength"))]
Brush = Annotated[float, typer.Option(min=BRUSH.low, max=BRUSH.high, help=help_text("brush"))]
ColorSource = Annotated[Colors, typer.Option(help=help_text("colors"))]
SkinChoice = Annotated[Skin, typer.Option(help=help_text("skin"))]
AreaChoice = Annotated[Area, typer.Option(help=help_text("area"))]
CropChoice = Annotated[Crop | None, typer.Option(help=help_text("crop"))]
Background = Annotated[str | None, typer.Option(metavar="STYLE", help=BACKGROUND_HELP)]
Mask = Annotated[Path | None, typer.Option(help=MASK_HELP)]
Seed = Annotated[int, typer.Option(min=SEED.low, max=SEED.high, help=help_text("seed"))]
QualityTier = Annotated[Quality, typer.Option(help=help_text("quality"))]
Size = Annotated[int | None, typer.Option(min=SIZE.low, max=SIZE.high, help=help_text("size"))]
DeviceName = Annotated[str | None, typer.Option(help="auto, cpu, mps, cuda or cuda:N")]
NetworkName = Annotated[Network | None, typer.Option(help="By default, vgg16")]
Weights = Annotated[Path | None, typer.Option(help="A local safetensors file of that network")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one line of JSON about the picture")]


def flag(model: type[BaseModel], setting: str, prefix: str = "") -> Any:
    """Return the flag for a setting that is None unless it is given, and then takes the model's default."""
    default = model.model_fields[setting].default
    suffix = f"  [default: {default}]" if isinstance(default, str | int | float) else ""
    return typer.Option(help=prefix + help_text(setting, model) + suffix)
