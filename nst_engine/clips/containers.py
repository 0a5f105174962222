"""Recognizing MP4, MOV and WebM files, and opening them so that nothing but their own bytes is read."""

import io
import re
from importlib.util import find_spec
from typing import TYPE_CHECKING, NoReturn

from nst_engine.images.formats import format_of, raw
from nst_engine.spec.limits import MAX_FRAME_MEGAPIXELS

if TYPE_CHECKING:
    from av.container import InputContainer

DEMUXERS = {
    "mov": re.compile(rb"....(ftyp|moov|mdat|wide|free|skip)", re.DOTALL),
    "matroska": re.compile(rb"\x1a\x45\xdf\xa3"),
}
# FFmpeg has hundreds of decoders. A file can reach only these, which phones, cameras and editors write.
VIDEO_DECODERS = (
    "h264",
    "hevc",
    "vp8",
    "vp9",
    "libvpx",
    "libvpx-vp9",
    "libdav1d",
    "mpeg4",
    "h263",
    "prores",
    "mjpeg",
)
SOUND_DECODERS = (
    *("aac", "mp3float", "opus", "libopus", "vorbis", "flac", "alac", "ac3", "eac3", "amrnb", "amrwb"),
    *("pcm_u8", "pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be", "pcm_s32le", "pcm_f32le", "pcm_f32be"),
)
DECODER_OPTIONS = {"max_pixels": str(MAX_FRAME_MEGAPIXELS * 10**6)}


def can_use_video() -> bool:
    """Return whether PyAV, of the `phone` extra, is installed."""
    return find_spec("av") is not None


def demuxer_of(data: bytes) -> str | None:
    """Return FFmpeg's name for a video's container, by its first bytes. HEIC and raw photos share MP4's."""
    if format_of(data) or raw.SIGNATURE.match(data):
        return None
    return next((name for name, signature in DEMUXERS.items() if signature.match(data)), None)


def open_container(data: bytes) -> InputContainer:
    """Open a video with one named demuxer. Left to choose, FFmpeg would also follow playlists."""
    import av

    allowed = {"protocol_whitelist": "none", "codec_whitelist": ",".join(VIDEO_DECODERS + SOUND_DECODERS)}
    return av.open(
        io.BytesIO(data), "r", demuxer_of(data) or "mov", DECODER_OPTIONS, allowed, io_open=_refuse
    )


def _refuse(address: str, flags: int, options: dict[str, str]) -> NoReturn:
    raise PermissionError("A video may not refer to another file.")
