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
