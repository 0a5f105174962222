"""Paints the pictures in docs/ with the default settings: `python -m benchmarks.pictures`."""

from collections.abc import Mapping
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from nst_engine import PRESETS, SAMPLE_PHOTO, load_image, stylize
from nst_engine.presets import style_file

DOCS = Path(__file__).parent.parent / "docs"
GAP, CAPTION = 8, 30


def sheet(pictures: Mapping[str, Image.Image], columns: int, cell: tuple[int, int]) -> Image.Image:
    width, height = cell[0] + GAP, cell[1] + CAPTION
    page = Image.new("RGB", (columns * width - GAP, len(pictures) // columns * height), "white")
    for index, (caption, picture) in enumerate(pictures.items()):
        left, top = index % columns * width, index // columns * height
        page.paste(ImageOps.fit(picture, cell, Image.Resampling.LANCZOS), (left, top))
        ImageDraw.Draw(page).text((left + 4, top + cell[1] + 4), caption, fill="black", font_size=18)
    return page


def main() -> None:
    painted = {preset.name: stylize(SAMPLE_PHOTO, preset.name) for preset in PRESETS}
    sheet(painted, columns=4, cell=(384, 256)).save(DOCS / "styles.jpg", quality=85)
    story = {
        "Before": load_image(SAMPLE_PHOTO),
        "The style": load_image(style_file("great-wave")),
        "After": painted["great-wave"],
    }
    sheet(story, columns=3, cell=(512, 341)).save(DOCS / "before-and-after.jpg", quality=90)


if __name__ == "__main__":
    main()
