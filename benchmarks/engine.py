"""The engine's time beside the textbook method's step, in one run: `python -m benchmarks.engine`."""

import itertools
import statistics
import time
from pathlib import Path

import torch
import typer
from torchvision.models import vgg

from nst_engine import Engine, Quality, Settings, StylizeRequest
from nst_engine.device import choose_device

CASES = Path(__file__).parent / "cases"
BLOCKS = (0, 2, 7, 12, 19, 26)  # Slices of torchvision's VGG-16 that end at relu1_1 to relu5_1.


def plain_step(place: torch.device) -> float:
    """The fastest of several float32 autograd steps of a Gram loss through VGG-16 at 512×384."""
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

    return min(timed() for _ in range(8))


def main(device: str = "auto", size: int = 512, repeats: int = 3, save_to: Path | None = None) -> None:
    # First, because making an engine changes the allocator's settings.
    step = plain_step(choose_device(device).place)
    engine = Engine(device)
    print(f"{engine.device}, torch {torch.__version__}. A plain step takes {step:.3f} s.\n")
    print("| Case | Quality | Seconds | Plain steps |\n|---|---|---|---|")
    for quality in Quality:
        for case in sorted(path for path in CASES.iterdir() if path.is_dir()):
            photo, style = ((case / name).read_bytes() for name in ("content.png", "style.png"))
            request = StylizeRequest(photo, style, Settings(quality=quality, size=size))
            results = [engine.render(request) for _ in range(repeats)]
            seconds = statistics.median(result.seconds for result in results)
            print(f"| {case.name} | {quality} | {seconds:.1f} | {seconds / step:.1f} |", flush=True)
            if save_to:
                (save_to / f"{quality}-{case.name}.png").write_bytes(results[0].picture.data)


if __name__ == "__main__":
    typer.run(main)
