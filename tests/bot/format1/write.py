"""Writes `data.zip`, a data folder in format 1. Run it from a checkout of commit 341687c, with its code.

The results are crops of the sample photo. Copies of the built-in paintings are left out to keep it small.
"""

import asyncio
import itertools
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

from bot.studio.making import Photo, Ticket
from bot.studio.visit import Visit
from nst_engine.requests import Encoded

from bot.imaging import Imaging
from bot.jobs.limits import Limits
from bot.storage.database import open_database
from bot.storage.files import FileStore
from bot.storage.models import Post, Reply
from bot.studio.assembly import Studio
from bot.studio.catalog import Look
from nst_engine import PRESETS, Style
from tests.pictures import sample, saved, with_location

ALICE, BOB, DAVE = (Visit(user_id, guild_id=7, channel_id=70) for user_id in (1, 2, 4))
LABELS = {"spoiler": False, "adult": False}
numbers = itertools.count(1)


def ticket(visit):
    place = {"guild_id": 7, "channel_id": 70, "message_id": next(numbers)}
    return Ticket(visit, Reply(**place, token_expires_at=0, size_limit=1, needs_token=False), private=False)


def crop():
    left = next(numbers) * 8
    return Encoded(saved(sample().crop((left, 100, left + 36, 124)), "WEBP"), "webp")


async def write(studio):
    async def painted(*names):
        job = await studio.queue.claim()
        await studio.queue.finish(job.id, {name: crop() for name in ("picture", "thumbnail", *names)}, 1)
        await studio.replies.close(job.reply, delivered=True)
        return await studio.queue.get(job.id)

    photo, making = Photo(with_location(sample((96, 64))), 2 / 3), studio.making
    hers = await studio.presets.save(ALICE, "Hers", Look((Style(with_location(sample((72, 48)))),), [{}]))
    look = await studio.catalog.look(hers)
    flags = {"is_preset": True, "copyable": True, "credits": look.credits} | LABELS
    await studio.gallery.add(
        Post(owner_id=1, guild_id=7, channel_id=70, message_id=99, preset_id=hers.id, **flags), crop()
    )
    copy = await studio.presets.save(BOB, "Copy", look)
    await making.stylize(ticket(BOB), Photo(crop().data, 2 / 3), await studio.catalog.look(copy))
    await painted()  # 1
    await making.stylize(ticket(ALICE), photo, look)
    deleted = await painted()  # 2
    await making.enlarge(ticket(ALICE), deleted)
    enlarged = await painted()  # 3
    await studio.history.forget(deleted)
    await making.enlarge(ticket(ALICE), enlarged)
    await painted()  # 4
    # A sketch that is unlike its photo, so that the first sheet is ranked unlike the second.
    sketched = replace(photo, sketch=saved(sample((96, 64)).convert("L")))
    await making.stylize(ticket(ALICE), sketched, None)
    await making.more_drafts(ticket(ALICE), await painted("draft1"))  # 5
    await painted("draft1")  # 6
    await making.stylize(ticket(ALICE), photo, look)  # 7, left in line
    await studio.queue.claim()
    wave = await studio.catalog.look(await studio.catalog.find(DAVE, "great-wave"))
    await making.stylize(ticket(DAVE), Photo(crop().data, 2 / 3), wave, strength=35)
    await painted()  # 8
    await studio.queue.recover()

    # Posts 2 to 5: in a private preset, of a job that has expired, in a shared preset, and in a built-in one.
    for job in (await studio.queue.get(1), deleted, await studio.queue.get(4), await studio.queue.get(8)):
        shown = {"job_id": job.id, "credits": job.credits, "message_id": next(numbers)}
        post = Post(owner_id=job.owner_id, guild_id=7, channel_id=70, is_preset=False, **shown, **LABELS)
        await studio.gallery.add(post, crop())
        for fan in (ALICE, DAVE):
            await studio.gallery.like(fan, post.id)


async def main():
    paintings, imaging = {preset.path.read_bytes() for preset in PRESETS}, Imaging()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        async with open_database(folder / "impasto.db") as database:
            files = FileStore(folder / "files", database)
            await write(Studio(database, files, None, imaging, Limits(30, 1000), folder / "paused"))
        await imaging.close()
        with zipfile.ZipFile(Path(__file__).with_name("data.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
            for path in folder.rglob("*"):
                if path.is_file() and path.read_bytes() not in paintings:
                    archive.write(path, path.relative_to(folder))


asyncio.run(main())
