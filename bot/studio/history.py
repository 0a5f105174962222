"""A member's past jobs: finding them, and letting them expire."""

import asyncio
import itertools
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import delete, exists, select
from sqlalchemy.exc import OperationalError

from bot.errors import Refusal
from bot.jobs.kinds import Kind
from bot.jobs.limits import DAY, Limits, today
from bot.jobs.queue import Queue, whole
from bot.jobs.replies import Replies
from bot.storage.database import Database
from bot.storage.files import FileStore
from bot.storage.models import Job, Preset, Reply, Usage
from bot.studio.presets import Presets

log = logging.getLogger(__name__)

PAGE = 6
TIDY_INTERVAL = 60 * 60


@dataclass(frozen=True)
class Page:
    jobs: Sequence[Job]  # newest first
    has_newer: bool
    has_older: bool


class History:
    def __init__(
        self, database: Database, files: FileStore, queue: Queue, presets: Presets, limits: Limits
    ) -> None:
        self._database = database
        self._files = files
        self._queue = queue
        self._presets = presets
        self._limits = limits

    async def own(self, user_id: int, job_id: int) -> Job:
        job = await self._queue.get(job_id)
        if not job:
            raise Refusal(
                f"That picture was deleted, or has expired: they are kept {self._limits.keep_days} days."
            )
        if job.owner_id != user_id:
            raise Refusal("Only the person who asked for this picture can use its buttons.")
        return job

    async def shown_in(self, message_id: int) -> Job | None:
        async with self._database.read() as session:
            job: Job | None = await session.scalar(
                select(Job).join(Reply).where(Reply.message_id == message_id)
            )
        return job

    async def page(self, user_id: int, edge: int = 0, older: bool = True) -> Page:
        """The jobs that are next older or newer than the one with the id `edge`, or else the newest."""
        query = whole(Job.owner_id == user_id, Job.kind != Kind.SWATCH).limit(PAGE + 1)
        if edge:
            query = query.where(Job.id < edge if older else Job.id > edge)
        async with self._database.read() as session:
            found = (await session.scalars(query.order_by(Job.id.desc() if older else Job.id))).all()
        if edge and (not found or (not older and len(found) <= PAGE)):
            return await self.page(user_id)
        if older:
            return Page(found[:PAGE], has_newer=bool(edge), has_older=len(found) > PAGE)
        return Page(found[:PAGE][::-1], has_newer=True, has_older=True)

    async def expire(self) -> None:
        """A preset keeps its swatch, and a post has a picture of its own."""
        cutoff = time.time() - self._limits.keep_days * DAY
        await self._queue.remove(Job.finished_at < cutoff, ~exists().where(Preset.swatch_id == Job.id))
        await self._presets.delete(Preset.key.is_(None), Preset.created_at < cutoff)
        lately = Job.finished_at.between(time.time() - DAY, time.time() - TIDY_INTERVAL)
        await self._presets.drop_swatches(lately)
        await Replies(self._database).erase_dead_tokens()
        async with self._database.write() as session:
            await session.execute(delete(Usage).where(Usage.day < today()))

    async def keep_tidy(self) -> None:
        for hour in itertools.count():
            try:
                await self.expire()
                if hour % 24 == 0:
                    await self._files.sweep()
            except (OSError, OperationalError) as error:
                log.error("Expired pictures could not be removed. Trying again in an hour. %s", error)
            await asyncio.sleep(TIDY_INTERVAL)
