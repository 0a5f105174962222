"""The one interface through which the bot sees an engine."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from nst_engine.requests import Progress, Result, StylizeRequest


class EngineLost(Exception):
    """The engine died or hung. The job may be fine, and `start` brings up a new engine."""


class Engine(Protocol):
    """Owns one device and renders one request at a time."""

    async def start(self) -> str:
        """Load and warm up, and describe the device. Raises `SetupError` or `EngineLost`."""

    async def render(
        self, request: StylizeRequest, on_progress: Callable[[Progress], None], stop: asyncio.Event
    ) -> Result:
        """Raises `EngineLost` or an `EngineError`, which is `Cancelled` within a step of `stop` being set."""

    async def watch(self) -> None:
        """Wait for an idle engine to die, then raise `EngineLost`."""

    async def close(self) -> None:
        """Free the device. This is safe to call in any state."""
