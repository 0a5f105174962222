"""Getting one card onto a message, by whichever route is still open."""

import io
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import discord

from bot.chat.buttons import view_of
from bot.chat.cards import Card, Picture
from bot.chat.text import link
from bot.imaging import Imaging
from bot.jobs.replies import Replies
from bot.storage.models import Job, Reply

CHANNEL_SIZE_LIMIT = 10 * 2**20  # An interaction's own limit may come from its user's Nitro.
HALVINGS = 3
LONGEST_ALT_TEXT = 1024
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
    """A job's message is only ever edited, so after a crash the picture still arrives just once."""

    def __init__(self, client: discord.Client, replies: Replies, imaging: Imaging) -> None:
        self._client = client
        self._replies = replies
        self._imaging = imaging

    async def show(self, job: Job, card: Card) -> None:
        """Any error but the two above may pass, and is worth another try later."""
        reply = job.reply
        if webhook := self._webhook(reply):
            try:
                await self.put(partial(webhook.edit_message, ORIGINAL), card, reply.size_limit)
                return
            except discord.HTTPException as error:
                if not _closes_route(error):
                    raise
                # Repeated 401s and 404s get the host's address banned, so one failure ends a token.
                await self._replies.drop_token(reply)
                reply.token = None
        if reply.needs_token:
            raise Unreachable("its token is dead")
        message = self._client.get_partial_messageable(reply.channel_id).get_partial_message(reply.message_id)
        try:
            await self.put(message.edit, card, CHANNEL_SIZE_LIMIT)
        except discord.HTTPException as error:
            if not _closes_route(error):
                raise
            raise Unreachable(f"Discord answered {error.code}") from error

    async def mention(self, job: Job) -> None:
        """An edit notifies nobody. This is tried just once, since the picture is there either way."""
        reply, only = job.reply, discord.AllowedMentions(users=[discord.Object(job.owner_id)])
        where = "" if job.private else f": {link(reply.guild_id, reply.channel_id, reply.message_id)}"
        text = f"<@{job.owner_id}> Your picture is ready{where or '.'}"
        await self._replies.mark_mentioned(job.id)
        with suppress(discord.HTTPException):
            if webhook := self._webhook(reply):
                await webhook.send(text, ephemeral=job.private, allowed_mentions=only)
            elif not reply.needs_token:
                await self._client.get_partial_messageable(reply.channel_id).send(text, allowed_mentions=only)

    async def put(
        self, write: Callable[..., Awaitable[Any]], card: Card, limit: int, new: bool = False
    ) -> Any:
        """Edit a message, or send a `new` one, with pictures made small enough for Discord to take."""
        for _ in range(1 + HALVINGS):
            pictures = [await self._fitted(picture, limit) for picture in card.pictures]
            try:
                return await write(**message_of(replace(card, pictures=pictures), new))
            except discord.HTTPException as error:
                if pictures and error.code in FILTERED:
                    raise PictureRefused("Discord's content filter blocked the picture here.") from error
                if not (pictures and (error.status == 413 or error.code in TOO_LARGE)):
                    raise
                # Discord sometimes refuses a file that is under the limit it gave.
                limit = max(len(picture.file.data) for picture in pictures) // 2
        raise PictureRefused("Discord refused the picture as too large, even at an eighth of its bytes.")

    def _webhook(self, reply: Reply) -> discord.Webhook | None:
        if not (reply.token and time.time() < reply.token_expires_at - TOKEN_MARGIN):
            return None
        assert self._client.application_id
        webhook = discord.Webhook.partial(self._client.application_id, reply.token, client=self._client)
        webhook.type = discord.WebhookType.application  # or it would refuse to send privately
        return webhook

    async def _fitted(self, picture: Picture, limit: int) -> Picture:
        if len(picture.file.data) <= limit:
            return picture
        return replace(picture, file=await self._imaging.shrink(picture.file.data, limit))


def _closes_route(error: discord.HTTPException) -> bool:
    return error.status in (401, 403, 404) or error.code in THREAD_CLOSED | FILTERED


def message_of(card: Card, new: bool = False) -> dict[str, Any]:
    """The arguments that edit a message into this card, or send it as a `new` one."""
    return {
        "content": card.text,
        "files" if new else "attachments": [_upload(picture) for picture in card.pictures],
        "view": view_of(card.rows),
        "allowed_mentions": discord.AllowedMentions.none(),
    }


def _upload(picture: Picture) -> discord.File:
    name, alt_text = f"{picture.stem}.{picture.file.extension}", picture.alt_text[:LONGEST_ALT_TEXT]
    return discord.File(io.BytesIO(picture.file.data), name, spoiler=picture.spoiler, description=alt_text)
