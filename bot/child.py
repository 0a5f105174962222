"""A child process that trades pickled messages with the bot, and cannot outlive it.

The child reads its pipe all the time. However the bot ends, the system closes that pipe, and the child
exits at once. `Child` is the bot's side and `Parent` the child's.
"""

import asyncio
import os
import pickle
import signal
import struct
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from bot.logs import start_logging

_LENGTH = struct.Struct("!Q")


class ChildLost(Exception):
    """The child died, or stopped answering and was ended."""


def _frame(message: object) -> bytes:
    data = pickle.dumps(message)
    return _LENGTH.pack(len(data)) + data


class Child:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process, self._writer, self._reader = process, process.stdin, process.stdout

    @classmethod
    async def start(cls, module: str) -> Self:
        environment = {name: value for name, value in os.environ.items() if name.upper() != "DISCORD_TOKEN"}
        pipe = asyncio.subprocess.PIPE
        command = (sys.executable, "-P", "-m", module)  # -P: never import from the working folder
        return cls(await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, env=environment))

    @property
    def alive(self) -> bool:
        return self._process.returncode is None

    def send(self, message: object) -> None:
        """If the child is dead, the next `receive` says so."""
        self._writer.write(_frame(message))

    async def receive(self, patience: float | None) -> Any:
        """The next message. A child that is silent for `patience` seconds is ended."""
        try:
            async with asyncio.timeout(patience):
                (length,) = _LENGTH.unpack(await self._reader.readexactly(_LENGTH.size))
                return pickle.loads(await self._reader.readexactly(length))
        except asyncio.IncompleteReadError:
            raise ChildLost(f"it exited with status {await self.exited()}") from None
        except TimeoutError:
            await self.close()
            raise ChildLost(f"it was silent for {patience:.0f} seconds") from None

    async def exited(self) -> int:
        return await self._process.wait()

    async def close(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        self._writer.close()
        await self._reader.read()  # The exit is not reported while output lies unread.
        await self.exited()


class Parent:
    """Make this before any slow import. `on_message` is called on a thread of its own."""

    def __init__(self, on_message: Callable[[Any], None]) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the bot decides.
        start_logging()
        # Move the pipes off the standard streams, where a library's stray output would corrupt them.
        self._reader, self._writer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        threading.Thread(target=self._listen, args=(on_message,), daemon=True).start()

    def send(self, message: object) -> None:
        try:
            self._writer.write(_frame(message))
            self._writer.flush()
        except OSError:
            os._exit(0)

    def _listen(self, on_message: Callable[[Any], None]) -> None:
        try:
            while header := self._reader.read(_LENGTH.size):
                on_message(pickle.loads(self._reader.read(*_LENGTH.unpack(header))))
        finally:
            os._exit(0)
