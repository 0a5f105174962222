"""The image process, which answers one request at a time."""

import queue
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any

from bot.child import Parent
from bot.imaging import Heavy
from bot.imaging.worker import layouts, results, stickers, uploads
from bot.imaging.worker.memory import memory_cap
from nst_engine.clips.reading import open_clip
from nst_engine.errors import ImageError
from nst_engine.images.reading import TOO_MUCH_MEMORY, read_header

QUICK_CLIP_PIXELS = 20 * 10**6  # in all of its frames. A larger clip takes seconds.
CLIP_MEMORY = 1536 * 2**20


_OPERATIONS: tuple[Callable[..., object], ...] = (
    *(uploads.clean, uploads.clean_clip, uploads.rank),
    *(results.extension, results.shrink, results.as_gif, results.showcase),
    *(stickers.as_emoji, stickers.as_sticker),
    *(layouts.grid, layouts.podium, layouts.preview),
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
    """Run an operation. One on a clip runs under `capped`, since no header bounds the memory it needs."""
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
