"""The base of every clip writer, which keeps time and encodes a frame once its length is known."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

from PIL import Image, ImageChops

from nst_engine.clips.sound import Sound
from nst_engine.spec.requests import Encoded

type Box = tuple[int, int, int, int]

LOSSLESS = 100  # the quality at which a WebP loses nothing


class Writer(ABC):
    """Encodes frames as they come, all of one size and mode. Use it in a `with` statement.

    `plays` is 0 for an endless loop, and `quality` is out of 100.
    """

    extension: ClassVar[str]
    tick: ClassVar[int] = 1  # milliseconds. The format counts time in these.
    shortest: ClassVar[int] = 1  # milliseconds. Viewers would slow a briefer frame down.

    size: tuple[int, int]  # as written

    def __init__(self, plays: int, sound: Sound | None, quality: int) -> None:
        self._plays, self._sound, self._quality = min(plays, 2**16 - 1), sound, quality
        self._held: Image.Image | None = None
        self._added = self._written = 0  # milliseconds

    def add(self, image: Image.Image, milliseconds: int) -> None:
        """Add the next frame. If the one before is shorter than `shortest`, that one is extended instead."""
        if self._held is None:
            self.size, self._held = image.size, image
        elif self._owed() >= self.shortest:
            self._flush(self._held)
            self._held = image
        self._added += milliseconds

    def finish(self) -> Encoded:
        """Return the file."""
        if self._held is None:
            raise ValueError("A clip needs at least one frame.")
        self._flush(self._held)
        return Encoded(self._assemble(), self.extension)

    def close(self) -> None:
        """Let go of what the encoder holds."""
        self._held = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @abstractmethod
    def _encode(self, image: Image.Image, milliseconds: int) -> None:
        """Encode a frame that starts at `_written`."""

    @abstractmethod
    def _assemble(self) -> bytes:
        """Return the file of all the frames that were encoded."""

    def _owed(self) -> int:
        """Return the held frame's length in whole ticks, counted from the start so that no error adds up."""
        return round(self._added / self.tick) * self.tick - self._written

    def _flush(self, image: Image.Image) -> None:
        milliseconds = max(self._owed(), self.shortest)
        self._encode(image, milliseconds)
        self._written += milliseconds


def changed_box(image: Image.Image, before: Image.Image | None) -> Box | None:
    """Return the part of a frame that differs from the one before, or None if it is a repeat."""
    return ImageChops.difference(image, before).getbbox(alpha_only=False) if before else (0, 0, *image.size)
