"""What every kind of clip's decoder provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from PIL import Image

from nst_engine.images.formats.base import Decoded
from nst_engine.images.reading import developed_size

LONE_FRAME = 100  # milliseconds, for a frame whose length nothing tells


class Decoder(ABC):
    """The frames of one file. Making the decoder reads the file's index, and sets its attributes."""

    size: tuple[int, int]  # upright, in square pixels
    durations: Sequence[int]  # in milliseconds
    plays = 0  # how many times, where 0 is for ever
    may_be_clear = False  # Whether any pixel is clear can be known only by decoding.
    is_video = False
    sound_start: float | None = None  # the time on the sound track, in seconds, of the first frame

    def __init__(self, data: bytes) -> None:
        self.data = data

    @abstractmethod
    def decode(
        self, numbers: Sequence[int], long_side: int | None, only_shrink: bool
    ) -> Iterator[Image.Image]:
        """Yield the frames with these numbers, which must ascend, each as `load_image` would give it."""


def upright_size(frame: Decoded) -> tuple[int, int]:
    """Return the size at which a stored frame is shown."""
    width, height = developed_size(frame, None, only_shrink=False)
    return (height, width) if frame.orientation in (5, 6, 7, 8) else (width, height)
