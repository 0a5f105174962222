"""Challenges: starting one, entering it, placing its winners, and what its messages have yet to show.

open → over, when `ends_at` passes: it takes no more entries, and no likes until it is closed
over → closed, in the one transaction that gives the top three their places and makes their message due
"""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from sqlalchemy import ColumnElement, Select, delete, exists, func, select, update

from bot.errors import Refusal
from bot.jobs.limits import DAY
from bot.storage.database import Database
from bot.storage.models import Challenge, Job, Post, Takedown, split_credits
from bot.studio.catalog import AnyPreset, Catalog, credit, id_in
from bot.studio.deleting import Deleter
from bot.studio.lending import NOBODY, public_style
from bot.studio.names import plain
from bot.studio.requester import Requester
from bot.studio.servers import Servers, check_moderator
from bot.studio.sharing import picture_post

PLACES = 3
USUAL_DAYS, MOST_DAYS = 7, 30
LONGEST_THEME = 80
UPLOAD_LIFE = 15 * 60  # seconds within which an upload that got no answer may still take effect
NOTE = "challenge"  # the key, in a job's notes, of the challenge that it was made for
NOT_SHARED = (
    "Everyone has to be able to paint in that style. Choose a built-in one, or /preset share it first."
)


def check_open(challenge: Challenge | None) -> Challenge:
    if not challenge or challenge.is_over:
        raise Refusal("That challenge has closed. /challenge status shows the latest one.")
    return challenge


class Challenges:
    """Stores each server's challenges. `changed` is set whenever one has something new to show."""

    def __init__(
        self, database: Database, catalog: Catalog, servers: Servers, deleter: Deleter, changed: asyncio.Event
    ) -> None:
        self.changed = changed
        self._database = database
        self._catalog = catalog
        self._servers = servers
        self._deleter = deleter

    async def get(self, challenge_id: int) -> Challenge | None:
        async with self._database.read() as session:
            return await session.get(Challenge, challenge_id)

    async def has_card(self, message_id: int) -> bool:
        """Return whether this message is the card of an open challenge."""
        query = select(Challenge.id).where(~Challenge.closed, Challenge.message_id == message_id)
        async with self._database.read() as session:
            return bool(await session.scalar(query))

    async def latest(self, requester: Requester) -> Challenge | None:
        async with self._database.read() as session:
            return (await session.scalars(_latest(requester))).first()

    async def style_of(self, challenge: Challenge) -> AnyPreset | None:
        anyone = Requester(NOBODY, challenge.guild_id, challenge.channel_id, challenge.adult)
        return await public_style(self._catalog, anyone, challenge.style)

    async def plan(
        self, requester: Requester, theme: str | None, style: AnyPreset | None, days: int
    ) -> Challenge:
        """Return a challenge in this channel for `start` to store, or raise `Refusal`."""
        check_moderator(requester)
        theme, ref = plain(theme or "") or None, credit(style)["ref"] if style else None
        if not (theme or ref):
            raise Refusal("A challenge needs a `theme`, a `style`, or both.")
        if ref and not await public_style(self._catalog, requester, ref):
            raise Refusal(NOT_SHARED)
        _check_none_is_open(await self.latest(requester))
        now, place = time.time(), {"guild_id": requester.guild_id, "channel_id": requester.channel_id}
        times = {"created_at": now, "ends_at": now + days * DAY}
        return Challenge(theme=theme, style=ref, labels=requester.labels, **place, **times)

    async def start(self, requester: Requester, challenge: Challenge, card_id: int) -> None:
        """Store a planned challenge, and forget the server's earlier ones that have no entry left."""
        challenge.message_id = card_id
        async with self._database.write() as session:
            _check_none_is_open(await session.scalar(_latest(requester)))
            if preset_id := id_in(challenge.style or ""):
                shared = Post.preset_id == preset_id, Post.guild_id == challenge.guild_id
                if not await session.scalar(select(Post.id).where(*shared)):
                    raise Refusal(NOT_SHARED)
            empty = ~exists().where(Post.challenge_id == Challenge.id)
            shown = Challenge.unshown == 0, ~exists().where(Takedown.challenge_id == Challenge.id)
            await session.execute(
                delete(Challenge).where(Challenge.guild_id == challenge.guild_id, empty, *shown)
            )
            session.add(challenge)

    async def end(self, requester: Requester) -> Challenge:
        """Bring the closing time of the server's challenge forward to now."""
        check_moderator(requester)
        async with self._database.write() as session:
            challenge: Challenge | None = await session.scalar(_latest(requester))
            if not challenge or challenge.is_over:
                raise Refusal("No challenge is running here.")
            challenge.ends_at = time.time()
        self.changed.set()
        return challenge

    async def to_enter(self, requester: Requester, challenge_id: int) -> Challenge:
        """Return a challenge that can be entered here. Only its own channel is sure to have its labels."""
        challenge = await self.get(challenge_id)
        challenge = check_open(challenge if challenge and challenge.guild_id == requester.guild_id else None)
        if challenge.channel_id != requester.channel_id:
            raise Refusal(t"That challenge takes its entries in {[challenge.channel_id]:channels}.")
        return challenge

    async def entry_post(self, requester: Requester, job: Job) -> Post:
        """Plan the post that enters a picture in the challenge that it was made for."""
        challenge = await self.to_enter(requester, job.settings.get("notes", {}).get(NOTE, 0))
        main, _ = split_credits(job.credits)
        if challenge.style and [each.get("ref") for each in main] != [challenge.style]:
            raise Refusal(
                "That picture is not in the challenge's style. Press Enter under the challenge again."
            )
        post = await picture_post(self._catalog, requester, job, gallery=None)
        post.challenge_id = challenge.id
        return post

    async def entry_of(self, challenge_id: int | None, user_id: int) -> Post | None:
        own = Post.challenge_id == challenge_id, Post.owner_id == user_id, ~Post.sending
        async with self._database.read() as session:
            return (await session.scalars(select(Post).where(*own))).first()

    async def count_entries(self, challenge: Challenge) -> int:
        async with self._database.read() as session:
            return await session.scalar(select(func.count()).where(*self._competing(challenge))) or 0

    async def leaders(self, challenge: Challenge) -> Sequence[Post]:
        """Return the entries that would win now, or once it is closed, the winners that are left."""
        query = _winners(challenge) if challenge.closed else self._leading(challenge)
        async with self._database.read() as session:
            return (await session.scalars(query)).all()

    async def close(self, challenge_id: int) -> Challenge:
        """Give the leaders their places, unless that has been done."""
        async with self._database.write() as session:
            challenge = await session.get_one(Challenge, challenge_id)
            if not challenge.closed:
                for place, post in enumerate(await session.scalars(self._leading(challenge)), start=1):
                    post.place, post.final_score = place, post.score
                challenge.closed = challenge.winners_due = True
                challenge.unshown += 1
        return challenge

    async def disqualify(self, guild_id: int) -> Sequence[Takedown]:
        """Take the members that a server has blocked out of its winners' pictures."""
        async with self._deleter.transaction() as deletion:
            blocked = Post.owner_id.in_(self._servers.rules(guild_id).blocked)
            ours = Post.challenge_id.in_(select(Challenge.id).where(Challenge.guild_id == guild_id))
            await deletion.places(ours, blocked)
        return deletion.takedowns

    async def agenda(self) -> tuple[set[int], float | None]:
        """Return the challenges that have something to show now, and the next closing time after that."""
        now = time.time()
        async with self._database.read() as session:
            unshown = set(await session.scalars(select(Challenge.id).where(Challenge.unshown > 0)))
            ends = (
                await session.execute(select(Challenge.id, Challenge.ends_at).where(~Challenge.closed))
            ).all()
        over = {row.id for row in ends if row.ends_at <= now}
        return unshown | over, min((row.ends_at for row in ends if row.id not in over), default=None)

    async def mark_shown(self, challenge: Challenge) -> None:
        """Record that its messages show it as it was read. One that has changed since stays on the agenda."""
        await self._update(challenge, Challenge.unshown == challenge.unshown, unshown=0)

    async def mark_announced(self, challenge: Challenge, message_id: int | None) -> None:
        """Record the message that was sent for the winners, or None if Discord will take none."""
        await self._update(challenge, winners_id=message_id, winners_due=False, upload_until=0)

    @asynccontextmanager
    async def uploading(self, challenge_id: int) -> AsyncIterator[tuple[Challenge, Sequence[Post]] | None]:
        """Yield a challenge and its winners for their message, or None if there is no such message.

        Until the block ends without an error, deleting a winner takes down the message (`Deletion.places`).
        """
        async with self._database.write() as session:
            challenge = await session.get(Challenge, challenge_id)
            if challenge and (challenge.winners_due or not challenge.winners_id):
                challenge = None
            if challenge:
                before, challenge.upload_until = challenge.upload_until, time.time() + UPLOAD_LIFE
                winners = (await session.scalars(_winners(challenge))).all()
        yield (challenge, winners) if challenge else None
        if challenge:
            await self._update(challenge, upload_until=before)

    def _competing(self, challenge: Challenge) -> Sequence[ColumnElement[bool]]:
        blocked = self._servers.rules(challenge.guild_id).blocked
        return Post.challenge_id == challenge.id, ~Post.sending, Post.owner_id.not_in(blocked)

    def _leading(self, challenge: Challenge) -> Select[Any]:
        """Select the entries with the most likes. A tie goes to the earlier one."""
        return (
            select(Post).where(*self._competing(challenge)).order_by(Post.score.desc(), Post.id).limit(PLACES)
        )

    async def _update(self, challenge: Challenge, *conditions: ColumnElement[bool], **values: object) -> None:
        async with self._database.write() as session:
            await session.execute(
                update(Challenge).where(Challenge.id == challenge.id, *conditions).values(values)
            )


def _latest(requester: Requester) -> Select[Challenge]:
    return (
        select(Challenge)
        .where(Challenge.guild_id == requester.guild_id)
        .order_by(Challenge.id.desc())
        .limit(1)
    )


def _winners(challenge: Challenge) -> Select[Any]:
    return select(Post).where(Post.challenge_id == challenge.id, Post.place.is_not(None)).order_by(Post.place)


def _check_none_is_open(latest: Challenge | None) -> None:
    if latest and not latest.is_over:
        raise Refusal(
            t"A challenge is running in {[latest.channel_id]:channels}, and closes {latest.ends_at:time}. "
            t"A server has one at a time: /challenge end closes it now."
        )
    if latest and not latest.closed:
        raise Refusal("The last challenge's likes are still being counted. Try again in a moment.")
