"""The messages between the bot and a local engine process, besides the engine's own types."""

from dataclasses import dataclass
from pathlib import Path

from nst_engine.requests import Request


@dataclass(frozen=True)
class Load:
    """The first message. The answers are None while weights download, then `Ready` or a `SetupError`."""

    device: str
    weights: Path | None
    network: str


@dataclass(frozen=True)
class Render:
    """The answers are pairs of the ticket and some `Progress`, then a `Result` or an `EngineError`."""

    ticket: int
    request: Request
    frugal: bool


@dataclass(frozen=True)
class Stop:
    """Cancel a request. If it has already ended, nothing happens."""

    ticket: int
