"""The folder form of `impasto paint`, which paints many photos on one engine."""

import os
import sys
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import typer

from bot.cli.contents import clip_in, is_picture, is_video, still_of
from bot.cli.failure import fail
from bot.cli.files import write
from bot.cli.recipe import Recipe
from bot.cli.render import Renderer, printable
from nst_engine.errors import ImageError, RenderError, RequestError
from nst_engine.spec.requests import Progress, Request


def paint_folder(
    folder: Path, output: Path, extension: str, recipe: Recipe, renderer: Renderer, as_json: bool, roles: str
) -> None:
    """Paint each picture of `folder` that is not in `output` yet. Exit with status 1 if any failed."""
    visible = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    photos = list(filter(is_picture, visible))
    videos = sum(map(is_video, set(visible) - set(photos)))
    advice = f"Videos are painted one at a time: give each as the photo. This folder has {videos}."
    if not photos:
        fail(f"{folder} has no pictures in it. {advice if videos else 'Its subfolders are not searched.'}")
    renderer.check(recipe.for_photo(b"", extension))
    _make(output, folder)
    renderer.say(f"Photos: {len(photos)} in {folder}\n{roles}")
    if videos:
        renderer.say(advice)

    outcomes = Counter[str]()
    with renderer.bar as bar:
        task = bar.add_task("Painting", total=len(photos))

        def show(done: int, progress: Progress) -> None:
            bar.update(task, completed=done + progress.fraction)

        for done, (photo, stem) in enumerate(zip(photos, output_stems(photos), strict=True)):
            bar.update(task, completed=done, description=f"Photo {done + 1} of {len(photos)}")
            try:
                if not (work := _work(photo, output / stem, extension, recipe)):
                    outcomes["already done"] += 1
                    continue
                request, path = work
                result = renderer.engine.render(request, partial(show, done))
            except (ImageError, RequestError, RenderError) as error:
                named = isinstance(error, ImageError) and error.name == str(photo)
                renderer.say(str(error) if named else f"{photo}: {error}")
                outcomes["failed"] += 1
                continue
            write(path, result.picture.data)
            outcomes["painted"] += 1
            if as_json:
                print(renderer.json_line(path, result), file=sys.stdout, flush=True)
        bar.update(task, completed=len(photos))

    outcomes["passed over"] = len(visible) - len(photos)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items() if count)
    typer.echo(printable(f"{output}: {counts}."), err=as_json)
    if outcomes["already done"]:
        renderer.say("To paint those again, delete them or choose another folder with -o.")
    if outcomes["failed"]:
        raise typer.Exit(1)


def output_stems(photos: Sequence[Path]) -> list[str]:
    """Return a different name for each photo's painting: its stem, or its whole name if that is taken."""
    taken = Counter(name for photo in photos for name in {photo.stem.casefold(), photo.name.casefold()})
    return [photo.stem if taken[photo.stem.casefold()] == 1 else photo.name for photo in photos]


def _make(output: Path, folder: Path) -> None:
    if not output.is_dir() and (output.exists() or is_picture(output)):
        fail(f"{output} names a file. The paintings of a folder go in a folder.")
    if output.exists() and output.samefile(folder):
        fail(f"{output} holds the photos. Choose another folder for the paintings.")
    output.mkdir(parents=True, exist_ok=True)
    if not os.access(output, os.W_OK):
        fail(f"{output} cannot be written. Check that it is not read-only.")


def _work(photo: Path, stem: Path, extension: str, recipe: Recipe) -> tuple[Request, Path] | None:
    """Return a photo's request and where its painting goes, or None if that exists. Raises `ImageError`."""
    try:
        data = photo.read_bytes()
    except OSError as error:
        raise ImageError(f"cannot be read ({error.strerror})", str(photo)) from error
    clip = None if recipe.still else clip_in(photo, data)
    extension = recipe.clip_extension(clip) if clip else extension
    if (path := Path(f"{stem}.{extension}")).exists():
        return None
    if clip:
        return recipe.for_clip(data, extension), path
    return recipe.for_photo(still_of(photo, data), extension), path
