"""Closes each challenge on time, posts its winners once, and keeps its messages in step with its row.

The winners' message is sent without its picture, its id is stored, and the picture is then edited in.
Every step but the sending can be repeated after a kill, and `_begin_winners` makes that one safe too.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any
from weakref import WeakValueDictionary

import discord

from bot.chat.delivery.editor import CHANNEL_SIZE_LIMIT, UNKNOWN_MESSAGE, Editor, PictureRefused, is_final
from bot.chat.ui.cards import Card
from bot.chat.ui.challenge_card import card_link, challenge_card, closing_time, winners_card
from bot.storage.database import FAULTS
from bot.storage.models import Challenge, Post
from bot.studio.assembly import Studio
from bot.waiting import growing_pauses
from nst_engine.errors import ImageError
from nst_engine.spec.requests import Encoded

log = logging.getLogger(__name__)

LONGEST_SLEEP = 30.0  # seconds. A timer stands still while the host's machine is asleep.
LONGEST_PAUSE = 60.0  # between tries after a failure
SEARCHED = 300  # messages after closing time, among which an interrupted announcement is looked for


class Announcer:
    """Brings each challenge's messages up to date in a task of its own, so that none waits for another."""

    def __init__(self, client: discord.Client, studio: Studio, editor: Editor) -> None:
        self._client = client
        self._studio = studio
        self._challenges = studio.challenges
        self._editor = editor
        self._busy: set[int] = set()
        self._locks = WeakValueDictionary[int, asyncio.Lock]()

    async def run(self) -> None:
        """Work until cancelled. Call it once logged in."""
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._challenges.changed.clear()
                try:
                    due, next_end = await self._challenges.agenda()
                except FAULTS as error:
                    log.error("The challenges could not be read. Trying again shortly. %s", error)
                    due, next_end = set(), None
                for challenge_id in due - self._busy:
                    self._busy.add(challenge_id)
                    tasks.create_task(self._persist(challenge_id))
                sleep = min(next_end - time.time(), LONGEST_SLEEP) if next_end else LONGEST_SLEEP
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._challenges.changed.wait(), sleep)

    async def redraw(self, challenge_id: int) -> bool:
        """Draw the winners that are left, and return False if Discord refuses the edit for good."""
        async with self._locks.setdefault(challenge_id, asyncio.Lock()):
            return await self._draw_winners(challenge_id)

    async def _persist(self, challenge_id: int) -> None:
        for pause in growing_pauses(LONGEST_PAUSE):
            try:
                async with self._locks.setdefault(challenge_id, asyncio.Lock()):
                    await self._update(challenge_id)
                break
            except Exception as error:  # Whatever it was, the winners must not be dropped.
                log.warning("A challenge's messages will be tried again in %.0f s: %r", pause, error)
                await asyncio.sleep(pause)
        self._busy.remove(challenge_id)
        self._challenges.changed.set()  # It may have changed again meanwhile.

    async def _update(self, challenge_id: int) -> None:
        challenge = await self._challenges.get(challenge_id)
        if not challenge:
            return
        if closing := challenge.is_over and not challenge.closed:
            await self._drop_deleted_leaders(challenge)
            challenge = await self._challenges.close(challenge_id)
        if not challenge.unshown:
            return
        if challenge.winners_due:
            message_id = await self._begin_winners(challenge, maybe_sent=not closing)
            await self._challenges.mark_announced(challenge, message_id)
            challenge.winners_id = message_id
        await self._draw_winners(challenge_id)
        card = await challenge_card(challenge, await self._challenges.style_of(challenge))
        await self._edit(challenge, challenge.message_id, card)
        await self._challenges.mark_shown(challenge)

    async def _drop_deleted_leaders(self, challenge: Challenge) -> None:
        """Delete the leading entries whose messages were deleted while the bot was offline."""
        while gone := [
            post for post in await self._challenges.leaders(challenge) if await self._is_gone(post)
        ]:
            for post in gone:
                for takedown in await self._studio.gallery.discard(post):
                    await self._studio.deleter.close(takedown)

    async def _is_gone(self, post: Post) -> bool:
        assert post.message_id
        try:
            await self._client.get_partial_messageable(post.channel_id).fetch_message(post.message_id)
        except discord.HTTPException as error:
            if not is_final(error):
                raise
            return error.code == UNKNOWN_MESSAGE
        return False

    async def _begin_winners(self, challenge: Challenge, maybe_sent: bool) -> int | None:
        """Return the id of a message for the winners, or None if Discord refuses one for good.

        Discord answers a repeat of a nonce with the message that it has already, but for only a few minutes.
        So if an earlier try was `maybe_sent`, the channel is searched for it first.
        """
        channel = self._client.get_partial_messageable(challenge.channel_id)
        opening, replaced = f"The challenge {card_link(challenge)} has closed.", challenge.winners_id
        if maybe_sent:
            after: Any = (
                discord.Object(replaced) if replaced else closing_time(challenge) - timedelta(minutes=1)
            )
            with suppress(discord.Forbidden, discord.NotFound):
                async for message in channel.history(limit=SEARCHED, after=after):
                    if message.author == self._client.user and message.content.startswith(opening):
                        return message.id
        # An edit notifies nobody, so this is where the winners are mentioned.
        winners = [] if replaced else [post.owner_id for post in await self._challenges.leaders(challenge)]
        cheer = f" Well done, {', '.join(f'<@{each}>' for each in winners)}!" if winners else ""
        only = discord.AllowedMentions(users=[discord.Object(each) for each in winners])
        try:
            sent = await channel.send(
                opening + cheer, nonce=f"won-{replaced or challenge.id}", allowed_mentions=only
            )
        except discord.HTTPException as error:
            if not is_final(error):
                raise
            log.warning(
                "A challenge's winners cannot be posted (%d). /challenge status has them.", error.code
            )
            return None
        return sent.id

    async def _draw_winners(self, challenge_id: int) -> bool:
        async with self._challenges.uploading(challenge_id) as found:
            if not found:
                return True
            challenge, winners = found
            assert challenge.winners_id
            style = await self._challenges.style_of(challenge)
            card = winners_card(challenge, style, winners, await self._podium(winners))
            return await self._edit(challenge, challenge.winners_id, card)

    async def _podium(self, winners: Sequence[Post]) -> Encoded | None:
        pictures = [
            (post.place, data)
            for post in winners
            if post.place and (data := await self._studio.files.find(post))
        ]
        try:
            return await self._studio.imaging.podium(pictures) if pictures else None
        except ImageError as error:
            log.warning("A challenge's winners are named without their picture: %s", error)
            return None

    async def _edit(self, challenge: Challenge, message_id: int, card: Card) -> bool:
        """Edit a message into a card, without its picture if need be. Returns False if refused for good."""
        message = self._client.get_partial_messageable(challenge.channel_id).get_partial_message(message_id)
        try:
            for version in (card, replace(card, pictures=())):
                with suppress(PictureRefused):
                    await self._editor.put(message.edit, version, CHANNEL_SIZE_LIMIT)
                    return True
        except discord.HTTPException as error:
            if not is_final(error):
                raise
        return False
