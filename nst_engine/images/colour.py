"""Converting colours to sRGB: by an ICC profile, or by the code points of ITU-T H.273, which HDR uses."""

import io
import struct
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
import pyvips
from numpy.typing import NDArray
from PIL import Image, ImageCms

from nst_engine.images import vips

type Levels = NDArray[np.float64]

BT709, BT2020, PQ, HLG = 1, 9, 16, 18
D65 = (0.3127, 0.3290)
_P3 = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
_NTSC = ((0.630, 0.340), (0.310, 0.595), (0.155, 0.070))
PRIMARIES = {  # the x and y of red, green and blue
    BT709: ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060)),
    5: ((0.640, 0.330), (0.290, 0.600), (0.150, 0.060)),
    6: _NTSC,
    7: _NTSC,
    BT2020: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    11: _P3,
    12: _P3,
}
GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}  # Viewers show the other SDR transfers with sRGB's curve.
WHITE_NITS = 203  # HDR's reference white, from ITU-R BT.2408
HLG_PEAK_NITS, HLG_GAMMA = 1000, 1.2
KNEE = 0.5  # of reference white. Tone mapping changes nothing darker.
PEAK_PERCENTILE = 99.5


@dataclass(frozen=True)
class CodePoints:
    """A colour space as PNG's `cICP`, HEIF's `nclx` and an ICC profile's `cicp` name it."""

    primaries: int
    transfer: int
    full_range: bool = True
    peak: float | None = None  # in reference whites: the HDR light that becomes white. None measures it.

    @classmethod
    def of_hdr_profile(cls, profile: bytes | None) -> Self | None:
        """Return those of an HDR profile, whose own curves cannot describe it."""
        if profile:
            with suppress(struct.error, IndexError):
                (count,) = struct.unpack_from("!I", profile, 128)
                for name, at, _ in struct.iter_unpack("!4sII", profile[132 : 132 + 12 * count]):
                    if name == b"cicp" and profile[at + 9] in (PQ, HLG):
                        return cls(profile[at + 8], profile[at + 9])
        return None

    def steady(self) -> Self:
        """Return these with a fixed peak, so that all of a clip's frames are tone-mapped alike."""
        return replace(self, peak=HLG_PEAK_NITS / WHITE_NITS)

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)

    @property
    def is_srgb(self) -> bool:
        other_gamut = self.primaries != BT709 and self.primaries in PRIMARIES
        return self.full_range and not (other_gamut or self.is_hdr or self.transfer in GAMMAS)


def by_code_points(stream: vips.Stream, space: CodePoints) -> vips.Stream:
    """Convert a `levelled` stream to sRGB, with highlights past reference white rolled off."""
    stream = stream.copy_memory()  # It is read twice: first for its peak.
    top = 255 if stream.format == "uchar" else vips.WHITE
    signal = np.linspace(0, 1, top + 1)
    if not space.full_range:
        signal = ((signal * 255 - 16) / 219).clip(0, 1)
    colours = stream[:3] if stream.bands > 2 else stream[0].bandjoin([stream[0]] * 2)
    light = colours.maplut(_table(_to_light(signal, space.transfer)))
    gamut = _to_xyz(space.primaries if space.primaries in PRIMARIES else BT2020 if space.is_hdr else BT709)
    if space.transfer == HLG:  # From the scene's light to the display's.
        light *= light.recomb([gamut[1].tolist()]) ** (HLG_GAMMA - 1) * (HLG_PEAK_NITS / WHITE_NITS)
    light = light.recomb(np.linalg.solve(_to_xyz(BT709), gamut).tolist())
    if space.is_hdr:
        light = _tone_mapped(light, space.peak)
    srgb = light.scRGB2sRGB().copy_memory()  # Read in strips, each shared step would run many times.
    return srgb.bandjoin(stream[-1].linear(255 / top, 0.5, uchar=True)) if vips.has_alpha(stream) else srgb


def by_profile(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Convert to sRGB. A profile that is missing, unreadable or for another kind of picture means sRGB."""
    alpha = image.getchannel("A") if image.mode in ("LA", "RGBA") else None
    colours = image.convert(image.mode[:-1]) if alpha else image
    if profile and (transform := _transform(profile, colours.mode)):
        colours = transform.apply(colours)
    if colours.mode != "RGB":
        colours = colours.convert("RGB")
    if alpha:
        colours.putalpha(alpha)
    return colours


@lru_cache(maxsize=4)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None


def _to_light(signal: Levels, transfer: int) -> Levels:
    """Return linear light, where 1 is white; for HLG, the scene's light, where 1 is the peak (BT.2100)."""
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        share = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
        return np.asarray(share * 10_000 / WHITE_NITS)
    if transfer == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright)
    if transfer in GAMMAS:
        return signal ** GAMMAS[transfer]
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _to_xyz(primaries: int) -> Levels:
    x, y = np.array([*PRIMARIES[primaries], D65]).T
    columns = np.array([x, y, 1 - x - y]) / y
    return np.asarray(columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3]))


def _tone_mapped(light: vips.Stream, peak: float | None) -> vips.Stream:
    """Bring the picture's peak down to white, by Reinhard's extended curve above the knee. Hues are kept."""
    brightest = light[0].maxpair(light[1]).maxpair(light[2]).clamp(min=KNEE, max=10_000)
    step = max(1, min(vips.size_of(light)) // 256)
    peak = peak or float(np.percentile(brightest.subsample(step, step).numpy(), PEAK_PERCENTILE))
    if peak <= 1:
        return light
    over, most = (brightest - KNEE) / (1 - KNEE), (peak - KNEE) / (1 - KNEE)
    rolled = over * (over / most**2 + 1) / (over + 1)
    return light * ((rolled * (1 - KNEE) + KNEE) / brightest)


def _table(levels: Levels) -> vips.Stream:
    return pyvips.Image.new_from_array(levels[None].astype(np.float32))
