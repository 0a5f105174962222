"""A consistent copy of a data folder, taken while a bot may be changing it."""

import os
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from bot.errors import StartupError
from bot.storage.database import check_release, read_only
from bot.storage.files import MissingFile, path_of, read_checked
from bot.storage.folder import DATABASE, FILES, OTHERS


@dataclass(frozen=True)
class Copied:
    files: int
    size: int  # in bytes
    lacking: list[str]  # files that rows refer to, but that are missing or damaged in the data folder itself


def back_up(folder: Path, target: Path) -> Copied:
    """Copy the data folder to `target`, which appears only once it is whole."""
    if not (folder / DATABASE).is_file():
        raise StartupError(f"There is no database in {folder}. Start the bot once, or set IMPASTO_DATA_DIR.")
    if target.exists():
        raise StartupError(f"{target} exists already. Name a new folder.")
    os.umask(OTHERS)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=target.parent) as scratch:
        draft = Path(scratch, "data")
        (draft / FILES).mkdir(parents=True)
        try:
            check_release(folder / DATABASE)
            copied = _fill(folder, draft)
        except sqlite3.Error as error:
            raise StartupError(f"The database could not be copied: {error}.") from error
        draft.rename(target)
    return copied


def _fill(folder: Path, draft: Path) -> Copied:
    """Copy the database and its files, and do so again if a file was deleted between the two."""
    held, lacking = set[str](), set[str]()
    while True:
        wanted = _snapshot(folder / DATABASE, draft / DATABASE)
        held |= {digest for digest in wanted - held if _copy(digest, folder / FILES, draft / FILES)}
        if wanted - held <= lacking:
            break
        lacking = wanted - held
    for digest in held - wanted:
        path_of(draft / FILES, digest).unlink()
    size = sum(path.stat().st_size for path in draft.rglob("*") if path.is_file())
    return Copied(len(held & wanted), size, sorted(wanted - held))


def _snapshot(source: Path, target: Path) -> set[str]:
    """Copy the database without its tokens, and return the files that it refers to."""
    target.unlink(missing_ok=True)
    with read_only(source) as original, closing(sqlite3.connect(target)) as copy:
        original.backup(copy)
        copy.execute("PRAGMA secure_delete=ON")
        for name in _tables_with(copy, "token"):
            copy.executescript(f"UPDATE {name} SET token = NULL WHERE token IS NOT NULL")
        query = " UNION ".join(f"SELECT digest FROM {name}" for name in _tables_with(copy, "digest"))
        return {digest for (digest,) in copy.execute(query)}


def _tables_with(database: sqlite3.Connection, column: str) -> list[str]:
    """List the tables that have a column. The models cannot say, as it may not have been migrated yet."""
    query = "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.name = ?"
    return [name for (name,) in database.execute(query, [column])]


def _copy(digest: str, source: Path, target: Path) -> bool:
    try:
        data = read_checked(source, digest)
    except MissingFile:
        return False
    path_of(target, digest).parent.mkdir(exist_ok=True)
    with path_of(target, digest).open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    return True
