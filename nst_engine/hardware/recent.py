"""A small cache of whatever was used last."""

import hashlib
from collections.abc import Callable, Hashable

from PIL import Image


class Recent[Value]:
    """Keeps the `limit` values that were asked for last."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._values: dict[Hashable, Value] = {}  # with the latest last

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Return the value for a key, which is made if it is not kept."""
        value = self._values[key] = self._values.pop(key) if key in self._values else make()
        if len(self._values) > self._limit:
            del self._values[next(iter(self._values))]
        return value

    def clear(self) -> None:
        self._values.clear()


def fingerprint(image: Image.Image) -> Hashable:
    """Return a key that only an image with the same pixels has."""
    return image.mode, image.size, hashlib.sha256(image.tobytes()).digest()
