"""Places in line and expected waits, from how long this machine's recent jobs took."""

import asyncio
import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from bot.jobs.dispatcher import Dispatcher
from bot.jobs.queue import Queue
from bot.storage.models import Job, State
from nst_engine.requests import Encoded
from nst_engine.settings import Quality

# A small CPU server's seconds. They stand until a job has been timed, and give the ratios between tiers.
UNMEASURED = {Quality.DRAFT: 2.0, Quality.STANDARD: 10.0, Quality.BEST: 50.0}
RECENT_JOBS = 20


@dataclass(frozen=True)
class Outlook:
    """Where a job stands until it ends."""

    place: int  # 1 is the next to start, and 0 is running
    seconds: float | None  # until it is finished; None while no engine is up
    fraction: float = 0.0
    preview: Encoded | None = None


def expected_seconds(quality: Quality, recent: Sequence[Job]) -> float:
    """Going by recent jobs of this quality, or failing that by those of the others."""
    alike = [job for job in recent if job.settings["quality"] == quality] or recent
    paces = [job.seconds / UNMEASURED[job.settings["quality"]] for job in alike if job.seconds]
    return UNMEASURED[quality] * median(paces or [1.0])


class Forecast:
    """Every waiting job's card asks every few seconds, so the rows are read only after a change."""

    def __init__(self, queue: Queue, dispatcher: Dispatcher) -> None:
        self._queue = queue
        self._dispatcher = dispatcher
        self._active: Sequence[Job] = ()
        self._seconds: dict[Quality, float] = {}
        self._stale = True
        self._reading = asyncio.Lock()
        queue.listen(self._on_change)

    async def outlook(self, job_id: int) -> Outlook | None:
        """None if the job has ended."""
        await self._refresh()
        engines = self._dispatcher.ready_engines
        free_at, place = [0.0] * max(engines, 1), 0
        for job in sorted(self._active, key=lambda job: job.state is State.QUEUED):
            run = self._dispatcher.runs.get(job.id)
            fraction = run.fraction if run else 0.0
            place += job.state is State.QUEUED
            finish = free_at[0] + self._seconds[job.settings["quality"]] * (1 - fraction)
            heapq.heapreplace(free_at, finish)
            if job.id == job_id:
                return Outlook(place, finish if engines else None, fraction, run.preview if run else None)
        return None

    def _on_change(self, _: Job) -> None:
        self._stale = True

    async def _refresh(self) -> None:
        async with self._reading:
            while self._stale:
                self._stale = False
                try:
                    self._active = await self._queue.active()
                    recent = await self._queue.recently_done(RECENT_JOBS)
                except BaseException:
                    self._stale = True
                    raise
                self._seconds = {quality: expected_seconds(quality, recent) for quality in Quality}
