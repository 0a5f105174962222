"""A job while it is on an engine."""

import asyncio
from time import monotonic

from bot.jobs.kinds import Kind
from bot.jobs.queue import SHORT
from bot.storage.models import Job
from nst_engine.spec.requests import Encoded, Progress

LONGEST_STINT = 4.0  # plain steps that a long job gets after giving way, so that it cannot be starved
EARLY = 1 / 3  # Until this much is done, reading the inputs weighs too much for the rate to mean anything.


class Run:
    """How far a running job has come. None of this is stored, because an interrupted job starts over."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.fraction = 0.0
        self.preview: Encoded | None = None
        self.stop = asyncio.Event()
        self.begun = asyncio.Event()
        self._worked = 0.0  # seconds, until it last advanced
        self._since: float | None = monotonic()  # when that was, or None while it gives way

    def update(self, progress: Progress) -> None:
        """Take in the engine's report."""
        self.begun.set()
        if self._since is not None:
            self._worked, self._since = self._worked + monotonic() - self._since, monotonic()
        self.fraction = progress.fraction
        self.preview = progress.preview or self.preview

    def suspend(self) -> None:
        """Stop its clock while another job has its engine."""
        self._since = None

    def resume(self) -> None:
        """Start its clock again."""
        self._since = monotonic()

    def seconds_left(self, expected: float) -> float:
        """Forecast the rest of a job that should take `expected` seconds in all.

        One that overruns is forecast by its own rate, and at no less than it has been silent for.
        """
        silence = 0.0 if self._since is None else monotonic() - self._since
        at_own_rate = (self._worked + silence) / max(self.fraction, EARLY)
        if self.job.kind == Kind.CLIP and self.fraction > EARLY:  # A calm one is far quicker than forecast.
            expected = at_own_rate
        return max(max(expected, at_own_rate) * (1 - self.fraction), silence)


def gives_way(job: Job, fraction: float) -> bool:
    """Say whether a job that is this far on has so much to go that short ones may pass it."""
    return job.cost * (1 - fraction) > SHORT
