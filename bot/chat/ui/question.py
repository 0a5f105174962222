"""The question of which of a message's pictures to paint.

Each picture's address is in an embed, and the rest in the buttons' ids, so an answer works after a restart.
"""

from collections.abc import Sequence

import discord

from bot.chat.ui.cards import Action, Button, Card
from bot.chat.ui.text import quote

MOST_PICTURES = 10  # embeds in a message
ALL = 0  # in place of a picture's number


def which_card(count: int, private: bool, traits: str, offers_all: bool) -> Card:
    """Ask which picture to paint. `traits` has a letter for each, which its button hands back."""
    numbers = range(1, len(traits) + 1)
    buttons = [Button(str(number), Action.WHICH, (number, private, traits), "primary") for number in numbers]
    every = [Button("All of them", Action.WHICH, (ALL, private, traits))] if offers_all else []
    more = f" These are the first {len(traits)}." if count > len(traits) else ""
    text = f"That message has {count} pictures.{more} Which shall I paint?"
    return Card(text, rows=[buttons[:5], buttons[5:], every])


def choice_embed(number: int, name: str, url: str, shows: bool) -> discord.Embed:
    """Name one picture, and link to it. It `shows` as a thumbnail unless it is a spoiler or a video."""
    embed = discord.Embed(title=str(number), description=quote(name), url=url)
    return embed.set_thumbnail(url=url) if shows else embed


def read_choices(embeds: Sequence[discord.Embed]) -> list[tuple[str, str]]:
    """Return the name and the address of each picture that a question shows."""
    return [(str(embed.description).strip("`"), str(embed.url)) for embed in embeds]
