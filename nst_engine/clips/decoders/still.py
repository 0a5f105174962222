"""Decoding a still picture as a clip of one frame."""

from collections.abc import Iterator, Sequence

from PIL import Image

from nst_engine.clips.decoders.base import LONE_FRAME, Decoder
from nst_engine.images.reading import ImageSource, load_image


class Still(Decoder):
    durations = (LONE_FRAME,)

    def __init__(self, source: ImageSource) -> None:
        super().__init__(b"")
        self._picture = load_image(source)
        self.size, self.may_be_clear = self._picture.size, self._picture.mode == "RGBA"

    def decode(
        self, numbers: Sequence[int], long_side: int | None, only_shrink: bool
    ) -> Iterator[Image.Image]:
        yield load_image(self._picture, long_side, only_shrink=only_shrink)
