"""Deletes pictures, presets, posts and members' data, so that they stay deleted.

A deletion is one transaction. It takes the rows, and stores a `Takedown` for each message that has to go
with them, so a kill at any point leaves either everything or nothing. Work that is under way cannot bring
anything back, because each transaction that stores something calls `check_sources` and `Erasures.check`.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from sqlalchemy import ColumnElement, delete, select, true, update
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import selectinload

from bot.jobs.kinds import Kind
from bot.jobs.queue import Queue, Removed
from bot.storage.database import Database
from bot.storage.models import (
    Challenge,
    Choice,
    Job,
    Like,
    Post,
    PostThumbnail,
    Preset,
    Reply,
    Report,
    Takedown,
)
from bot.studio.catalog import credit
from bot.studio.requester import Erasures

TOKEN_LIFE = 15 * 60  # seconds


class Deletion:
    """One transaction that deletes things."""

    def __init__(self, session: AsyncSession, queue: Queue) -> None:
        self.session = session
        self.removed = Removed()
        self.takedowns: list[Takedown] = []
        self.changed_a_challenge = False
        self._queue = queue

    def take_down(self, takedown: Takedown) -> None:
        self.session.add(takedown)
        self.takedowns.append(takedown)

    async def jobs(self, *conditions: ColumnElement[bool]) -> None:
        """Delete jobs, with the messages of those whose outcome has yet to arrive."""
        await self.cards(*conditions, Reply.pending | Reply.delivered_at.is_(None))
        await self._queue.delete_in(self.session, self.removed, *conditions)

    async def cards(self, *conditions: ColumnElement[bool]) -> None:
        """Take down the messages of jobs."""
        for reply, private in await self.session.execute(
            select(Reply, Job.private).join(Job).where(*conditions)
        ):
            if all(each.message_id != reply.message_id for each in self.takedowns):
                self.take_down(takedown_of(reply, private))

    async def posts(self, *conditions: ColumnElement[bool]) -> None:
        """Delete posts with their messages, and take them out of any challenge."""
        await self.places(*conditions)
        for post in await self.rows_of_posts(*conditions):
            if post.message_id or (post.sending and not post.token):
                self.take_down(takedown_of(post))
            if post.is_preset:
                await self._free_challenges_of(post)

    async def rows_of_posts(self, *conditions: ColumnElement[bool]) -> Sequence[Post]:
        """Delete posts, and leave their messages to the caller."""
        thumbnails = await self.session.scalars(select(PostThumbnail.digest).join(Post).where(*conditions))
        posts = (await self.session.scalars(delete(Post).where(*conditions).returning(Post))).all()
        self.removed.digests.update(thumbnails, (post.digest for post in posts))
        return posts

    async def places(self, *conditions: ColumnElement[bool]) -> None:
        """Take these posts out of the winners' pictures that they are in."""
        unplaced = update(Post).where(Post.place.is_not(None), *conditions).values(place=None)
        for challenge_id in set(await self.session.scalars(unplaced.returning(Post.challenge_id))):
            challenge = await self.session.get_one(Challenge, challenge_id)
            if not challenge.winners_id or challenge.winners_due:
                continue  # They have yet to be drawn.
            place = {"guild_id": challenge.guild_id, "channel_id": challenge.channel_id}
            takedown = Takedown(message_id=challenge.winners_id, **place)
            if challenge.upload_until > time.time():
                # An upload that still shows them could land after any edit, so the message is replaced.
                challenge.winners_due = True
                self._note_change(challenge)
            else:
                takedown.challenge_id = challenge.id
            self.take_down(takedown)

    async def _free_challenges_of(self, shared: Post) -> None:
        """Let the challenges that asked for a shared preset go on in any style."""
        asking = Challenge.guild_id == shared.guild_id, Challenge.style == shared.credits[0]["ref"]
        for challenge in await self.session.scalars(select(Challenge).where(*asking)):
            challenge.style = None
            if not challenge.closed:
                self._note_change(challenge)

    def _note_change(self, challenge: Challenge) -> None:
        challenge.unshown += 1
        self.changed_a_challenge = True

    async def presets(self, *conditions: ColumnElement[bool]) -> None:
        """Delete presets with their posts, their swatches, and every record of choosing them."""
        query = select(Preset).where(*conditions).options(selectinload(Preset.files))
        for preset in (await self.session.scalars(query)).all():
            ref = credit(preset)["ref"]
            self.removed.digests.update(file.digest for file in preset.files)
            await self.posts(Post.preset_id == preset.id)
            painted_with_it = Job.credits[0]["ref"].as_string() == ref
            await self.jobs(Job.owner_id == preset.owner_id, Job.kind == Kind.SWATCH, painted_with_it)
            await self.session.execute(delete(Choice).where(Choice.ref == ref))
            await self.session.execute(delete(Preset).where(Preset.id == preset.id))


def takedown_of(shown: Reply | Post, private: bool = False) -> Takedown:
    """Return the takedown for a job's message or a post's."""
    takedown = Takedown(
        guild_id=shown.guild_id, channel_id=shown.channel_id, message_id=shown.message_id, token=shown.token
    )
    if isinstance(shown, Post):
        takedown.post_id, takedown.token_expires_at = shown.id, shown.created_at + TOKEN_LIFE
    else:
        takedown.needs_token, takedown.token_expires_at = private, shown.token_expires_at
    return takedown


class Deleter:
    """The deleting actions. Each returns the takedowns that it stored, for the chat layer to carry out."""

    def __init__(
        self, database: Database, queue: Queue, erasures: Erasures, challenge_changed: asyncio.Event
    ) -> None:
        self._database = database
        self._queue = queue
        self._erasures = erasures
        self._challenge_changed = challenge_changed

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Deletion]:
        async with self._database.write() as session:
            deletion = Deletion(session, self._queue)
            yield deletion
        if deletion.changed_a_challenge:
            self._challenge_changed.set()
        await self._queue.after_deleting(deletion.removed)

    async def picture(self, user_id: int, job_id: int | None, pressed: Takedown) -> Sequence[Takedown]:
        """Delete a job, its posts, its message, and the message that Delete was pressed on."""
        async with self.transaction() as deletion:
            deletion.take_down(pressed)
            if job_id:
                own = Job.id == job_id, Job.owner_id == user_id
                await deletion.cards(*own, ~Job.private)
                await deletion.posts(Post.job_id == job_id, Post.owner_id == user_id)
                await deletion.jobs(*own)
        return deletion.takedowns

    async def posts(self, *conditions: ColumnElement[bool]) -> Sequence[Takedown]:
        async with self.transaction() as deletion:
            await deletion.posts(*conditions)
        return deletion.takedowns

    async def presets(self, *conditions: ColumnElement[bool]) -> Sequence[Takedown]:
        async with self.transaction() as deletion:
            await deletion.presets(*conditions)
        return deletion.takedowns

    async def everything(self, user_id: int) -> Sequence[Takedown]:
        """Delete all of a member's data, apart from blocks and today's usage."""
        async with self.transaction() as deletion:
            await deletion.posts(Post.owner_id == user_id)
            await deletion.jobs(Job.owner_id == user_id)
            await deletion.presets(Preset.owner_id == user_id)
            liked = Post.id.in_(select(Like.post_id).where(Like.user_id == user_id))
            await deletion.session.execute(update(Post).where(liked).values(score=Post.score - 1))
            for table in (Like, Report, Choice):
                await deletion.session.execute(delete(table).where(table.user_id == user_id))
            self._erasures.note(user_id)
        return deletion.takedowns

    async def drop_unsent_posts(self) -> None:
        """At start-up, delete the posts whose sending was cut short."""
        await self.posts(Post.sending == true())

    async def takedowns(self) -> Sequence[Takedown]:
        """Return the takedowns that have yet to be carried out."""
        async with self._database.read() as session:
            return (await session.scalars(select(Takedown))).all()

    async def close(self, takedown: Takedown) -> None:
        async with self._database.write() as session:
            await session.execute(delete(Takedown).where(Takedown.id == takedown.id))

    async def erase_dead_tokens(self) -> None:
        dead = Takedown.token.is_not(None), Takedown.token_expires_at < time.time()
        async with self._database.write() as session:
            await session.execute(update(Takedown).where(*dead).values(token=None))
