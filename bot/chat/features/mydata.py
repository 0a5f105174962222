"""The `/mydata` commands, which export or delete all of a member's data."""

import io
from dataclasses import astuple

import discord
from discord import app_commands

from bot.chat.delivery.editor import CHANNEL_SIZE_LIMIT, HALVINGS, NO_PICTURES
from bot.chat.interactions.answers import show, stay_private, think
from bot.chat.interactions.context import Interaction
from bot.chat.interactions.places import requester_of
from bot.chat.interactions.routing import on
from bot.chat.ui.cards import NEVER_MIND, Action, Button, Card, view_of
from bot.chat.ui.text import quote
from bot.errors import Refusal
from bot.studio.export import Bookmark, Export

PARTS_AT_ONCE = 5  # A user's own install is allowed no more follow-ups.
MOST_MISSING = 20  # files that are named under one part
WARNING = (
    "This deletes all your photos, pictures, presets, posts, challenge entries, likes and reports, in "
    "every server, and cancels your jobs. It cannot be undone. Results that are already in channels stay: "
    "press Delete under each. For a copy, use /mydata export first."
)
NOT_REMOVED = (
    "Not removed:\n"
    "- Results that are already in channels. Their Delete buttons still work.\n"
    "- Copies of your shared presets, and pictures that others made with them, with their style images.\n"
    "- Your id on any server's block list, and today's count of your painting time.\n"
    "- Any backups that the bot's host keeps."
)

group = app_commands.Group(name="mydata", description="What Impasto holds on you")


@group.command(description="Get a zip of everything that Impasto holds on you")
async def export(interaction: Interaction) -> None:
    await _export(interaction, 1, Bookmark())


@on(Action.EXPORT)
async def export_more(interaction: Interaction, number: int, key: str, offset: int, piece: int) -> None:
    await _export(interaction, number, Bookmark(key, offset, piece))


async def _export(interaction: Interaction, first: int, start: Bookmark) -> None:
    if not interaction.app_permissions.attach_files:
        raise Refusal(f"{NO_PICTURES} This also works in a direct message with me.")
    await think(interaction)
    await show(interaction, Card("Here is your data. Only you can see it."))
    gathered = await interaction.client.studio.exporter.gather(interaction.user.id)
    limit = min(interaction.filesize_limit, CHANNEL_SIZE_LIMIT)
    for number in range(first, first + PARTS_AT_ONCE):
        following = await _send_part(
            interaction, gathered, number, start, limit, last=number == first + PARTS_AT_ONCE - 1
        )
        if not following:
            return
        start = following


async def _send_part(
    interaction: Interaction, gathered: Export, number: int, start: Bookmark, limit: int, last: bool
) -> Bookmark | None:
    for halvings in range(1 + HALVINGS):  # Discord sometimes refuses a file that is under the limit it gave.
        part = await gathered.part(limit >> halvings, start)
        interaction.client.studio.erasures.check(requester_of(interaction))
        following = part.following
        more = (
            [Button("More parts", Action.EXPORT, (number + 1, *astuple(following)), "primary")]
            if following and last
            else []
        )
        try:
            await interaction.followup.send(
                f"Part {number}" + ("" if following else ", the last") + _missing(part.missing),
                file=discord.File(io.BytesIO(part.data), f"my-data-{number}.zip"),
                view=view_of([more]),
                ephemeral=True,
            )
            return following
        except discord.HTTPException as error:
            if error.status != 413:
                raise
    raise Refusal("Discord refused the zip as too large, even at an eighth of its limit.")


def _missing(names: list[str]) -> str:
    more = f" and {len(names) - MOST_MISSING} more" if len(names) > MOST_MISSING else ""
    listed = ", ".join(map(quote, names[:MOST_MISSING]))
    return f". Left out, as they are no longer on the host's disk: {listed}{more}." if names else ""


@group.command(description="Delete everything that Impasto holds on you")
async def delete(interaction: Interaction) -> None:
    await show(
        interaction,
        Card(WARNING, rows=[[Button("Delete everything", Action.ERASE, style="danger"), NEVER_MIND]]),
    )


@on(Action.ERASE)
async def erase(interaction: Interaction) -> None:
    client, user_id = interaction.client, interaction.user.id
    await stay_private(interaction)
    left = await client.takedowns.carry_out(await client.studio.deleter.everything(user_id))
    await show(interaction, Card(f"Your data is deleted.{left}\n{NOT_REMOVED}"))
