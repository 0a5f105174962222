"""Answers to interactions, and the one place that turns an error into a reply."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

import aiohttp
import discord

from bot.chat.delivery.editor import (
    NO_PICTURES,
    THREAD_ARCHIVED,
    UNKNOWN_MESSAGE,
    PictureRefused,
    ends_token,
    follow_up_token,
    is_final,
    message_of,
)
from bot.chat.delivery.placeholders import TAKING_ALL, is_still_thinking
from bot.chat.interactions.arrival import clock_error, token_expiry
from bot.chat.interactions.context import Interaction, StudioClient
from bot.chat.interactions.places import holders, reachable, requester_of, roles_of
from bot.chat.ui.cards import Action, Button, Card, view_of
from bot.chat.ui.text import refusal_text
from bot.errors import Refusal
from bot.storage.database import FAULTS
from bot.storage.models import Reply
from bot.studio.requester import Requester
from bot.studio.submitter import Submission
from nst_engine.errors import ImageError, RequestError

log = logging.getLogger(__name__)

ANSWERED_LATE, ANSWERED_TWICE = 10062, 40060
# Keys of `Interaction.extras`, there once "thinking…" is shown.
PLACEHOLDER_ID, PLACEHOLDER_IS_PRIVATE = "id", "private"


class TakenAlready(Exception):
    """The interaction is a repeat of one from before the bot last started."""


def admit(interaction: Interaction) -> Requester:
    """Raise `Refusal` unless this member may have pictures made here."""
    requester = requester_of(interaction)
    rules = interaction.client.studio.servers.rules(requester.guild_id)
    rules.check_maker(requester, holders(interaction), roles_of(interaction))
    if not interaction.app_permissions.attach_files:
        raise Refusal(NO_PICTURES)
    return requester


async def acknowledge(interaction: Interaction, private: bool) -> Submission:
    """Take a request for a job, and refuse it before any download if there is no room."""
    submission = await open_submission(interaction, private)
    await interaction.client.studio.submitter.check_room(submission.requester)
    return submission


async def open_submission(interaction: Interaction, private: bool, in_place: bool = False) -> Submission:
    """Answer with the job's message: a new one, which Discord may make private, or the pressed one."""
    requester = admit(interaction)
    if in_place and interaction.message:
        await stay_private(interaction)
        message_id = interaction.message.id
    else:
        message_id = await think(interaction, private)
        private = interaction.extras[PLACEHOLDER_IS_PRIVATE]
    return _submission(interaction, requester, message_id, interaction.token, private)


async def open_batch(interaction: Interaction) -> None:
    """Turn the pressed private message into the placeholder of several `follow_up_submission` jobs."""
    interaction.client.placeholders.note(interaction)
    await interaction.response.edit_message(content=TAKING_ALL, embeds=[], view=None)
    interaction.extras[PLACEHOLDER_IS_PRIVATE] = True


@asynccontextmanager
async def follow_up_submission(
    interaction: Interaction, private: bool, mentions: bool
) -> AsyncIterator[Submission]:
    """Send a further message, for one more job from an interaction. It is deleted if no job is stored.

    Unless it `mentions` its owner when it is ready, the job ends quietly.
    """
    # If the bot is killed before Discord tells it the message's id, only this button can remove it.
    view = view_of([[Button("Delete", Action.DELETE, (0,))]])
    message = await interaction.followup.send("Putting it in line…", view=view, ephemeral=private, wait=True)
    interaction.client.placeholders.note_follow_up(interaction, message.id)
    token, private = follow_up_token(interaction.token, message.id), private or message.flags.ephemeral
    submission = _submission(interaction, requester_of(interaction), message.id, token, private)
    submission.reply.mentioned = not mentions
    try:
        yield submission
    except Exception:
        if not await interaction.client.studio.history.shown_in(message.id):
            await message.delete()
        raise


def _submission(
    interaction: Interaction, requester: Requester, message_id: int, token: str, private: bool
) -> Submission:
    reply = Reply(
        guild_id=requester.guild_id,
        channel_id=requester.channel_id,
        message_id=message_id,
        token=token,
        token_expires_at=token_expiry(interaction),
        size_limit=interaction.filesize_limit,
        needs_token=private or not reachable(interaction),
    )
    return Submission(requester, reply, private)


async def think(interaction: Interaction, private: bool = True) -> int:
    """Show "thinking…" in a new message, and return its id."""
    interaction.client.placeholders.note(interaction)
    if answer := await defer(interaction, thinking=True, ephemeral=private):
        message_id, made_private = answer.message_id, answer.is_ephemeral()
    if not (answer and message_id):
        message = await interaction.original_response()
        if not await is_still_thinking(interaction.client.studio, message):
            raise TakenAlready
        message_id, made_private = message.id, message.flags.ephemeral
    interaction.extras |= {PLACEHOLDER_ID: message_id, PLACEHOLDER_IS_PRIVATE: private or made_private}
    return message_id


async def defer(
    interaction: Interaction, **how: bool
) -> discord.InteractionCallbackResponse[StudioClient] | None:
    """Defer an answer. Returns None if Discord took it but reported a fault, so that it was sent twice."""
    try:
        return await interaction.response.defer(**how)
    except discord.HTTPException as error:
        if error.code != ANSWERED_TWICE:
            raise
        interaction.response._response_type = discord.InteractionResponseType.deferred_channel_message
        return None


def check_private(interaction: Interaction) -> None:
    """Raise `Refusal` unless only the presser can see the pressed message."""
    if not (interaction.message and interaction.message.flags.ephemeral):
        raise Refusal("That button does nothing here.")


async def stay_private(interaction: Interaction) -> None:
    """Defer a press that is going to put private things into the pressed message."""
    check_private(interaction)
    await defer(interaction)


async def show(interaction: Interaction, card: Card) -> None:
    """Fill in the placeholder or the deferred message. As a first answer, this sends a private one."""
    if card.pictures and not interaction.app_permissions.attach_files:
        card = replace(card, text=f"{card.text}\n-# {NO_PICTURES}", pictures=())
    if not interaction.response.is_done():
        await interaction.response.send_message(**message_of(card, new=True), ephemeral=True)
    else:
        await interaction.client.editor.put(
            interaction.edit_original_response, card, interaction.filesize_limit
        )


async def report(interaction: Interaction, error: BaseException) -> None:
    """Tell the user, and nobody else, what went wrong."""
    if isinstance(error, TakenAlready):
        return
    if isinstance(error, discord.HTTPException) and error.code in (ANSWERED_LATE, ANSWERED_TWICE):
        log.warning("Discord no longer took an answer to an interaction (%d).", error.code)
        return
    if isinstance(error, discord.HTTPException) and ends_token(error):
        log.warning("An interaction's token died early.")
        return
    if isinstance(error, discord.HTTPException) and error.code == UNKNOWN_MESSAGE:
        log.info("An interaction's message was deleted before it could be answered.")
        return
    if isinstance(error, FAULTS):
        error = interaction.client.studio.files.refusal_for(error)
    if isinstance(error, Refusal):
        text = refusal_text(error, clock_error(interaction))
    elif isinstance(error, RequestError | ImageError | PictureRefused):
        text = str(error)
    else:
        if _is_discords_fault(error):
            log.warning("An interaction failed on Discord's side: %r", error)
        else:
            log.error("An interaction failed.", exc_info=error)
        text = "Something went wrong on the bot's side, and its host can see what. Please try again."
    try:
        # If it got as far as storing a job, that will be painted, and the message is the job's.
        placeholder = interaction.extras.get(PLACEHOLDER_ID)
        if not (placeholder and await interaction.client.studio.history.shown_in(placeholder)):
            await tell_privately(interaction, text)
    except (discord.HTTPException, aiohttp.ClientError, OSError, *FAULTS) as failure:
        log.warning("A user could not be told of an error: %s", failure)
        if not (isinstance(failure, discord.HTTPException) and ends_token(failure)):
            interaction.client.placeholders.abandon(interaction)


def _is_discords_fault(error: BaseException) -> bool:
    if isinstance(error, discord.HTTPException):
        return not is_final(error) or error.code == THREAD_ARCHIVED
    return isinstance(error, aiohttp.ClientError)


async def tell_privately(interaction: Interaction, text: str) -> None:
    if not interaction.response.is_done():
        await interaction.response.send_message(text, ephemeral=True)
    elif PLACEHOLDER_IS_PRIVATE not in interaction.extras:
        await interaction.followup.send(text, ephemeral=True)
    elif interaction.extras[PLACEHOLDER_IS_PRIVATE]:
        await interaction.edit_original_response(content=text)
    else:
        # A follow-up to an untouched placeholder would only fill it in, in public.
        await interaction.edit_original_response(content="That did not work.")
        await interaction.followup.send(text, ephemeral=True)
        await interaction.delete_original_response()
