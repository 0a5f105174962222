"""Writing GIF a frame at a time, with a steady palette and no dithering, so that it does not shimmer."""

import struct

import numpy as np
from PIL import GifImagePlugin, Image

from nst_engine.clips.sound import Sound
from nst_engine.clips.writers.base import Writer

KEEP, CLEAR = 1, 2  # what becomes of a frame when its time is up
LONGEST = 655_350  # milliseconds
SAMPLES = 2**14  # pixels, from which a palette is made
WORSE = 1.25  # A palette is replaced when its error has grown this many times.


class GifWriter(Writer):
    extension = "gif"
    tick, shortest = 10, 20

    def __init__(self, plays: int, sound: Sound | None, quality: int) -> None:
        super().__init__(plays, sound, quality)
        self._colours = min(255, round(2 ** (quality / 15 + 2)) - 1)  # One more stands for a clear pixel.
        self._pieces: list[bytes] = []
        self._palette: Image.Image | None = None
        self._palette_error = 0.0
        self._shown: np.ndarray | None = None

    def _encode(self, image: Image.Image, milliseconds: int) -> None:
        colours = image.convert("RGB")
        wanted = np.asarray(colours, np.int16)
        if image.mode == "RGBA":
            drawn = np.asarray(image.getchannel("A")) >= 128
            indexed = self._indexed(colours, wanted, drawn)
        else:
            indexed = self._indexed(colours, wanted, np.ones(wanted.shape[:2], bool))
            drawn = self._worth_drawing(np.asarray(indexed.convert("RGB"), np.int16), wanted)
        palette = (indexed.getpalette() or []) if drawn.any() else []
        clear = len(palette) // 3
        indexed.putpalette([*palette, 0, 0, 0])
        indexed.paste(clear, mask=Image.fromarray(~drawn))
        box = Image.fromarray(drawn).getbbox() or (0, 0, 1, 1)
        self._pieces += GifImagePlugin.getdata(
            indexed.crop(box) if self._pieces else indexed,
            box[:2] if self._pieces else (0, 0),
            duration=min(milliseconds, LONGEST),
            disposal=CLEAR if image.mode == "RGBA" else KEEP,
            transparency=clear,
            include_color_table=True,
        )

    def _assemble(self) -> bytes:
        header = b"GIF89a" + struct.pack("<HHBxx6x", *self.size, 0xF0)  # with a table of two blacks
        if self._plays != 1:  # The file counts the repeats.
            header += b"!\xff\x0bNETSCAPE2.0\x03\x01" + struct.pack("<Hx", max(0, self._plays - 1))
        return b"".join([header, *self._pieces, b";"])

    def _indexed(self, colours: Image.Image, wanted: np.ndarray, visible: np.ndarray) -> Image.Image:
        """Return a frame in the palette so far, or in a new one if that suits it too badly."""
        if not visible.any():
            return Image.new("RGB", colours.size).quantize(1)

        def mapped(palette: Image.Image) -> tuple[Image.Image, float]:
            indexed = colours.quantize(palette=palette, dither=Image.Dither.NONE)
            errors = (np.asarray(indexed.convert("RGB")) - wanted)[visible]
            return indexed, float(np.sqrt(np.square(errors, dtype=np.float32).mean()))

        if self._palette:
            indexed, error = mapped(self._palette)
            if error <= WORSE * self._palette_error:
                return indexed
        pixels = wanted[visible].astype(np.uint8)
        sample = np.random.default_rng(0).choice(pixels, SAMPLES) if len(pixels) > SAMPLES else pixels
        self._palette = Image.fromarray(sample[None]).quantize(self._colours, Image.Quantize.MAXCOVERAGE, 2)
        indexed, self._palette_error = mapped(self._palette)
        return indexed

    def _worth_drawing(self, offered: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Return the pixels where `offered` is clearly better than what is shown, and note them as shown."""
        if self._shown is None:
            self._shown = offered
            return np.ones(wanted.shape[:2], bool)
        gain = (np.abs(self._shown - wanted) - np.abs(offered - wanted)).sum(axis=2)
        drawn: np.ndarray = gain > (100 - self._quality) / 2
        self._shown[drawn] = offered[drawn]
        return drawn
