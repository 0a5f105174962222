"""Small tools for waiting in asyncio."""

import asyncio
from collections.abc import Coroutine, Iterator
from typing import Any


async def first_of(*work: Coroutine[Any, Any, Any]) -> None:
    """Run these until one ends, then cancel the rest and let them clean up. Its error, if any, is raised."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()


def growing_pauses(longest: float) -> Iterator[float]:
    """Seconds to wait between tries: 1, 2, 4 and so on, up to `longest`."""
    pause = 1.0
    while True:
        yield pause
        pause = min(pause * 2, longest)


class Allowance:
    """An amount that tasks take shares of, in turn, and each keep until they end."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._held: dict[object, int] = {}
        self._line = asyncio.Lock()
        self._freed = asyncio.Event()

    async def hold(self, amount: int) -> None:
        """A task that holds some already does not wait for more, or two could wait for each other."""
        task = asyncio.current_task()
        assert task
        if task not in self._held:
            async with self._line:
                while self._held and sum(self._held.values()) + amount > self._total:
                    self._freed.clear()
                    await self._freed.wait()
            self._held[task] = 0
            task.add_done_callback(self._release)
        self._held[task] += amount

    def _release(self, task: object) -> None:
        del self._held[task]
        self._freed.set()
