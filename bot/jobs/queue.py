"""The queue, which is the jobs table. Every change of a job's state is made here.

queued → running → done or failed
running → queued, when the engine or the bot dies
queued or running → cancelled, which is also how a listener hears that one was deleted
"""

import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, ColumnExpressionArgument, Select, delete, select, true, update
from sqlalchemy.ext.asyncio import AsyncSession, async_object_session
from sqlalchemy.orm import joinedload, selectinload

from bot import metrics
from bot.errors import Refusal
from bot.jobs.kinds import STARTING_POINTS, unpack
from bot.jobs.limits import Limits, Line, charge, check_budget, check_line, read_line
from bot.jobs.speed import Speed
from bot.storage.database import Database
from bot.storage.files import BATCH, File, FileStore, check_sources
from bot.storage.models import ACTIVE, Job, JobFile, Reply, State
from nst_engine.spec.cost import plain_steps
from nst_engine.spec.requests import Encoded, Request

MAX_CRASHES = 2
# Plain steps. A job with more than this to go gives way to one that costs no more.
# On any host, it lies between the costs of a `standard` picture and a `best` one.
SHORT = 7.5


def select_jobs(*conditions: ColumnExpressionArgument[bool]) -> Select[Any]:
    """Select jobs with their files and replies."""
    return select(Job).where(*conditions).options(selectinload(Job.files), joinedload(Job.reply))


class AlreadyInLine(Refusal):
    """The very same job is in line, or its message is another job's: its button was pressed twice."""

    def __init__(self) -> None:
        super().__init__("That is in line already.")


@dataclass
class Removed:
    """What is left to do once a transaction that deletes rows is committed."""

    digests: set[str] = field(default_factory=set)  # files that may now be unused
    unfinished: list[Job] = field(default_factory=list)


class Queue:
    """Stores jobs, and moves each from state to state."""

    def __init__(self, database: Database, files: FileStore, limits: Limits) -> None:
        self.speed = Speed()
        self._database = database
        self._files = files
        self._limits = limits
        self._listeners: list[Callable[[Job], None]] = []

    def listen(self, listener: Callable[[Job], None]) -> None:
        """Have `listener` called with each job that is added or changes state, once that is committed."""
        self._listeners.append(listener)

    async def get(self, job_id: int) -> Job | None:
        async with self._database.read() as session:
            job: Job | None = await session.scalar(select_jobs(Job.id == job_id))
        return job

    async def request_of(self, job: Job) -> Request:
        return unpack(job.kind, job.settings, await self._files.get_all(job.inputs))

    async def active(self) -> Sequence[Job]:
        """Return the running and queued jobs, without their files and replies."""
        async with self._database.read() as session:
            return (await session.scalars(select(Job).where(Job.state.in_(ACTIVE)))).all()

    async def check_room(self, owner_id: int, guild_id: int | None, daily_minutes: int) -> None:
        """Raise `Refusal` early for a job that `submit` would refuse."""
        self._files.check_room()
        async with self._database.read() as session:
            check_line(await read_line(session), owner_id)
            await check_budget(session, owner_id, guild_id, daily_minutes)

    async def submit(
        self,
        job: Job,
        inputs: Mapping[str, File],
        daily_minutes: int = 0,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        """Store the input files, then the job with its reply. Once this returns, the job survives a crash.

        `check` is called inside the transaction, and may refuse it.
        """
        # The cost depends on which inputs there are, but not on their bytes.
        job.cost = plain_steps(unpack(job.kind, job.settings, dict.fromkeys(inputs, b"?")), job.aspect)
        job.expected = self.speed.seconds(job)
        rows = [(JobFile(name=name, is_output=False), file) for name, file in inputs.items()]
        async with self._files.holding(rows) as job.files, self._database.write() as session:
            check()
            await check_sources(session, inputs.values())
            await _check_new(session, job)
            line = await read_line(session)
            check_line(line, job.owner_id)
            await check_budget(session, job.owner_id, job.reply.guild_id, daily_minutes)
            await self._limits.check_storage(session, job.owner_id, job.files)
            job.state, job.created_at = State.QUEUED, time.time()
            job.turn, job.passes = await _turn(session, line, job.owner_id), _passes(line, job)
            session.add(job)
        self._announce(job)

    async def claim(self, passing: bool = False) -> Job | None:
        """Start the job whose turn it is, or the first of those that may pass a long one."""
        conditions = (Job.state == State.QUEUED, Job.passes if passing else true())
        async with self._changing(*conditions, urgent=True) as job:  # An engine is idle until this is done.
            if job:
                job.state = State.RUNNING
        return job

    async def finish(
        self, job_id: int, outputs: Mapping[str, Encoded], seconds: float, has_subject: bool | None = None
    ) -> None:
        """Store a job's result. Like `fail` and `requeue`, it does nothing to one cancelled meanwhile."""
        rows = [(JobFile(name=name, is_output=True), file) for name, file in outputs.items()]
        async with (
            self._files.holding(rows, promised=True) as files,
            self._changing(Job.id == job_id, Job.state == State.RUNNING) as job,
        ):
            if job and (session := async_object_session(job)):
                await charge(session, job, seconds)
                job.files += files
                job.state, job.seconds = State.DONE, seconds
                if has_subject is not None:
                    job.settings = job.settings | {"has_subject": has_subject}
        if job:
            self.speed.finished(job, seconds)
            metrics.RENDERS.labels(job.kind).observe(seconds)
        else:
            await self._files.release([file.digest for file in files])

    async def charge(self, job: Job, seconds: float) -> None:
        """Count the time of a job that did not finish towards its owner's daily budget."""
        async with self._database.write() as session:
            await charge(session, job, seconds)

    async def fail(self, job_id: int, message: str) -> None:
        async with self._changing(Job.id == job_id, Job.state == State.RUNNING) as job:
            if job:
                job.state, job.error = State.FAILED, message

    async def requeue(self, job_id: int, suspect: bool = True) -> None:
        """Put back in its place a job whose engine died, or fail it if it seems to be what kills engines."""
        async with self._changing(Job.id == job_id, Job.state == State.RUNNING) as job:
            if job:
                job.crashes += suspect
                job.state = State.QUEUED
                if job.crashes >= MAX_CRASHES:
                    job.state, job.error = State.FAILED, "The engine stopped twice while painting it."

    async def cancel(self, job_id: int, user_id: int) -> None:
        """Cancel a job, if it is this user's and has not ended."""
        async with self._changing(Job.id == job_id, Job.owner_id == user_id, Job.state.in_(ACTIVE)) as job:
            if job:
                job.state = State.CANCELLED

    async def recover(self) -> None:
        """At start-up, put back in line whatever was running when the bot stopped."""
        async with self._database.write() as session:
            requeued = update(Job).where(Job.state == State.RUNNING).values(state=State.QUEUED)
            jobs = (await session.scalars(requeued.returning(Job))).all()
        for job in jobs:
            self._announce(job)

    async def remove(self, *conditions: ColumnElement[bool]) -> int:
        """Delete the jobs that meet the conditions and have ended, and any files that only they held."""
        count = 0
        while True:
            removed = Removed()
            async with self._database.write() as session:
                chosen = select(Job.id).where(Job.finished_at.is_not(None), *conditions).limit(BATCH)
                ids = (await session.scalars(chosen)).all()
                await self.delete_in(session, removed, Job.id.in_(ids))
            await self.after_deleting(removed)
            count += len(ids)
            if len(ids) < BATCH:
                return count

    async def delete_in(
        self, session: AsyncSession, removed: Removed, *conditions: ColumnElement[bool]
    ) -> None:
        """Delete jobs in any state, as part of the caller's transaction. Then call `after_deleting`."""
        chosen = select(Job.id).where(*conditions).correlate(None)
        children = select(Job.id).where(Job.parent_id.in_(chosen), Job.finished_at.is_not(None))
        unfinished = await session.scalars(select(Job).where(*conditions, Job.finished_at.is_(None)))
        for job in unfinished.all():
            session.expunge(job)
            job.state = State.CANCELLED
            removed.unfinished.append(job)
        removed.digests |= await _drop_starting_points(session, JobFile.job_id.in_(children))
        removed.digests.update(
            await session.scalars(select(JobFile.digest).where(JobFile.job_id.in_(chosen)))
        )
        await session.execute(delete(Job).where(*conditions).execution_options(synchronize_session=False))

    async def after_deleting(self, removed: Removed) -> None:
        """Stop the deleted jobs that were under way, and remove the files that nothing else holds."""
        for job in removed.unfinished:
            self._announce(job)
        await self._files.release(removed.digests)

    @asynccontextmanager
    async def _changing(
        self, *conditions: ColumnExpressionArgument[bool], urgent: bool = False
    ) -> AsyncIterator[Job | None]:
        """Open a transaction on the first job in turn that meets the conditions."""
        dropped = set[str]()
        async with self._database.write(urgent) as session:
            first = select(Job.id).where(*conditions).order_by(Job.turn, Job.id).limit(1).scalar_subquery()
            query = select(Job).where(Job.id == first).options(joinedload(Job.files), joinedload(Job.reply))
            job = (await session.scalars(query)).unique().one_or_none()
            yield job
            if job and job.state not in ACTIVE:
                job.finished_at = time.time()
                if not job.parent_id and not job.inputs.keys().isdisjoint(STARTING_POINTS):
                    dropped = await _drop_starting_points(session, JobFile.job_id == job.id)
        if job:
            self._announce(job)
        await self._files.release(dropped)

    def _announce(self, job: Job) -> None:
        if job.state is State.RUNNING:
            metrics.WAITS.observe(time.time() - job.created_at)
        elif job.state not in ACTIVE:
            metrics.JOBS.labels(job.state).inc()
        for listener in self._listeners:
            listener(job)


async def _drop_starting_points(session: AsyncSession, jobs: ColumnElement[bool]) -> set[str]:
    """Delete these jobs' copies of the results that they went on from, and return the digests."""
    rows = delete(JobFile).where(jobs, ~JobFile.is_output, JobFile.name.in_(STARTING_POINTS))
    return set(
        await session.scalars(rows.returning(JobFile.digest).execution_options(synchronize_session=False))
    )


async def _check_new(session: AsyncSession, job: Job) -> None:
    """Raise `AlreadyInLine` for the second of two presses that would paint the same picture."""

    def recipe(each: Job) -> object:
        return each.kind, each.private, each.settings, {file.name: file.digest for file in each.files}

    if await session.scalar(select(Reply.job_id).where(Reply.message_id == job.reply.message_id)):
        raise AlreadyInLine
    if job.parent_id:
        siblings = await session.scalars(
            select_jobs(Job.parent_id == job.parent_id, Job.finished_at.is_(None))
        )
        if recipe(job) in map(recipe, siblings):
            raise AlreadyInLine


async def _turn(session: AsyncSession, line: Line, owner_id: int) -> float:
    """Return a job's turn by start-time fair queueing: the present one, or where its owner's last ends.

    An empty line's present turn is the clock, so time that was used long ago is forgotten.
    """
    present = min((row.turn for row in line), default=time.time())
    counted = (Job.owner_id == owner_id, Job.state != State.CANCELLED)
    last = await session.scalar(select(Job).where(*counted).order_by(Job.id.desc()).limit(1))
    return max(present, last.turn + (last.seconds or last.expected)) if last else present


def _passes(line: Line, job: Job) -> bool:
    """Return whether a job may pass long ones. Of a batch that came before one, only the first may."""
    first = all(row.owner_id != job.owner_id for row in line)
    return job.cost <= SHORT and (first or any(row.cost > SHORT for row in line))
