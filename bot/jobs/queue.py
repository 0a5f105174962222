"""The jobs table, which is the truth. Every change of a job's state is made here.

queued → running → done or failed
running → queued, when the engine or the bot dies
queued or running → cancelled
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from sqlalchemy import ColumnElement, Select, func, select, update
from sqlalchemy.orm import joinedload, selectinload

from bot.errors import Refusal
from bot.storage.database import Database
from bot.storage.files import FileStore
from bot.storage.models import ACTIVE, Job, JobFile, State
from nst_engine.requests import Encoded

log = logging.getLogger(__name__)

MAX_ACTIVE_PER_OWNER = 10
MAX_ACTIVE = 200
MAX_CRASHES = 3


def _whole(*conditions: ColumnElement[bool]) -> Select[Any]:
    return select(Job).where(*conditions).options(selectinload(Job.files), joinedload(Job.reply))


class Queue:
    def __init__(self, database: Database, files: FileStore) -> None:
        self._database = database
        self._files = files
        self._admitting = asyncio.Lock()
        self._listeners: list[Callable[[Job], None]] = []

    def listen(self, listener: Callable[[Job], None]) -> None:
        """Have `listener` called with each job that is added or changes state, once that is committed."""
        self._listeners.append(listener)

    async def get(self, job_id: int) -> Job | None:
        async with self._database.read() as session:
            job: Job | None = await session.scalar(_whole(Job.id == job_id))
        return job

    async def active(self) -> Sequence[Job]:
        """The running and queued jobs, oldest first, without their files and replies."""
        async with self._database.read() as session:
            return (await session.scalars(select(Job).where(Job.state.in_(ACTIVE)).order_by(Job.id))).all()

    async def recently_done(self, count: int) -> Sequence[Job]:
        """Newest first, without their files and replies."""
        query = select(Job).where(Job.state == State.DONE).order_by(Job.id.desc()).limit(count)
        async with self._database.read() as session:
            return (await session.scalars(query)).all()

    async def check_room(self, owner_id: int) -> None:
        """Raises `Refusal` if another job of this owner's would pass a limit."""
        counts = select(func.count(), func.count().filter(Job.owner_id == owner_id))
        async with self._database.read() as session:
            everyone, own = (await session.execute(counts.where(Job.state.in_(ACTIVE)))).one()
        if own >= MAX_ACTIVE_PER_OWNER:
            raise Refusal(
                f"You have {MAX_ACTIVE_PER_OWNER} pictures in line, which is the limit. "
                "Try again when one is finished, or cancel one."
            )
        if everyone >= MAX_ACTIVE:
            raise Refusal(f"The line is full, at {MAX_ACTIVE} pictures. Try again when it has moved.")

    async def submit(self, job: Job, inputs: Mapping[str, bytes]) -> None:
        """Store the input files, then the job with its reply. Once this returns, the job survives a crash."""
        async with self._admitting:
            await self.check_room(job.owner_id)
            try:
                digests = {name: await self._files.put(data) for name, data in inputs.items()}
            except OSError as error:
                log.error("An upload could not be stored: %s", error)
                raise Refusal("The bot's disk cannot take your picture. Please tell its host.") from error
            job.files = [JobFile(name=name, is_output=False, digest=digests[name]) for name in inputs]
            job.state, job.created_at = State.QUEUED, time.time()
            async with self._database.write() as session:
                session.add(job)
        self._announce(job)

    async def claim(self) -> Job | None:
        """Start the job that has waited longest."""
        async with self._changing(Job.state == State.QUEUED) as job:
            if job:
                job.state = State.RUNNING
        return job

    async def finish(self, job_id: int, outputs: Mapping[str, Encoded], seconds: float) -> None:
        """Like `fail` and `requeue`, this does nothing to a job that was cancelled meanwhile."""
        files = [
            JobFile(name=name, is_output=True, digest=await self._files.put(f.data), extension=f.extension)
            for name, f in outputs.items()
        ]
        async with self._changing(Job.id == job_id, Job.state == State.RUNNING) as job:
            if job:
                job.files += files
                job.state, job.seconds = State.DONE, seconds

    async def fail(self, job_id: int, message: str) -> None:
        async with self._changing(Job.id == job_id, Job.state == State.RUNNING) as job:
            if job:
                job.state, job.error = State.FAILED, message

    async def requeue(self, job_id: int) -> None:
        """The engine died under this job. It keeps its place, unless it seems to be what kills engines."""
        async with self._changing(Job.id == job_id, Job.state == State.RUNNING) as job:
            if job:
                job.crashes += 1
                job.state = State.QUEUED
                if job.crashes >= MAX_CRASHES:
                    job.state, job.error = State.FAILED, f"The engine stopped {MAX_CRASHES} times on it."

    async def cancel(self, job_id: int, user_id: int) -> None:
        """Does nothing unless the job is this user's and has not ended."""
        async with self._changing(Job.id == job_id, Job.owner_id == user_id, Job.state.in_(ACTIVE)) as job:
            if job:
                job.state = State.CANCELLED

    async def recover(self) -> None:
        """At start-up, put back in line whatever was running when the bot stopped."""
        async with self._database.write() as session:
            await session.execute(update(Job).where(Job.state == State.RUNNING).values(state=State.QUEUED))

    @asynccontextmanager
    async def _changing(self, *conditions: ColumnElement[bool]) -> AsyncIterator[Job | None]:
        """The oldest job that meets the conditions, in a transaction."""
        async with self._database.write() as session:
            job: Job | None = await session.scalar(_whole(*conditions).order_by(Job.id).limit(1))
            yield job
            if job and job.state not in ACTIVE:
                job.finished_at = time.time()
        if job:
            self._announce(job)

    def _announce(self, job: Job) -> None:
        for listener in self._listeners:
            listener(job)
