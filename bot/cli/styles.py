"""The `impasto styles` command, which lists the built-in styles."""

from typing import Annotated

import typer

from bot.cli.failure import fail
from nst_engine.spec.built_in import advice_on_miss, search_presets


def styles(
    words: Annotated[
        list[str] | None, typer.Argument(help="A title, artist, movement or medium to look for")
    ] = None,
) -> None:
    """List the built-in styles, or those that fit some words."""
    text = " ".join(words or ())
    if not (found := search_presets(text)):
        fail(f"No built-in style matches {text}. {advice_on_miss(text)}.")
    width = max(len(preset.name) for preset in found)
    for preset in found:
        typer.echo(f"{preset.name:{width}}  {preset.label} ({preset.movement}, {preset.medium})")
