import itertools

import pytest

from bot.imaging import Imaging
from bot.jobs.kinds import Kind, StyleFile, pack
from bot.jobs.limits import Limits
from bot.storage.database import open_database
from bot.storage.files import FileStore
from bot.storage.models import Job, JobFile, Reply
from bot.studio.assembly import Studio
from bot.studio.inputs import Photo, StyleSet
from bot.studio.submitter import Submission
from nst_engine import Settings
from nst_engine.spec.requests import Encoded
from tests.bot.engines.fixed import FixedFleet
from tests.pictures import sample, saved

PICTURE = saved(sample((96, 64)))
PHOTO = Photo(Encoded(PICTURE, "png"), 2 / 3)
LIMITS = Limits(keep_days=30, member_megabytes=1)
ROOMY = Limits(keep_days=30, member_megabytes=100)  # enough for the built-in paintings
_message_ids = itertools.count(1000)


@pytest.fixture
async def database(tmp_path):
    async with open_database(tmp_path / "impasto.db") as database:
        yield database


@pytest.fixture
def files(tmp_path, database):
    return FileStore(tmp_path / "files", database)


@pytest.fixture
def limits():
    return LIMITS


@pytest.fixture
async def studio(database, files, limits, tmp_path):
    studio = Studio(database, files, FixedFleet([]), Imaging(), limits, tmp_path / "paused")
    yield studio
    await studio.imaging.close()


@pytest.fixture
def queue(studio):
    return studio.queue


def new_reply(guild_id=None):
    fixed = {"channel_id": 1, "token": "t", "token_expires_at": 0, "size_limit": 1, "needs_token": False}
    return Reply(guild_id=guild_id, message_id=next(_message_ids), **fixed)


async def submit(queue, owner=1, photo=PICTURE, quality="draft", size=64, daily_minutes=0):
    settings, inputs = pack(
        Settings(quality=quality, size=size),
        [StyleFile(Encoded(PICTURE, "png"))],
        photo=Encoded(photo, "png"),
    )
    flags = dict.fromkeys(("private", "spoiler", "adult"), False)
    job = Job(kind=Kind.STYLIZE, settings=settings, credits=[{}], aspect=2 / 3, owner_id=owner, **flags)
    job.reply = new_reply(1)
    await queue.submit(job, inputs, daily_minutes)
    return job.id


def styles(*images, **traits):
    return StyleSet(tuple(StyleFile(Encoded(image, "png")) for image in images), [{}], **traits)


async def store(files, data):
    """Store a file that has no row in the database."""
    async with files.holding([(JobFile(), Encoded(data, "png"))]) as (row,):
        return row


def submission(requester, private=False):
    reply = new_reply(requester.guild_id)
    reply.channel_id = requester.channel_id
    return Submission(requester, reply, private)


async def paint_next(queue, has_subject=None):
    """Finish the next job in line, with bytes of its own for each output."""
    job = await queue.claim()
    names = ("picture", "thumbnail", *(f"draft{number}" for number in range(1, 5)))
    await queue.finish(
        job.id, {name: Encoded(f"{name} of {job.id}".encode(), "png") for name in names}, 1, has_subject
    )
    return await queue.get(job.id)


async def newest(studio, requester):
    return (await studio.history.page(requester.user_id)).jobs[0]
