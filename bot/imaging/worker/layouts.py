"""Laying out several stored pictures as one."""

from collections.abc import Sequence

from bot.imaging.worker.results import own_still
from nst_engine.images.podium import podium as lay_out_winners
from nst_engine.images.reading import load_image
from nst_engine.images.sheets import PREVIEW_SIDE, THUMBNAIL_SIZE, sheet, side_by_side
from nst_engine.images.writing import encode, open_own
from nst_engine.spec.requests import Encoded


def grid(cells: Sequence[tuple[str, bytes | None]], columns: int, cell: tuple[int, int] | None) -> Encoded:
    pictures = [(caption, own_still(data) if data else None) for caption, data in cells]
    return encode(
        sheet(pictures, columns, cell or (THUMBNAIL_SIZE, THUMBNAIL_SIZE * 3 // 4)), "jpg", quality=85
    )


def podium(winners: Sequence[tuple[int, bytes]]) -> Encoded:
    page = lay_out_winners([(place, own_still(data)) for place, data in winners])
    return encode(page, "webp", quality=90)


def preview(swatch: bytes, *paintings: bytes) -> Encoded:
    pictures = [load_image(each, 2 * PREVIEW_SIDE) for each in paintings]
    return encode(side_by_side(pictures, open_own(swatch)), "webp", quality=90)
