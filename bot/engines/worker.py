"""The engine process. An error that the engine does not expect ends it, and the bot starts another."""

import queue
import sys
import threading
from functools import partial
from typing import Any

import psutil

from bot.child import Parent
from bot.engines.protocol import Stop
from nst_engine.errors import Cancelled, EngineError, SetupError
from nst_engine.requests import Progress


class Inbox:
    """Pairs each message with an event of its own, so that a late `Stop` cannot reach the next request."""

    def __init__(self) -> None:
        self.messages: queue.SimpleQueue[tuple[Any, threading.Event]] = queue.SimpleQueue()
        self._stop = threading.Event()

    def put(self, message: object) -> None:
        if isinstance(message, Stop):
            self._stop.set()
        else:
            self._stop = threading.Event()
            self.messages.put((message, self._stop))


def report(parent: Parent, stop: threading.Event, progress: Progress) -> None:
    if stop.is_set():
        raise Cancelled
    parent.send(progress)


def main() -> None:
    # The bot, and whatever else the host runs, come first. Threads inherit this, so it precedes them all.
    process = psutil.Process()
    if sys.platform == "win32":
        process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        process.nice(max(process.nice(), 10))
    inbox = Inbox()
    parent = Parent(inbox.put)
    load, _ = inbox.messages.get()

    from nst_engine.engine import Engine  # slow, so the pipe is being watched by now

    try:
        engine = Engine(load.device, load.weights)
    except SetupError as error:
        parent.send(error)
        threading.Event().wait()  # until the bot has read that and ends this process
    parent.send(str(engine.device))
    while True:
        request, stop = inbox.messages.get()
        try:
            parent.send(engine.render(request, partial(report, parent, stop), previews=True))
        except EngineError as error:
            parent.send(error)


if __name__ == "__main__":
    main()
