"""Opening and migrating the database."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, event
from sqlalchemy.exc import DatabaseError
from sqlalchemy.ext.asyncio import AsyncEngine, AsyncSession, async_sessionmaker, create_async_engine

from bot.errors import StartupError


class Database:
    def __init__(self, engine: AsyncEngine) -> None:
        self.read = async_sessionmaker(engine, expire_on_commit=False)
        self._writing = asyncio.Lock()

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncSession]:
        """A transaction. They take turns, so what one has read is still true when it writes."""
        async with self._writing, self.read.begin() as session:
            yield session


@asynccontextmanager
async def open_database(path: Path) -> AsyncIterator[Database]:
    """Create the database or bring it up to date."""
    try:
        # SQLite alters a table by dropping and rebuilding it, which with foreign keys on would cascade.
        async with _engine(path, foreign_keys=False) as engine, engine.begin() as connection:
            await connection.run_sync(_migrate)
    except CommandError as error:
        raise StartupError(f"{path} was written by a newer Impasto. Upgrade this one.") from error
    except DatabaseError as error:
        raise StartupError(f"{path} cannot be opened: {error.orig}.") from error
    async with _engine(path, foreign_keys=True) as engine:
        yield Database(engine)


def migrations_folder() -> Path:
    """A wheel has the migrations inside the package, and a checkout has them at the top level."""
    package = Path(__file__).parent.parent
    return packaged if (packaged := package / "_migrations").is_dir() else package.parent / "migrations"


@asynccontextmanager
async def _engine(path: Path, foreign_keys: bool) -> AsyncIterator[AsyncEngine]:
    def configure(connection: Any, _: object) -> None:
        # Left to itself, the driver runs DDL outside transactions, and a migration could stop halfway.
        connection.isolation_level = None
        cursor = connection.cursor()
        for pragma in (
            "journal_mode=WAL",
            "synchronous=FULL",
            "secure_delete=ON",
            f"foreign_keys={foreign_keys:d}",
        ):
            cursor.execute(f"PRAGMA {pragma}")
        cursor.close()

    engine = create_async_engine(URL.create("sqlite+aiosqlite", database=str(path)), hide_parameters=True)
    event.listen(engine.sync_engine, "connect", configure)
    event.listen(engine.sync_engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    try:
        yield engine
    finally:
        await engine.dispose()


def _migrate(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
    command.upgrade(config, "head")
