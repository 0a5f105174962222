"""Feeds queued jobs to the engines, and replaces an engine that dies."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import ParamSpec, TypeVar

from sqlalchemy.exc import OperationalError

from bot.engines import Engine, EngineLost
from bot.jobs.kinds import REQUEST_BUILDERS
from bot.jobs.queue import Queue
from bot.storage.files import FileStore
from bot.storage.models import Job, State
from bot.waiting import first_of, growing_pauses
from nst_engine.errors import Cancelled, EngineError, SetupError
from nst_engine.requests import Encoded, Progress

log = logging.getLogger(__name__)

LONGEST_PAUSE = 300.0  # seconds between tries

_P = ParamSpec("_P")
_T = TypeVar("_T")


@dataclass
class Run:
    """A job on an engine. None of this is stored, because an interrupted job starts over."""

    fraction: float = 0.0
    preview: Encoded | None = None
    stop: asyncio.Event = field(default_factory=asyncio.Event)

    def update(self, progress: Progress) -> None:
        self.fraction = progress.fraction
        self.preview = progress.preview or self.preview


class Dispatcher:
    def __init__(self, queue: Queue, files: FileStore, engines: Sequence[Engine]) -> None:
        self._queue = queue
        self._files = files
        self._wake = {engine: asyncio.Event() for engine in engines}
        self.runs: dict[int, Run] = {}
        self.ready_engines = 0
        queue.listen(self._on_change)

    async def run(self) -> None:
        await self._queue.recover()
        await first_of(*map(self._keep_running, self._wake))

    def _on_change(self, job: Job) -> None:
        if job.state is State.QUEUED:
            for wake in self._wake.values():
                wake.set()
        elif job.state is State.CANCELLED and job.id in self.runs:
            self.runs[job.id].stop.set()

    async def _keep_running(self, engine: Engine) -> None:
        pauses = growing_pauses(LONGEST_PAUSE)
        while True:
            try:
                log.info("The engine is ready on %s.", await engine.start())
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
                    await self._render(engine, job)
                else:
                    await first_of(self._wake[engine].wait(), engine.watch())
        finally:
            self.ready_engines -= 1

    async def _render(self, engine: Engine, job: Job) -> None:
        run = self.runs[job.id] = Run()  # before any await, so that no cancellation slips past
        try:
            inputs = {file.name: await self._files.get(file.digest) for file in job.inputs}
            result = await engine.render(
                REQUEST_BUILDERS[job.kind](job.settings, inputs), run.update, run.stop
            )
        except Cancelled:
            log.info("Job %d was cancelled.", job.id)
        except EngineLost:
            await _persist(self._queue.requeue, job.id)
            raise
        except EngineError as error:
            log.warning("Job %d failed. %s", job.id, error)
            await _persist(self._queue.fail, job.id, str(error))
        except OSError as error:
            log.error("Job %d failed, as its files cannot be read: %s", job.id, error)
            await _persist(self._queue.fail, job.id, "Its files are no longer on the host's disk.")
        else:
            await _persist(self._queue.finish, job.id, {"picture": result.picture}, result.seconds)
            log.info("Job %d took %.1f s.", job.id, result.seconds)
        finally:
            if self.runs.get(job.id) is run:  # Another engine may have taken it over already.
                del self.runs[job.id]


async def _persist(change: Callable[_P, Awaitable[_T]], *args: _P.args, **kwargs: _P.kwargs) -> _T:
    """Wait out a full disk or a locked database, rather than lose a picture that has been painted."""
    pauses = growing_pauses(LONGEST_PAUSE)
    while True:
        try:
            return await change(*args, **kwargs)
        except (OSError, OperationalError) as error:
            log.error("The data folder cannot be written. Trying again shortly. %s", error)
            await asyncio.sleep(next(pauses))
