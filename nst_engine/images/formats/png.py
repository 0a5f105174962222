"""Reading PNG files."""

import re
import struct
from collections.abc import Iterator

from nst_engine.images import vips
from nst_engine.images.colour import CodePoints
from nst_engine.images.formats.adam7 import deinterlaced
from nst_engine.images.formats.base import Decoded, Reader, orientation_in
from nst_engine.images.resizing import fit, resize_strips

SIGNATURE = b"\x89PNG\r\n\x1a\n"
PICTURE_CHUNKS = {b"IHDR", b"PLTE", b"tRNS", b"sRGB", b"IDAT", b"IEND"}


class Png(Reader):
    name, extension = "PNG", "png"
    signature = re.compile(re.escape(SIGNATURE))
    animates = True
    lossless = True

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._chunks = dict(chunks(data))
        width, height, self._depth, self._interlaced = struct.unpack_from("!IIB3xB", self._chunks[b"IHDR"])
        self.size = width, height

    def decode(self, long_side: int | None) -> Decoded:
        stream = vips.load("png", self.data, fail_on="truncated")  # Stricter, it minds checksums.
        # libvips would make up a profile from gAMA and cHRM, which most files have only by habit.
        profile = vips.profile_of(stream) if b"iCCP" in self._chunks else None
        cicp = self._chunks.get(b"cICP", b"")
        code_points = CodePoints(cicp[0], cicp[1], full_range=bool(cicp[3])) if len(cicp) == 4 else None
        exif = bytes(self._chunks.get(b"eXIf", b""))  # It may follow the pixels, where libvips does not look.
        orientation = orientation_in({"exif": exif, "xmp": vips.field(stream, "xmp-data")})
        aspect = vips.pixel_aspect(stream)
        if self._interlaced and self.size[0] * self.size[1] > vips.MOST_HELD:
            size = min(fit(self.size, long_side), self.size) if long_side else self.size
            strips = deinterlaced(SIGNATURE, list(chunks(self.data)))
            stream = vips.from_image(resize_strips(strips, self.size[1], size))
        return Decoded(stream, self.size, profile, code_points, orientation, aspect)

    def is_bare(self) -> bool:
        ends_there = self.data.find(b"\0\0\0\0IEND") == len(self.data) - 12
        return ends_there and self._depth <= 8 and PICTURE_CHUNKS.issuperset(self._chunks)


def chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    at, kind = len(SIGNATURE), b""
    while at + 8 <= len(data) and kind != b"IEND":
        length, kind = struct.unpack_from("!I4s", data, at)
        yield kind, memoryview(data)[at + 8 : at + 8 + length]
        at += length + 12
