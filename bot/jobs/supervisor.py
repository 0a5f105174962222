"""Supervises one engine: replaces it when it dies, feeds it jobs, and lets short ones through long ones."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot import metrics
from bot.engines import CutOff, EngineHandle, EngineLost, Order, Ready
from bot.jobs.queue import Queue
from bot.jobs.run import LONGEST_STINT, Run, gives_way
from bot.logs import about_job
from bot.storage.database import FAULTS
from bot.storage.models import Job
from bot.waiting import first_of, growing_pauses
from nst_engine.errors import Cancelled, EngineError, SetupError
from nst_engine.spec.requests import Progress, Result

log = logging.getLogger(__name__)

LONGEST_PAUSE = 300.0  # seconds between tries at starting an engine
LONGEST_DISK_PAUSE = 8.0


class Supervisor:
    """Keeps one engine running and fed.

    `claim` gives it the next job, or with True, the next that may pass a long one. `on_ready` is called each
    time that the engine has loaded.
    """

    def __init__(
        self,
        engine: EngineHandle,
        queue: Queue,
        claim: Callable[[bool], Awaitable[Run | None]],
        on_ready: Callable[[], None],
    ) -> None:
        self.ready: Ready | None = None
        self.busy = False
        self.wake = asyncio.Event()
        self._engine = engine
        self._queue = queue
        self._claim = claim
        self._on_ready = on_ready
        self._dismissed = asyncio.Event()
        self._at_work: Run | None = None  # the one that was last heard from, and so is to blame for a crash
        self._tasks = asyncio.TaskGroup()
        self._storing: asyncio.Task[None] | None = None

    def dismiss(self) -> None:
        """End the engine now. `run` then puts its jobs back in line, and returns."""
        self._dismissed.set()
        self._engine.kill()

    async def run(self) -> None:
        """Work until dismissed, and until the last result is stored."""
        async with self._tasks:
            await self._keep_running()

    async def _keep_running(self) -> None:
        pauses = growing_pauses(LONGEST_PAUSE)
        while not self._dismissed.is_set():
            try:
                await first_of(self._start(), self._dismissed.wait())
                pauses = growing_pauses(LONGEST_PAUSE)
                await self._feed()
            except (SetupError, OSError) as error:
                log.error("The engine cannot start, so jobs will wait. %s", error)
            except EngineLost as error:
                if not self._dismissed.is_set():
                    log.warning("The engine was lost: %s. Starting another.", error)
                    metrics.ENGINES_LOST.inc()
            finally:
                self.ready = None
                await self._engine.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._dismissed.wait(), next(pauses))

    async def _start(self) -> None:
        self.ready = await self._engine.start()
        self._on_ready()
        log.info("The engine is ready on %s.", self.ready.device)

    async def _feed(self) -> None:
        while not self._dismissed.is_set():
            self.wake.clear()
            if run := await self._claim(False):
                await self._see_through(run)
            else:
                await first_of(self.wake.wait(), self._engine.watch())

    async def _see_through(self, run: Run) -> None:
        """Render a job, and meanwhile any short ones that may pass it."""
        rendering = asyncio.create_task(self._render(run))
        self.busy = True
        try:
            if gives_way(run.job, run.fraction):
                await first_of(run.begun.wait(), asyncio.wait([rendering]))
            while gives_way(run.job, run.fraction) and not rendering.done():
                self.wake.clear()
                if short := await self._claim(True):
                    run.suspend()
                    await self._render(short)
                    run.resume()
                    await asyncio.wait(
                        [rendering], timeout=min(short.job.cost, LONGEST_STINT) * self._queue.speed.pace
                    )
                else:
                    await first_of(self.wake.wait(), asyncio.wait([rendering]))
            await rendering
        except EngineLost:
            await rendering  # It was lost too, and has to be put back in line.
            raise
        finally:
            self.busy = False
            rendering.cancel()
            await asyncio.gather(rendering, return_exceptions=True)

    async def _render(self, run: Run) -> None:
        """Render a job, and record its outcome, or put it back in line if the engine is lost."""
        job = run.job

        def update(progress: Progress) -> None:
            self._at_work = run
            run.update(progress)

        with about_job(job.id):
            try:
                # What killed the last engine may have been the system, for want of memory.
                order = Order(job.id, await self._queue.request_of(job), frugal=job.crashes > 0)
                result = await self._engine.render(order, update, run.stop)
            except Cancelled:
                log.info("It was cancelled.")
                await persist(self._queue.charge, job, job.expected * run.fraction)
            except EngineLost as error:
                blameless = self._dismissed.is_set() or isinstance(error, CutOff) or self._at_work is not run
                log.info("It was interrupted.")
                await persist(self._queue.requeue, job.id, suspect=not blameless)
                raise
            except EngineError as error:
                log.warning("It failed. %s", error)
                await persist(self._queue.fail, job.id, str(error))
            except (OSError, ValueError) as error:
                log.error("It failed, as it cannot be read: %s", error)
                await persist(self._queue.fail, job.id, "Its files are no longer on the host's disk.")
            else:
                # The engine goes on to the next while this is stored, but gets no further ahead than that.
                earlier, self._storing = self._storing, self._tasks.create_task(self._store(job, result))
                if earlier:
                    await earlier

    async def _store(self, job: Job, result: Result) -> None:
        outputs = {"picture": result.picture, **result.extras}
        await persist(self._queue.finish, job.id, outputs, result.seconds, result.has_subject)
        log.info("It took %.1f s.", result.seconds)


async def persist[**P, T](change: Callable[P, Awaitable[T]], *args: P.args, **kwargs: P.kwargs) -> T:
    """Wait out a full disk or a locked database, rather than lose a picture that has been painted."""
    pauses = growing_pauses(LONGEST_DISK_PAUSE)
    while True:
        try:
            return await change(*args, **kwargs)
        except (OSError, *FAULTS) as error:
            log.error("The data folder cannot be written. Trying again shortly. %s", error)
            await asyncio.sleep(next(pauses))
