"""The image process."""

import queue
from collections.abc import Callable
from typing import Any

from bot.child import Parent
from nst_engine.errors import ImageError
from nst_engine.images import encode, fit, load_image, resize
from nst_engine.inputs import load_mask
from nst_engine.requests import Encoded
from nst_engine.schedule import FINEST
from nst_engine.settings import SIZE


def check(data: bytes, shaped_like: bytes | None) -> None:
    if shaped_like:
        load_mask(data, load_image(shaped_like, FINEST))
    else:
        load_image(data, SIZE.low)


def shrink(data: bytes, limit: int) -> Encoded:
    """Give up a little quality first, and pixels only if that is not enough."""
    picture = load_image(data)
    smaller = encode(picture, "webp")
    side = max(picture.size)
    while len(smaller.data) > limit and side > 1:
        smaller = encode(resize(picture, fit(picture.size, side)), "webp", quality=80)
        side = side * 4 // 5
    return smaller


OPERATIONS: dict[str, Callable[..., object]] = {"check": check, "shrink": shrink}


def main() -> None:
    inbox: queue.SimpleQueue[tuple[str, tuple[Any, ...]]] = queue.SimpleQueue()
    parent = Parent(inbox.put)
    while True:
        operation, arguments = inbox.get()
        try:
            parent.send(OPERATIONS[operation](*arguments))
        except ImageError as error:
            parent.send(error)


if __name__ == "__main__":
    main()
