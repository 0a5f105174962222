"""The messages between the bot and its engines, besides the engine's own types."""

from dataclasses import dataclass
from pathlib import Path

from bot.engines import Order


@dataclass(frozen=True)
class Load:
    """The first message. The answers are None while weights download, then `Ready` or a `SetupError`."""

    device: str
    weights: Path | None
    network: str
    sharing: int = 1  # how many engines divide the CPU's cores


@dataclass(frozen=True)
class Render:
    """The answers are pairs of the ticket and some `Progress`, then a `Result` or an `EngineError`."""

    ticket: int
    order: Order


@dataclass(frozen=True)
class Stop:
    """Cancel a request. If it has already ended, nothing happens."""

    ticket: int


@dataclass(frozen=True)
class Survey:
    cards: list[str]  # the CUDA devices that can be used
    idle_gpu: str | None  # if there is a GPU that torch cannot use, why, and what to do


@dataclass(frozen=True)
class Slot:
    """Room for one engine on a cluster. Sent to the relay, it starts one there."""

    node: str
    number: int
    gpus: int
    cpus: int


@dataclass(frozen=True)
class Gone:
    """From the relay: that engine has died. To it: end that engine."""

    reason: str = ""
