"""Impasto beside the `neural-style` package and the plain step, in one run: `python -m benchmarks.engine`.

Each picture is painted by a new process, so that it has a peak memory of its own.
"""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated, Any

import torch
import typer
from torchvision.models import vgg

from benchmarks import peer
from bot.config import load_config
from nst_engine import (
    PRESETS,
    Cancelled,
    DraftsRequest,
    Engine,
    Progress,
    Quality,
    Settings,
    Style,
    StylizeRequest,
)
from nst_engine.hardware.device import choose_device
from nst_engine.spec.settings import DRAFTS

CASES = sorted(path for path in (Path(__file__).parent / "cases").iterdir() if path.is_dir())
BLOCKS = (0, 2, 7, 12, 19, 26)  # Slices of torchvision's VGG-16 that end at relu1_1 to relu5_1.


def plain_step(place: torch.device) -> float:
    """Time the fastest of several float32 autograd steps of a Gram loss through VGG-16 at 512×384."""
    network = vgg.make_layers(vgg.cfgs["D"]).to(place).requires_grad_(False)
    pixels = torch.rand(1, 3, 384, 512, device=place, requires_grad=True)

    def timed() -> float:
        started = time.perf_counter()
        maps, losses = pixels, []
        for first, last in itertools.pairwise(BLOCKS):
            maps = network[first:last](maps)
            rows = maps.view(maps.shape[1], -1)
            losses.append(torch.mm(rows, rows.T).div(rows.numel()).square().mean())
        (gradient,) = torch.autograd.grad(torch.stack(losses).sum(), pixels)
        gradient.sum().item()  # waits for a GPU
        return time.perf_counter() - started

    return min(timed() for _ in range(3 if place.type == "cpu" else 50))


def request_for(case: Path, size: int) -> StylizeRequest:
    photo, style = ((case / name).read_bytes() for name in ("content.png", "style.png"))
    return StylizeRequest(photo, (Style(style),), Settings(size=size))


def first_preview(engine: Engine, case: Path, size: int) -> float:
    def stop_at_preview(progress: Progress) -> None:
        if progress.preview:
            raise Cancelled(time.perf_counter() - started)

    request, started = request_for(case, size), time.perf_counter()
    try:
        engine.render(request, stop_at_preview, True)
    except Cancelled as stopped:
        return float(stopped.args[0])
    raise RuntimeError("There was no preview.")


def facts_from(module: str, *arguments: object) -> dict[str, Any]:
    """Return the JSON in the last line that a module prints."""
    done = subprocess.run(
        [sys.executable, "-m", module, *map(str, arguments)], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return dict(json.loads(done.stdout.splitlines()[-1]))


def painted(case: Path, quality: Quality, size: int, device: str, output: Path) -> dict[str, Any]:
    """Paint a case by the command line, without keeping skin, and return what that reports."""
    options = ["--quality", quality, "--size", size, "--skin", "style", "--device", device, "--json"]
    return facts_from("bot", "paint", case / "content.png", case / "style.png", *options, "-o", output)


def main(
    device: str = "auto",
    size: int = 512,
    quality: Annotated[list[Quality] | None, typer.Option(help="Only these tiers")] = None,
    repeats: Annotated[int, typer.Option(help="Of draft and standard, for a median")] = 3,
    peer_steps: Annotated[
        int, typer.Option(help="How many of its 1,000 steps to run. 0 leaves it out")
    ] = 120,
    enlarge: Annotated[bool, typer.Option(help="Also time enlarging to 2, 4 and 8 times the size")] = False,
    save_to: Annotated[Path | None, typer.Option(help="A folder to keep the pictures in")] = None,
) -> None:
    chosen = choose_device(device)
    print(f"{chosen}, torch {torch.__version__}\n")
    print("| Job | Case | Seconds | Plain step, s | Plain steps | Peak memory, GB |\n" + "|---" * 6 + "|")
    steps = [plain_step(chosen.place)]

    def row(job: str, case: Path, runs: list[dict[str, Any]], retime: bool = True) -> None:
        """A shared machine's speed drifts, so the plain step is timed on both sides of each row."""
        steps.append(plain_step(chosen.place) if retime else steps[-1])
        step = statistics.mean(steps[-2:])
        seconds = statistics.median(run["seconds"] for run in runs)
        peaks = (
            max(run.get(key) or 0 for run in runs) for key in ("peak_memory_bytes", "peak_gpu_memory_bytes")
        )
        memory = " and on the card ".join(f"{peak / 1e9:.1f}" for peak in peaks if peak)
        figures = f"{seconds:.2f} | {step:.3g} | {seconds / step:.1f} | {memory}"
        print(f"| {job} | {case.name} | {figures} |", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        folder = save_to or Path(scratch)
        for tier, case in itertools.product(quality or Quality, CASES):
            times, picture = 1 if tier is Quality.BEST else repeats, folder / f"{tier}-{case.name}.png"
            row(f"`{tier}`", case, [painted(case, tier, size, device, picture) for _ in range(times)])
        case = CASES[0]
        for larger in (2 * size, 4 * size, 8 * size) if enlarge else ():
            command = ["enlarge", folder / f"standard-{case.name}.png", case / "style.png", "--size", larger]
            command += [
                "--photo",
                case / "content.png",
                "--device",
                device,
                "--json",
                "-o",
                folder / f"{larger}.png",
            ]
            row(f"Enlarge to {larger} px", case, [facts_from("bot", *command)])
        if peer_steps and chosen.place.type != "mps":  # which it does not support
            facts = facts_from(peer.__name__, case, folder / "peer.png", device, size, peer_steps)
            row(f"`{peer.PACKAGE}`", case, [facts])
    engine = Engine(device, load_config().weights)  # Last, because that changes the allocator's settings.
    for side, case in itertools.product((size, 2 * size) if chosen.is_gpu else (), CASES):
        # A GPU plans its kernels for each new shape, which the rows above include.
        runs = [{"seconds": engine.render(request_for(case, side)).seconds} for _ in range(1 + repeats)]
        row(f"`standard` at {side} px, running engine, new shape", case, runs[:1], retime=False)
        row(f"`standard` at {side} px, running engine, shape seen", case, runs[1:], retime=False)
    for case, names in zip(CASES, itertools.batched(PRESETS, DRAFTS, strict=False), strict=False):
        photo, styles = request_for(case, size).photo, tuple(Style(each.path.read_bytes()) for each in names)
        sheet = engine.render(DraftsRequest(photo, styles))
        pick = engine.render(
            StylizeRequest(photo, styles[:1], Settings(size=size), draft=sheet.extras["draft1"].data)
        )
        row("Four drafts, running engine", case, [{"seconds": sheet.seconds}], retime=False)
        row("The pick, running engine", case, [{"seconds": pick.seconds}], retime=False)
    for case in CASES:
        row("First preview", case, [{"seconds": first_preview(engine, case, size)}], retime=False)


if __name__ == "__main__":
    typer.run(main)
