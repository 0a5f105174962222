"""`/mydata`."""

import io
from dataclasses import astuple

import discord
from discord import app_commands

from bot.chat.answers import Interaction, show, stay_private, think
from bot.chat.buttons import on, view_of
from bot.chat.cards import NEVER_MIND, Action, Button, Card
from bot.chat.editor import CHANNEL_SIZE_LIMIT, HALVINGS, NO_PICTURES
from bot.chat.posts import leftovers, take_down
from bot.errors import Refusal
from bot.studio.personal import Bookmark

PARTS_AT_ONCE = 5  # A user's own install is allowed no more follow-ups.
PATIENCE = 5.0  # seconds for cancelled jobs' messages to say so
WARNING = (
    "This deletes all your photos, pictures, presets, posts, likes and reports, in every server, and cancels "
    "your jobs. It cannot be undone. Pictures that are already in channels stay: press Delete under each. "
    "For a copy, use /mydata export first."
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
    await show(
        interaction, Card("Here is your data. Only you can see it, and photos are exactly as you sent them.")
    )
    limit = min(interaction.filesize_limit, CHANNEL_SIZE_LIMIT)
    for number in range(first, first + PARTS_AT_ONCE):
        following = await _send_part(
            interaction, number, start, limit, last=number == first + PARTS_AT_ONCE - 1
        )
        if not following:
            return
        start = following


async def _send_part(
    interaction: Interaction, number: int, start: Bookmark, limit: int, last: bool
) -> Bookmark | None:
    for halvings in range(1 + HALVINGS):  # Discord sometimes refuses a file that is under the limit it gave.
        data, following = await interaction.client.studio.personal.export(
            interaction.user.id, limit >> halvings, start
        )
        more = (
            [Button("More parts", Action.EXPORT, (number + 1, *astuple(following)), "primary")]
            if following and last
            else []
        )
        try:
            await interaction.followup.send(
                f"Part {number}" + ("" if following else ", the last"),
                file=discord.File(io.BytesIO(data), f"my-data-{number}.zip"),
                view=view_of([more]),
                ephemeral=True,
            )
            return following
        except discord.HTTPException as error:
            if error.status != 413:
                raise
    raise Refusal("Discord refused the zip as too large, even at an eighth of its limit.")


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
    await client.delivery.settle(await client.studio.personal.cancel_all(user_id), PATIENCE)
    left = await take_down(client, await client.studio.personal.erase(user_id))
    await show(interaction, Card(f"Your data is deleted.{leftovers(left)}\n{NOT_REMOVED}"))
