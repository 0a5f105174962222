"""The messages between the bot and a local engine process, besides the engine's own types."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Load:
    """The first message. The answer is a description of the device, or a `SetupError`."""

    device: str
    weights: Path | None


@dataclass(frozen=True)
class Stop:
    """Cancel the request sent last. If that has already ended, nothing happens."""
