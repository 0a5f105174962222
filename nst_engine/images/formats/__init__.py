"""The file formats that can be read. To add one, write its `Reader` in this package and list it here."""

from nst_engine.errors import ImageError
from nst_engine.images.formats import raw
from nst_engine.images.formats.base import Reader
from nst_engine.images.formats.bmp import Bmp
from nst_engine.images.formats.gif import Gif
from nst_engine.images.formats.heif import Avif, Heif
from nst_engine.images.formats.jpeg import Jpeg
from nst_engine.images.formats.jxl import Jxl
from nst_engine.images.formats.png import Png
from nst_engine.images.formats.tiff import Tiff
from nst_engine.images.formats.webp import Webp
from nst_engine.spec.limits import check_dimensions

READERS: tuple[type[Reader], ...] = (Jpeg, Png, Webp, Gif, Avif, Tiff, Bmp, Heif, Jxl)
READABLE = [reader.name for reader in READERS]
EXTENSIONS = {reader.extension for reader in READERS} | {"jpeg", "tif", "tiff", "heif"}
SIGNATURE_BYTES = 32


def format_of(data: bytes) -> type[Reader] | None:
    """Return the reader of the format that a file claims to be, by its first bytes."""
    return next((reader for reader in READERS if reader.signature.match(data[:SIGNATURE_BYTES])), None)


def open_file(data: bytes) -> Reader:
    """Read a file's header, and check its dimensions."""
    if raw.SIGNATURE.match(data):
        raise raw.refusal()
    if not (reader := format_of(data)):
        raise ImageError(f"is not an image in a format that can be read ({', '.join(READABLE)})")
    file = reader(data)
    check_dimensions(*file.size, file.megapixels)
    return file
