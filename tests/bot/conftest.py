import itertools

import pytest

from bot.jobs.kinds import STYLIZE, stylize_job
from bot.jobs.queue import Queue
from bot.storage.database import open_database
from bot.storage.files import FileStore
from bot.storage.models import Job, Reply
from nst_engine import Settings, Style, StylizeRequest
from tests.pictures import sample, saved

PICTURE = saved(sample((96, 64)))
_message_ids = itertools.count(1)


@pytest.fixture
async def database(tmp_path):
    async with open_database(tmp_path / "impasto.db") as database:
        yield database


@pytest.fixture
def files(tmp_path):
    return FileStore(tmp_path / "files")


@pytest.fixture
def queue(database, files):
    return Queue(database, files)


async def submit(queue, owner=1, photo=PICTURE, quality="draft", size=64):
    reply = Reply(
        channel_id=1,
        message_id=next(_message_ids),
        token="t",
        token_expires_at=0,
        size_limit=1,
        needs_token=False,
    )
    settings, inputs = stylize_job(
        StylizeRequest(photo, (Style(PICTURE),), Settings(quality=quality, size=size))
    )
    job = Job(kind=STYLIZE, settings=settings, owner_id=owner, private=False, spoiler=False, reply=reply)
    await queue.submit(job, inputs)
    return job.id
