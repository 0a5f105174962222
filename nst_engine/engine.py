"""A loaded network on one device, which turns requests into pictures."""

import math
import os
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from nst_engine.canvas import to_image
from nst_engine.device import choose_device
from nst_engine.errors import ImageError, RenderError, SetupError
from nst_engine.images import ImageSource, encode, fit, load_image, resize
from nst_engine.memory import is_out_of_memory, keep_freed_memory, release_memory
from nst_engine.painter import paint
from nst_engine.presets import DEFAULT_PRESET, SAMPLE_PHOTO, style_file
from nst_engine.requests import Progress, Result, StylizeRequest
from nst_engine.schedule import TIERS
from nst_engine.settings import DEFAULTS, SIZE, Quality, Settings
from nst_engine.vgg import VGG
from nst_engine.weights import load_convolutions

PREVIEW_INTERVAL = 1.0  # seconds
PREVIEW_SIZE = 512

OnProgress = Callable[[Progress], None]
"""Called before every step. To stop the render, raise from it, for example `Cancelled`."""


class Engine:
    """Making one loads the weights and warms the device up. Raises `SetupError` if either cannot be had."""

    def __init__(self, device: str = "auto", weights: Path | None = None) -> None:
        self.device = choose_device(device)
        convolutions = load_convolutions(weights)
        keep_freed_memory()
        try:
            self._network = VGG(convolutions, self.device)
            self.paint(SAMPLE_PHOTO, DEFAULT_PRESET.path, Settings(quality=Quality.DRAFT, size=SIZE.low))
        except (RuntimeError, RenderError) as error:
            raise SetupError(
                f"A trial picture failed on {self.device}. Try another device. {error}"
            ) from error

    def render(
        self, request: StylizeRequest, on_progress: OnProgress | None = None, previews: bool = False
    ) -> Result:
        started = time.perf_counter()
        picture = self.paint(request.photo, request.style, request.settings, on_progress, previews)
        return Result(encode(picture, request.format), *picture.size, time.perf_counter() - started)

    def paint(
        self,
        photo: ImageSource,
        style: ImageSource,
        settings: Settings = DEFAULTS,
        on_progress: OnProgress | None = None,
        previews: bool = False,
    ) -> Image.Image:
        tier = TIERS[settings.quality]
        size = settings.size or (tier.gpu_size if self.device.is_gpu else tier.cpu_size)
        subject, painting = _load(photo, size, "The photo"), _load(style, size, "The style")
        thumbnail = resize(subject, fit(subject.size, min(size, PREVIEW_SIZE)))
        last_preview = -math.inf
        report = on_progress or (lambda _: None)

        def on_step(fraction: float, pixels: Tensor) -> None:
            nonlocal last_preview
            preview = None
            if previews and fraction and time.monotonic() - last_preview >= PREVIEW_INTERVAL:
                last_preview = time.monotonic()
                preview = encode(to_image(pixels, thumbnail), "webp", quality=80)
            report(Progress(fraction, preview))

        try:
            with torch.inference_mode():
                picture = to_image(paint(self._network, subject, painting, settings, on_step), subject)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise RenderError(f"The device ran out of memory at {size} pixels.") from error
        finally:
            release_memory(self.device)
        report(Progress(1.0))
        return picture


def stylize(
    photo: ImageSource,
    style: ImageSource = DEFAULT_PRESET.name,
    *,
    strength: int = DEFAULTS.strength,
    quality: Quality | str = DEFAULTS.quality,
    size: int | None = None,
    device: str = "auto",
    weights: str | os.PathLike[str] | None = None,
    on_progress: OnProgress | None = None,
) -> Image.Image:
    """Repaint `photo` in the manner of `style`.

    Each is a path, a file's bytes or a Pillow image, and `style` may be the name of a built-in painting.
    The engine stays loaded for the next call. Raises `ValueError` for a setting that is out of range,
    `OSError` for a path that cannot be read, and otherwise `EngineError`.
    """
    settings = Settings(strength=strength, quality=Quality(quality), size=size)
    painting = style_file(style) if isinstance(style, str) else style
    return _shared_engine(device, Path(weights) if weights else None).paint(
        photo, painting, settings, on_progress
    )


_shared_engine = lru_cache(maxsize=1)(Engine)


def _load(source: ImageSource, size: int, role: str) -> Image.Image:
    try:
        return load_image(source, size)
    except ImageError as error:
        raise ImageError(error.reason, role) from error
