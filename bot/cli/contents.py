"""Telling whether a file holds a picture, a clip or neither. Each error names the file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from nst_engine.errors import ImageError
from nst_engine.spec.settings import SIZE

if TYPE_CHECKING:
    from nst_engine.clips.reading import Clip


def extension_of(path: Path | None) -> str:
    return path.suffix.removeprefix(".").lower() if path else ""


def clip_in(path: Path, data: bytes) -> Clip | None:
    """Return the clip in a file's contents, or None for a still picture."""
    from nst_engine.clips.reading import open_clip

    with _naming(path):
        return open_clip(data)


def still_of(path: Path, data: bytes) -> bytes:
    """Return the contents of a `readable` picture, or the frame that stands for a clip, as a PNG."""
    from nst_engine.clips.stills import as_still
    from nst_engine.images.writing import encode

    with _naming(path):
        frame = as_still(data)
    return readable(path, data) if isinstance(frame, bytes) else encode(frame, "png").data


def is_picture(path: Path) -> bool:
    """Return whether a file's name or first bytes are a picture's, even if the rest is damaged."""
    from nst_engine.images.formats import EXTENSIONS, format_of, raw

    start = _start(path)
    return bool(format_of(start) or raw.SIGNATURE.match(start)) or extension_of(path) in EXTENSIONS


def is_video(path: Path) -> bool:
    from nst_engine.clips.containers import demuxer_of

    return bool(demuxer_of(_start(path)))


def readable(path: Path, data: bytes) -> bytes:
    """Return a picture file's contents. Raises `ImageError` if the engine could not read them."""
    from nst_engine.images.inputs import load_as

    load_as(str(path), data, SIZE.low)
    return data


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        raise ImageError(error.reason, str(path)) from error


def _start(path: Path) -> bytes:
    from nst_engine.images.formats import SIGNATURE_BYTES

    with suppress(OSError), path.open("rb") as file:
        return file.read(SIGNATURE_BYTES)
    return b""
