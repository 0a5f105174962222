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

_Row = TypeVar("_Row", bound=HoldsFile)


@contextmanager
def refusing_when_full() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        log.error("A picture could not be stored: %s", error)
        raise Refusal("The bot's disk cannot take your picture. Please tell its host.") from error


class FileStore:
    def __init__(self, folder: Path, database: Database) -> None:
        self._folder = folder
        self._database = database
        self._unfinished = folder / "unfinished"
        shutil.rmtree(self._unfinished, ignore_errors=True)
        self._unfinished.mkdir(parents=True, exist_ok=True)

    async def put(self, row: _Row, file: bytes | Encoded) -> _Row:
        """Have `row` refer to the file, once that is whole and on the disk.

        Call it inside the transaction that adds the row, or `release` could take the file in between.
        """
        data, row.extension = (file, None) if isinstance(file, bytes) else (file.data, file.extension)
        row.digest, row.size = await asyncio.to_thread(self._write, data), len(data)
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
                for table in (JobFile, PresetFile, Post):
                    # Not an IN: a built-in painting has a row in most jobs, and the first one settles it.
                    listed = func.json_each(json.dumps(list(unused))).table_valued("value")
                    held = select(listed.c.value).where(exists().where(table.digest == listed.c.value))
                    unused.difference_update(await session.scalars(held))
                await asyncio.to_thread(self._remove, unused)

    async def sweep(self) -> None:
        """Release every file, for those that a crash left with no row."""
        for folder in await asyncio.to_thread(list, self._folder.glob("??")):
            await self.release(await asyncio.to_thread(os.listdir, folder))

    def _remove(self, digests: Collection[str]) -> None:
        for digest in digests:
            self._path(digest).unlink(missing_ok=True)

    def _path(self, digest: str) -> Path:
        return self._folder / digest[:2] / digest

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
