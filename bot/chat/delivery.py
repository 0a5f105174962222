"""Keeps each job's message in step with its row, until the message shows how the job ended."""

import asyncio
import logging
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.chat.cards import Card
from bot.chat.editor import Editor, PictureRefused, Unreachable
from bot.chat.job_card import outcome_card, progress_card
from bot.storage.models import ACTIVE, Job
from bot.studio.assembly import Studio
from bot.waiting import growing_pauses

log = logging.getLogger(__name__)

EDIT_INTERVAL = 2.0  # seconds, for a running job and for each place that a queued one is from the front
LONGEST_INTERVAL = 30.0
LONGEST_PAUSE = 300.0  # between tries after a failure
MENTION_AFTER = 60.0  # seconds, by when its owner has likely looked away


@dataclass
class _Shown:
    """What a running job's message holds, so that an edit that would change nothing is not sent."""

    card: Card | None = None
    previews: bool = True  # False once Discord has refused one


class Delivery:
    """One task a job, so one edit is in flight at a time and the result never waits behind old previews."""

    def __init__(self, studio: Studio, editor: Editor) -> None:
        self._queue = studio.queue
        self._replies = studio.replies
        self._files = studio.files
        self._forecast = studio.forecast
        self._editor = editor
        self._followed: dict[int, tuple[asyncio.Task[None], asyncio.Event]] = {}

    async def start(self) -> None:
        """Call once logged in. This takes up whatever the last run left undelivered."""
        self._queue.listen(lambda job: self.follow(job.id))
        for job_id in await self._replies.pending():
            self.follow(job_id)

    def follow(self, job_id: int) -> None:
        """Bring this job's message up to date now, and keep it so."""
        if job_id not in self._followed:
            changed = asyncio.Event()
            self._followed[job_id] = asyncio.create_task(self._follow(job_id, changed)), changed
        self._followed[job_id][1].set()

    async def settle(self, job_ids: Collection[int], patience: float) -> None:
        """Wait for these jobs' messages to show how they ended."""
        if tasks := [self._followed[job_id][0] for job_id in job_ids if job_id in self._followed]:
            await asyncio.wait(tasks, timeout=patience)

    async def close(self) -> None:
        tasks = [task for task, _ in self._followed.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _follow(self, job_id: int, changed: asyncio.Event) -> None:
        message = _Shown()
        pauses = growing_pauses(LONGEST_PAUSE)
        while True:
            changed.clear()
            try:
                pause = await self._update(job_id, message)
                pauses = growing_pauses(LONGEST_PAUSE)
            except Exception as error:  # Whatever it was, the picture must not be dropped.
                pause = next(pauses)
                log.warning(
                    "Job %d's message will be tried again in %.0f s: %s: %s",
                    job_id,
                    pause,
                    type(error).__name__,
                    error,
                )
            if pause is None and not changed.is_set():
                del self._followed[job_id]
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), pause)

    async def _update(self, job_id: int, message: _Shown) -> float | None:
        """Returns how long to wait before the next update, or None to leave that to `follow`."""
        job = await self._queue.get(job_id)
        if not (job and job.reply.pending):
            return None
        if job.state in ACTIVE:
            return await self._show_progress(job, message)
        try:
            await self._show_outcome(job)
        except Unreachable as error:
            log.info("Job %d's message cannot be edited: %s. Its result is kept.", job_id, error)
            await self._replies.close(job.reply, delivered=False)
        return None

    async def _show_progress(self, job: Job, message: _Shown) -> float | None:
        outlook = await self._forecast.outlook(job.id)
        if not outlook:  # It ended a moment ago.
            return 0.0
        card = progress_card(job, outlook if message.previews else replace(outlook, preview=None))
        if card != message.card:
            try:
                await self._editor.show(job, card)
            except PictureRefused:
                message.previews = False
            except Unreachable:
                return None  # The reply stays pending, so the job's next change of state gets its own try.
            message.card = card
        return min(EDIT_INTERVAL * max(outlook.place, 1), LONGEST_INTERVAL)

    async def _show_outcome(self, job: Job) -> None:
        card = await outcome_card(job, self._files)
        try:
            await self._editor.show(job, card)
        except PictureRefused as error:
            await self._editor.show(job, Card(f"{card.text}\n{error}", rows=card.rows))
            await self._replies.close(job.reply, delivered=False)
        else:
            if card.pictures and not job.reply.mentioned and time.time() - job.created_at > MENTION_AFTER:
                await self._editor.mention(job)
            await self._replies.close(job.reply, delivered=True)
