"""A loaded network on one device, which turns requests into pictures and clips."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from nst_engine.errors import RenderError, SetupError
from nst_engine.hardware.device import Device, choose_device
from nst_engine.hardware.memory import keep_freed_memory
from nst_engine.images.resizing import fit, resize
from nst_engine.images.sheets import THUMBNAIL_SIZE
from nst_engine.images.writing import encode
from nst_engine.methods.classic import classic
from nst_engine.methods.clip.outputs import Animation, animation, clip_file
from nst_engine.methods.clip.paint import FrameStep
from nst_engine.methods.dream import dream
from nst_engine.methods.inspect.views import inspect
from nst_engine.methods.painting.drafts import drafts
from nst_engine.methods.painting.paint import enlarge, paint
from nst_engine.methods.texture import texture
from nst_engine.network.calibration import calibrated
from nst_engine.network.weights import load_convolutions
from nst_engine.optimize.stages import Resources
from nst_engine.optimize.steps import Rendering, Step, Steps, complete, relay
from nst_engine.runtime.backend import Backend
from nst_engine.runtime.previews import PreviewRecorder
from nst_engine.segmentation.segmenter import Segmenter
from nst_engine.segmentation.weights import default_segmenter_weights
from nst_engine.spec.built_in import trial_request
from nst_engine.spec.layers import Network
from nst_engine.spec.requests import (
    ClipRequest,
    DraftsRequest,
    DreamRequest,
    EnlargeRequest,
    InspectRequest,
    Progress,
    RequestOf,
    Result,
    StylizeRequest,
    TextureRequest,
)
from nst_engine.spec.settings import SIZE, Quality

type OnProgress = Callable[[Progress], object]

METHODS: dict[type, Callable[[Any, Resources], Steps[Rendering]]] = {
    StylizeRequest: paint,
    DraftsRequest: drafts,
    EnlargeRequest: enlarge,
    TextureRequest: texture,
    DreamRequest: dream,
    InspectRequest: inspect,
}


class Engine:
    """The networks on one device, loaded and warm. Raises `SetupError` if those or it cannot be had."""

    def __init__(
        self,
        device: str = "auto",
        weights: Path | None = None,
        network: str = Network.VGG16,
        segmenter_weights: Path | None = None,
    ) -> None:
        chosen, kind = choose_device(device), Network(network)
        convolutions = calibrated(kind, load_convolutions(kind, weights))
        keep_freed_memory()
        try:
            with chosen.current():
                self._backend = Backend(kind, convolutions, chosen)
                self._segmenter = Segmenter(
                    segmenter_weights or default_segmenter_weights(), self.device.place
                )
            if self.device.is_gpu:  # Its kernels load on first use. For a CPU, the backend's check is enough.
                self.render(trial_request(Quality.DRAFT, SIZE.low))
        except (RuntimeError, RenderError) as error:
            raise SetupError(f"A trial picture failed on {chosen}. Try another device. {error}") from error

    @property
    def device(self) -> Device:
        return self._backend.device

    def render(
        self,
        request: RequestOf[Any],
        on_progress: OnProgress | None = None,
        previews: bool = False,
        frugal: bool = False,
    ) -> Result:
        """Run `steps` to its end. To stop it, raise from `on_progress`, for example `Cancelled`."""
        return complete(self.steps(request, previews, frugal), on_progress)

    def steps(
        self, request: RequestOf[Any], previews: bool = False, frugal: bool = False
    ) -> Generator[Progress, None, Result]:
        """Render a request, yielding before every step and tile. Closing the generator cancels it.

        Another render may run while this one is paused, and the result's seconds leave the pauses out.
        With `previews` there is a thumbnail too. A `frugal` render uses small tiles from the start.
        """
        stopwatch, length = _Stopwatch(), None
        if isinstance(request, ClipRequest):
            clip = yield from stopwatch.timed(
                self._run(partial(clip_file, request), PreviewRecorder(previews, False), frugal)
            )
            rendering, file, size, length = clip.poster, clip.file, clip.size, clip.length
        else:
            rendering = yield from stopwatch.timed(self.draw(request, previews, frugal))
            with stopwatch.running():
                file, size = encode(rendering.picture, request.format), rendering.picture.size
        extras = dict(rendering.extras)
        if previews:
            with stopwatch.running():
                small = resize(rendering.picture, fit(rendering.picture.size, THUMBNAIL_SIZE))
                extras["thumbnail"] = encode(small, "webp", quality=80)
        return Result(file, *size, stopwatch.seconds, extras, length, rendering.has_subject)

    def draw(
        self, request: RequestOf[Any], previews: bool = False, frugal: bool = False
    ) -> Generator[Progress, None, Rendering]:
        """Run the part of `steps` that makes a picture, which it returns as a Pillow image."""
        method, timelapse = METHODS[type(request)], None
        if isinstance(request, StylizeRequest):
            method, timelapse = classic if request.settings.classic else method, request.settings.timelapse
        recorder = PreviewRecorder(previews, bool(timelapse))
        rendering = yield from self._run(partial(method, request), recorder, frugal)
        if timelapse:
            return replace(rendering, extras={"timelapse": recorder.timelapse(rendering.picture, timelapse)})
        return rendering

    def animate(self, request: ClipRequest[Any]) -> Generator[Progress, None, Animation]:
        """Paint a clip as `steps` does, but return its frames as Pillow images."""
        return self._run(partial(animation, request), PreviewRecorder(False, False), frugal=False)

    def _run[T](
        self, method: Callable[[Resources], Steps[T]], recorder: PreviewRecorder, frugal: bool
    ) -> Generator[Progress, None, T]:
        frames = 0

        def progress(step: Step) -> Progress:
            nonlocal frames
            if not isinstance(step, FrameStep):
                return recorder.progress(step)
            frames = step.frames
            return replace(recorder.progress(step), frame=step.frame, frames=frames)

        made = yield from relay(self._backend.run(method, self._segmenter, frugal), progress, self._computing)
        yield Progress(1.0, frame=frames, frames=frames)
        return made

    @contextmanager
    def _computing(self) -> Iterator[None]:
        with torch.inference_mode(), self.device.current():
            yield


class _Stopwatch:
    """Adds up the time that a render works."""

    seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - started

    def timed[T](self, steps: Generator[Progress, None, T]) -> Generator[Progress, None, T]:
        """Run a generator, counting its time but not that of its pauses."""
        return relay(steps, lambda each: each, self.running)
