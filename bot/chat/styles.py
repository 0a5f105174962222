"""Reading the styles that a member chose: presets by name, and the weights of a blend."""

from collections.abc import Sequence

import discord
from discord import app_commands

from bot.chat.text import quote
from bot.errors import Refusal
from nst_engine.errors import RequestError
from nst_engine.presets import Preset, find_preset, search_presets
from nst_engine.settings import check_blend

MAX_SUGGESTIONS = 25


def choose_preset(text: str) -> Preset:
    if preset := find_preset(text):
        return preset
    raise Refusal(f"No single preset matches {quote(text)}. Pick one from the list as you type.")


async def suggest_presets(_: discord.Interaction, typed: str) -> list[app_commands.Choice[str]]:
    return [app_commands.Choice(name=p.label, value=p.name) for p in search_presets(typed)[:MAX_SUGGESTIONS]]


def read_weights(text: str | None, count: int) -> list[float]:
    """One for each of `count` styles, from text such as `2 1`, `2:1` or `70%, 30%`."""
    words = text.translate(str.maketrans(",:/%", "    ")).split() if text else ["1"] * count
    wrong = Refusal(
        f"`weights` needs one number for each style, such as `{' '.join(['2'] + ['1'] * (count - 1))}`."
    )
    try:
        weights = [float(word) for word in words]
    except ValueError:
        raise wrong from None
    if len(weights) != count:
        raise wrong
    try:
        check_blend(weights)
    except RequestError as error:
        raise Refusal(str(error)) from None
    return weights


def style_label(presets: Sequence[Preset], uploads: int) -> str | None:
    """None if there are only uploads."""
    names = [preset.label for preset in presets]
    return " + ".join(names + ["an uploaded style"] * uploads) if presets else None
