"""The engine as functions. It is loaded on the first call, and stays loaded for the next."""

import os
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from PIL import Image

from nst_engine.clips.stills import as_still
from nst_engine.engine import Engine, OnProgress
from nst_engine.images.inputs import check_request_mask
from nst_engine.images.reading import ImageSource
from nst_engine.images.writing import write_atomically
from nst_engine.methods.clip.outputs import Animation
from nst_engine.optimize.steps import Rendering, complete
from nst_engine.spec.built_in import DEFAULT_PRESET, style_file, weighted_style
from nst_engine.spec.layers import Network
from nst_engine.spec.requests import (
    ClipRequest,
    DreamRequest,
    EnlargeRequest,
    InspectRequest,
    RequestOf,
    Style,
    StylizeRequest,
    TextureRequest,
)
from nst_engine.spec.settings import (
    ClipSettings,
    DreamSettings,
    InspectSettings,
    TextureSettings,
    painting_settings,
)

StyleChoice = ImageSource | Sequence[ImageSource | tuple[ImageSource, float]]

_shared_engine = lru_cache(maxsize=1)(Engine)


def stylize(
    photo: ImageSource,
    style: StyleChoice = DEFAULT_PRESET.name,
    *,
    mask: ImageSource | None = None,
    background: StyleChoice = (),
    timelapse: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Image.Image:
    """Repaint `photo` in the manner of `style`, wherever `mask` is white.

    Each picture is a path, a file's bytes or a Pillow image. `style` may also be the name of a built-in
    painting, or a list of up to five to blend, each alone, as `(style, weight)` or as `"style:weight"`.
    `background` is a second style, given in the same ways, for everything but the photo's subject.
    Of an animation or a video, one telling frame is painted.
    `timelapse` is a .webp or .gif file in which to show the picture forming.

    Every function here takes the options `device`, `network`, `weights`, `segmenter_weights` and
    `on_progress`. The rest are the fields of `Settings`, and with `classic=True`, those of `Classic`.

    Raises `ValueError` for a setting that is out of range, `OSError` for a path that cannot be read, and
    otherwise `EngineError`.
    """
    call = _Call(**options)
    film = Path(timelapse) if timelapse else None
    settings = painting_settings(film, **call.settings)
    rendering = call.run(
        StylizeRequest(as_still(photo), _styles(style), settings, mask=mask, background=_styles(background))
    )
    if film:
        write_atomically(film, rendering.extras["timelapse"].data)
    return rendering.picture


def animate(
    clip: ImageSource,
    style: StyleChoice = DEFAULT_PRESET.name,
    *,
    mask: ImageSource | None = None,
    background: StyleChoice = (),
    **options: Any,
) -> Animation:
    """Repaint every frame of an animation or a video, given as a path or a file's bytes.

    The rest is as for `stylize`, with the fields of `ClipSettings`. The result has the `frames`, their
    `durations` in milliseconds, and `save(path)`.
    """
    call = _Call(**options)
    request = ClipRequest(
        clip, _styles(style), ClipSettings(**call.settings), mask=mask, background=_styles(background)
    )
    check_request_mask(request)
    return complete(call.engine().animate(request), call.on_progress)


def enlarge(
    picture: ImageSource,
    style: StyleChoice,
    *,
    photo: ImageSource | None = None,
    mask: ImageSource | None = None,
    background: StyleChoice = (),
    **options: Any,
) -> Image.Image:
    """Add finer brushwork to a picture from `stylize`, up to `size`, which is twice its own by default.

    The other arguments are those that it was painted with.
    """
    options.pop("timelapse", None)
    call = _Call(**options)
    settings = painting_settings(**call.settings)
    return call.run(
        EnlargeRequest(
            picture,
            _styles(style),
            settings,
            mask=mask,
            background=_styles(background),
            photo=None if photo is None else as_still(photo),
        )
    ).picture


def texture(style: StyleChoice, **options: Any) -> Image.Image:
    """Grow more of what `style` shows from noise. The settings are the fields of `TextureSettings`."""
    call = _Call(**options)
    return call.run(TextureRequest(_styles(style), TextureSettings(**call.settings))).picture


def dream(photo: ImageSource, **options: Any) -> Image.Image:
    """Make a DeepDream of `photo`. The settings are the fields of `DreamSettings`."""
    call = _Call(**options)
    return call.run(DreamRequest(as_still(photo), DreamSettings(**call.settings))).picture


def inspect(photo: ImageSource, **options: Any) -> Image.Image:
    """Make a labelled sheet of what the network sees. The settings are those of `InspectSettings`."""
    call = _Call(**options)
    return call.run(InspectRequest(as_still(photo), InspectSettings(**call.settings))).picture


class _Call:
    """The options that every function takes, parted from its own settings."""

    def __init__(
        self,
        device: str = "auto",
        network: str = Network.VGG16,
        weights: str | os.PathLike[str] | None = None,
        segmenter_weights: str | os.PathLike[str] | None = None,
        on_progress: OnProgress | None = None,
        **settings: Any,
    ) -> None:
        vgg, segmenter = (Path(each) if each else None for each in (weights, segmenter_weights))
        self.engine = partial(_shared_engine, device, vgg, network, segmenter)
        self.on_progress = on_progress
        self.settings = settings

    def run(self, request: RequestOf[Any]) -> Rendering:
        check_request_mask(request)
        return complete(self.engine().draw(request), self.on_progress)


def _styles(choice: StyleChoice) -> tuple[Style[ImageSource], ...]:
    def style(item: ImageSource | tuple[ImageSource, float]) -> Style[ImageSource]:
        if isinstance(item, str):
            return Style(*weighted_style(item))
        source, weight = item if isinstance(item, tuple) else (item, 1.0)
        return Style(style_file(source) if isinstance(source, str) else source, weight)

    if isinstance(choice, str | bytes | os.PathLike | Image.Image):
        return (style(choice),)
    return tuple(map(style, choice))
