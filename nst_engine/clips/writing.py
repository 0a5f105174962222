"""Writing clips as WebP, GIF or MP4, a frame at a time and with no metadata."""

from collections.abc import Iterable

from PIL import Image

from nst_engine.clips.containers import can_use_video
from nst_engine.clips.sound import Sound
from nst_engine.clips.writers.base import Writer
from nst_engine.clips.writers.gif import GifWriter
from nst_engine.clips.writers.webp import WebpWriter
from nst_engine.errors import RequestError
from nst_engine.spec.requests import Encoded

CLIP_FORMATS = ("webp", "gif", "mp4")
QUALITY = 90


def check_format(extension: str) -> None:
    """Raise `RequestError` unless a clip can be written in this format."""
    if extension not in CLIP_FORMATS:
        raise RequestError("A clip can be written as .webp, .gif or .mp4.")
    if extension == "mp4" and not can_use_video():
        raise RequestError("Writing an MP4 needs Impasto's `phone` extra. A .webp or a .gif does not.")


def open_writer(extension: str, plays: int = 0, sound: Sound | None = None, quality: int = QUALITY) -> Writer:
    """Return a writer for one of `CLIP_FORMATS`. Only an MP4 has sound, and only the others loop."""
    check_format(extension)
    if extension == "mp4":
        from nst_engine.clips.writers.mp4 import Mp4Writer

        return Mp4Writer(plays, sound, quality)
    return (GifWriter if extension == "gif" else WebpWriter)(plays, sound, quality)


def write_clip(
    frames: Iterable[tuple[Image.Image, int]],
    extension: str,
    plays: int = 0,
    sound: Sound | None = None,
    quality: int = QUALITY,
) -> Encoded:
    """Encode pictures, each with its time in milliseconds."""
    with open_writer(extension, plays, sound, quality) as writer:
        for image, milliseconds in frames:
            writer.add(image, milliseconds)
        return writer.finish()
