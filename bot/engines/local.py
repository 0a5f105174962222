"""An engine in a child process on this machine."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bot.child import Child, ChildLost
from bot.engines import EngineLost
from bot.engines.protocol import Load, Stop
from nst_engine.errors import EngineError
from nst_engine.requests import Progress, Result, StylizeRequest

STEP_PATIENCE = 300.0  # seconds; the engine reports after every step


class LocalEngine:
    _child: Child

    def __init__(self, device: str, weights: Path | None = None) -> None:
        self._load = Load(device, weights)

    async def start(self) -> str:
        self._child = await Child.start("bot.engines.worker")
        self._child.send(self._load)
        return str(await self._receive(patience=None))  # The first start downloads the weights.

    async def render(
        self, request: StylizeRequest, on_progress: Callable[[Progress], None], stop: asyncio.Event
    ) -> Result:
        async def pass_on_stop() -> None:
            await stop.wait()
            self._child.send(Stop())

        self._child.send(request)
        stopper = asyncio.create_task(pass_on_stop())
        try:
            while not isinstance(message := await self._receive(STEP_PATIENCE), Result):
                on_progress(message)
        finally:
            stopper.cancel()
        return message

    async def watch(self) -> None:
        raise EngineLost(f"it exited with status {await self._child.exited()}")

    async def close(self) -> None:
        if hasattr(self, "_child"):
            await self._child.close()

    async def _receive(self, patience: float | None) -> Any:
        try:
            message = await self._child.receive(patience)
        except ChildLost as error:
            raise EngineLost(*error.args) from None
        if isinstance(message, EngineError):
            raise message
        return message
