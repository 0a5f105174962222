"""Taking in attachments: a quick look at their metadata, then the download and a real decode."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import aiohttp
import discord
from yarl import URL

from bot.chat.text import quote
from bot.errors import Refusal
from bot.imaging import Imaging
from nst_engine.errors import ImageError
from nst_engine.limits import check_dimensions

MAX_MEGABYTES = 50
MAX_BYTES = MAX_MEGABYTES * 2**20
CONCURRENT_DOWNLOADS = 4
TRIES = 3
TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=10, sock_read=20)
DISCORD_ORIGINS = (URL("https://cdn.discordapp.com"), URL("https://media.discordapp.net"))

DOCUMENTS = ("text/", "application/pdf", "application/zip")
RECORDINGS = ("video/", "audio/")


def screen(attachment: discord.Attachment) -> None:
    """Raises `Refusal` for what the metadata alone rules out. Most misnamed pictures pass."""
    kind = (attachment.content_type or "").partition(";")[0]
    with _naming(attachment):
        _check_size(attachment.size)
        if kind.startswith(RECORDINGS) or (kind.startswith(DOCUMENTS) and not attachment.width):
            raise ImageError(f"is not an image: Discord says it is {quote(kind)}")
        if attachment.width and attachment.height:
            check_dimensions(attachment.width, attachment.height)


class Uploads:
    def __init__(self, session: aiohttp.ClientSession, imaging: Imaging, api: URL) -> None:
        self._session = session
        self._imaging = imaging
        self._origins = {*DISCORD_ORIGINS, api.origin()}
        self._slots = asyncio.Semaphore(CONCURRENT_DOWNLOADS)

    async def fetch(self, attachment: discord.Attachment, shaped_like: bytes | None = None) -> bytes:
        """The bytes of a file that the engine can use. Otherwise raises `Refusal`."""
        with _naming(attachment):
            url = URL(attachment.url)
            if not url.absolute or url.origin() not in self._origins:
                raise ImageError("is not stored on Discord")
            # Held through the check, so that unchecked files cannot pile up in memory.
            async with self._slots:
                data = await self._download(url)
                await self._imaging.check(data, shaped_like)
        return data

    async def _download(self, url: URL) -> bytes:
        for attempt in range(TRIES):
            await asyncio.sleep(attempt)
            with suppress(aiohttp.ClientError, TimeoutError):
                async with self._session.get(url, allow_redirects=False, timeout=TIMEOUT) as response:
                    if response.status == 200:
                        data = bytearray()
                        async for chunk in response.content.iter_any():
                            data += chunk
                            _check_size(len(data))
                        return bytes(data)
                    if response.status < 500:
                        break
        raise ImageError("could not be downloaded from Discord. Please upload it again")


def _check_size(size: int) -> None:
    if not size:
        raise ImageError("is empty")
    if size > MAX_BYTES:
        raise ImageError(f"is too large: the limit is {MAX_MEGABYTES} MB")


@contextmanager
def _naming(attachment: discord.Attachment) -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        raise Refusal(f"{quote(attachment.filename)} {error.reason}.") from error
