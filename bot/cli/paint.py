"""`impasto paint`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.cli.failure import failing_plainly
from bot.cli.files import Files
from bot.cli.render import render
from nst_engine.presets import DEFAULT_PRESET
from nst_engine.requests import StylizeRequest
from nst_engine.settings import DEFAULTS, SIZE, Settings, help_text


def paint(
    photo: Annotated[Path, typer.Argument(help="An image file, or 'sample' for the built-in photo")],
    styles: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STYLE]...", help=options.STYLES_HELP, show_default=DEFAULT_PRESET.name),
    ] = None,
    output: options.Output = None,
    strength: options.Strength = DEFAULTS.strength,
    brush: options.Brush = DEFAULTS.brush,
    colors: options.ColorSource = DEFAULTS.colors,
    mask: options.Mask = None,
    seed: options.Seed = DEFAULTS.seed,
    quality: options.QualityTier = DEFAULTS.quality,
    size: Annotated[int | None, typer.Option(min=SIZE.low, max=SIZE.high, help=help_text("size"))] = None,
    device: options.DeviceName = None,
    weights: options.Weights = None,
    as_json: options.AsJson = False,
) -> None:
    """Repaint a photo in the style of a painting, without Discord."""
    with failing_plainly():
        settings = Settings(
            strength=strength, brush=brush, colors=colors, quality=quality, seed=seed, size=size
        )
        files = Files()
        subject, blend = files.image(photo), files.styles(styles or [DEFAULT_PRESET.name])
        masking = files.image(mask) if mask else None
        output, extension = files.output(output, "-".join(path.stem for path in files.read[:2]))
        render(StylizeRequest(subject, blend, settings, extension, masking), output, device, weights, as_json)
