"""The arguments and flags that `paint` and `enlarge` share."""

from pathlib import Path
from typing import Annotated

import typer

from nst_engine.presets import PRESET_NAMES
from nst_engine.settings import BRUSH, MASK_HELP, MAX_STYLES, SEED, STRENGTH, Colors, Quality, help_text

STYLES_HELP = f"Up to {MAX_STYLES}, each with an optional :WEIGHT. An image file, or one of: {PRESET_NAMES}"

Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="A .png, .jpg or .webp file. By default, a new PNG here")
]
Strength = Annotated[int, typer.Option(min=STRENGTH.low, max=STRENGTH.high, help=help_text("strength"))]
Brush = Annotated[float, typer.Option(min=BRUSH.low, max=BRUSH.high, help=help_text("brush"))]
ColorSource = Annotated[Colors, typer.Option(help=help_text("colors"))]
Mask = Annotated[Path | None, typer.Option(help=MASK_HELP)]
Seed = Annotated[int, typer.Option(min=SEED.low, max=SEED.high, help=help_text("seed"))]
QualityTier = Annotated[Quality, typer.Option(help=help_text("quality"))]
DeviceName = Annotated[str | None, typer.Option(help="auto, cpu, mps, cuda or cuda:N")]
Weights = Annotated[Path | None, typer.Option(help="A local VGG-16 safetensors file")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one line of JSON about the picture")]
