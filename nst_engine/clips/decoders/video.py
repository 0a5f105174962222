"""Decoding MP4, MOV and WebM files with PyAV, which this module needs."""

import itertools
import struct
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import av
import numpy as np
import pyvips
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter
from PIL import Image

from nst_engine.clips.containers import DECODER_OPTIONS, VIDEO_DECODERS, open_container
from nst_engine.clips.decoders.base import LONE_FRAME, Decoder, upright_size
from nst_engine.clips.sound import sound_track
from nst_engine.errors import ImageError
from nst_engine.images.colour import CodePoints
from nst_engine.images.formats.base import Decoded
from nst_engine.images.reading import develop, developed_size
from nst_engine.spec.limits import check_frame

THREADS = 4  # Each holds frames of its own.
UNSPECIFIED = 2  # in ITU-T H.273
SD_PIXELS = 1024 * 576  # Players take a larger video that names no matrix to be BT.709.
SCALING = Interpolation.LANCZOS | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own leave out a WebM's transparency.
ORIENTATIONS = {  # EXIF's number for the signs of a display matrix's a, b, c and d
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


class Video(Decoder):
    is_video = True

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        with open_container(data) as container:
            track = _picture_track(container)
            check_frame(track.cctx.width or 16, track.cctx.height or 16)
            aspect = float(track.sample_aspect_ratio or 1)
            *self._starts, end = _times(container, track)
            if sound_track(container):
                self.sound_start = self._starts[0] / 1000
        self.durations = [end - start for start, end in itertools.pairwise([*self._starts, end])]
        with closing(self._decoded(threads=1)) as frames:
            first = next(frames)
        self.may_be_clear = any(component.is_alpha for component in first.format.components)
        space = CodePoints(first.color_primaries, first.color_trc).steady()
        size = first.width, first.height
        self._look = Decoded(None, size, None, None if space.is_srgb else space, _orientation(first), aspect)
        self.size = upright_size(self._look)

    def decode(
        self, numbers: Sequence[int], long_side: int | None, only_shrink: bool
    ) -> Iterator[Image.Image]:
        size, scaler = developed_size(self._look, long_side, only_shrink), VideoReformatter()
        with closing(self._decoded(THREADS)) as frames:
            shown, coming = next(frames), next(frames, None)
            for number in numbers:  # A packet may give no picture, and then the one before stays in view.
                while coming and _milliseconds(coming.time) <= self._starts[number]:
                    shown, coming = coming, next(frames, None)
                yield develop(
                    replace(self._look, pixels=self._rgb(shown, size, scaler)), long_side, only_shrink
                )

    def _decoded(self, threads: int) -> Generator[av.VideoFrame]:
        with open_container(self.data) as container:
            track = _picture_track(container)
            codec: Any = track.cctx
            if codec.name in ALPHA_DECODERS and "1" in map(track.metadata.get, ("alpha_mode", "ALPHA_MODE")):
                codec = av.VideoCodecContext.create(ALPHA_DECODERS[codec.name], "r")
            codec.options, codec.thread_type, codec.thread_count = DECODER_OPTIONS.copy(), "AUTO", threads
            for packet in container.demux(track):
                for frame in codec.decode(packet):
                    frame.time_base = track.time_base
                    yield frame

    def _rgb(self, frame: av.VideoFrame, size: tuple[int, int], scaler: VideoReformatter) -> object:
        """Return a frame in RGB at this size, with 16 bits where its colours are still to be converted."""
        unnamed = frame.colorspace == UNSPECIFIED and frame.width * frame.height > SD_PIXELS
        eight, sixteen = ("rgba", "rgba64le") if self.may_be_clear else ("rgb24", "rgb48le")
        levels = scaler.reformat(
            frame,
            *size,
            sixteen if self._look.code_points else eight,
            src_colorspace=Colorspace.ITU709 if unnamed else None,
            interpolation=SCALING,
            threads=1,
        ).to_ndarray()
        if self._look.code_points:
            return pyvips.Image.new_from_array(np.ascontiguousarray(levels))
        return Image.fromarray(levels)


def _picture_track(container: InputContainer) -> av.VideoStream:
    tracks = [each for each in container.streams.video if not each.disposition & Disposition.attached_pic]
    if not tracks:
        raise ImageError("has no picture in it")
    for track in tracks:
        if track.cctx and track.cctx.name in VIDEO_DECODERS:
            return track
    raise ImageError("is a kind of video that cannot be read. Save it as an H.264 MP4 first")


def _times(container: InputContainer, track: av.VideoStream) -> list[int]:
    """Return when each frame starts and then when the last ends, in milliseconds, without decoding any."""
    tick, ends = float(track.time_base), {}
    for packet in container.demux(track):
        if packet.is_corrupt:
            raise EOFError("The file ends inside a frame.")
        if packet.pts is not None and not packet.is_discard:  # An edit list hides what was trimmed away.
            ends[_milliseconds(packet.pts * tick)] = _milliseconds(
                (packet.pts + (packet.duration or 0)) * tick
            )
    starts = sorted(ends)
    last = starts[-1]
    # Where frames are stored out of order, a packet's duration may be another frame's.
    stated = _milliseconds(((track.start_time or 0) + (track.duration or 0)) * tick)
    guessed = last + (last - starts[-2] if len(starts) > 1 else LONE_FRAME)
    return [*starts, next(end for end in (stated, ends[last], guessed) if end > last)]


def _milliseconds(seconds: float | None) -> int:
    return round(round((seconds or 0) * 1000, 3))  # Twice, so that two ways to the same time agree.


def _orientation(frame: av.VideoFrame) -> int:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
    signs = np.sign([a, 0, 0, d] if abs(a) >= abs(b) else [0, b, c, 0])
    return ORIENTATIONS.get(tuple(signs.tolist()), 1)
