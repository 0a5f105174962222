"""The race, which prints quality and time together: `python -m benchmarks.race`.

A case is won when both of a picture's gaps are no larger than those of the peer's. Each picture is painted
by a new process, so nothing is prepared for it, and with `--skin style`, since the peer keeps no skin.
"""

import itertools
import statistics
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.engine import CASES, painted, plain_step
from benchmarks.judge import PEER, scorer
from nst_engine import Quality
from nst_engine.hardware.device import choose_device


def main(
    device: str = "auto",
    quality: Annotated[list[Quality] | None, typer.Option(help="`standard` by default")] = None,
    model: Annotated[str, typer.Option(help="The judge's network, such as resnet50")] = "resnet18",
    save_to: Annotated[Path | None, typer.Option(help="A folder to keep the pictures in")] = None,
) -> None:
    chosen, lost = choose_device(device), False
    print(
        f"{chosen}\n\n| Quality | Case | Style gap / content gap | The peer's | Won | Seconds | Plain steps |"
    )
    print("|---" * 7 + "|")
    steps = [plain_step(chosen.place)]
    with tempfile.TemporaryDirectory() as scratch:
        for tier, case in itertools.product(quality or [Quality.STANDARD], CASES):
            picture = (save_to or Path(scratch)) / f"{tier}-{case.name}.png"
            seconds = painted(case, tier, 512, device, picture)["seconds"]
            steps.append(plain_step(chosen.place))
            ours, theirs = map(scorer(case, model), (picture, case / PEER))
            lost |= not ours.beats(theirs)
            gaps = f"{ours} | {theirs} | {'yes' if ours.beats(theirs) else 'no'}"
            cost = f"{seconds:.2f} | {seconds / statistics.mean(steps[-2:]):.1f}"
            print(f"| `{tier}` | `{case.name}` | {gaps} | {cost} |", flush=True)
    raise typer.Exit(lost)


if __name__ == "__main__":
    typer.run(main)
