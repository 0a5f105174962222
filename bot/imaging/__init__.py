"""Work on users' images, in a process of its own: a file that breaks a decoder cannot take the bot down."""

import asyncio
import io
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

from bot.child import Child, ChildHung, ChildLost
from nst_engine.errors import ImageError
from nst_engine.spec.built_in import BuiltInStyle
from nst_engine.spec.requests import Encoded

log = logging.getLogger(__name__)

PATIENCE = 30.0  # seconds of CPU time for one file
HEAVY_PATIENCE = 180.0
SLOW = 1.0  # seconds, after which the next file no longer waits for this one
MOST_PROCESSES = 3  # and one more, for heavy files
WORKER = "bot.imaging.worker"
CLIP_SIZE = 720  # the long side of a stored clip
EMOJI_SIZE, STICKER_SIZE = 128, 320
EMOJI_BYTES, STICKER_BYTES = 256_000, 512_000


@dataclass(frozen=True)
class CleanClip:
    """An uploaded clip as it is stored: a WebP or an MP4 of its start, with no metadata."""

    file: Encoded
    width: int
    height: int
    frames: int
    seconds: float
    source_seconds: float

    @property
    def is_video(self) -> bool:
        return self.file.extension == "mp4"


@dataclass(frozen=True)
class CleanCopy:
    """An upload as it is stored: upright, in sRGB, with no metadata, and no larger than a result."""

    file: Encoded  # always a still: of a clip, its telling frame
    aspect: float  # its short side over its long one
    clip: CleanClip | None = None


class Heavy:
    """The image process's answer when a file's header shows that it will take seconds, or much memory."""


class Imaging:
    """The image processes. Heavy files go one at a time through their own, so others never wait for them."""

    def __init__(self) -> None:
        self._idle: Child | None = None
        self._turn = asyncio.Lock()
        self._processes = asyncio.Semaphore(MOST_PROCESSES)
        self._heavy_turn = asyncio.Lock()

    async def start(self) -> None:
        self._idle = await self._take()

    async def clean(self, data: bytes | IO[bytes], shaped_like: bytes | None = None) -> CleanCopy:
        """Return the copy of an upload that is to be stored. Of a clip, that is one frame.

        An open file is read only when its turn comes. Raises `ImageError` unless the engine will be able to
        use it; and with `shaped_like`, unless it is a mask for that photo.
        """
        copy: CleanCopy = await self._call("clean", data, shaped_like)
        return copy

    async def clean_clip(
        self,
        data: bytes | IO[bytes],
        seconds: float,
        fps: float,
        as_animation: bool = False,
        size: int = CLIP_SIZE,
    ) -> CleanCopy:
        """Clean an upload as `clean` does. Of a clip, also keep its first `seconds`, at up to `fps`.

        With `as_animation`, a video becomes a silent loop.
        """
        copy: CleanCopy = await self._call("clean_clip", data, seconds, fps, as_animation, size)
        return copy

    async def rank_presets(self, photo: bytes) -> list[BuiltInStyle]:
        """Return the built-in paintings, with those that suit the photo first."""
        return list(await self._call("rank", photo))

    async def grid(
        self, cells: Sequence[tuple[str, bytes | None]], columns: int, cell: tuple[int, int] | None = None
    ) -> Encoded:
        """Lay out small pictures with ASCII captions, each within `cell`. A clip shows one frame."""
        return await self._make("grid", cells, columns, cell)

    async def podium(self, winners: Sequence[tuple[int, bytes]]) -> Encoded:
        """Lay out a challenge's winners, each given with its place, as one still picture."""
        return await self._make("podium", winners)

    async def preview(self, swatch: bytes, *paintings: bytes) -> Encoded:
        """Return a preset's pictures beside its swatch."""
        return await self._make("preview", swatch, *paintings)

    async def showcase(self, picture: bytes, photo: bytes | None) -> Encoded:
        """Return a picture or a clip at a size to post, with no metadata, and beside its photo if given."""
        return await self._make("showcase", picture, photo)

    async def extension(self, data: bytes) -> str:
        """Return the usual file extension for a stored picture."""
        return str(await self._call("extension", data[:32]))

    async def shrink(self, data: bytes, limit: int) -> Encoded:
        """Return a result in at most `limit` bytes. A clip keeps its format, timing and sound."""
        return await self._make("shrink", data, limit)

    async def as_gif(self, data: bytes, limit: int) -> Encoded:
        """Return a result as a GIF of at most `limit` bytes."""
        return await self._make("as_gif", data, limit)

    async def as_emoji(self, data: bytes) -> Encoded:
        """Return a result as a PNG or an animated WebP that Discord accepts as an emoji."""
        return await self._make("as_emoji", data)

    async def as_sticker(self, data: bytes) -> Encoded:
        """Return a result as a PNG that Discord accepts as a sticker. A clip is cut to five seconds."""
        return await self._make("as_sticker", data)

    async def close(self) -> None:
        if self._idle:
            await self._idle.close()

    async def _make(self, operation: str, *arguments: object) -> Encoded:
        file: Encoded = await self._call(operation, *arguments)
        return file

    async def _call(self, operation: str, *arguments: object) -> Any:
        answer = await self._ask_in_turn(operation, arguments)
        if isinstance(answer, Heavy):
            async with self._heavy_turn:
                answer = await self._ask(operation, arguments, heavy=True)
        if isinstance(answer, ImageError):
            raise answer
        return answer

    async def _ask_in_turn(self, operation: str, arguments: Sequence[object]) -> Any:
        async with self._processes:
            await self._turn.acquire()
            asking = asyncio.create_task(self._ask(operation, arguments, heavy=False))
            try:
                try:
                    await asyncio.wait([asking], timeout=SLOW)
                finally:
                    self._turn.release()
                return await asking
            finally:
                asking.cancel()

    async def _ask(self, operation: str, arguments: Sequence[object], heavy: bool) -> Any:
        """Ask a process, and another if it dies, which may be no fault of the file. A hang is final."""
        for _ in range(2):
            child = await (Child.start(WORKER) if heavy else self._take())
            try:
                child.send((operation, await asyncio.to_thread(_contents, arguments), heavy))
                answer = await child.receive(HEAVY_PATIENCE if heavy else PATIENCE)
                if not heavy and not self._idle:  # Ending a heavy file's process gives back all its memory.
                    self._idle = child
                return answer
            except ChildLost as error:
                log.warning("An image process was lost: %s.", error)
                if isinstance(error, ChildHung):
                    return ImageError("could not be decoded in time. Try a smaller or shorter copy")
            finally:
                if child is not self._idle:
                    await child.close()
        return ImageError("could not be decoded")

    async def _take(self) -> Child:
        child, self._idle = self._idle, None
        return child or await Child.start(WORKER)


def _contents(arguments: Sequence[object]) -> tuple[object, ...]:
    """Return the arguments, with each open file replaced by its bytes."""

    def read(file: io.IOBase) -> object:
        file.seek(0)
        return file.read()

    return tuple(read(each) if isinstance(each, io.IOBase) else each for each in arguments)
