"""The one interface through which the bot sees an engine."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from nst_engine.requests import Progress, Request, Result


class EngineLost(Exception):
    """The engine died or hung. The job may be fine, and `start` brings up a new engine."""


@dataclass(frozen=True)
class Ready:
    device: str
    pace: float  # the seconds that it took for each plain step's worth of a trial picture


class Engine(Protocol):
    """Owns one device and renders one request at a time."""

    async def start(self) -> Ready:
        """Load and warm up. Raises `SetupError` or `EngineLost`."""

    async def render(
        self,
        request: Request,
        on_progress: Callable[[Progress], None],
        stop: asyncio.Event,
        frugal: bool = False,
    ) -> Result:
        """Raises `EngineLost` or an `EngineError`, which is `Cancelled` within a step of `stop` being set.

        If another render is under way, that gives way within a step or a tile, and goes on afterwards.
        The first progress comes as soon as the engine turns to this one. A `frugal` one spares memory.
        """

    async def watch(self) -> None:
        """Wait for an idle engine to die, then raise `EngineLost`."""

    async def close(self) -> None:
        """Free the device. This is safe to call in any state."""
