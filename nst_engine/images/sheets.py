"""Several pictures on one page, with captions."""

import math
import unicodedata
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont, ImageOps

PAPER, INK = "white", "black"
THUMBNAIL_SIZE = 256
PREVIEW_SIDE = 288  # of each half of a style's preview
INDENT = 4  # of a caption


def sheet(
    pictures: Sequence[tuple[str, Image.Image | None]],
    columns: int,
    cell: tuple[int, int],
    crop: bool = False,
) -> Image.Image:
    """Lay out pictures with their captions. None leaves a grey cell."""
    font_size = max(18, min(cell[0] // 14, 32))
    gap, caption, font = 8, font_size * 5 // 3, ImageFont.load_default(font_size)
    width, height = cell[0] + gap, cell[1] + caption
    columns = min(columns, len(pictures))
    page = Image.new("RGB", (columns * width - gap, math.ceil(len(pictures) / columns) * height), PAPER)
    for index, (text, picture) in enumerate(pictures):
        left, top = index % columns * width, index // columns * height
        fit = ImageOps.fit if crop else ImageOps.contain
        shown = fit(picture or Image.new("RGB", cell, "silver"), cell, Image.Resampling.LANCZOS)
        margin, bottom = (cell[0] - shown.width) // 2, top + cell[1]
        page.paste(shown, (left + margin, bottom - shown.height), shown if shown.mode == "RGBA" else None)
        line = _drawable(text, font, cell[0] - INDENT)
        indent = min(margin + INDENT, cell[0] - font.getlength(line))
        ImageDraw.Draw(page).text((left + indent, bottom + 4), line, fill=INK, font=font)
    return page


def side_by_side(paintings: Sequence[Image.Image], result: Image.Image) -> Image.Image:
    """Return a style's preview: a square of its paintings, beside a square of what they do to a photo."""
    page = Image.new("RGB", (2 * PREVIEW_SIDE, PREVIEW_SIDE), PAPER)
    edges = [PREVIEW_SIDE * index // len(paintings) for index in range(len(paintings) + 1)]
    for picture, left, right in zip([*paintings, result], edges, [*edges[1:], page.width], strict=True):
        part = ImageOps.fit(picture, (right - left, PREVIEW_SIDE), Image.Resampling.LANCZOS)
        page.paste(part, (left, 0), part if part.mode == "RGBA" else None)
    return page


def _drawable(text: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont, width: int) -> str:
    """Return as much of a caption as fits the width. Pillow's font has only ASCII and a few marks."""
    line = "".join(c for c in unicodedata.normalize("NFKD", text) if " " <= c <= "~" or c in "·’").strip()
    while len(line) > 1 and font.getlength(line) > width:
        line = line.removesuffix("…")[:-1].rstrip() + "…"
    return line
