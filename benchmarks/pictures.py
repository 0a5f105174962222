"""Paints the pictures in docs/ and the previews of the styles: `python -m benchmarks.pictures`.

`--only-previews --assets FOLDER` paints only the previews, and writes them to that folder.
"""

import itertools
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import typer
from PIL import Image, ImageDraw, ImageFilter

from benchmarks.engine import CASES
from nst_engine import PRESETS, SAMPLE_PHOTO, dream, enlarge, inspect, load_image, stylize, texture
from nst_engine.api import StyleChoice
from nst_engine.images.sheets import sheet, side_by_side
from nst_engine.spec.built_in import ASSETS, STYLES_SHEET, style_file
from nst_engine.spec.settings import Depth, View

DOCS = Path(__file__).parent.parent / "docs"
PREVIEWED = Path(__file__).parent / "dog-and-woman.jpg"
DETAIL = (1600, 60, 1984, 316)  # at 2048 px


def save(pictures: Mapping[str, Image.Image], columns: int, cell: tuple[int, int], path: Path) -> None:
    sheet(list(pictures.items()), columns, cell, crop=True).save(path, quality=85)


def controls(usual: Image.Image) -> dict[str, Image.Image]:
    """Paint a row for each control. `usual` is the sample photo in the style of The Starry Night."""

    def paint(style: StyleChoice = "starry-night", **settings: Any) -> Image.Image:
        return stylize(SAMPLE_PHOTO, style, size=512, **settings)

    cup = Image.new("L", usual.size, "white")
    ImageDraw.Draw(cup).ellipse((62, 10, 420, 335), fill="black")
    cup = cup.filter(ImageFilter.GaussianBlur(6))
    blends = [
        ["starry-night:3", "poppies:1"],
        ["starry-night:1", "poppies:1"],
        ["starry-night:1", "poppies:3"],
    ]
    return {
        **{f"strength {strength}": paint(strength=strength) for strength in (10, 25)},
        "strength 50, the default": usual,
        "strength 100": paint(strength=100),
        **{f"brush {brush}": paint(brush=brush) for brush in (0.5, 0.75, 1.5, 2)},
        **{" ".join(blend): paint(blend) for blend in blends},
        "colors photo": paint(colors="photo"),
        **{f"seed {seed}": paint(seed=seed) for seed in (1, 2)},
        "a mask": cup,
        "with that mask": paint(mask=cup),
        "quality draft": paint(quality="draft"),
        "quality best": paint(quality="best"),
        "a detail, magnified 4 times": usual.resize((2048, 1364)).crop(DETAIL),
        "enlarged to 2048 px": enlarge(usual, "starry-night", photo=SAMPLE_PHOTO, size=2048).crop(DETAIL),
    }


def methods() -> None:
    tile = texture("great-wave", tileable=True, aspect="3:2")
    repeated = Image.new("RGB", (2 * tile.width, 2 * tile.height))
    for corner in itertools.product((0, tile.width), (0, tile.height)):
        repeated.paste(tile, corner)
    pictures = {
        "classic": stylize(SAMPLE_PHOTO, "starry-night", classic=True, timelapse=DOCS / "timelapse.webp"),
        "the default method": stylize(SAMPLE_PHOTO, "starry-night", size=512),
        "classic, gradient descent": stylize(SAMPLE_PHOTO, "starry-night", classic=True, optimizer="descent"),
        "texture of starry-night": texture("starry-night", aspect="3:2"),
        "tileable, of great-wave": tile,
        "the same, repeated": repeated,
        **{f"dream of {depth}": dream(SAMPLE_PHOTO, depth=depth) for depth in Depth},
    }
    save(pictures, 3, (512, 341), DOCS / "methods.jpg")
    for view in View:
        inspect(
            CASES[1] / "content.png" if view is View.FEATURES else SAMPLE_PHOTO, view=view, size=1400
        ).save(DOCS / f"inspect-{view}.jpg", quality=85)


def people() -> None:
    paint = partial(stylize, CASES[1] / "content.png", size=512, crop="square")
    pictures = {
        "the default": paint("starry-night"),
        "skin style": paint("starry-night", skin="style"),
        "background great-wave": paint("auvers-street", background="great-wave"),
        "area cutout": paint("summertime", area="cutout"),
    }
    save(pictures, 4, (384, 384), DOCS / "people.jpg")


def portraits() -> None:
    photo = (
        load_image(CASES[1] / "content.png")
        .crop((48, 0, 304, 256))
        .resize((512, 512), Image.Resampling.LANCZOS)
    )
    names = ("starry-night", "kiss", "great-wave", "metzinger", "pencil-abbey")
    save(
        {"photo": photo} | {name: stylize(photo, name, size=512) for name in names},
        6,
        (300, 300),
        DOCS / "range.jpg",
    )


def previews(assets: Path) -> None:
    """Paint one photo in each built-in style, and write each beside its painting, and all on one sheet."""
    painted = {}
    for preset in PRESETS:
        painted[preset.title] = picture = stylize(PREVIEWED, preset.name, size=512)
        path = assets / preset.preview.relative_to(ASSETS)
        path.parent.mkdir(parents=True, exist_ok=True)
        side_by_side([load_image(preset.path)], picture).save(path, quality=72, method=6)
    page = sheet(list(painted.items()), 6, (224, 224))
    page.save(assets / STYLES_SHEET.name, quality=75, optimize=True)


def main(only_methods: bool = False, only_previews: bool = False, assets: Path = ASSETS) -> None:
    if not only_previews:
        methods()
    if not only_methods:
        previews(assets)
    if only_methods or only_previews:
        return
    people()
    portraits()
    painted = {name: stylize(SAMPLE_PHOTO, name, size=512) for name in ("starry-night", "great-wave")}
    story = {
        "Before": load_image(SAMPLE_PHOTO),
        "The style": load_image(style_file("great-wave")),
        "After": painted["great-wave"],
    }
    save(story, 3, (512, 341), DOCS / "before-and-after.jpg")
    save(controls(painted["starry-night"]), 4, (384, 256), DOCS / "controls.jpg")


if __name__ == "__main__":
    typer.run(main)
