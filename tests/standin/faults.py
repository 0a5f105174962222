"""Failures and stalls that a test plans for the bot's requests."""

import asyncio
from dataclasses import dataclass, field

from .calls import Call
from .clock import Signal

KINDS = ("callback", "download", "edit", "followup", "delete", "channel_edit", "channel_send")


@dataclass
class Request:
    """What the bot asked for."""

    kind: str | None
    path: dict = field(repr=False)
    payload: dict | list = field(default_factory=dict)
    uploads: dict = field(default_factory=dict, repr=False)  # index -> (name, bytes)
    query: dict = field(default_factory=dict, repr=False)
    call: Call | None = field(default=None, repr=False)  # Set where an interaction token is used.
    at: float = 0.0

    @property
    def filenames(self):
        if self.kind == "download":
            return [self.path["filename"]]
        return [name for name, _ in self.uploads.values()]


class Hold:
    def __init__(self, applied, outlives_sender):
        self.applied = applied
        self.outlives_sender = outlives_sender
        self._reached = False
        self._changed = Signal()
        self._released = asyncio.Event()

    async def reached(self, timeout=60):
        await self._changed.until(lambda: self._reached, timeout, lambda: "no request has met the hold")

    def release(self):
        self._released.set()

    async def stall(self):
        self._reached = True
        self._changed.notify()
        await self._released.wait()
        await asyncio.sleep(0.05)  # Lets the loop notice a client that was killed just before the release.


class Plan:
    """Things waiting for a matching request, each to be used once."""

    def __init__(self):
        self._waiting = []

    def add(self, kind, when, thing):
        if kind not in KINDS:
            raise ValueError(f"{kind!r} is not one of {KINDS}")
        self._waiting.append((kind, when, thing))

    def clear(self):
        self._waiting.clear()

    def take(self, request):
        for index, (kind, when, thing) in enumerate(self._waiting):
            if kind == request.kind and (when is None or when(request)):
                del self._waiting[index]
                return thing
        return None
