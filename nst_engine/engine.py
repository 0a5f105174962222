"""A loaded network on one device, which turns requests into pictures."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from PIL import Image
from torch import Tensor

from nst_engine.backend import Backend
from nst_engine.canvas import Canvas, to_image
from nst_engine.device import Device, choose_device
from nst_engine.drafts import paint_drafts
from nst_engine.enlarger import enlarge
from nst_engine.errors import ImageError, RenderError, RequestError, SetupError
from nst_engine.frame import Frame
from nst_engine.graphs import Graphs
from nst_engine.images import ImageSource, encode, fit, resize, with_alpha
from nst_engine.inputs import Styles, load_as, load_mask, load_matching, load_styles
from nst_engine.memory import keep_freed_memory
from nst_engine.painter import paint
from nst_engine.presets import DEFAULT_PRESET, SAMPLE_PHOTO
from nst_engine.requests import DraftsRequest, EnlargeRequest, Progress, Request, Result, StylizeRequest
from nst_engine.schedule import FINEST, TIERS, Stage, enlarging_plan, painted_size, whole_plan
from nst_engine.settings import DEFAULTS, SIZE, Quality, Settings
from nst_engine.sheets import THUMBNAIL_SIZE
from nst_engine.stages import StageRunner
from nst_engine.style import Blend
from nst_engine.subject import Subject
from nst_engine.vgg import VGG
from nst_engine.weights import load_convolutions

PREVIEW_INTERVAL = 1.0  # seconds

OnProgress = Callable[[Progress], None]
"""Called before every step and tile. To stop the render, raise from it, for example `Cancelled`.

To let another job through, render that from inside the call.
"""


def _ignore(_: Progress) -> None:
    pass


class Engine:
    """Making one loads the weights and warms the device up. Raises `SetupError` if either cannot be had."""

    def __init__(self, device: str = "auto", weights: Path | None = None) -> None:
        chosen, convolutions = choose_device(device), load_convolutions(weights)
        keep_freed_memory()
        try:
            self._backend = Backend(convolutions, chosen)
            self.paint(
                SAMPLE_PHOTO, [(DEFAULT_PRESET.path, 1)], Settings(quality=Quality.DRAFT, size=SIZE.low)
            )
        except (RuntimeError, RenderError) as error:
            raise SetupError(f"A trial picture failed on {chosen}. Try another device. {error}") from error

    @property
    def device(self) -> Device:
        return self._backend.device

    def render(
        self, request: Request, on_progress: OnProgress | None = None, previews: bool = False
    ) -> Result:
        started, extras = time.perf_counter(), {}
        styles = [(style.image, style.weight) for style in request.styles]
        shared = (styles, request.settings, request.mask, on_progress, previews)
        match request:
            case StylizeRequest():
                picture = self.paint(request.photo, *shared, request.draft)
            case EnlargeRequest():
                picture = self.enlarge(request.picture, request.photo, *shared)
            case DraftsRequest():
                picture, drafts = paint_drafts(self.paint, request, on_progress or _ignore, previews)
                extras = {
                    f"draft{number}": encode(each, "png") for number, each in enumerate(drafts, start=1)
                }
        extras["thumbnail"] = encode(resize(picture, fit(picture.size, THUMBNAIL_SIZE)), "webp", quality=80)
        return Result(encode(picture, request.format), *picture.size, time.perf_counter() - started, extras)

    def paint(
        self,
        photo: ImageSource,
        styles: Styles,
        settings: Settings = DEFAULTS,
        mask: ImageSource | None = None,
        on_progress: OnProgress | None = None,
        previews: bool = False,
        draft: ImageSource | None = None,
    ) -> Image.Image:
        tier = TIERS[settings.quality]
        size = settings.size or (tier.gpu_size if self.device.is_gpu else tier.cpu_size)
        loaded = load_as("The photo", photo, size)
        frame = Frame(loaded, load_mask(mask, loaded), settings.colors)
        guide = frame.working(loaded)
        plan = whole_plan(settings.quality, size, min(loaded.size) / size, from_draft=draft is not None)
        first, then = ([stage for stage in plan if stage.enlarges is late] for late in (False, True))
        small = resize(guide, fit(guide.size, painted_size(size)))
        start = None if draft is None else frame.working(load_matching("The draft", draft, small))

        def work(runner: StageRunner) -> Tensor:
            return enlarge(runner, paint(runner, small, first, settings, start), guide, then)

        return self._run(work, plan, frame, styles, settings, on_progress, previews)

    def enlarge(
        self,
        picture: ImageSource,
        photo: ImageSource | None,
        styles: Styles,
        settings: Settings = DEFAULTS,
        mask: ImageSource | None = None,
        on_progress: OnProgress | None = None,
        previews: bool = False,
    ) -> Image.Image:
        if mask is not None and photo is None:
            raise RequestError("A mask needs the photo, for the parts that stay the photo.")
        small = load_as("The picture", picture, None)
        start = max(small.size)
        size = settings.size or min(2 * start, SIZE.high)
        if size <= start:
            raise ImageError(
                f"is {start} pixels long already, so cannot be enlarged to {size}", "The picture"
            )
        large = resize(small, fit(small.size, size))
        guide = (
            large
            if photo is None
            else with_alpha(load_matching("The photo", photo, large).convert("RGB"), large)
        )
        masked = load_mask(mask, large)
        # Where it was painted, the picture's own colours stand, even if they were not the photo's.
        frame = Frame(Image.composite(large, guide, masked) if masked else large, masked, settings.colors)
        plan = enlarging_plan(settings.quality, start, size)

        def work(runner: StageRunner) -> Tensor:
            return enlarge(
                runner, Canvas.of(frame.working(small), start, self.device.place).pixels, guide, plan
            )

        return self._run(work, plan, frame, styles, settings, on_progress, previews, guide)

    def _run(
        self,
        work: Callable[[StageRunner], Tensor],
        plan: Sequence[Stage],
        frame: Frame,
        styles: Styles,
        settings: Settings,
        on_progress: OnProgress | None,
        previews: bool,
        photo: Image.Image | None = None,
    ) -> Image.Image:
        size, thumbnail = max(frame.photo.size), frame.shrunk(FINEST)
        style = Blend(load_styles(styles, size), thumbnail.photo, settings)
        report, last_preview = on_progress or _ignore, -math.inf

        def on_step(fraction: float, pixels: Tensor | None) -> None:
            nonlocal last_preview
            preview = None
            due = previews and fraction and time.monotonic() - last_preview >= PREVIEW_INTERVAL
            if due and pixels is not None:
                skip = math.ceil(max(pixels.shape) / (2 * FINEST))
                preview = encode(thumbnail.finish(to_image(pixels[..., ::skip, ::skip])), "webp", quality=80)
                last_preview = time.monotonic()
            report(Progress(fraction, preview))

        def job(network: VGG, graphs: Graphs | None) -> Image.Image:
            subject = Subject.of(network, photo or thumbnail.photo)
            return to_image(
                work(StageRunner(network, graphs, subject, style, settings.strength, plan, on_step))
            )

        picture = frame.finish(self._backend.run(job, size))
        report(Progress(1.0))
        return picture
