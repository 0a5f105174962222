"""Opening an animation or a video, and reading it a frame at a time."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from nst_engine.clips.containers import can_use_video, demuxer_of
from nst_engine.clips.decoders.animations import ANIMATIONS
from nst_engine.clips.decoders.base import Decoder
from nst_engine.clips.decoders.still import Still
from nst_engine.clips.sound import Sound
from nst_engine.errors import ImageError
from nst_engine.images.reading import ImageSource, decoding, read_header
from nst_engine.spec.limits import check_frame

SHORTEST_FRAME = 20  # milliseconds. A cut leaves no shorter frame at the end.
ROUNDING = 2  # milliseconds, by which a frame may start late and still count as on time


class Frame(NamedTuple):
    """One picture of a clip, and how long it is shown."""

    image: Image.Image
    milliseconds: int


@dataclass(frozen=True)
class Clip:
    """Some or all of a file's frames, with their timing. Nothing is decoded until they are asked for."""

    decoder: Decoder
    numbers: Sequence[int] = field(repr=False)  # of its frames, among the file's
    durations: tuple[int, ...] = field(repr=False)  # in milliseconds

    @property
    def size(self) -> tuple[int, int]:
        return self.decoder.size

    @property
    def milliseconds(self) -> int:
        return sum(self.durations)

    @property
    def plays(self) -> int:
        """How many times it plays, where 0 is for ever."""
        return self.decoder.plays

    @property
    def is_video(self) -> bool:
        return self.decoder.is_video

    @property
    def was_cut(self) -> bool:
        """Whether the file goes on after this clip's end."""
        return self.milliseconds < sum(self.decoder.durations)

    @property
    def sound(self) -> Sound | None:
        start = self.decoder.sound_start
        return None if start is None else Sound(self.decoder.data, start, self.milliseconds / 1000)

    @cached_property
    def transparent(self) -> bool:
        """Whether any frame has a clear pixel. Many GIFs use transparency only to leave a pixel as it was."""
        if not self.decoder.may_be_clear:
            return False
        with decoding():
            return any(each.mode == "RGBA" for each in self.decoder.decode(self.numbers, None, False))

    @property
    def extension(self) -> str:
        """The format that keeps most of it. An MP4 has no transparency."""
        return "mp4" if self.is_video and not self.transparent else "webp"

    def frames(self, long_side: int | None = None, only_shrink: bool = False) -> Iterator[Frame]:
        """Yield the frames, upright and in sRGB: all `RGBA` if the clip is transparent, or else all `RGB`.

        The arguments are those of `load_image`. Raises `ImageError` on reaching a damaged frame.
        """
        return map(Frame, self._images(self.numbers, long_side, only_shrink), self.durations, strict=True)

    def picture(self, index: int, long_side: int | None = None, only_shrink: bool = False) -> Image.Image:
        """Return the image of the frame at this index, as `frames` would give it."""
        return next(self._images([self.numbers[index]], long_side, only_shrink))

    def limited(self, seconds: float | None = None, fps: float | None = None) -> Clip:
        """Return the clip's first `seconds`, with no more than about `fps` frames for each of them.

        A frame that is kept starts when it did before, and lasts until the next one that is kept.
        """
        end = self.milliseconds if seconds is None else min(self.milliseconds, max(1, round(seconds * 1000)))
        times = list(itertools.accumulate(self.durations, initial=0))
        last_start = end if end == times[-1] else max(1, end - SHORTEST_FRAME)
        kept = [index for index, start in enumerate(times) if start < last_start]
        if fps and len(kept) > math.ceil(end * fps / 1000):  # Keep those in view at each tick of that rate.
            ticks = [math.ceil((time - ROUNDING) * fps / 1000) for time in times]
            kept = [index for index in kept if ticks[index] < ticks[index + 1]] or [0]
        starts = [0, *(times[index] for index in kept[1:]), end]
        durations = tuple(later - start for start, later in itertools.pairwise(starts))
        return replace(self, numbers=[self.numbers[index] for index in kept], durations=durations)

    def _images(
        self, numbers: Sequence[int], long_side: int | None, only_shrink: bool
    ) -> Iterator[Image.Image]:
        mode = "RGBA" if self.transparent else "RGB"
        with decoding():
            for image in self.decoder.decode(numbers, long_side, only_shrink):
                yield image if image.mode == mode else image.convert(mode)


def open_clip(source: ImageSource) -> Clip | None:
    """Return the clip in a file, or None if it is a still picture. Raises `ImageError` if it is neither."""
    if isinstance(source, Image.Image):
        return None
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    with decoding():
        decoder = _video(data) if demuxer_of(data) else _animation(data)
    if not decoder:
        return None
    check_frame(*decoder.size)
    return _whole(decoder)


def as_clip(source: ImageSource) -> Clip:
    """Return the clip in a file. A still picture is a clip of one frame."""
    return open_clip(source) or _whole(Still(source))


def _whole(decoder: Decoder) -> Clip:
    return Clip(decoder, range(len(decoder.durations)), tuple(decoder.durations))


def _video(data: bytes) -> Decoder:
    if not can_use_video():
        raise ImageError("is a video, which needs Impasto's `phone` extra")
    from nst_engine.clips.decoders.video import Video

    return Video(data)


def _animation(data: bytes) -> Decoder | None:
    file = read_header(data)
    if file.name in ANIMATIONS and len((animation := ANIMATIONS[file.name](file)).durations) > 1:
        return animation
    return None
