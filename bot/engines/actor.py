"""An engine as a Ray actor: the same worker, with Ray's calls in place of its pipes."""

import logging
import os
import queue
import threading
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from bot.engines.protocol import Load
from bot.engines.worker import Inbox, work
from bot.logs import start_logging
from nst_engine.errors import SetupError

log = logging.getLogger(__name__)


class Actor:
    """It needs two threads, since `receive` blocks."""

    def __init__(self, release: str) -> None:
        start_logging()
        self._inbox = Inbox()
        self._outbox: queue.SimpleQueue[object] = queue.SimpleQueue()
        if (own := version("impasto")) != release:
            self._outbox.put(
                SetupError(f"A node has Impasto {own}, and the bot {release}. Install the same.")
            )
        else:
            threading.Thread(target=self._work, daemon=True).start()

    def send(self, message: object) -> None:
        if isinstance(message, Load) and (weights := os.environ.get("IMPASTO_WEIGHTS")):
            message = replace(message, weights=Path(weights))  # Each node has a disk of its own.
        self._inbox.put(message)

    def receive(self) -> list[object]:
        messages = [self._outbox.get()]
        return messages + [self._outbox.get() for _ in range(self._outbox.qsize())]

    def _work(self) -> None:
        try:
            work(self._inbox, self._outbox.put)
        except BaseException:
            log.exception("The engine has stopped on an error.")
            os._exit(1)
