"""Taking in attachments: a quick look at their metadata, then the download and a real decode."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from typing import IO

import aiohttp
import discord
from yarl import URL

from bot.chat.intake.sources import MEDIA_PROXY, Sort, Source
from bot.chat.ui.text import quote
from bot.config import CLIP_SECONDS, DISCORD_CDN
from bot.errors import Refusal
from bot.imaging import CleanCopy, Imaging
from bot.jobs.kinds import StyleFile
from bot.storage.labels import Labels
from bot.storage.models import Credit
from bot.studio.inputs import Clip, Photo, StyleSet
from bot.studio.uses import Use
from bot.waiting import Allowance
from nst_engine.errors import ImageError
from nst_engine.spec.limits import check_dimensions

CLIP_FPS = 15
MAX_MEGABYTES = 64
MAX_BYTES = MAX_MEGABYTES * 2**20
IN_MEMORY = 2**18  # bytes of a download. A larger one waits in a temporary file that has no name.
ALLOWANCE = 96 * 2**20  # bytes of clean copies in memory, until they are stored
LARGE_COPY = 16 * 2**20  # bytes, which few copies pass, however large the upload
PAUSES = (0, 0.5, 2)  # seconds before each try
TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=10, sock_read=10)
DISCORD_ORIGINS = (
    DISCORD_CDN,
    MEDIA_PROXY,
    *(URL(f"https://images-ext-{number}.discordapp.net") for number in (1, 2)),
)

DOCUMENTS = ("text/", "application/pdf", "application/zip")
USES: dict[Sort, Use] = {Sort.EMOJI: "emoji", Sort.STICKER: "sticker"}
NOT_FOUND = {
    Sort.FILE: "could not be downloaded from Discord. Please upload it again",
    Sort.LINK: "is a link that has expired, as Discord's do after about a day, or its file was deleted. "
    "Right-click the message that has the file, or upload it again",
}


def screen(source: Source) -> None:
    """Raise `Refusal` for what the metadata alone rules out. Most misnamed pictures pass."""
    kind = source.content_type
    with _naming(source):
        if source.sort is Sort.LOTTIE:
            raise ImageError(
                "is a Lottie sticker, which is drawn by Discord's app and has no pixels for me to paint. "
                "Try a server's own sticker, or a screenshot of this one"
            )
        if source.size is not None:
            _check_size(source.size)
        if kind.startswith("audio/") or (kind.startswith(DOCUMENTS) and not source.width):
            raise ImageError(f"is not an image: Discord says it is {quote(kind)}. Send a photo or a clip")
        if source.width and source.height:
            check_dimensions(source.width, source.height)


def screened(attachment: discord.Attachment) -> Source:
    """Return an attachment's source, or raise `Refusal` as `screen` does."""
    source = Source.of(attachment.to_dict())
    screen(source)
    return source


class Uploads:
    """Turns attachments into a job's photo and styles.

    A download holds no turn and no allowance, so one that stalls delays nobody else.
    """

    def __init__(
        self,
        session: aiohttp.ClientSession,
        imaging: Imaging,
        origins: Collection[URL],
        clip_seconds: float = CLIP_SECONDS,
    ) -> None:
        """Trust `origins` besides Discord's own, and keep the first `clip_seconds` of a clip."""
        self._session = session
        self._imaging = imaging
        self._origins = {*DISCORD_ORIGINS, *origins}
        self._clip_seconds = clip_seconds
        self._allowance = Allowance(ALLOWANCE)

    def address_of(self, source: Source) -> URL | None:
        """Return where Discord itself has a file, if it does. Nothing is fetched from anywhere else."""
        urls = (URL(url, encoded=True) for url in source.urls)  # A signature covers the exact text.
        return next((url for url in urls if url.absolute and url.origin() in self._origins), None)

    async def photo(self, source: Source, mask: Source | None = None) -> Photo:
        """Take in a still photo. Of a clip, that is its most telling frame."""
        return await self._as_photo(source, await self.fetch(source), mask)

    async def photo_or_clip(self, source: Source, mask: Source | None = None) -> Photo:
        """Take in a photo, with its clip if it moves."""
        async with self._downloaded(source) as file:
            copy = await self._imaging.clean_clip(
                file, self._clip_seconds, CLIP_FPS, source.sort is Sort.GIFV
            )
        photo = await self._as_photo(source, copy, mask)
        if not (clip := copy.clip):
            return photo
        return replace(
            photo, clip=Clip(clip.file, clip.frames, clip.seconds, clip.source_seconds, clip.is_video)
        )

    async def style_set(self, source: Source) -> StyleSet:
        """Take in a picture to paint in the style of."""
        style = await self.fetch(source)
        return StyleSet((StyleFile(style.file),), [Credit()], labels=Labels(source.spoiler))

    async def fetch(self, source: Source, shaped_like: bytes | None = None) -> CleanCopy:
        """Return the clean copy of an upload, or raise `Refusal`."""
        async with self._downloaded(source) as file:
            return await self._imaging.clean(file, shaped_like)

    async def _as_photo(self, source: Source, copy: CleanCopy, mask: Source | None) -> Photo:
        photo = Photo(copy.file, copy.aspect, Labels(source.spoiler), use=USES.get(source.sort))
        if not mask:
            return photo
        masking = await self.fetch(mask, shaped_like=copy.file.data)
        return replace(photo, labels=Labels(source.spoiler or mask.spoiler), mask=masking.file)

    @asynccontextmanager
    async def _downloaded(self, source: Source) -> AsyncIterator[IO[bytes]]:
        """Download a file. An `ImageError`, here or in the block, becomes a `Refusal` that names it."""
        with _naming(source), tempfile.SpooledTemporaryFile(IN_MEMORY) as file:
            if not (url := self.address_of(source)):
                raise ImageError("is not stored on Discord")
            if not await self._download(url, file):
                raise ImageError(
                    NOT_FOUND.get(source.sort, "could not be downloaded from Discord. Please try again")
                )
            await self._allowance.hold(min(file.tell(), LARGE_COPY))
            yield file

    async def _download(self, url: URL, file: IO[bytes]) -> bool:
        """Try a few times to download a file, and return whether that worked."""
        for attempt, pause in enumerate(PAUSES):
            await asyncio.sleep(pause)
            with suppress(aiohttp.ClientError, TimeoutError):
                async with self._session.get(url, allow_redirects=False, timeout=TIMEOUT) as response:
                    if response.status == 200:
                        file.seek(0)
                        file.truncate()
                        async for chunk in response.content.iter_any():
                            file.write(chunk)
                            _check_size(file.tell())
                        return True
                    if attempt and response.status < 500 and response.status != 429:
                        break  # A new file can be missing for a moment, but not for longer.
        return False


def _check_size(size: int) -> None:
    if not size:
        raise ImageError("is empty")
    if size > MAX_BYTES:
        raise ImageError(f"is too large: the limit is {MAX_MEGABYTES} MB")


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        raise Refusal(f"{quote(source.filename)} {error.reason}.") from error
