"""Decoding animated GIF, WebP, PNG and AVIF files, with the timing that a browser gives them."""

import io
import itertools
import struct
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

from PIL import Image

from nst_engine.clips.decoders.base import Decoder, upright_size
from nst_engine.images import vips
from nst_engine.images.formats.base import Decoded, Reader, from_pillow
from nst_engine.images.formats.boxes import boxes
from nst_engine.images.formats.png import chunks
from nst_engine.images.reading import develop

# Browsers show a frame of 10 ms or less for 100 ms, and many files rely on that.
TOO_BRIEF, INSTEAD = 10, 100
MOST_AVIF_FRAMES = 10**6  # A few bytes of its index can claim any number.


class Animation(Decoder):
    """A file in a format that can move. It is a still picture if it has fewer than two `durations`."""

    def __init__(self, file: Reader) -> None:
        super().__init__(file.data)
        self._file = file
        delays, self.plays = self._timing()
        ends = itertools.accumulate((INSTEAD if each <= TOO_BRIEF else each for each in delays), initial=0)
        self.durations = [round(end) - round(start) for start, end in itertools.pairwise(ends)]
        if len(self.durations) > 1:
            self._look = self._described()
            self.size = upright_size(self._look)

    def decode(
        self, numbers: Sequence[int], long_side: int | None, only_shrink: bool
    ) -> Iterator[Image.Image]:
        space = self._look.code_points
        look = replace(self._look, code_points=space and space.steady())
        for frame in self._stored(numbers):
            yield develop(
                replace(look, pixels=vips.from_image(frame) if space else frame), long_side, only_shrink
            )

    @abstractmethod
    def _timing(self) -> tuple[Sequence[float], int]:
        """Return each frame's delay in milliseconds, and how many times the file plays."""

    def _described(self) -> Decoded:
        """Return what the file says of how to show its frames, and set `may_be_clear`."""
        look = self._file.decode(None)
        self.may_be_clear = vips.has_alpha(look.pixels)
        return look

    def _stored(self, numbers: Sequence[int]) -> Iterator[Image.Image]:
        """Yield whole frames, as they are stored."""
        with self._opened() as file:
            first = 1 if file.info.get("default_image") else 0  # A PNG's still need not be one of its frames.
            for number in numbers:
                file.seek(first + number)
                yield file.convert("RGBA" if self.may_be_clear else "RGB")

    def _opened(self) -> Image.Image:
        return Image.open(io.BytesIO(self.data), formats=[self._file.name])


class AnimatedWebp(Animation):
    def _timing(self) -> tuple[Sequence[float], int]:
        return _timing_of(vips.load("webp", self.data))


class AnimatedGif(Animation):
    def _timing(self) -> tuple[Sequence[float], int]:
        return _timing_of(vips.load("gif", self.data))

    def _stored(self, numbers: Sequence[int]) -> Iterator[Image.Image]:
        """Yield frames from libvips, which clears a disposed frame as browsers do. Pillow may fill it."""
        film, (width, height) = vips.load("gif", self.data, n=numbers[-1] + 1), self._file.size
        for number in numbers:
            yield vips.to_pillow(film.crop(0, number * height, width, height))


class AnimatedPng(Animation):
    def _timing(self) -> tuple[Sequence[float], int]:
        delays, plays = [], None
        for kind, body in chunks(self.data):
            if kind == b"acTL":
                plays = int.from_bytes(body[4:8])
            elif kind == b"fcTL":
                numerator, denominator = struct.unpack_from("!HH", body, 20)
                delays.append(1000 * numerator / (denominator or 100))
        return ([], 0) if plays is None else (delays, plays)


class AnimatedAvif(Animation):
    def _timing(self) -> tuple[Sequence[float], int]:
        """Read the timing from the first track's boxes. Pillow would decode every frame to learn it."""
        file = memoryview(self.data)
        if b"avis" not in bytes(_inside(file, b"ftyp")) or not (track := _inside(file, b"moov", b"trak")):
            return [], 0
        media = _inside(track, b"mdia", b"mdhd")
        (timescale,) = struct.unpack_from("!I", media, 20 if media[0] else 12)
        runs = struct.iter_unpack("!II", _inside(track, b"mdia", b"minf", b"stbl", b"stts")[8:])
        delays = (1000 * ticks / timescale for count, ticks in runs for _ in range(count))
        return list(itertools.islice(delays, MOST_AVIF_FRAMES)), _plays(track)

    def _described(self) -> Decoded:
        """Take the size and rotation from the frames, since the file's still may differ in both."""
        with self._opened() as file:
            self.may_be_clear = file.has_transparency_data
            return replace(from_pillow(file), code_points=self._file.decode(None).code_points)


ANIMATIONS: dict[str, type[Animation]] = {
    "GIF": AnimatedGif,
    "WEBP": AnimatedWebp,
    "PNG": AnimatedPng,
    "AVIF": AnimatedAvif,
}


def _timing_of(stream: vips.Stream) -> tuple[Sequence[float], int]:
    return vips.field(stream, "delay") or [], vips.field(stream, "loop") or 0


def _inside(box: memoryview, *path: bytes) -> memoryview:
    """Return the contents of the first box along this path, which are empty if there is none."""
    for name in path:
        box = next((body for kind, body in boxes(box) if kind == name), box[:0])
    return box


def _plays(track: memoryview) -> int:
    """Return how often a track plays: its whole length over that of its edit, if the edit repeats."""
    if not (edits := _inside(track, b"edts", b"elst")):
        return 0
    if not edits[3] & 1:
        return 1
    header = _inside(track, b"tkhd")
    whole = header[28:36] if header[0] else header[20:24]
    once = int.from_bytes(edits[8:16] if edits[0] else edits[8:12])
    plays = -(-int.from_bytes(whole) // max(once, 1))
    return 0 if set(whole) == {255} or plays >= 2**16 else plays
