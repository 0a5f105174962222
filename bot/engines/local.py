"""An engine in a child process on this machine."""

import asyncio
import itertools
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bot.child import Child, ChildLost
from bot.engines import EngineLost, Ready
from bot.engines.protocol import Load, Render, Stop
from nst_engine.errors import EngineError
from nst_engine.networks import Network
from nst_engine.requests import Progress, Request, Result

LOAD_PATIENCE = 300.0
STEP_PATIENCE = 120.0  # seconds; the engine reports after every step


class LocalEngine:
    _child: Child

    def __init__(self, device: str, weights: Path | None = None, network: str = Network.VGG16) -> None:
        self._load = Load(device, weights, network)
        self._tickets = itertools.count()
        self._answers: dict[int, deque[Any]] = {}
        self._reading = asyncio.Lock()

    async def start(self) -> Ready:
        self._child = await Child.start("bot.engines.worker")
        self._child.send(self._load)
        ready: Ready | None = None
        while not ready:
            ready = _unless_error(await self._receive(LOAD_PATIENCE))
        return ready

    async def render(
        self,
        request: Request,
        on_progress: Callable[[Progress], None],
        stop: asyncio.Event,
        frugal: bool = False,
    ) -> Result:
        async def pass_on_stop() -> None:
            await stop.wait()
            self._child.send(Stop(ticket))

        ticket = next(self._tickets)
        self._answers[ticket] = deque()
        self._child.send(Render(ticket, request, frugal))
        stopper = asyncio.create_task(pass_on_stop())
        try:
            while not isinstance(message := await self._answer_to(ticket), Result):
                on_progress(message)
        finally:
            stopper.cancel()
            del self._answers[ticket]
        return message

    async def watch(self) -> None:
        raise EngineLost(f"it exited with status {await self._child.exited()}")

    async def close(self) -> None:
        if hasattr(self, "_child"):
            await self._child.close()

    async def _answer_to(self, ticket: int) -> Any:
        """Renders take turns at the one pipe, and pass on what is not theirs."""
        own = self._answers[ticket]
        while not own:
            async with self._reading:
                if not own:
                    addressee, message = await self._receive(STEP_PATIENCE)
                    self._answers.get(addressee, deque()).append(message)
        return _unless_error(own.popleft())

    async def _receive(self, patience: float) -> Any:
        try:
            return await self._child.receive(patience)
        except ChildLost as error:
            raise EngineLost(*error.args) from None


def _unless_error(message: Any) -> Any:
    if isinstance(message, EngineError):
        raise message
    return message
