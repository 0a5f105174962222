"""Deletes the messages of what has been deleted, through Discord's faults and the bot's restarts."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence

from bot.chat.delivery.editor import Editor
from bot.chat.ui.text import link
from bot.storage.database import FAULTS
from bot.storage.models import Takedown
from bot.studio.deleting import Deleter
from bot.waiting import growing_pauses

log = logging.getLogger(__name__)

PATIENCE = 30.0  # seconds, after which a member is told of the messages that are still there
LONGEST_PAUSE = 60.0
MOST_LINKS = 10


class Takedowns:
    """Carries out each stored `Takedown` in a task of its own, and then deletes its row."""

    def __init__(self, deleter: Deleter, editor: Editor) -> None:
        self._deleter = deleter
        self._editor = editor
        self._tasks: set[asyncio.Task[bool]] = set()

    async def start(self, redraw: Callable[[int], Awaitable[bool]]) -> None:
        """Take up whatever the last run left. Call it once logged in, and before any interaction.

        `redraw` brings a challenge's winners up to date, and returns False if their message has to go.
        """
        self._redraw = redraw
        try:
            await self._deleter.drop_unsent_posts()
        except FAULTS as error:
            log.error("Unfinished posts will be removed at the next start. %s", error)
        for takedown in await self._deleter.takedowns():
            self._begin(takedown)

    async def carry_out(self, takedowns: Sequence[Takedown]) -> str:
        """Delete these messages, and return a sentence that links to any that are left in public."""
        tasks = {self._begin(takedown): takedown for takedown in takedowns}
        if tasks:
            await asyncio.wait(tasks, timeout=PATIENCE)
        left = [
            link(each.guild_id, each.channel_id, each.message_id)
            for task, each in tasks.items()
            if each.message_id and not each.needs_token and not (task.done() and task.result())
        ]
        if not left:
            return ""
        more = f" and {len(left) - MOST_LINKS} more" if len(left) > MOST_LINKS else ""
        return f" I could not delete {' '.join(left[:MOST_LINKS])}{more}, but a moderator there can."

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _begin(self, takedown: Takedown) -> asyncio.Task[bool]:
        task = asyncio.create_task(self._persist(takedown))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _persist(self, takedown: Takedown) -> bool:
        """Try until the message is gone or Discord refuses for good, and return whether it is gone."""
        pauses = growing_pauses(LONGEST_PAUSE)
        while True:
            try:
                gone = bool(takedown.challenge_id and await self._redraw(takedown.challenge_id))
                gone = gone or await self._editor.delete(takedown)
                await self._deleter.close(takedown)
                return gone
            except Exception as error:  # Whatever it was, the message must not be left.
                log.warning("A message could not be deleted yet: %r", error)
                await asyncio.sleep(next(pauses))
