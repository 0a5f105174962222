"""A cap on the image process's memory. A thread watches it, since only Linux would enforce a limit."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psutil

INTERVAL = 0.02  # seconds


@contextmanager
def memory_cap(most: int, on_excess: Callable[[], object]) -> Iterator[None]:
    """End this process, after calling `on_excess`, if it comes to hold more than `most` bytes."""
    process, done = psutil.Process(), threading.Event()

    def watch() -> None:
        while not done.wait(INTERVAL):
            if process.memory_info().rss > most:
                on_excess()
                os._exit(1)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
