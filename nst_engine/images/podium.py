"""A contest's winners on one page: the best above, and the others side by side below it."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageOps

WIDTH, GAP, MEDAL = 1024, 16, 88  # px
WALL, NUMERAL = "#26272b", "black"
MEDALS = {1: "#f2c230", 2: "#cfd3d8", 3: "#d9925a"}  # gold, silver and bronze


def podium(winners: Sequence[tuple[int, Image.Image]]) -> Image.Image:
    """Lay out one to three pictures, whole, each with the medal of its place."""
    rows = [_row(row, tallest) for row, tallest in ((winners[:1], 768), (winners[1:], 496)) if row]
    page = Image.new("RGB", (WIDTH, GAP + sum(row.height + GAP for row in rows)), WALL)
    top = GAP
    for row in rows:
        page.paste(row, ((WIDTH - row.width) // 2, top))
        top += row.height + GAP
    return page


def _row(winners: Sequence[tuple[int, Image.Image]], tallest: int) -> Image.Image:
    room = (WIDTH - GAP) // len(winners) - GAP
    shown = [ImageOps.contain(each, (room, tallest), Image.Resampling.LANCZOS) for _, each in winners]
    width = sum(max(each.width, MEDAL) + GAP for each in shown) - GAP
    row = Image.new("RGB", (width, max(MEDAL, *(each.height for each in shown))), WALL)
    draw, left = ImageDraw.Draw(row), 0
    for (place, _), picture in zip(winners, shown, strict=True):
        row.paste(picture, (left, 0), picture if picture.mode == "RGBA" else None)
        centre = (left + MEDAL // 2, MEDAL // 2)
        draw.circle(centre, MEDAL // 2 - 8, MEDALS[place], outline=WALL, width=3)
        draw.text(centre, str(place), NUMERAL, anchor="mm", font_size=MEDAL // 2, stroke_width=1)
        left += max(picture.width, MEDAL) + GAP
    return row
