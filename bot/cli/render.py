"""Rendering requests in this process, with a progress bar, and saying what was written."""

import json
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from bot.cli.files import write
from nst_engine.spec.layers import Network
from nst_engine.spec.plans import check_layers
from nst_engine.spec.requests import Progress, Request, Result

if TYPE_CHECKING:
    from nst_engine.engine import Engine


@dataclass(frozen=True)
class EngineFlags:
    """The flags that choose an engine. Each that is None is taken from the host's settings."""

    device: str | None
    network: Network | None
    weights: Path | None


class Renderer:
    """One engine, loaded when it is first needed, and a progress bar on standard error."""

    def __init__(self, flags: EngineFlags) -> None:
        import rich.console
        import rich.progress

        from bot.config import load_config

        self._flags, self._config = flags, load_config()
        self._network = flags.network or self._config.network
        console = rich.console.Console(
            stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True
        )
        # In a terminal, output is printed above the bar. Piped JSON must stay on standard output.
        self.bar = rich.progress.Progress(console=console, redirect_stdout=sys.stdout.isatty())

    def check(self, request: Request) -> None:
        """Refuse a request with unknown layers or an unusable mask, without waiting for the engine."""
        from nst_engine.images.inputs import check_request_mask

        check_layers(request.settings, self._network)
        check_request_mask(request)

    @cached_property
    def engine(self) -> Engine:
        from nst_engine.engine import Engine

        flags, config = self._flags, self._config
        # The host's weights are those of the host's network.
        weights = flags.weights or (config.weights if self._network is config.network else None)
        engine = Engine(
            flags.device or config.device_names[0], weights, self._network, config.segmenter_weights
        )
        self.say(f"Painting on {engine.device}")
        return engine

    def say(self, text: str) -> None:
        self.bar.console.print(printable(text))

    def json_line(self, output: Path, result: Result) -> str:
        facts = {
            "output": str(output),
            "width": result.width,
            "height": result.height,
            "seconds": round(result.seconds, 3),
            "peak_memory_bytes": peak_memory(),
            "peak_gpu_memory_bytes": self.engine.device.peak_memory(),
            "device": str(self.engine.device),
        }
        if result.length:
            facts |= {"frames": result.length.frames, "duration_seconds": result.length.seconds}
        return json.dumps(facts)


def render(
    request: Request,
    output: Path,
    flags: EngineFlags,
    as_json: bool,
    timelapse: Path | None = None,
    introduction: str = "",
) -> None:
    """Render one request and write it. The `introduction` is printed once the request has been checked."""
    renderer = Renderer(flags)
    renderer.check(request)
    if introduction:
        renderer.say(introduction)
    engine = renderer.engine
    with renderer.bar as bar:
        task = bar.add_task("Painting", total=1)

        def show(progress: Progress) -> None:
            frame = f"Frame {progress.frame} of {progress.frames}" if progress.frames else None
            bar.update(task, completed=progress.fraction, description=frame)

        result = engine.render(request, show)
    write(output, result.picture.data)
    if timelapse:
        write(timelapse, result.extras["timelapse"].data)
    if as_json:
        typer.echo(renderer.json_line(output, result))
    else:
        frames = f", {result.length.frames} frames" if result.length else ""
        typer.echo(
            printable(f"Wrote {output} ({result.width}x{result.height}{frames}) in {result.seconds:.1f} s")
        )


def printable(text: str) -> str:
    """Return text that can be printed, even if a file's name in it is not valid Unicode."""
    return text.encode(errors="replace").decode()


def peak_memory() -> int:
    """Return the most memory that this process has held, not counting a GPU's."""
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
