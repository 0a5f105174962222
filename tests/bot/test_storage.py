import hashlib
import shutil

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from bot.errors import StartupError
from bot.storage.database import migrations_folder, open_database
from bot.storage.models import Base, JobFile
from tests.bot.conftest import submit


async def test_the_migrations_arrive_at_the_declared_schema(database):
    def differences(session):
        return compare_metadata(MigrationContext.configure(session.connection()), Base.metadata)

    async with database.read() as session:
        assert await session.run_sync(differences) == []
        assert await session.scalar(text("PRAGMA journal_mode")) == "wal"


async def test_a_change_of_schema_that_stops_halfway_leaves_nothing(database):
    with pytest.raises(InterruptedError):
        async with database.write() as session:
            await session.execute(text("CREATE TABLE half (x)"))
            raise InterruptedError

    async with database.read() as session:
        assert await session.scalar(text("SELECT count(*) FROM sqlite_master WHERE name = 'half'")) == 0


REBUILD = """
from alembic import op
revision, down_revision = "rebuild", "{head}"
def upgrade():
    with op.batch_alter_table("jobs", recreate="always"):
        pass
"""


async def test_a_migration_that_rebuilds_a_table_keeps_the_rows_that_refer_to_it(
    queue, tmp_path, monkeypatch
):
    job_id = await submit(queue)
    later = shutil.copytree(migrations_folder(), tmp_path / "later")
    (later / "versions/rebuild.py").write_text(REBUILD.format(head=ScriptDirectory(later).get_current_head()))
    monkeypatch.setattr("bot.storage.database.migrations_folder", lambda: later)

    async with open_database(tmp_path / "impasto.db") as database, database.read() as session:
        assert await session.scalar(text("SELECT version_num FROM alembic_version")) == "rebuild"

    job = await queue.get(job_id)
    assert (len(job.inputs), job.reply.token) == (2, "t")


async def test_a_database_from_a_newer_version_is_refused(database, tmp_path):
    async with database.write() as session:
        await session.execute(text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(StartupError, match="newer Impasto"):
        async with open_database(tmp_path / "impasto.db"):
            pass


async def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path):
    (tmp_path / "impasto.db").write_text("precious" * 100)

    with pytest.raises(StartupError, match="cannot be opened"):
        async with open_database(tmp_path / "impasto.db"):
            pass
    assert (tmp_path / "impasto.db").read_text() == "precious" * 100


async def test_the_same_bytes_are_stored_once_under_their_hash(files, tmp_path):
    digest = hashlib.sha256(b"pixels").hexdigest()

    first, second = [await files.put(JobFile(), b"pixels") for _ in range(2)]

    assert first.digest == second.digest == digest
    assert [path.name for path in (tmp_path / "files").rglob("*") if path.is_file()] == [digest]
    assert await files.get(first) == b"pixels"
