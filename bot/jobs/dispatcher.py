"""Feeds queued jobs to the engines, lets short ones through long ones, and replaces an engine that dies."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import ParamSpec, TypeVar

from sqlalchemy.exc import OperationalError

from bot.engines import Engine, EngineLost
from bot.jobs.queue import SHORT, Queue
from bot.storage.models import ACTIVE, Job, State
from bot.waiting import first_of, growing_pauses
from nst_engine.errors import Cancelled, EngineError, SetupError
from nst_engine.requests import Encoded, Progress

log = logging.getLogger(__name__)

LONGEST_PAUSE = 300.0  # seconds between tries at starting an engine
LONGEST_DISK_PAUSE = 8.0
LONGEST_STINT = 4.0  # plain steps that a long job gets after giving way, so that it cannot be starved

_P = ParamSpec("_P")
_T = TypeVar("_T")


@dataclass
class Run:
    """A job on an engine. None of this is stored, because an interrupted job starts over."""

    fraction: float = 0.0
    preview: Encoded | None = None
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    begun: asyncio.Event = field(default_factory=asyncio.Event)

    def update(self, progress: Progress) -> None:
        self.begun.set()
        self.fraction = progress.fraction
        self.preview = progress.preview or self.preview


def gives_way(job: Job, run: Run | None) -> bool:
    return job.cost * (1 - (run.fraction if run else 0)) > SHORT


class Dispatcher:
    def __init__(self, queue: Queue, engines: Sequence[Engine]) -> None:
        self._queue = queue
        self._wake = {engine: asyncio.Event() for engine in engines}
        self.runs: dict[int, Run] = {}
        self._at_work: dict[Engine, Run] = {}  # what each was last heard from, and so is to blame for a crash
        self.ready_engines = 0
        self._busy_engines = 0
        queue.listen(self._on_change)

    async def run(self) -> None:
        await _persist(self._queue.recover)
        await first_of(*map(self._keep_running, self._wake))

    def _on_change(self, job: Job) -> None:
        if job.state in ACTIVE:
            for wake in self._wake.values():
                wake.set()
        elif job.state is State.CANCELLED and job.id in self.runs:
            self.runs[job.id].stop.set()

    async def _keep_running(self, engine: Engine) -> None:
        pauses = growing_pauses(LONGEST_PAUSE)
        while True:
            try:
                ready = await engine.start()
                self._queue.speed.started(ready.pace)
                log.info("The engine is ready on %s.", ready.device)
                pauses = growing_pauses(LONGEST_PAUSE)
                await self._feed(engine)
            except (SetupError, OSError) as error:
                log.error("The engine cannot start, so jobs will wait. %s", error)
            except EngineLost as error:
                log.warning("The engine was lost: %s. Starting another.", error)
            finally:
                await engine.close()
            await asyncio.sleep(next(pauses))

    async def _feed(self, engine: Engine) -> None:
        self.ready_engines += 1
        try:
            while True:
                self._wake[engine].clear()
                if job := await _persist(self._queue.claim):
                    await self._see_through(engine, job)
                else:
                    await first_of(self._wake[engine].wait(), engine.watch())
        finally:
            self.ready_engines -= 1

    async def _see_through(self, engine: Engine, job: Job) -> None:
        run, wake = Run(), self._wake[engine]
        rendering = asyncio.create_task(self._render(engine, job, run))
        self._busy_engines += 1
        try:
            await first_of(run.begun.wait(), asyncio.wait([rendering]))
            while gives_way(job, run) and not rendering.done():
                wake.clear()
                no_other = self._busy_engines >= self.ready_engines
                if no_other and (short := await _persist(self._queue.claim, passing=True)):
                    await self._render(engine, short, Run())
                    await asyncio.wait(
                        [rendering], timeout=min(short.cost, LONGEST_STINT) * self._queue.speed.pace
                    )
                else:
                    await first_of(wake.wait(), asyncio.wait([rendering]))
            await rendering
        except EngineLost:
            await rendering  # It was lost too, and has to be put back in line.
            raise
        finally:
            self._busy_engines -= 1
            rendering.cancel()
            await asyncio.gather(rendering, return_exceptions=True)

    async def _render(self, engine: Engine, job: Job, run: Run) -> None:
        def update(progress: Progress) -> None:
            self._at_work[engine] = run
            run.update(progress)

        self.runs[job.id] = run
        try:
            current = await _persist(self._queue.get, job.id)  # It may have been cancelled just now.
            if not (current and current.state is State.RUNNING):
                return
            # What killed the last engine may have been the system, for want of memory.
            request, frugal = await self._queue.request_of(job), job.crashes > 0
            result = await engine.render(request, update, run.stop, frugal)
        except Cancelled:
            log.info("Job %d was cancelled.", job.id)
            await _persist(self._queue.charge, job, job.expected * run.fraction)
        except EngineLost:
            await _persist(self._queue.requeue, job.id, suspect=self._at_work.get(engine) is run)
            raise
        except EngineError as error:
            log.warning("Job %d failed. %s", job.id, error)
            await _persist(self._queue.fail, job.id, str(error))
        except (OSError, ValueError) as error:
            log.error("Job %d failed, as it cannot be read: %s", job.id, error)
            await _persist(self._queue.fail, job.id, "Its files are no longer on the host's disk.")
        else:
            await _persist(
                self._queue.finish, job.id, {"picture": result.picture, **result.extras}, result.seconds
            )
            await _persist(self._queue.charge, job, result.seconds)
            log.info("Job %d took %.1f s.", job.id, result.seconds)
        finally:
            if self.runs.get(job.id) is run:  # Another engine may have taken it over already.
                del self.runs[job.id]


async def _persist(change: Callable[_P, Awaitable[_T]], *args: _P.args, **kwargs: _P.kwargs) -> _T:
    """Wait out a full disk or a locked database, rather than lose a picture that has been painted."""
    pauses = growing_pauses(LONGEST_DISK_PAUSE)
    while True:
        try:
            return await change(*args, **kwargs)
        except (OSError, OperationalError) as error:
            log.error("The data folder cannot be written. Trying again shortly. %s", error)
            await asyncio.sleep(next(pauses))
