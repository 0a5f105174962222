"""Paints the pictures in docs/: `python -m benchmarks.pictures`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFilter, ImageOps

from nst_engine import PRESETS, SAMPLE_PHOTO, enlarge, load_image, stylize
from nst_engine.api import StyleChoice
from nst_engine.presets import style_file

DOCS = Path(__file__).parent.parent / "docs"
GAP, CAPTION = 8, 30
DETAIL = (1600, 60, 1984, 316)  # at 2048 px


def sheet(pictures: Mapping[str, Image.Image], columns: int, cell: tuple[int, int]) -> Image.Image:
    width, height = cell[0] + GAP, cell[1] + CAPTION
    page = Image.new("RGB", (columns * width - GAP, len(pictures) // columns * height), "white")
    for index, (caption, picture) in enumerate(pictures.items()):
        left, top = index % columns * width, index // columns * height
        page.paste(ImageOps.fit(picture, cell, Image.Resampling.LANCZOS), (left, top))
        ImageDraw.Draw(page).text((left + 4, top + cell[1] + 4), caption, fill="black", font_size=18)
    return page


def controls(usual: Image.Image) -> dict[str, Image.Image]:
    """A row for each control. `usual` is the sample photo in the style of The Starry Night."""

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


def main() -> None:
    painted = {preset.name: stylize(SAMPLE_PHOTO, preset.name, size=512) for preset in PRESETS}
    sheet(painted, columns=4, cell=(384, 256)).save(DOCS / "styles.jpg", quality=85)
    story = {
        "Before": load_image(SAMPLE_PHOTO),
        "The style": load_image(style_file("great-wave")),
        "After": painted["great-wave"],
    }
    sheet(story, columns=3, cell=(512, 341)).save(DOCS / "before-and-after.jpg", quality=90)
    sheet(controls(painted["starry-night"]), columns=4, cell=(384, 256)).save(
        DOCS / "controls.jpg", quality=85
    )


if __name__ == "__main__":
    main()
