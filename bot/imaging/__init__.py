"""Work on users' images, in a process of its own: a file that breaks a decoder cannot take the bot down."""

import asyncio
import logging
from collections.abc import Sequence
from typing import Any

from bot.child import Child, ChildLost
from nst_engine.errors import ImageError
from nst_engine.presets import Preset
from nst_engine.requests import Encoded

log = logging.getLogger(__name__)

PATIENCE = 60.0  # seconds for one file


class Imaging:
    def __init__(self) -> None:
        self._child: Child | None = None
        self._turn = asyncio.Lock()

    async def start(self) -> Child:
        if not (self._child and self._child.alive):
            self._child = await Child.start("bot.imaging.worker")
        return self._child

    async def check(self, data: bytes, shaped_like: bytes | None = None) -> float:
        """The picture's short side over its long one.

        Raises `ImageError` unless the engine will be able to use this file, and lay it over the other.
        """
        return float(await self._call("check", data, shaped_like))

    async def rank_presets(self, photo: bytes) -> list[Preset]:
        """The built-in paintings, with those that suit the photo first."""
        return list(await self._call("rank", photo))

    async def grid(self, cells: Sequence[tuple[str, bytes | None]], columns: int) -> Encoded:
        """Small pictures with ASCII captions."""
        page: Encoded = await self._call("grid", cells, columns)
        return page

    async def showcase(self, picture: bytes, photo: bytes | None) -> Encoded:
        """A picture at a size to post, with no metadata, and beside its photo if that is given."""
        page: Encoded = await self._call("showcase", picture, photo)
        return page

    async def extension(self, data: bytes) -> str:
        """The usual one for a file that has passed `check`."""
        return str(await self._call("extension", data[:32]))

    async def shrink(self, data: bytes, limit: int) -> Encoded:
        """The picture in at most `limit` bytes."""
        smaller: Encoded = await self._call("shrink", data, limit)
        return smaller

    async def close(self) -> None:
        if self._child:
            await self._child.close()

    async def _call(self, operation: str, *arguments: object) -> Any:
        async with self._turn:
            child = await self.start()
            child.send((operation, arguments))
            try:
                answer = await child.receive(PATIENCE)
            except ChildLost as error:
                log.warning("The image process was lost: %s.", error)
                raise ImageError("could not be decoded") from error
            except asyncio.CancelledError:
                await child.close()  # or the next caller would be given this answer
                raise
        if isinstance(answer, ImageError):
            raise answer
        return answer
