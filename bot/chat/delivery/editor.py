"""Getting one card onto a message, by whichever route is still open."""

import asyncio
import copy
import io
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import discord
from discord.webhook.async_ import AsyncWebhookAdapter, async_context

from bot.chat.ui.cards import Card, Picture, view_of
from bot.imaging import Imaging
from bot.jobs.replies import Replies
from bot.storage.models import Job, Reply, Takedown
from bot.studio.uses import made_for
from nst_engine.errors import ImageError

CHANNEL_SIZE_LIMIT = 10 * 2**20  # An interaction's own limit may come from its user's Nitro.
HALVINGS = 3
NO_PICTURES = "I cannot post pictures here. An admin can give me Attach Files in this channel."
POST_TO_COME = "Sharing…"
LONGEST_ALT_TEXT = 1024
TOKEN_MARGIN = 10.0  # seconds
# In place of a message's id: a command's reply, or for a button's token, the message that holds the button.
ORIGINAL: Any = "@original"

# Seconds between edits that only show progress, on the route whose limits results must share.
CHANNEL_PROGRESS_INTERVAL = 5.0
ANY_CHANNEL_PROGRESS_INTERVAL = 0.2
OLD_MESSAGE = 50 * 60  # seconds. From an hour on, Discord rations edits.

# Discord's JSON error codes.
TOO_LARGE = {40005, 50045}
FILTERED = {20009, 200000, 240000}
UNKNOWN_CHANNEL = 10003
UNKNOWN_MESSAGE = 10008
UNKNOWN_WEBHOOK = 10015
TOO_MANY_OLD_EDITS = 30046
NO_PERMISSION = 50013
THREAD_ARCHIVED = 50083


class Unreachable(Exception):
    """The message is gone, or cannot be edited until a button press brings a new token."""

    def __init__(self, code: int | None = None) -> None:
        super().__init__(f"Discord answered {code}" if code is not None else "its token is dead")
        self.code = code


class PictureRefused(Exception):
    """Discord will not take the card's picture. The message tells the job's owner why."""


class Editor:
    """Edits and deletes the bot's messages. A job's is never sent again, so it arrives once.

    Any error but `Unreachable` and `PictureRefused` is worth another try later.
    """

    def __init__(self, client: discord.Client, replies: Replies, imaging: Imaging) -> None:
        self._client = client
        self._replies = replies
        self._imaging = imaging
        self._dead_tokens = deque[str | None](maxlen=1000)  # in case the database cannot be told
        self._progress_at: dict[int, float] = {}  # by channel
        self._shielded = WeakValueDictionary[int, asyncio.Task[Any]]()  # by job

    async def show(self, job: Job, card: Card) -> None:
        await self._by_any_route(
            job.reply,
            partial(self._put_by_token, job, card),
            lambda message: self.put(message.edit, card, CHANNEL_SIZE_LIMIT),
        )

    async def show_progress(self, job: Job, card: Card) -> bool:
        """Show a card if it is its turn, and return whether it was. Run it as a task of its own."""
        # discord.py's lock for a token can stay locked after a cancellation, so this has its own.
        _use_own_token_locks()

        async def by_channel(message: discord.PartialMessage) -> Any:
            if self._take_turn(job):  # Shielded, since the channel's queue of requests is shared.
                edit = asyncio.create_task(self.put(message.edit, card, CHANNEL_SIZE_LIMIT))
                # Once it is overtaken its error matters to nobody, but asyncio would log one that is unread.
                edit.add_done_callback(lambda _: edit.cancelled() or edit.exception())
                self._shielded[job.id] = edit
                await asyncio.wait([edit])  # Unlike `asyncio.shield`, this logs nothing either.
                return edit.result()
            return None

        sent = await self._by_any_route(
            job.reply,
            partial(self._put_by_token, job, card),
            by_channel,
        )
        return sent is not None

    async def until_no_progress_is_in_flight(self, job: Job) -> None:
        if task := self._shielded.get(job.id):
            await asyncio.wait([task])

    async def fetch(self, job: Job) -> discord.Message:
        message: discord.Message = await self._by_any_route(
            job.reply,
            lambda webhook: webhook.fetch_message(_target(job.reply)),
            lambda message: message.fetch(),
        )
        return message

    async def mention(self, job: Job, card: Card) -> None:
        """Mention a job's owner in a new message, since an edit notifies nobody."""
        reply, only = job.reply, discord.AllowedMentions(users=[discord.Object(job.owner_id)])
        parts: dict[str, Any] = {"content": f"<@{job.owner_id}> {card.text}", "allowed_mentions": only}
        parts |= {"view": view_of(card.rows)} if card.rows else {}
        with suppress(Unreachable):
            await self._by_any_route(
                reply,
                lambda webhook: webhook.send(ephemeral=job.private, **parts),
                lambda message: message.channel.send(nonce=str(message.id), **parts),
            )
        await self._replies.mark_mentioned(job.id)

    async def delete(self, takedown: Takedown) -> bool:
        """Delete a message, and return whether it is gone. Run it as a task of its own."""
        _use_own_token_locks()  # It must not wait for a slow upload to that message, which it is to prevent.

        async def by_token(webhook: discord.Webhook) -> None:
            await delete_by_token(webhook, takedown.message_id if takedown.post_id else _target(takedown))

        try:
            if takedown.message_id:
                await self._by_any_route(takedown, by_token, lambda message: message.delete())
            else:  # Discord answers a repeat of a nonce with the message that it has already.
                await (await self.begin_post(takedown.channel_id, takedown.post_id)).delete()
        except (Unreachable, discord.HTTPException) as error:
            if isinstance(error, discord.HTTPException) and not is_final(error):
                raise
            return error.code in (UNKNOWN_CHANNEL, UNKNOWN_MESSAGE)
        return True

    async def begin_post(self, channel_id: int, post_id: int | None) -> discord.Message:
        """Send the message that a post will be edited into.

        It has a request queue of its own. discord.py's, for the channel, can wait on one slow upload.
        """
        state = copy.copy(self._client._connection)
        state.http = copy.copy(state.http)
        state.http._buckets = {}
        channel = discord.PartialMessageable(state, channel_id)
        return await channel.send(POST_TO_COME, nonce=f"post-{post_id}")

    async def _put_by_token(self, job: Job, card: Card, webhook: discord.Webhook) -> Any:
        return await self.put(partial(webhook.edit_message, _target(job.reply)), card, job.reply.size_limit)

    async def _by_any_route(
        self,
        reply: Reply | Takedown,
        by_token: Callable[[discord.Webhook], Awaitable[Any]],
        by_channel: Callable[[discord.PartialMessage], Awaitable[Any]],
    ) -> Any:
        alive = time.time() < reply.token_expires_at - TOKEN_MARGIN and reply.token not in self._dead_tokens
        if reply.token and alive:
            try:
                return await by_token(webhook_of(self._client, reply.token))
            except discord.HTTPException as error:
                if not is_final(error):
                    raise
                # Repeated 401s and 404s get the host's address banned, so one failure ends a token.
                self._dead_tokens.append(reply.token)
                if isinstance(reply, Reply):
                    await self._replies.drop_token(reply)
        if reply.needs_token or not reply.message_id:
            raise Unreachable
        try:
            channel = self._client.get_partial_messageable(reply.channel_id)
            return await by_channel(channel.get_partial_message(reply.message_id))
        except discord.HTTPException as error:
            if not is_final(error):
                raise
            raise Unreachable(error.code) from error

    def _take_turn(self, job: Job) -> bool:
        now = time.monotonic()
        recent = {key: at for key, at in self._progress_at.items() if now - at < CHANNEL_PROGRESS_INTERVAL}
        busy = (
            job.reply.channel_id in recent
            or now - max(recent.values(), default=0) < ANY_CHANNEL_PROGRESS_INTERVAL
        )
        if busy or time.time() - job.created_at > OLD_MESSAGE:
            return False
        self._progress_at = recent | {job.reply.channel_id: now}
        return True

    async def put(self, edit: Callable[..., Awaitable[Any]], card: Card, limit: int) -> Any:
        """Edit a message into a card, with pictures made small enough for Discord to take."""
        card = replace(card, pictures=[await self._made_usable(picture) for picture in card.pictures])
        for _ in range(1 + HALVINGS):
            pictures = [await self._fitted(picture, limit) for picture in card.pictures]
            text = card.text if pictures == list(card.pictures) else card.text + card.if_shrunk
            try:
                return await edit(**message_of(replace(card, text=text, pictures=pictures)))
            except discord.HTTPException as error:
                if error.code in FILTERED:
                    raise PictureRefused("Discord's content filter blocked it here.") from error
                if pictures and error.code == NO_PERMISSION:
                    raise PictureRefused(NO_PICTURES) from error
                if not (pictures and (error.status == 413 or error.code in TOO_LARGE)):
                    raise
                # Discord sometimes refuses a file that is under the limit it gave.
                limit = max(len(picture.file.data) for picture in pictures) // 2
        raise PictureRefused("Discord refused the picture as too large, even at an eighth of its bytes.")

    async def _made_usable(self, picture: Picture) -> Picture:
        """Give an emoji or a sticker a size and a format that Discord accepts as one."""
        if not picture.use:
            return picture
        try:
            return replace(picture, file=await made_for(picture.use, picture.file.data, self._imaging))
        except ImageError:
            raise PictureRefused(
                f"It could not be fitted to Discord's limits for each {picture.use}."
            ) from None

    async def _fitted(self, picture: Picture, limit: int) -> Picture:
        if len(picture.file.data) <= limit:
            return picture
        try:
            return replace(picture, file=await self._imaging.shrink(picture.file.data, limit))
        except ImageError:
            raise PictureRefused("It is too large for Discord, and could not be made smaller.") from None


def _use_own_token_locks() -> None:
    """Have this task's calls by token wait for no other task's."""
    async_context.set(AsyncWebhookAdapter())  # type: ignore[no-untyped-call]


def follow_up_token(token: str, message_id: int) -> str:
    """Return the token to store for a follow-up message, which has to be named by its id."""
    return f"{token} {message_id}"


def _target(reply: Reply | Takedown) -> Any:
    """Return the name by which a stored token reaches its message."""
    return str(reply.token).partition(" ")[2] or ORIGINAL


def webhook_of(client: discord.Client, token: str) -> discord.Webhook:
    """Return the webhook of an interaction's token, which may be one from `follow_up_token`."""
    assert client.application_id
    webhook = discord.Webhook.partial(client.application_id, token.partition(" ")[0], client=client)
    webhook.type = discord.WebhookType.application  # or it would refuse to send privately
    return webhook


async def delete_by_token(webhook: discord.Webhook, target: Any) -> None:
    """Delete one of an interaction's messages, unless it is gone already."""
    try:
        await webhook.delete_message(target)
    except discord.NotFound as error:
        if error.code != UNKNOWN_MESSAGE:
            raise


def ends_token(error: discord.HTTPException) -> bool:
    return error.status == 401 or error.code == UNKNOWN_WEBHOOK


def is_final(error: discord.HTTPException) -> bool:
    """Return whether the same request would only fail again."""
    return error.status in (400, 401, 403, 404) and error.code != TOO_MANY_OLD_EDITS


def message_of(card: Card, new: bool = False) -> dict[str, Any]:
    """Return the arguments that edit a message into this card, or send it as a `new` one."""
    return {
        "content": card.text,
        "files" if new else "attachments": [_upload(picture) for picture in card.pictures],
        "view": view_of(card.rows),
        "allowed_mentions": discord.AllowedMentions.none(),
    }


def _upload(picture: Picture) -> discord.File:
    name, alt_text = f"{picture.stem}.{picture.file.extension}", picture.alt_text[:LONGEST_ALT_TEXT]
    return discord.File(io.BytesIO(picture.file.data), name, spoiler=picture.spoiler, description=alt_text)
