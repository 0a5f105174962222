"""The commands for the published methods: `impasto texture`, `dream` and `inspect`."""

from typing import Annotated

import typer

from bot.cli import options
from bot.cli.failure import failing_plainly
from bot.cli.files import Files
from bot.cli.options import flag
from bot.cli.render import EngineFlags, render
from nst_engine.spec.requests import DreamRequest, InspectRequest, TextureRequest
from nst_engine.spec.settings import (
    DEFAULTS,
    Depth,
    DreamSettings,
    InspectSettings,
    TextureSettings,
    View,
    given,
    help_text,
)


def texture(
    styles: options.Styles,
    output: options.Output = None,
    size: options.Size = None,
    aspect: Annotated[str | None, flag(TextureSettings, "aspect")] = None,
    tileable: Annotated[
        bool, typer.Option("--tileable", help=help_text("tileable", TextureSettings))
    ] = False,
    brush: options.Brush = DEFAULTS.brush,
    seed: options.Seed = DEFAULTS.seed,
    quality: options.QualityTier = DEFAULTS.quality,
    layers: Annotated[str | None, flag(TextureSettings, "layers")] = None,
    steps: Annotated[int | None, flag(TextureSettings, "steps")] = None,
    device: options.DeviceName = None,
    network: options.NetworkName = None,
    weights: options.Weights = None,
    as_json: options.AsJson = False,
) -> None:
    """Grow a new texture from noise, like that of a picture."""
    with failing_plainly():
        chosen = given(size=size, aspect=aspect, brush=brush, quality=quality, layers=layers, steps=steps)
        settings, files = TextureSettings(tileable=tileable, seed=seed, **chosen), Files()
        blend = files.styles(styles)
        output, extension = files.output(output, f"{files.read[0].stem}-texture")
        render(
            TextureRequest(blend, settings, extension), output, EngineFlags(device, network, weights), as_json
        )


def dream(
    photo: options.Photo,
    output: options.Output = None,
    depth: Annotated[Depth | None, flag(DreamSettings, "depth")] = None,
    intensity: Annotated[int | None, flag(DreamSettings, "intensity")] = None,
    size: options.Size = None,
    seed: options.Seed = DEFAULTS.seed,
    layer: Annotated[str | None, flag(DreamSettings, "layer")] = None,
    channel: Annotated[int | None, flag(DreamSettings, "channel")] = None,
    octaves: Annotated[int | None, flag(DreamSettings, "octaves")] = None,
    steps: Annotated[int | None, flag(DreamSettings, "steps")] = None,
    device: options.DeviceName = None,
    network: options.NetworkName = None,
    weights: options.Weights = None,
    as_json: options.AsJson = False,
) -> None:
    """Bring out in a photo whatever the network half sees there, as in DeepDream."""
    with failing_plainly():
        chosen = given(
            depth=depth, intensity=intensity, layer=layer, channel=channel, octaves=octaves, steps=steps
        )
        settings, files = DreamSettings(size=size, seed=seed, **chosen), Files()
        subject = files.photo(photo)
        output, extension = files.output(output, f"{photo.stem}-dream")
        render(
            DreamRequest(subject, settings, extension), output, EngineFlags(device, network, weights), as_json
        )


def inspect(
    photo: options.Photo,
    output: options.Output = None,
    view: Annotated[View | None, flag(InspectSettings, "view")] = None,
    size: options.Size = None,
    seed: options.Seed = DEFAULTS.seed,
    device: options.DeviceName = None,
    network: options.NetworkName = None,
    weights: options.Weights = None,
    as_json: options.AsJson = False,
) -> None:
    """Make a labelled sheet of what the network sees in a picture."""
    with failing_plainly():
        settings, files = InspectSettings(size=size, seed=seed, **given(view=view)), Files()
        subject = files.photo(photo)
        output, extension = files.output(output, f"{photo.stem}-{settings.view}")
        render(
            InspectRequest(subject, settings, extension),
            output,
            EngineFlags(device, network, weights),
            as_json,
        )
