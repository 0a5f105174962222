"""Gives each of a fleet's engines a station, and hands queued jobs to whichever asks."""

import asyncio
import logging
from collections.abc import Sequence
from pathlib import Path

from bot.engines import Engine, Fleet, Ready
from bot.jobs.queue import Queue
from bot.jobs.station import Run, Station, persist
from bot.storage.models import Job, State

log = logging.getLogger(__name__)

PAUSED = "Painting is paused by the bot's host"


class Dispatcher:
    def __init__(self, queue: Queue, fleet: Fleet, pause_file: Path) -> None:
        self.runs: dict[int, Run] = {}  # by the id of each running job
        self.paused = pause_file.exists()
        self._queue = queue
        self._fleet = fleet
        self._pause_file = pause_file
        self._engines: Sequence[Engine] = ()
        self._stations: dict[Engine, Station] = {}
        self._changed = asyncio.Event()
        self._claiming = asyncio.Lock()
        self._none_queued = False  # so that many idle engines do not each have to ask
        queue.listen(self._on_change)

    @property
    def ready(self) -> list[Ready]:
        return [station.ready for station in self._stations.values() if station.ready]

    @property
    def stall(self) -> str | None:
        """Why nothing can be painted just now, in words for a member."""
        if self.paused:
            return PAUSED
        return None if self.ready else self._fleet.trouble or "Waiting for the engine to start"

    def pause(self, paused: bool) -> None:
        """It lasts through restarts. The engines are ended, which is what frees all of a GPU's memory."""
        if paused:
            self._pause_file.touch()
        else:
            self._pause_file.unlink(missing_ok=True)
        self.paused = paused
        self._changed.set()
        log.info("Painting is %s.", "paused" if paused else "resumed")

    async def run(self) -> None:
        await persist(self._queue.recover)
        if self.paused:
            log.warning("Painting is paused. The bot's owner can end that with /host resume.")
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._fleet.run(self._on_fleet_change))
            while True:
                await self._changed.wait()
                self._changed.clear()
                wanted = () if self.paused else self._engines
                for engine in self._stations.keys() - wanted:
                    self._stations[engine].dismiss()
                for engine in (engine for engine in wanted if engine not in self._stations):
                    self._stations[engine] = Station(engine, self._queue, self)
                    tasks.create_task(self._staff(engine))

    async def claim(self, passing: bool = False) -> Job | None:
        """The next job, now in `runs`. One may pass a long job only if no engine is free for it."""
        async with self._claiming:
            free = any(station.ready and not station.busy for station in self._stations.values())
            if self._none_queued or (passing and free):
                return None
            self._none_queued = not passing  # unless one is found, or comes meanwhile
            if job := await persist(self._queue.claim, passing):
                self._none_queued = False
            return job

    def note_ready(self) -> None:
        """Sizes are chosen for the slowest engine, since any of them may get the job."""
        self._queue.speed.started(max(ready.pace for ready in self.ready))

    async def _staff(self, engine: Engine) -> None:
        await self._stations[engine].run()
        del self._stations[engine]
        self._changed.set()  # It may be wanted again already.

    def _on_fleet_change(self, engines: Sequence[Engine]) -> None:
        self._engines = engines
        self._changed.set()

    def _on_change(self, job: Job) -> None:
        if job.state is State.RUNNING:
            self.runs[job.id] = Run()
        elif run := self.runs.pop(job.id, None):
            run.stop.set()  # If it was cancelled, its engine has yet to hear.
        if job.state is State.QUEUED:
            self._none_queued = False
        if job.state in (State.QUEUED, State.RUNNING):
            for station in self._stations.values():
                station.wake.set()
