"""Reading JPEG XL files."""

import re
import sys

from nst_engine.images import vips
from nst_engine.images.formats.base import Decoded, Reader, plugin
from nst_engine.images.formats.boxes import boxes
from nst_engine.images.formats.jpeg import Jpeg

CODESTREAM = b"\xff\x0a"
RATIOS = (None, (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
HEADER_BYTES = 12

if sys.version_info >= (3, 15):
    MISSING = (
        "is a JPEG XL file, which needs Python 3.14 for now. "
        "Save it as a JPEG, or where Impasto is installed, delete `.venv` and run `python3.14 run.py`"
    )
else:
    MISSING = "is a JPEG XL file, which needs Impasto's `phone` extra"


class Jxl(Reader):
    name, extension = "JXL", "jxl"
    signature = re.compile(rb"\xff\x0a|\0\0\0\x0cJXL ")

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.size = _size(data)

    def decode(self, long_side: int | None) -> Decoded:
        """Return the picture from the plugin's decoder. The plugin's hook into Pillow fails on Pillow 13."""
        was_jpeg, info, pixels, profile, _ = plugin("pillow_jxl", MISSING).Decoder()(self.data)
        if was_jpeg:
            return Jpeg(bytes(pixels)).decode(long_side)
        size = info.width, info.height
        return Decoded(vips.wrap(pixels, size, info.mode), size, bytes(profile) if profile else None)


def _size(data: bytes) -> tuple[int, int]:
    """Read the size from the header. The plugin would decode the whole file to learn it."""
    bits = int.from_bytes(_codestream(data)[len(CODESTREAM) :][:HEADER_BYTES], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def side() -> int:
        return 8 * (take(5) + 1) if small else take((9, 13, 18, 30)[take(2)]) + 1

    small = take(1)
    height, ratio = side(), RATIOS[take(3)]
    return height * ratio[0] // ratio[1] if ratio else side(), height


def _codestream(data: bytes) -> memoryview:
    """Return the codestream's start. It is the whole file, or lies in one box or in numbered ones."""
    if data.startswith(CODESTREAM):
        return memoryview(data)
    kind, body = next(box for box in boxes(memoryview(data)) if box[0] in (b"jxlc", b"jxlp"))
    return body[4:] if kind == b"jxlp" else body
