"""The `impasto enlarge` command, which adds finer brushwork to a finished picture."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.cli.failure import failing_plainly
from bot.cli.files import Files
from bot.cli.render import EngineFlags, render
from nst_engine.spec.requests import EnlargeRequest
from nst_engine.spec.settings import DEFAULTS, SIZE, Settings


def enlarge(
    picture: Annotated[Path, typer.Argument(help="A picture that Impasto painted")],
    styles: options.Styles,
    photo: Annotated[
        Path | None, typer.Option(help="The photo that it was painted from, to sharpen eyes and edges")
    ] = None,
    output: options.Output = None,
    size: Annotated[
        int | None,
        typer.Option(
            min=SIZE.low, max=SIZE.high, help="The long side in pixels. By default, twice the picture's"
        ),
    ] = None,
    strength: options.Strength = DEFAULTS.strength,
    brush: options.Brush = DEFAULTS.brush,
    colors: options.ColorSource = DEFAULTS.colors,
    skin: options.SkinChoice = DEFAULTS.skin,
    area: options.AreaChoice = DEFAULTS.area,
    background: options.Background = None,
    crop: options.CropChoice = None,
    mask: options.Mask = None,
    quality: options.QualityTier = DEFAULTS.quality,
    device: options.DeviceName = None,
    network: options.NetworkName = None,
    weights: options.Weights = None,
    as_json: options.AsJson = False,
) -> None:
    """Make a picture larger, with finer brushwork. Give the styles and flags that it was painted with."""
    with failing_plainly():
        settings = Settings(
            strength=strength,
            brush=brush,
            colors=colors,
            quality=quality,
            size=size,
            skin=skin,
            area=area,
            crop=crop,
        )
        files = Files()
        small, blend = files.image(picture), files.styles(styles)
        masking, original = files.image(mask) if mask else None, files.photo(photo) if photo else None
        second = files.styles([background]) if background else ()
        output, extension = files.output(output, f"{picture.stem}-large")
        render(
            EnlargeRequest(small, blend, settings, extension, masking, original, second),
            output,
            EngineFlags(device, network, weights),
            as_json,
        )
