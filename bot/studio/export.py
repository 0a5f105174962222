"""Everything that is held on one member, as zips that fit a size limit."""

import asyncio
import io
import json
import zipfile
from dataclasses import dataclass
from typing import Any

from sqlalchemy import inspect, select

from bot.imaging import Imaging
from bot.jobs.kinds import STYLE_ROLES
from bot.jobs.queue import select_jobs
from bot.storage.database import Database
from bot.storage.files import FileStore, MissingFile
from bot.storage.models import (
    Base,
    Challenge,
    Choice,
    DailyUsage,
    HoldsFile,
    Job,
    JobFile,
    Like,
    Post,
    PostThumbnail,
    Preset,
    PresetFile,
    Report,
    split_credits,
)
from bot.studio.gallery import Gallery
from bot.studio.presets import Presets
from bot.studio.servers import Servers
from nst_engine.errors import ImageError
from nst_engine.spec.requests import Encoded

NAME_LENGTH = 16  # of a digest, in a file's name
ENTRY_OVERHEAD = 400  # bytes that a zip spends on a file's name, and on ending
RECORDS = "0"  # sorts before every digest
ABOUT = (
    "A file's name holds the start of its digest. One that is too large for a zip is cut into pieces "
    "that end in .part001, .part002 and so on: join them in order."
)


@dataclass(frozen=True)
class Bookmark:
    """Where an export goes on. It names a file, so changes in between lose nothing else."""

    key: str = RECORDS
    offset: int = 0
    piece: int = 1


@dataclass(frozen=True)
class Part:
    """One zip of an export."""

    data: bytes
    missing: list[str]  # the files that it should have held, but that are gone from the disk or damaged
    following: Bookmark | None  # where the next one begins


class Export:
    """One member's records and the rows of their files, from which the zips are cut."""

    def __init__(
        self, records: bytes, held: dict[str, HoldsFile], files: FileStore, imaging: Imaging
    ) -> None:
        self._records = records
        self._held = held
        self._files = files
        self._imaging = imaging
        self._last: dict[str, tuple[str, bytes]] = {}  # The next zip often begins with it.

    async def part(self, limit: int, start: Bookmark) -> Part:
        """Return the zip of at most `limit` bytes that begins at `start`."""
        entries: dict[str, bytes] = {}
        room, most, following, missing = limit, limit - ENTRY_OVERHEAD, None, []
        for key in (key for key in (RECORDS, *sorted(self._held)) if key >= start.key):
            try:
                name, data = await self._entry(key)
            except MissingFile, ImageError:
                missing.append(f"{_role(self._held[key])}-{key}")
                continue
            at = start if key == start.key else Bookmark(key)
            if entries and len(data) + ENTRY_OVERHEAD > room:
                following = at
                break
            piece = data[at.offset : at.offset + most]
            entries[name if len(piece) == len(data) else f"{name}.part{at.piece:03}"] = piece
            room -= len(piece) + ENTRY_OVERHEAD
            if at.offset + most < len(data):
                following = Bookmark(key, at.offset + most, at.piece + 1)
                break
        return Part(await asyncio.to_thread(_zipped, entries), missing, following)

    async def _entry(self, key: str) -> tuple[str, bytes]:
        if key == RECORDS:
            return "data.json", self._records
        if key not in self._last:
            file = await self._read(self._held[key])
            self._last = {key: (f"files/{_role(self._held[key])}-{key}.{file.extension}", file.data)}
        return self._last[key]

    async def _read(self, row: HoldsFile) -> Encoded:
        """Read a file. A style that release 0.2 kept as sent may be another member's, so is cleaned."""
        data = await self._files.get(row)
        if row.extension:
            return Encoded(data, row.extension)
        if isinstance(row, PresetFile) or (isinstance(row, JobFile) and row.name.startswith(STYLE_ROLES)):
            return (await self._imaging.clean(data)).file
        return Encoded(data, await self._imaging.extension(data))


class Exporter:
    """Gathers all that is held on a member, once for each command."""

    def __init__(
        self,
        database: Database,
        files: FileStore,
        presets: Presets,
        gallery: Gallery,
        servers: Servers,
        imaging: Imaging,
    ) -> None:
        self._database = database
        self._files = files
        self._presets = presets
        self._gallery = gallery
        self._servers = servers
        self._imaging = imaging

    async def gather(self, user_id: int) -> Export:
        presets = await self._presets.where(Preset.owner_id == user_id)
        posts = await self._gallery.where(Post.owner_id == user_id)
        records: dict[str, Any] = {
            "about": ABOUT,
            "user_id": user_id,
            "blocked_in": self._servers.blocking(user_id),
        }
        async with self._database.read() as session:
            jobs = (await session.scalars(select_jobs(Job.owner_id == user_id))).all()
            for table in (Choice, Like, Report, DailyUsage):
                rows = await session.scalars(select(table).where(table.user_id == user_id))
                records[table.__tablename__] = list(map(_fields, rows))
            mine = Post.owner_id == user_id
            thumbnails = (await session.scalars(select(PostThumbnail).join(Post).where(mine))).all()
            entered = select(Challenge).where(Challenge.id.in_(select(Post.challenge_id).where(mine)))
            records["challenges"] = [
                {"id": each.id, "theme": each.theme, "ends_at": each.ends_at}
                for each in await session.scalars(entered)
            ]
        shown = {job: _own_files(job) for job in jobs}
        records["jobs"] = [
            _fields(job) | {"message": _fields(job.reply), "files": list(map(_fields, shown[job]))}
            for job in jobs
        ]
        records["presets"] = [
            _fields(preset) | {"files": list(map(_fields, preset.files))} for preset in presets
        ]
        records["posts"] = list(map(_fields, posts))
        held: list[HoldsFile] = [*posts, *thumbnails, *(file for preset in presets for file in preset.files)]
        held += [file for files in shown.values() for file in files]
        text = json.dumps(records, indent=1, ensure_ascii=False)
        by_key = {file.digest[:NAME_LENGTH]: file for file in held}
        return Export(text.encode(), by_key, self._files, self._imaging)


def _role(file: HoldsFile) -> str:
    """Return the start of a file's name in a zip, which says what it is and sorts by job."""
    if isinstance(file, JobFile):
        return f"job{file.job_id}-{file.name}"
    return "shared" if isinstance(file, Post | PostThumbnail) else "preset"


def _own_files(job: Job) -> list[JobFile]:
    """List a job's files, without the pictures of other members' presets."""
    lent: set[str] = set()
    for role, credits in zip(STYLE_ROLES, split_credits(job.credits), strict=True):
        by_style = (credit for credit in credits for _ in range(credit.get("pictures", 1)))
        lent.update(f"{role}{number}" for number, credit in enumerate(by_style, 1) if credit in job.borrowed)
    return [file for file in job.files if file.name not in lent]


def _fields(row: Base) -> dict[str, Any]:
    return {
        column.key: getattr(row, column.key) for column in inspect(type(row)).columns if column.key != "token"
    }


def _zipped(entries: dict[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return file.getvalue()
