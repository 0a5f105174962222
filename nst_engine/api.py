"""The engine as two functions. It is loaded on the first call, and stays loaded for the next."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from PIL import Image

from nst_engine.engine import Engine, OnProgress
from nst_engine.images import ImageSource
from nst_engine.inputs import Styles
from nst_engine.presets import DEFAULT_PRESET, style_file, weighted_style
from nst_engine.settings import Settings

StyleChoice = ImageSource | Sequence[ImageSource | tuple[ImageSource, float]]

_shared_engine = lru_cache(maxsize=1)(Engine)


def stylize(
    photo: ImageSource,
    style: StyleChoice = DEFAULT_PRESET.name,
    *,
    mask: ImageSource | None = None,
    device: str = "auto",
    weights: str | os.PathLike[str] | None = None,
    on_progress: OnProgress | None = None,
    **settings: Any,
) -> Image.Image:
    """Repaint `photo` in the manner of `style`, wherever `mask` is white.

    Each picture is a path, a file's bytes or a Pillow image. `style` may also be the name of a built-in
    painting, or a list of up to five to blend, each alone, as `(style, weight)` or as `"style:weight"`.
    `settings` are the fields of `Settings`: strength, brush, colors, quality, seed and size.

    Raises `ValueError` for a setting that is out of range, `OSError` for a path that cannot be read, and
    otherwise `EngineError`.
    """
    chosen, styles = Settings(**settings), _styles(style)
    return _engine(device, weights).paint(photo, styles, chosen, mask, on_progress)


def enlarge(
    picture: ImageSource,
    style: StyleChoice,
    *,
    photo: ImageSource | None = None,
    mask: ImageSource | None = None,
    device: str = "auto",
    weights: str | os.PathLike[str] | None = None,
    on_progress: OnProgress | None = None,
    **settings: Any,
) -> Image.Image:
    """Add finer brushwork to a picture from `stylize`, up to `size`, which is twice its own by default.

    The other arguments are those that it was painted with.
    """
    chosen, styles = Settings(**settings), _styles(style)
    return _engine(device, weights).enlarge(picture, photo, styles, chosen, mask, on_progress)


def _engine(device: str, weights: str | os.PathLike[str] | None) -> Engine:
    return _shared_engine(device, Path(weights) if weights else None)


def _styles(choice: StyleChoice) -> Styles:
    def weighted(item: ImageSource | tuple[ImageSource, float]) -> tuple[ImageSource, float]:
        if isinstance(item, str):
            return weighted_style(item)
        source, weight = item if isinstance(item, tuple) else (item, 1.0)
        return style_file(source) if isinstance(source, str) else source, weight

    return (
        [weighted(choice)]
        if isinstance(choice, str | bytes | os.PathLike | Image.Image)
        else [weighted(item) for item in choice]
    )
