"""Which built-in paintings suit a photo."""

import zlib
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter, ImageStat

from nst_engine.images.reading import load_image
from nst_engine.spec.built_in import PRESETS, BuiltInStyle

SIZE = 64
# The mean and the spread of each of `_traits` among 31 everyday photos: portraits, pets, scenes.
USUAL = np.array([116, 123, 132, 51, 19, 40])
SPREAD = np.array([44, 10, 8, 15, 12, 13])
EMPHASIS = np.array([2, 1, 1, 0.7, 1, 0.7])  # A painting that is far lighter or darker changes the mood most.
CHANCE = 0.4  # beside a suitability of -1 to 1


def rank_presets(photo: Image.Image) -> list[BuiltInStyle]:
    """Rank the paintings, with those first that stand out among paintings as the photo does among photos.

    So a dark, warm or busy photo gets dark, warm or busy paintings. By plain distance, the same few
    middling ones would be nearest to every photo. A little chance, seeded by the pixels, gives each its turn.
    Each one's `favour` brings the best-known oils forward, since all the oils share one place on a sheet.
    """
    suitability = _paintings() @ _direction((_traits(photo) - USUAL) / SPREAD)
    luck = np.random.default_rng(zlib.crc32(photo.tobytes())).normal(0, CHANCE, len(PRESETS))
    favour = np.array([preset.favour for preset in PRESETS])
    return [PRESETS[index] for index in np.argsort(-(suitability + luck + favour))]


@cache
def _paintings() -> NDArray[np.float64]:
    """Return how each painting differs from the others. Its preview is far quicker to read than its file."""
    previews = (load_image(preset.preview, 2 * SIZE) for preset in PRESETS)
    traits = np.array([_traits(preview.crop((0, 0, SIZE, SIZE))) for preview in previews])
    return _direction((traits - traits.mean(0)) / traits.std(0))


def _traits(image: Image.Image) -> NDArray[np.float64]:
    """Measure a small picture's lightness, blueness, redness, contrast, range of colour and detail."""
    visible = image.getchannel("A") if image.mode == "RGBA" else None
    colours = image.convert("RGB").convert("YCbCr")
    levels = ImageStat.Stat(colours, visible)
    edges = ImageStat.Stat(colours.getchannel("Y").filter(ImageFilter.FIND_EDGES), visible)
    return np.array([*levels.mean, levels.stddev[0], np.hypot(*levels.stddev[1:]), *edges.mean])


def _direction(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    weighted = vectors * EMPHASIS
    return np.asarray(weighted / np.linalg.norm(weighted, axis=-1, keepdims=True).clip(1e-6))
