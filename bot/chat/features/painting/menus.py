"""The right-click menus. A picture that is not the member's own is painted in private."""

from collections.abc import Sequence
from typing import Any

import discord
from discord import app_commands

from bot.chat.intake.finding import pictures_in
from bot.chat.intake.sources import Sort, Source
from bot.chat.intake.uploads import screen
from bot.chat.interactions.answers import acknowledge, admit, check_private, follow_up_submission, open_batch
from bot.chat.interactions.arrival import clock_error
from bot.chat.interactions.context import Interaction
from bot.chat.interactions.places import reachable
from bot.chat.interactions.routing import on
from bot.chat.ui.cards import Action, view_of
from bot.chat.ui.question import ALL, MOST_PICTURES, choice_embed, read_choices, which_card
from bot.chat.ui.text import refusal_text
from bot.errors import Refusal

# Where the bot is not a member, Discord allows five follow-ups, and one is kept for saying that all is ready.
MOST_FOLLOW_UPS = 4
LONGEST_TEXT = 2000


@app_commands.context_menu(name="Stylize")
async def stylize_message(interaction: Interaction, message: discord.Message) -> None:
    data: Any = interaction.data
    found = pictures_in(data["resolved"]["messages"][str(message.id)], interaction.client.uploads.address_of)
    if not found:
        raise Refusal("I can find no picture, clip, sticker or custom emoji in that message.")
    job = await interaction.client.studio.history.shown_in(message.id)
    own = (job.owner_id if job else message.author.id) == interaction.user.id
    private = not own or message.flags.ephemeral or bool(message.message_snapshots)
    if len(found) > 1 and interaction.app_permissions.embed_links:  # The question is made of embeds.
        await _ask_which(interaction, found, private)
    else:
        await _paint(interaction, found[0], private)


@app_commands.context_menu(name="Stylize avatar")
async def stylize_avatar(interaction: Interaction, user: discord.User) -> None:
    avatar = Source((user.display_avatar.with_format("png").url,), "avatar.png")
    await _paint(interaction, avatar, private=user.id != interaction.user.id)


@on(Action.WHICH)
async def paint_chosen(interaction: Interaction, number: int, private: bool, traits: str) -> None:
    check_private(interaction)
    choices = read_choices(interaction.message.embeds if interaction.message else ())
    if len(choices) != len(traits) or number > len(traits) or not set(traits.lower()) <= set(Sort):
        raise Refusal("That button does nothing here.")
    sources = [
        Source((url,), name, spoiler=letter.isupper(), sort=Sort(letter.lower()))
        for (name, url), letter in zip(choices, traits, strict=True)
    ]
    if number == ALL:
        await _paint_all(interaction, sources, private)
    else:
        await _paint(interaction, sources[number - 1], private)


async def _ask_which(interaction: Interaction, found: Sequence[Source], private: bool) -> None:
    admit(interaction)
    offered, uploads = found[:MOST_PICTURES], interaction.client.uploads
    traits = "".join(each.sort.upper() if each.spoiler else each.sort for each in offered)
    card = which_card(len(found), private, traits, reachable(interaction) or len(offered) <= MOST_FOLLOW_UPS)
    embeds = [
        choice_embed(
            number, each.filename, str(uploads.address_of(each)), not (each.spoiler or each.seems_a_video)
        )
        for number, each in enumerate(offered, start=1)
    ]
    await interaction.response.send_message(card.text, embeds=embeds, view=view_of(card.rows), ephemeral=True)


async def _paint(interaction: Interaction, source: Source, private: bool) -> None:
    screen(source)
    submission = await acknowledge(interaction, private)
    photo = await interaction.client.uploads.photo_or_clip(source)
    await interaction.client.studio.submitter.stylize(submission, photo, None)


async def _paint_all(interaction: Interaction, sources: Sequence[Source], private: bool) -> None:
    """Give each picture a job and a message of its own. The question then says which could not have one."""
    client, requester = interaction.client, admit(interaction)
    await client.studio.submitter.check_room(requester)
    await open_batch(interaction)
    faults: dict[str, None] = {}  # in order, and each once
    queued = 0
    for source in sources:
        try:
            await client.studio.submitter.check_room(requester)
            photo = await client.uploads.photo_or_clip(source)
            async with follow_up_submission(
                interaction, private, mentions=source is sources[-1]
            ) as submission:
                await client.studio.submitter.stylize(submission, photo, None)
            queued += 1
        except Refusal as refusal:
            faults[refusal_text(refusal, clock_error(interaction))] = None
    summary = "\n".join([f"In line: {queued} of {len(sources)}.", *faults])
    await interaction.edit_original_response(content=summary[:LONGEST_TEXT])
