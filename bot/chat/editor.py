"""Getting one card onto a job's message, by whichever route is still open."""

import io
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

import discord

from bot.chat.buttons import buttons
from bot.chat.cards import Card, Picture
from bot.imaging import Imaging
from bot.jobs.replies import Replies
from bot.storage.models import Job

CHANNEL_SIZE_LIMIT = 10 * 2**20  # An interaction's own limit may come from its user's Nitro.
HALVINGS = 3
TOKEN_MARGIN = 10.0  # seconds
# In place of a message's id: a command's reply, or for a button's token, the message that holds the button.
ORIGINAL: Any = "@original"

# Discord's JSON error codes.
TOO_LARGE = {40005, 50045}
FILTERED = {20009, 200000, 240000}
THREAD_CLOSED = {50083, 160005}


class Unreachable(Exception):
    """The message is gone, or cannot be edited until a button press brings a new token."""


class PictureRefused(Exception):
    """Discord will not take the card's picture. The message tells the job's owner why."""


class Editor:
    """Only ever edits. An edit can be repeated after a crash and the picture still arrives just once."""

    def __init__(self, client: discord.Client, replies: Replies, imaging: Imaging) -> None:
        self._client = client
        self._replies = replies
        self._imaging = imaging

    async def show(self, job: Job, card: Card) -> None:
        """Any error but the two above may pass, and is worth another try later."""
        reply = job.reply
        if reply.token and time.time() < reply.token_expires_at - TOKEN_MARGIN:
            assert self._client.application_id
            webhook = discord.Webhook.partial(self._client.application_id, reply.token, client=self._client)
            try:
                return await self._edit(partial(webhook.edit_message, ORIGINAL), job, card, reply.size_limit)
            except discord.HTTPException as error:
                if not _closes_route(error):
                    raise
                # Repeated 401s and 404s get the host's address banned, so one failure ends a token.
                await self._replies.drop_token(reply)
        if reply.needs_token:
            raise Unreachable("its token is dead")
        message = self._client.get_partial_messageable(reply.channel_id).get_partial_message(reply.message_id)
        try:
            await self._edit(message.edit, job, card, CHANNEL_SIZE_LIMIT)
        except discord.HTTPException as error:
            if not _closes_route(error):
                raise
            raise Unreachable(f"Discord answered {error.code}") from error

    async def _edit(self, edit: Callable[..., Awaitable[Any]], job: Job, card: Card, limit: int) -> None:
        for _ in range(1 + HALVINGS):
            pictures = [await self._fitted(picture, limit) for picture in card.pictures]
            try:
                await edit(
                    content=card.text,
                    attachments=[_upload(picture, job.spoiler) for picture in pictures],
                    view=buttons(card.actions, job.id),
                    allowed_mentions=discord.AllowedMentions.none(),
                )
                return
            except discord.HTTPException as error:
                if pictures and error.code in FILTERED:
                    raise PictureRefused("Discord's content filter blocked the picture here.") from error
                if not (pictures and (error.status == 413 or error.code in TOO_LARGE)):
                    raise
                # Discord sometimes refuses a file that is under the limit it gave.
                limit = max(len(picture.file.data) for picture in pictures) // 2
        raise PictureRefused("Discord refused the picture as too large, even at an eighth of its bytes.")

    async def _fitted(self, picture: Picture, limit: int) -> Picture:
        if len(picture.file.data) <= limit:
            return picture
        return replace(picture, file=await self._imaging.shrink(picture.file.data, limit))


def _closes_route(error: discord.HTTPException) -> bool:
    return error.status in (401, 403, 404) or error.code in THREAD_CLOSED | FILTERED


def _upload(picture: Picture, spoiler: bool) -> discord.File:
    name = f"{picture.stem}.{picture.file.extension}"
    return discord.File(io.BytesIO(picture.file.data), name, spoiler=spoiler, description=picture.alt_text)
