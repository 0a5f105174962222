"""The options that several commands share, and reading them."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any, get_args

import discord
from discord import app_commands
from pydantic import BaseModel

from bot.chat.interactions.context import Interaction
from bot.chat.interactions.places import requester_of
from bot.chat.ui.cards import LONGEST_LABEL
from bot.chat.ui.text import quote
from bot.errors import Refusal
from bot.storage.models import Preset
from bot.studio.catalog import AnyPreset, choice_value, credit
from bot.studio.names import LONGEST_NAME
from bot.studio.presets import SAVED_SETTINGS
from nst_engine.spec.search import listed
from nst_engine.spec.settings import BRUSH, SEED, STRENGTH, Settings, check_blend, help_text

Strength = app_commands.Range[int, STRENGTH.low, STRENGTH.high]
Brush = app_commands.Range[float, BRUSH.low, BRUSH.high]
Seed = app_commands.Range[int, SEED.low, SEED.high]
Name = app_commands.Range[str, 1, LONGEST_NAME]

BLEND_HELP = {f"style{number}": "Another picture to blend into the style" for number in (2, 3, 4, 5)}
PRIVATE_HELP = "Show the picture only to you"


def described_by[Callback: Callable[..., Any]](
    model: type[BaseModel], *names: str
) -> Callable[[Callback], Callback]:
    """Give these options their settings' help, and their choices where they have any."""

    def decorate(command: Callback) -> Callback:
        for name in names:
            app_commands.describe(**{name: help_text(name, model)})(command)
            annotation = model.model_fields[name].annotation
            kind, *_ = get_args(annotation) or [annotation]  # It may be optional.
            if isinstance(kind, type) and issubclass(kind, StrEnum):
                choices = [app_commands.Choice(name=each.value, value=each.value) for each in kind]
                app_commands.choices(**{name: choices})(command)
        return command

    return decorate


def with_settings[Callback: Callable[..., Any]](command: Callback) -> Callback:
    return described_by(Settings, *SAVED_SETTINGS)(command)


async def choose_preset(interaction: Interaction, text: str) -> AnyPreset:
    """Find the one preset that the text means and that may be used here, or raise `Refusal`."""
    catalog, requester = interaction.client.studio.catalog, requester_of(interaction)
    match await catalog.resolve(requester, text):
        case []:
            raise Refusal(await advice_on_miss(interaction, text))
        case [preset]:
            if isinstance(preset, Preset):
                requester.check_use(preset.labels)
            return preset
        case several:
            raise Refusal(
                f"{quote(text)} fits several styles. Do you mean {_listed(several)}?\n"
                "Choose one from the list that opens as you type, or see them with /styles."
            )


async def advice_on_miss(interaction: Interaction, text: str) -> str:
    """Return what to tell a member whose words fit no style."""
    near = await interaction.client.studio.catalog.nearest(requester_of(interaction), text)
    guess = f" Did you mean {_listed(near)}?" if near else ""
    return (
        f"No style matches {quote(text)}.{guess}\n"
        "/styles shows them all, and any picture can be the `style` in /stylize."
    )


def _listed(presets: Sequence[AnyPreset]) -> str:
    return listed([quote(credit(preset)["name"]) for preset in presets])


async def choose_own_preset(interaction: Interaction, text: str) -> Preset:
    """Find one of the member's own presets, whatever its labels, since it can be deleted from anywhere."""
    preset = await interaction.client.studio.catalog.find(requester_of(interaction), text)
    if isinstance(preset, Preset) and preset.owner_id == interaction.user.id:
        return preset
    raise Refusal(f"You have no preset called {quote(text)}. See /preset list.")


async def suggest_presets(interaction: Interaction, typed: str) -> list[app_commands.Choice[str]]:
    return preset_choices(
        interaction, await interaction.client.studio.catalog.suggest(requester_of(interaction), typed)
    )


async def suggest_own_presets(interaction: Interaction, typed: str) -> list[app_commands.Choice[str]]:
    catalog = interaction.client.studio.catalog
    return preset_choices(interaction, await catalog.suggest(requester_of(interaction), typed, own_only=True))


def preset_label(user: discord.abc.Snowflake, preset: AnyPreset) -> str:
    if isinstance(preset, Preset):
        return f"{preset.name} ({'yours' if preset.owner_id == user.id else 'shared here'})"
    return preset.label


def preset_choices(interaction: Interaction, presets: Sequence[AnyPreset]) -> list[app_commands.Choice[str]]:
    labels = {choice_value(preset): preset_label(interaction.user, preset) for preset in presets}
    return [app_commands.Choice(name=label[:LONGEST_LABEL], value=value) for value, label in labels.items()]


def read_weights(text: str | None, count: int) -> list[float]:
    """Read a weight for each of `count` styles, from text such as `2 1`, `2:1` or `70%, 30%`."""
    words = text.translate(str.maketrans(",:/%", "    ")).split() if text else ["1"] * count
    example = " ".join(["2"] + ["1"] * (count - 1))
    wrong = Refusal(f"`weights` needs one number for each style, such as `{example}`.")
    try:
        weights = [float(word) for word in words]
    except ValueError:
        raise wrong from None
    if len(weights) != count:
        raise wrong
    if weights:
        check_blend(weights)
    return weights
