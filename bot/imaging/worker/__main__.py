"""The image process, which answers one request at a time."""

import queue
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any

from bot.child import Parent
from bot.imaging import Heavy
from bot.imaging.worker import results, stickers, uploads
from bot.imaging.worker.memory import memory_cap
from nst_engine.clips.reading import open_clip
from nst_engine.errors import ImageError
from nst_engine.images import matching
from nst_engine.images.podium import podium as lay_out_winners
from nst_engine.images.reading import TOO_MUCH_MEMORY, load_image, read_header
from nst_engine.images.sheets import PREVIEW_SIDE, THUMBNAIL_SIZE, sheet, side_by_side
from nst_engine.images.writing import encode, open_own
from nst_engine.spec.built_in import BuiltInStyle
from nst_engine.spec.requests import Encoded

QUICK_CLIP_PIXELS = 20 * 10**6  # in all of its frames. A larger clip takes seconds.
CLIP_MEMORY = 1536 * 2**20


def rank(photo: bytes) -> list[BuiltInStyle]:
    return matching.rank_presets(load_image(photo, matching.SIZE))


def grid(cells: Sequence[tuple[str, bytes | None]], columns: int, cell: tuple[int, int] | None) -> Encoded:
    pictures = [(caption, results.own_still(data) if data else None) for caption, data in cells]
    return encode(
        sheet(pictures, columns, cell or (THUMBNAIL_SIZE, THUMBNAIL_SIZE * 3 // 4)), "jpg", quality=85
    )


def podium(winners: Sequence[tuple[int, bytes]]) -> Encoded:
    page = lay_out_winners([(place, results.own_still(data)) for place, data in winners])
    return encode(page, "webp", quality=90)


def preview(swatch: bytes, *paintings: bytes) -> Encoded:
    pictures = [load_image(each, 2 * PREVIEW_SIDE) for each in paintings]
    return encode(side_by_side(pictures, open_own(swatch)), "webp", quality=90)


_OPERATIONS: tuple[Callable[..., object], ...] = (
    *(uploads.clean, uploads.clean_clip),
    *(results.extension, results.shrink, results.as_gif, results.showcase),
    *(stickers.as_emoji, stickers.as_sticker),
    *(rank, grid, podium, preview),
)
OPERATIONS = {each.__name__: each for each in _OPERATIONS}


def weigh(data: bytes) -> tuple[bool, bool]:
    """Return whether a file is a clip, and whether it will take seconds, or much memory, to decode."""
    with suppress(ImageError):
        if clip := open_clip(data):
            return True, len(clip.durations) * clip.size[0] * clip.size[1] > QUICK_CLIP_PIXELS
    with suppress(ImageError):
        return False, read_header(data).is_heavy
    return False, False


def answer(
    capped: Callable[[], AbstractContextManager[None]],
    operation: str,
    arguments: tuple[Any, ...],
    may_be_heavy: bool,
) -> object:
    """Run an operation. A still's header bounds its memory, but a clip's does not, so that is `capped`."""
    with capped():
        weights = [weigh(each) for each in arguments if isinstance(each, bytes)]
    if not may_be_heavy and any(heavy for _, heavy in weights):
        return Heavy()
    try:
        with capped() if any(moves for moves, _ in weights) else nullcontext():
            return OPERATIONS[operation](*arguments)
    except ImageError as error:
        return ImageError(error.reason, error.name)  # without the traceback, which holds the pixels


def main() -> None:
    inbox: queue.SimpleQueue[tuple[str, tuple[Any, ...], bool]] = queue.SimpleQueue()
    parent = Parent(inbox.put)
    capped = partial(memory_cap, CLIP_MEMORY, lambda: parent.send(ImageError(TOO_MUCH_MEMORY)))
    while True:
        parent.send(answer(capped, *inbox.get()))


if __name__ == "__main__":
    main()
