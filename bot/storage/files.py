"""Image files, each named by the SHA-256 of its bytes, and kept for as long as a row refers to it."""

import asyncio
import errno
import hashlib
import json
import logging
import os
import shutil
import sys
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from enum import StrEnum
from pathlib import Path
from typing import Any

from sqlalchemy import exists, func, inspect, select
from sqlalchemy.ext.asyncio import AsyncSession

from bot.errors import Refusal
from bot.storage.database import Database
from bot.storage.models import HoldsFile, JobFile, Post, PostThumbnail, PresetFile
from nst_engine.spec.requests import Encoded

log = logging.getLogger(__name__)

BATCH = 500  # files that are checked while other writers wait

RESERVE = 256 * 2**20  # bytes that are left for the results of jobs in line, and for deleting things

HOLDERS = (JobFile, PresetFile, Post, PostThumbnail)


# New bytes, or the row of a stored file, which passes it on without its being read.
type File = Encoded | HoldsFile


class Trouble(StrEnum):
    """A reason why the data folder cannot be written."""

    FULL = "disk is full"
    MISSING = "data folder is missing from its disk"
    READ_ONLY = "data folder is read-only"
    LOCKED = "database is locked by another program"


class CannotStore(Refusal):
    """The data folder cannot take anything new."""

    def __init__(self, trouble: Trouble) -> None:
        super().__init__(
            f"The bot's {trouble}, so it cannot take that now. Please tell its host, or try later."
        )


class MissingFile(Refusal, OSError):
    """A file that a row refers to is gone from the disk, or damaged."""

    def __init__(self) -> None:
        super().__init__("That picture is no longer on the host's disk.")


def path_of(folder: Path, digest: str) -> Path:
    return folder / digest[:2] / digest


def read_checked(folder: Path, digest: str) -> bytes:
    """Return a file's bytes, or raise `MissingFile` unless they are the ones that were stored."""
    try:
        data = path_of(folder, digest).read_bytes()
    except FileNotFoundError as error:
        raise MissingFile from error
    if hashlib.sha256(data).hexdigest() != digest:
        raise MissingFile
    return data


async def check_sources(session: AsyncSession, sources: Iterable[File]) -> None:
    """Raise `Refusal` if a stored file's job or preset has been deleted since its row was read.

    Call it in the transaction that stores what is made of them, so that deleting wins.
    """
    for source in sources:
        if isinstance(source, HoldsFile):
            state: Any = inspect(source)
            if not await session.get(type(source), state.identity):
                raise Refusal("The picture or preset that this needs has just been deleted.")


class FileStore:
    """Stores and reads files by their digests, and removes those that no row refers to."""

    def __init__(self, folder: Path, database: Database) -> None:
        self._folder = folder
        self._database = database
        self._unfinished = folder / "unfinished"
        shutil.rmtree(self._unfinished, ignore_errors=True)
        self._unfinished.mkdir(parents=True, exist_ok=True)
        self._held = Counter[str]()
        self._removing = asyncio.Lock()
        self._recent: set[str] = set()

    def trouble(self) -> Trouble | None:
        """Return why nothing new can be stored, if that is so."""
        try:
            free = shutil.disk_usage(self._unfinished).free
        except FileNotFoundError:
            return Trouble.MISSING
        except PermissionError:
            return Trouble.READ_ONLY
        if not all(
            os.access(each, os.W_OK) for each in (self._unfinished, self._folder, self._folder.parent)
        ):
            return Trouble.READ_ONLY
        return Trouble.FULL if free < RESERVE else None

    def check_room(self) -> None:
        if trouble := self.trouble():
            log.error("The %s, so new work is refused.", trouble)
            raise CannotStore(trouble)

    def refusal_for(self, error: BaseException) -> CannotStore:
        """Log a failed write to the data folder, and return the refusal that names its cause."""
        log.error("The data folder cannot be written: %s", error)
        code = getattr(getattr(error, "orig", error), "sqlite_errorname", "")
        denied = isinstance(error, PermissionError) or getattr(error, "errno", None) == errno.EROFS
        if trouble := self.trouble():
            return CannotStore(trouble)
        if denied or code.startswith("SQLITE_READONLY"):
            return CannotStore(Trouble.READ_ONLY)
        return CannotStore(Trouble.LOCKED if code.startswith("SQLITE_BUSY") else Trouble.FULL)

    @asynccontextmanager
    async def holding[Row: HoldsFile](
        self, files: Sequence[tuple[Row, File]], promised: bool = False
    ) -> AsyncIterator[list[Row]]:
        """Write the files that are new, and have each row refer to its own. Add the rows inside this block.

        Until it ends, `release` leaves the new files alone; `check_sources` vouches for the others.
        Unless room was `promised`, a folder that cannot take them raises `CannotStore`.
        """
        if not promised:
            self.check_room()
        new = await asyncio.to_thread(_refer, files)
        async with self._removing:
            self._held += Counter(new.keys())
        try:
            try:
                try:
                    await asyncio.to_thread(lambda: list(map(self._write, new, new.values(), strict=True)))
                except OSError as error:
                    if promised:
                        raise
                    raise self.refusal_for(error) from error
                yield [row for row, _ in files]
            finally:
                self._held -= Counter(new.keys())
                self._recent.update(new)
        except CannotStore:
            raise
        except Refusal:
            await self.release(new)
            raise

    async def get(self, file: File) -> bytes:
        """Return a file's bytes. Raises `MissingFile`."""
        if isinstance(file, Encoded):
            return file.data
        return await asyncio.to_thread(read_checked, self._folder, file.digest)

    async def find(self, row: HoldsFile | None) -> bytes | None:
        """Return a file's bytes, or None if it is missing or damaged."""
        try:
            return await self.get(row) if row else None
        except MissingFile:
            return None

    async def get_all(self, rows: Mapping[str, HoldsFile]) -> dict[str, bytes]:
        return await asyncio.to_thread(
            lambda: {name: read_checked(self._folder, row.digest) for name, row in rows.items()}
        )

    async def picture(self, row: HoldsFile) -> Encoded:
        return Encoded(await self.get(row), str(row.extension))

    async def release(self, digests: Collection[str]) -> None:
        """Remove those of these files that no row refers to."""
        ordered = list(digests)
        for start in range(0, len(ordered), BATCH):
            unused = set(ordered[start : start + BATCH])
            async with self._database.write() as session:
                for table in HOLDERS:
                    # Not an IN: a built-in painting has a row in most jobs, and the first one settles it.
                    listed = func.json_each(json.dumps(list(unused))).table_valued("value")
                    held = select(listed.c.value).where(exists().where(table.digest == listed.c.value))
                    unused.difference_update(await session.scalars(held))
                async with self._removing:
                    await asyncio.to_thread(self._remove, unused - self._held.keys())

    async def release_recent(self) -> None:
        """Release what was stored since the last call, for any whose transaction failed."""
        recent, self._recent = self._recent, set()
        await self.release(recent)

    async def sweep(self) -> None:
        """Release every file, for those that a crash left with no row."""
        for folder in await asyncio.to_thread(list, self._folder.glob("??")):
            await self.release(await asyncio.to_thread(os.listdir, folder))

    def _remove(self, digests: Collection[str]) -> None:
        for digest in digests:
            self._path(digest).unlink(missing_ok=True)

    def _path(self, digest: str) -> Path:
        return path_of(self._folder, digest)

    def _write(self, digest: str, data: bytes) -> None:
        path = self._path(digest)
        if path.exists() and path.read_bytes() == data:  # A damaged copy is written over.
            return
        path.parent.mkdir(exist_ok=True)
        draft = self._unfinished / uuid.uuid4().hex
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        if sys.platform != "win32":  # The new name must survive a power cut too.
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def _refer(files: Sequence[tuple[HoldsFile, File]]) -> dict[str, bytes]:
    """Point each row at its file, and return the new files by their digests."""
    new = {}
    for row, file in files:
        row.extension = file.extension
        if isinstance(file, Encoded):
            row.digest, row.size = hashlib.sha256(file.data).hexdigest(), len(file.data)
            new[row.digest] = file.data
        else:
            row.digest, row.size = file.digest, file.size
    return new
