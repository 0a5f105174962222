"""Writing MP4 with H.264 and AAC, which every phone plays. This module needs PyAV."""

import io
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter
from PIL import Image

from nst_engine.clips.sound import LAYOUT, RATE, Sound
from nst_engine.clips.writers.base import Writer
from nst_engine.images.writing import on_white

MILLISECOND = Fraction(1, 1000)
THREADS = 2


class Mp4Writer(Writer):
    extension = "mp4"

    def __init__(self, plays: int, sound: Sound | None, quality: int) -> None:
        super().__init__(plays, sound, quality)
        self._file = io.BytesIO()
        # To move the index to the front, so that playing can start early, FFmpeg opens the file again.
        self._container = av.open(
            self._file,
            "w",
            "mp4",
            container_options={"movflags": "+faststart", "fflags": "+bitexact"},
            io_open=lambda *_: io.BytesIO(self._file.getvalue()),
        )
        # With B-frames, a file's length would come from the times of decoding, which uneven frames upset.
        options = {"crf": f"{18 + (90 - quality) * 0.3:.1f}", "preset": "veryfast", "bf": "0"}
        self._video = self._container.add_stream("libx264", options=options, time_base=MILLISECOND)
        self._converter = VideoReformatter()
        self._durations: dict[int | None, int] = {}  # of the frames inside the encoder, by their starts
        self._blocks, self._heard = sound.blocks() if sound else None, 0.0
        if sound:
            self._audio = self._container.add_stream(
                "aac", RATE, {"aac_coder": "fast"}, layout=LAYOUT, bit_rate=sound.bit_rate
            )

    def close(self) -> None:
        super().close()
        if self._blocks:
            self._blocks.close()
        with suppress(av.FFmpegError):  # A file that was not finished is of no use anyway.
            self._container.close()

    def _encode(self, image: Image.Image, milliseconds: int) -> None:
        padding = (0, image.height % 2), (0, image.width % 2), (0, 0)  # H.264's sides must be even.
        frame = self._converter.reformat(
            av.VideoFrame.from_ndarray(np.pad(np.asarray(on_white(image)), padding, "edge"), "rgb24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        if not self._written:
            self._describe(frame)
        frame.pts, frame.time_base = self._written, MILLISECOND
        self._durations[frame.pts] = milliseconds
        self._mux(frame)
        while self._blocks and self._heard < self._written + milliseconds:
            if not (block := next(self._blocks, None)):
                break
            self._heard += 1000 * block.samples / RATE
            self._container.mux(self._audio.encode(block))

    def _assemble(self) -> bytes:
        self._mux(None)
        if self._blocks:
            self._container.mux(self._audio.encode(None))
        self._container.close()
        return self._file.getvalue()

    def _describe(self, frame: av.VideoFrame) -> None:
        codec = self._video.cctx
        self.size = codec.width, codec.height = frame.width, frame.height
        codec.pix_fmt, codec.thread_count = "yuv420p", THREADS
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.IEC61966_2_1

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._video.encode(frame):
            packet.duration = self._durations.pop(packet.pts)
            self._container.mux(packet)
