"""Every feature through Discord, the command line and Python: `python -m benchmarks.interfaces`.

Python and Discord are timed on a loaded engine. The command line is timed whole, and so is the cold case.
"""

import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import typer

import nst_engine
from benchmarks.bot import phone_photo
from tests.end_to_end.steps import finished, shows
from tests.host import hosting
from tests.pictures import saved
from tests.standin import Upload

STYLE = "night-cafe"
LARGE = (8064, 6048)
PAIRS = 3


@dataclass(frozen=True)
class Feature:
    name: str
    function: str  # in Python, and the slash command
    options: dict[str, Any] = field(default_factory=dict)


FEATURES = (
    Feature("`standard`", "stylize"),
    Feature("`draft`", "stylize", {"quality": "draft"}),
    Feature("Classic, `draft`", "stylize", {"quality": "draft", "classic": True}),
    Feature("Texture, `draft`", "texture", {"quality": "draft"}),
    Feature("Dream", "dream"),
    Feature("Inspect", "inspect"),
)


def timed(call: Callable[..., object], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - started


def command_line(*words: object) -> float:
    return timed(
        subprocess.run, [sys.executable, "-m", "bot", *map(str, words)], check=True, capture_output=True
    )


class Interfaces:
    def __init__(self, host: Any) -> None:
        self.host, self.member, self.output = host, host.discord.user("alice"), host.folder / "out.png"
        self.outside: list[float] = []
        self.message: Any = None

    async def python(self, feature: Feature, photo: Path) -> float:
        arguments = [photo, STYLE] if feature.function == "stylize" else [photo]
        return await asyncio.to_thread(
            timed, getattr(nst_engine, feature.function), *arguments, **feature.options
        )

    async def cli(self, feature: Feature, photo: Path) -> float:
        words = ["paint", photo, STYLE] if feature.function == "stylize" else [feature.function, photo]
        words += [
            f"--{name}" if value is True else f"--{name}={value}" for name, value in feature.options.items()
        ]
        return await asyncio.to_thread(command_line, *words, "-o", self.output)

    async def discord(self, feature: Feature, photo: Path) -> float:
        options = {
            "style" if feature.function == "texture" else "image": Upload(photo.name, photo.read_bytes())
        }
        options |= feature.options | ({"preset": STYLE} if feature.function == "stylize" else {})
        if options.pop("classic", False):
            options |= {"method": "classic", "timelapse": False}
        return await self.answer_to(self.member.slash(feature.function, **options))

    async def answer_to(self, asking: Awaitable[Any], done: Callable[[Any], bool] = finished) -> float:
        call = await asking
        self.message = await call.message.until(done, timeout=600)
        seconds = float(self.message.current.at - call.sent_at)
        self.outside.append(seconds - self.host.query("SELECT seconds FROM jobs ORDER BY id DESC")[0][0])
        return seconds

    async def enlarging(self, photo: Path) -> list[float]:
        """Time the enlarging of the picture that Discord made last."""
        picture = self.host.folder / "picture.png"
        picture.write_bytes(self.message.files[0].data)
        return [
            await asyncio.to_thread(timed, nst_engine.enlarge, picture, STYLE, photo=photo),
            await asyncio.to_thread(
                command_line, "enlarge", picture, STYLE, "--photo", photo, "-o", self.output
            ),
            await self.answer_to(self.member.click(self.message, "Enlarge")),
        ]

    async def animating(self, clip: Path) -> list[float]:
        """Time a clip as a draft. Discord paints at most 15 frames a second, and the others paint all."""
        output = self.host.folder / "out.webp"
        return [
            await asyncio.to_thread(
                timed, lambda: nst_engine.animate(clip, STYLE, quality="draft").save(output)
            ),
            await asyncio.to_thread(command_line, "paint", clip, STYLE, "--quality=draft", "-o", output),
            await self.discord(FEATURES[1], clip),
        ]

    async def drafting(self, photo: Path) -> list[float]:
        """Time a sheet of drafts and then its first pick, which only Discord offers."""
        asking = self.member.slash("stylize", image=Upload(photo.name, photo.read_bytes()))
        sheet = await self.answer_to(asking, shows("drafts"))
        return [sheet, await self.answer_to(self.member.click(self.message, "1"))]


async def run(source: Path, clips: list[Path], folder: Path) -> None:
    small, large = folder / "small.jpg", folder / "large.jpg"
    small.write_bytes(saved(nst_engine.load_image(source).resize((512, 384)), "JPEG"))
    large.write_bytes(phone_photo(LARGE, nst_engine.load_image(source)).data)
    print(f"--help: {statistics.median(command_line('--help') for _ in range(9)):.2f} s")
    print(f"Python, loading the engine: {timed(nst_engine.stylize, small, size=64, quality='draft'):.1f} s")
    async with hosting(folder) as host:
        started = time.perf_counter()
        await host.start(IMPASTO_DEVICES="auto")
        online = time.perf_counter() - started
        await host.logs("The engine is ready")
        print(
            f"The bot is online after {online:.1f} s, and ready after {time.perf_counter() - started:.1f} s"
        )
        through = Interfaces(host)
        ways = (through.python, through.cli, through.discord)

        def row(name: str, *columns: list[float]) -> None:
            cells = (" / ".join(f"{each:.1f}" for each in cell) for cell in zip(*columns, strict=True))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)

        print("\n| Seconds, small / large | Python | Command line | Discord |\n|---|---|---|---|")
        for feature in FEATURES:
            columns, enlarged = [], []
            for photo in (small, large):
                columns.append([await way(feature, photo) for way in ways])
                enlarged += [await through.enlarging(photo)] if feature is FEATURES[0] else []
            row(feature.name, *columns)
            if enlarged:
                row("Enlarge to 1024 px", *enlarged)
        if clips:
            row("A clip, `draft`", *[await through.animating(clip) for clip in clips])
        print("\n| Seconds, small / large | Four drafts | The pick |\n|---|---|---|")
        row("Discord", *[await through.drafting(photo) for photo in (small, large)])

        through.outside.clear()
        for way in (through.python, through.discord):
            extra = [await way(FEATURES[-1], large) - await way(FEATURES[-1], small) for _ in range(PAIRS)]
            print(f"\n{large.stat().st_size / 1e6:.0f} MB: +{statistics.median(extra):.2f} s, {way.__name__}")
        outside = [statistics.median(through.outside[first::2]) for first in (1, 0)]
        print(f"Discord adds {outside[0]:.2f} s to a render, or {outside[1]:.2f} s with the large photo")


def main(
    photo: Annotated[Path, typer.Option(help="One that nothing was tuned on")] = nst_engine.SAMPLE_PHOTO,
    clip: Annotated[list[Path] | None, typer.Option(help="A small one, and then a large one")] = None,
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(run(photo, clip or [], Path(folder)))


if __name__ == "__main__":
    typer.run(main)
