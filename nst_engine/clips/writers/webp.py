"""Writing animated WebP. Pillow's own writer needs every frame at once, so it only encodes each of them."""

import io
import struct

from PIL import Image

from nst_engine.clips.sound import Sound
from nst_engine.clips.writers.base import LOSSLESS, Writer, changed_box
from nst_engine.images.formats.webp import chunks

ANIMATED, HAS_ALPHA, REPLACES = 0x02, 0x10, 0x02  # flags of the file, and of a frame
LONGEST = 2**24 - 1  # milliseconds
SOFT_EDGES = 75  # Below this quality, transparency has fewer levels too.


class WebpWriter(Writer):
    extension = "webp"
    shortest = 11

    def __init__(self, plays: int, sound: Sound | None, quality: int) -> None:
        super().__init__(plays, sound, quality)
        self._frames: list[bytes] = []
        self._before: Image.Image | None = None

    def _encode(self, image: Image.Image, milliseconds: int) -> None:
        """Encode the part that changed. A repeat is one clear pixel, laid over the frame before."""
        left, top, right, bottom = changed_box(image, self._before) or (0, 0, 0, 0)
        self._before = image
        if right:
            left, top = left - left % 2, top - top % 2
            part, flags = image.crop((left, top, right, bottom)), REPLACES
        else:
            part, flags = Image.new("RGBA", (1, 1)), 0
        if self._quality == LOSSLESS:
            options = {"lossless": True, "method": 1, "quality": 10}
        else:
            alpha = 100 if self._quality >= SOFT_EDGES else self._quality
            options = {"quality": self._quality, "alpha_quality": alpha, "method": 2}
        part.save(still := io.BytesIO(), "WEBP", **options)
        pixels = (_chunk(kind, body) for kind, body in chunks(still.getvalue()) if kind != b"VP8X")
        place = _triples(left // 2, top // 2, part.width - 1, part.height - 1, min(milliseconds, LONGEST))
        self._frames.append(_chunk(b"ANMF", b"".join([place, bytes([flags]), *pixels])))

    def _assemble(self) -> bytes:
        assert self._before
        flags = ANIMATED | HAS_ALPHA if self._before.mode == "RGBA" else ANIMATED
        header = _chunk(b"VP8X", struct.pack("<I", flags) + _triples(self.size[0] - 1, self.size[1] - 1))
        pieces = [b"WEBP", header, _chunk(b"ANIM", struct.pack("<IH", 0, self._plays)), *self._frames]
        return b"".join([b"RIFF", struct.pack("<I", sum(map(len, pieces))), *pieces])


def _chunk(kind: bytes, body: bytes | memoryview) -> bytes:
    return b"".join([kind, struct.pack("<I", len(body)), body, bytes(len(body) % 2)])


def _triples(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)
