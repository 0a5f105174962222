"""`impasto paint`."""

import itertools
import json
import os
import sys
from pathlib import Path
from typing import Annotated

import psutil
import typer
from rich.console import Console
from rich.progress import Progress

from bot.cli.failure import fail
from bot.config import load_config
from bot.errors import StartupError
from nst_engine.errors import EngineError, ImageError
from nst_engine.presets import DEFAULT_PRESET, PRESET_NAMES, SAMPLE_PHOTO, style_file
from nst_engine.requests import StylizeRequest
from nst_engine.settings import DEFAULTS, SIZE, STRENGTH, Quality, Settings, help_text


def paint(
    photo: Annotated[Path, typer.Argument(help="An image file, or 'sample' for the built-in photo")],
    style: Annotated[
        str, typer.Argument(help=f"An image file, or one of: {PRESET_NAMES}")
    ] = DEFAULT_PRESET.name,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .png, .jpg or .webp file. By default, a new PNG here"),
    ] = None,
    strength: Annotated[
        int, typer.Option(min=STRENGTH.low, max=STRENGTH.high, help=help_text("strength"))
    ] = DEFAULTS.strength,
    quality: Annotated[Quality, typer.Option(help=help_text("quality"))] = DEFAULTS.quality,
    size: Annotated[int | None, typer.Option(min=SIZE.low, max=SIZE.high, help=help_text("size"))] = None,
    device: Annotated[str | None, typer.Option(help="auto, cpu, mps, cuda or cuda:N")] = None,
    weights: Annotated[Path | None, typer.Option(help="A local VGG-16 safetensors file")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON about the picture")] = False,
) -> None:
    """Repaint a photo in the style of a painting, without Discord."""
    photo = SAMPLE_PHOTO if photo == Path("sample") and not photo.is_file() else photo
    try:
        painting = style_file(style)
        output = output or _unused_name(f"{photo.stem}-{painting.stem}")
        extension = _output_format(output, inputs=(photo, painting))
        settings = Settings(strength=strength, quality=quality, size=size)
        request = StylizeRequest(_read_image(photo), _read_image(painting), settings, extension)
        config = load_config()

        from nst_engine.engine import Engine

        engine = Engine(device or config.device_names[0], weights or config.weights)
        console = Console(stderr=True, markup=False, highlight=False)
        console.print(f"Painting on {engine.device}", soft_wrap=True)
        with Progress(console=console) as bar:
            task = bar.add_task("Painting", total=1)
            result = engine.render(request, lambda progress: bar.update(task, completed=progress.fraction))
        output.write_bytes(result.picture.data)
    except (EngineError, StartupError) as error:
        fail(error)
    except OSError as error:
        fail(f"{error.filename or output}: {error.strerror}.")
    if as_json:
        facts = {
            "output": str(output),
            "width": result.width,
            "height": result.height,
            "seconds": round(result.seconds, 3),
            "peak_memory_bytes": _peak_memory(),
            "device": str(engine.device),
        }
        typer.echo(json.dumps(facts))
    else:
        typer.echo(f"Wrote {output} ({result.width}x{result.height}) in {result.seconds:.1f} s")


def _unused_name(stem: str) -> Path:
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return next(path for suffix in suffixes if not (path := Path(f"{stem}{suffix}.png")).exists())


def _output_format(output: Path, inputs: tuple[Path, ...]) -> str:
    """Checked before painting, which is too long to waste."""
    from nst_engine.images import WRITABLE

    extension = output.suffix.removeprefix(".").lower()
    if extension not in WRITABLE:
        fail(f"{output} must end in one of: {', '.join(f'.{known}' for known in WRITABLE)}.")
    if output.is_dir() or not os.access(output if output.exists() else output.parent, os.W_OK):
        fail(f"{output} cannot be written. Check that its folder exists.")
    if output.exists() and any(map(output.samefile, inputs)):
        fail(f"{output} is one of the inputs. Choose another name for the picture.")
    return extension


def _read_image(path: Path) -> bytes:
    """A bad file is refused before the seconds that it takes to load the engine."""
    from nst_engine.images import load_image

    data = path.read_bytes()
    try:
        load_image(data, SIZE.low)
    except ImageError as error:
        raise ImageError(error.reason, str(path)) from error
    return data


def _peak_memory() -> int:
    """The most memory that this process has held, not counting a GPU's."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
