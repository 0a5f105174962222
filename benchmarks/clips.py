"""How well and how fast a clip is painted: `python -m benchmarks.clips CLIP STYLE`.

It compares the clip with some of its frames painted one by one, and can write a strip of frames to look at.
"""

import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import numpy as np
import psutil
import typer
from PIL import Image

import nst_engine
from benchmarks.engine import plain_step
from benchmarks.flicker import warp_error
from benchmarks.judge import Score, scorer
from nst_engine import ClipRequest, ClipSettings, Engine, Progress, Quality, Style, load_image
from nst_engine.clips.reading import as_clip
from nst_engine.images.sheets import sheet
from nst_engine.optimize.steps import complete
from nst_engine.spec.built_in import style_file


def gaps(frame: Image.Image, style: str, *pictures: Image.Image) -> list[Score]:
    """Return the judge's scores for paintings of one frame."""
    with tempfile.TemporaryDirectory() as name:
        case = Path(name)
        frame.save(case / "content.png")
        load_image(style_file(style), max(frame.size)).save(case / "style.png")
        for number, picture in enumerate(pictures):
            picture.save(case / f"{number}.png")
        score = scorer(case)
        return [score(case / f"{number}.png") for number in range(len(pictures))]


def peak_memory(engine: Engine, request: ClipRequest[Path]) -> float:
    """Return the most megabytes that the process holds at any pause, while it paints a clip into a file."""
    process, seen = psutil.Process(), []
    engine.render(request, lambda _: seen.append(process.memory_info().rss))
    return float(max(seen) / 1e6)


def main(
    clip: Path,
    style: str,
    size: int = 384,
    quality: Quality = Quality.STANDARD,
    seconds: float | None = None,
    fps: float = 15,
    device: str = "auto",
    pairs: Annotated[int, typer.Option(help="How many pairs of frames to paint one by one")] = 3,
    strip: Annotated[Path | None, typer.Option(help="A picture to write the painted frames to")] = None,
    memory: Annotated[bool, typer.Option(help="Measure only the peak memory")] = False,
) -> None:
    settings = ClipSettings(size=size, quality=quality, max_seconds=seconds, max_fps=fps)
    engine, request = Engine(device), ClipRequest(clip, (Style(style_file(style)),), settings)
    if memory:
        print(f"Peak memory: {peak_memory(engine, request):.0f} MB")
        return
    times: dict[int, float] = {}

    def note(progress: Progress) -> None:
        times.setdefault(progress.frame, time.perf_counter())

    painted = complete(engine.animate(request), note).frames
    each = (times[len(painted)] - times[min(count for count in times if count)]) / (len(painted) - 1)
    print(f"{len(painted)} frames on {engine.device}. After the first, {each:.3f} s each,", end=" ")
    print(f"or {each / plain_step(engine.device.place):.2f} plain steps.")
    if strip:
        sheet([(str(number), frame) for number, frame in enumerate(painted)], 4, painted[0].size).save(strip)

    source = [frame.image for frame in as_clip(clip).limited(seconds, fps).frames(size)]
    starts = np.linspace(0, len(source) - 2, pairs + 1)[1:].round().astype(int).tolist()
    alone = {
        number: nst_engine.stylize(source[number], style, size=size, quality=quality, device=device)
        for number in sorted({*starts, *(start + 1 for start in starts)})
    }
    print(f"Warp error: {warp_error(zip(pairwise(source), pairwise(painted), strict=True)):.4f}.")
    if alone:
        sampled = [((source[at], source[at + 1]), (alone[at], alone[at + 1])) for at in starts]
        print(f"Painted one by one: {warp_error(sampled):.4f}.")
    for number, picture in alone.items():
        ours, theirs = gaps(source[number], style, painted[number], picture)
        ratios = Score(ours.style / theirs.style, ours.content / theirs.content)
        print(f"Frame {number}: gaps {ours}, and alone {theirs}, which is {ratios} times.")


if __name__ == "__main__":
    typer.run(main)
