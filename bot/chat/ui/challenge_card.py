"""How a challenge and its winners look in Discord."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import discord

from bot.chat.ui.cards import Action, Button, Card, Picture
from bot.chat.ui.post_card import counted, post_link
from bot.chat.ui.text import link, quote, style_name
from bot.storage.models import Challenge, Post, Preset
from bot.studio.catalog import AnyPreset, asset, credit
from bot.studio.shelves import GalleryView
from nst_engine.spec.requests import Encoded

MEDALS = {1: "🥇", 2: "🥈", 3: "🥉"}
HOW_TO = (
    "Press **Enter** and upload a photo. You see your picture in private before it is posted.\n"
    "-# One entry each, which you can replace. The most likes wins, and a tie goes to the earlier entry."
)


async def challenge_card(challenge: Challenge, style: AnyPreset | None) -> Card:
    """Return a challenge's public card, with the painting that it asks for if that is built in."""
    if challenge.closed:
        lines = [f"## {title(challenge, style)}", "This challenge has closed."]
        if challenge.winners_id:
            lines.append(
                f"The results: {link(challenge.guild_id, challenge.channel_id, challenge.winners_id)}"
            )
        return Card("\n".join(lines), rows=[[entries_button(challenge)]])
    pictures = []
    if style and not isinstance(style, Preset):
        pictures.append(Picture("style", await asset(style.path), style_name(credit(style))))
    text = "\n".join([f"## {title(challenge, style)}", *terms(challenge, style), HOW_TO])
    return Card(text, pictures, [[enter_button(challenge), entries_button(challenge)]])


def winners_card(
    challenge: Challenge, style: AnyPreset | None, winners: Sequence[Post], picture: Encoded | None
) -> Card:
    lines = [f"## {title(challenge, style)}"]
    lines += ["It has closed. The winners:" if winners else "It has closed, with no winners to show."]
    lines += ranking(winners)
    spoiler = challenge.spoiler or any(post.spoiler for post in winners)
    alt_text = "The challenge's winning pictures, each marked with its place"
    return Card(
        "\n".join(lines),
        [Picture("winners", picture, alt_text, spoiler)] if picture else [],
        [[entries_button(challenge)]],
    )


def title(challenge: Challenge, style: AnyPreset | None) -> str:
    """Name a challenge. A member's preset is left out, as the title outlasts their sharing it."""
    if challenge.theme:
        return f"Challenge: {quote(challenge.theme)}"
    if style and not isinstance(style, Preset):
        return f"Challenge: {credit(style)['name']}"
    return "Painting challenge"


def terms(challenge: Challenge, style: AnyPreset | None) -> list[str]:
    """Say what an entry has to be painted in, and by when."""
    ends = closing_time(challenge)
    return [
        f"Style: **{style_name(credit(style)) if style else 'any that you like'}**",
        f"Closes {discord.utils.format_dt(ends, 'R')}, on {discord.utils.format_dt(ends, 'f')}",
    ]


def ranking(leaders: Sequence[Post]) -> list[str]:
    """Credit each entry on a line of its own. A winner keeps the place and likes that it closed with."""
    lines = []
    for rank, post in enumerate(leaders, start=1):
        likes = counted(post.score if post.final_score is None else post.final_score, "like")
        lines.append(f"{MEDALS[post.place or rank]} <@{post.owner_id}> · {likes} · {post_link(post)}")
    return lines


def closing_time(challenge: Challenge) -> datetime:
    """Return when a challenge ends by Discord's clock, which the host's may not agree with."""
    lasts = timedelta(seconds=challenge.ends_at - challenge.created_at)
    return discord.utils.snowflake_time(challenge.message_id) + lasts


def card_link(challenge: Challenge) -> str:
    return link(challenge.guild_id, challenge.channel_id, challenge.message_id)


def enter_button(challenge: Challenge) -> Button:
    return Button("Enter", Action.ENTER, (challenge.id,), "primary")


def entries_button(challenge: Challenge) -> Button:
    return Button("See the entries", Action.GRID, (GalleryView.NEW, "", challenge.id, 0))
