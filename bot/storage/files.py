"""Image files, each named by the SHA-256 of its bytes, and kept for as long as a row refers to it."""

import asyncio
import hashlib
import json
import logging
import os
import shutil
import sys
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from sqlalchemy import exists, func, select

from bot.errors import Refusal
from bot.storage.database import Database
from bot.storage.models import HoldsFile, JobFile, Post, PresetFile
from nst_engine.requests import Encoded

log = logging.getLogger(__name__)

BATCH = 500  # files that are checked while other writers wait

RESERVE = 256 * 2**20  # bytes that are left for the results of jobs in line, and for deleting things

HOLDERS = (JobFile, PresetFile, Post)

_Row = TypeVar("_Row", bound=HoldsFile)


class DiskFull(Refusal):
    def __init__(self) -> None:
        super().__init__(
            "The bot's disk is full, so it cannot take that now. Please tell its host, or try later."
        )


def path_of(folder: Path, digest: str) -> Path:
    return folder / digest[:2] / digest


class FileStore:
    def __init__(self, folder: Path, database: Database) -> None:
        self._folder = folder
        self._database = database
        self._unfinished = folder / "unfinished"
        shutil.rmtree(self._unfinished, ignore_errors=True)
        self._unfinished.mkdir(parents=True, exist_ok=True)
        self._recent: set[str] = set()

    def has_room(self) -> bool:
        return shutil.disk_usage(self._folder).free >= RESERVE

    def check_room(self) -> None:
        if not self.has_room():
            log.error("The data folder's disk has under %d MB free, so new work is refused.", RESERVE >> 20)
            raise DiskFull

    @contextmanager
    def refusing_when_full(self) -> Iterator[None]:
        """For storing what a member has just asked for, as against what was promised already."""
        self.check_room()
        try:
            yield
        except OSError as error:
            log.error("A picture could not be stored: %s", error)
            raise DiskFull from error

    async def put(self, row: _Row, file: bytes | Encoded) -> _Row:
        """Have `row` refer to the file, once that is whole and on the disk.

        Call it inside the transaction that adds the row, or `release` could take the file in between.
        """
        data, row.extension = (file, None) if isinstance(file, bytes) else (file.data, file.extension)
        row.digest, row.size = await asyncio.to_thread(self._write, data), len(data)
        self._recent.add(row.digest)
        return row

    async def get(self, row: HoldsFile) -> bytes:
        return await asyncio.to_thread(self._path(row.digest).read_bytes)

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
                await asyncio.to_thread(self._remove, unused)

    async def release_recent(self) -> None:
        """Release what was stored since the last call, for any whose transaction then failed."""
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

    def _write(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        path = self._path(digest)
        if path.exists():
            return digest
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
        return digest
