"""Reading WebP files."""

import re
import struct
from collections.abc import Iterator

from nst_engine.images import vips
from nst_engine.images.formats.base import Decoded, Reader, orientation_of

PICTURE_CHUNKS = {b"VP8X", b"ALPH", b"VP8 ", b"VP8L"}


class Webp(Reader):
    name, extension = "WEBP", "webp"
    signature = re.compile(rb"RIFF....WEBP", re.DOTALL)
    animates = True

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._stream = vips.load("webp", data)
        self.size = vips.size_of(self._stream)
        self._kinds = {kind for kind, _ in chunks(data)}
        self.lossless = b"VP8L" in self._kinds

    def decode(self, long_side: int | None) -> Decoded:
        return Decoded(
            self._stream, self.size, vips.profile_of(self._stream), orientation=orientation_of(self._stream)
        )

    def is_bare(self) -> bool:
        ends_there = int.from_bytes(self.data[4:8], "little") + 8 == len(self.data)
        return ends_there and PICTURE_CHUNKS.issuperset(self._kinds)


def chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Yield each chunk's type and contents."""
    at = 12
    while at + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, at)
        yield kind, memoryview(data)[at + 8 : at + 8 + length]
        at += 8 + length + length % 2
