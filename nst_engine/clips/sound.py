"""A video's sound, which is carried over to its painted copy."""

import itertools
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING

from nst_engine.clips.containers import SOUND_DECODERS, open_container
from nst_engine.images.reading import decoding

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream
    from av.container import InputContainer

RATE, LAYOUT, FORMAT = 48_000, "stereo", "fltp"
BLOCK = 1024  # samples, as AAC takes them


@dataclass(frozen=True)
class Sound:
    """A part of the sound track of the video in `data`."""

    data: bytes = field(repr=False)
    start: float  # seconds
    seconds: float
    bit_rate: int = 128_000  # at which it is to be written

    def blocks(self) -> Generator[AudioFrame]:
        """Yield the sound from time 0, with silence where the track starts late or has a gap."""
        import av

        resampler = av.AudioResampler(FORMAT, LAYOUT, RATE, BLOCK, {"async": "1", "first_pts": "0"})
        done = 0
        with decoding(), open_container(self.data) as container:
            track = sound_track(container)
            assert track
            for frame in itertools.chain(self._shifted(container.decode(track)), [None]):
                for block in resampler.resample(frame):
                    if done >= self.seconds * RATE:
                        return
                    block.pts, block.time_base = done, Fraction(1, RATE)
                    done += block.samples
                    yield block

    def _shifted(self, frames: Iterable[AudioFrame]) -> Iterator[AudioFrame]:
        """Yield the frames up to the end of the part, with their times counted from its start."""
        for frame in frames:
            time = (frame.time or 0) - self.start
            if time >= self.seconds:
                return
            frame.pts, frame.time_base = round(time * frame.sample_rate), Fraction(1, frame.sample_rate)
            yield frame


def sound_track(container: InputContainer) -> AudioStream | None:
    """Return the first sound track that can be decoded. An iPhone's spatial one cannot."""
    return next(
        (each for each in container.streams.audio if each.cctx and each.cctx.name in SOUND_DECODERS), None
    )
