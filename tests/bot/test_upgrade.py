"""A data folder that the first release wrote, opened by this one. `format1/write.py` says what is in it."""

import io
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from bot.storage.backup import back_up
from bot.storage.database import open_database
from bot.storage.models import Post, Preset, State
from bot.studio.export import Bookmark
from bot.studio.inputs import Photo
from bot.studio.lending import borrow
from bot.studio.requester import Requester
from bot.studio.shelves import GalleryView, Shelf
from nst_engine.spec.built_in import PRESETS
from nst_engine.spec.requests import Encoded
from tests.bot.conftest import PICTURE, ROOMY, newest, paint_next, submission

ALICE, BOB, CAROL = (Requester(user_id, guild_id=7, channel_id=70) for user_id in (1, 2, 3))


def rows_in(folder):
    with closing(sqlite3.connect(folder / "impasto.db")) as database:
        database.row_factory = sqlite3.Row
        tables = ("jobs", "job_files", "replies", "presets", "preset_files", "posts", "choices", "usage")
        return {name: list(map(dict, database.execute(f"SELECT * FROM {name}"))) for name in tables}


@pytest.fixture
def released(tmp_path):
    zipfile.ZipFile(Path(__file__).parent / "format1/data.zip").extractall(tmp_path)
    return rows_in(tmp_path)


@pytest.fixture
async def database(released, tmp_path):
    async with open_database(tmp_path / "impasto.db") as database:
        yield database


@pytest.fixture
def limits():
    return ROOMY


async def exported(studio, requester):
    part = await (await studio.exporter.gather(requester.user_id)).part(2**24, Bookmark())
    archive = zipfile.ZipFile(io.BytesIO(part.data))
    return {name: archive.read(name) for name in archive.namelist()}


async def test_every_row_is_kept_but_the_one_that_held_a_deleted_picture(released, studio, tmp_path):
    (ghost,) = (
        row
        for row in released["job_files"]
        if (row["job_id"], row["name"], row["is_output"]) == (3, "picture", 0)
    )
    released["job_files"].remove(ghost)
    for post in released["posts"]:
        del post["score"]  # Likes on one's own picture are dropped.
    files = {path.name for path in tmp_path.glob("files/*/*")}

    await studio.files.sweep()

    for table, rows in rows_in(tmp_path).items():
        assert [{name: row[name] for name in released[table][0]} for row in rows] == released[table]
    assert {path.name for path in tmp_path.glob("files/*/*")} == files - {ghost["digest"]}


async def test_its_posts_join_the_grid_without_their_owners_likes(studio):
    posts = await studio.gallery.page(CAROL, Shelf(GalleryView.TOP), 0, 6)

    assert [(post.id, post.score) for post in posts] == [(2, 2), (5, 1), (4, 1), (3, 1)]
    assert (await studio.gallery.like(ALICE, 5))[0].score == 0  # Her like of Dave's picture was kept.
    (in_style,) = await studio.gallery.page(CAROL, Shelf(GalleryView.TOP, "great-wave"), 0, 6)
    thumbnail = await studio.files.get((await studio.queue.get(8)).outputs["thumbnail"])
    assert await studio.gallery.thumbnail(in_style) == thumbnail
    assert await studio.gallery.thumbnail(posts[-1]) == await studio.files.get(posts[-1])
    await studio.deleter.everything(ALICE.user_id)
    await studio.deleter.everything(4)
    assert (await studio.gallery.get(BOB, 2)).score == 0


async def test_only_its_posts_in_built_in_and_shared_styles_lend_them(studio):
    lending = await studio.gallery.where(Post.settings.is_not(None))

    assert [post.id for post in lending] == [4, 5]
    for post in lending:
        loan = await borrow(studio.catalog, CAROL, post.credits, post.settings)
        photo = Photo(Encoded(PICTURE, "png"), 2 / 3)
        await studio.submitter.stylize(submission(CAROL), photo, loan.style_set, **loan.settings)
        hers = await newest(studio, CAROL)
        assert hers.credits[0]["ref"] == post.style
    assert hers.settings["strength"] == 35


def test_it_can_be_backed_up_before_it_is_migrated(released, tmp_path):
    back_up(tmp_path, tmp_path / "copy")

    assert rows_in(tmp_path / "copy") == released


async def test_its_ids_still_lead_to_the_same_things_and_its_line_goes_on(studio):
    assert (await studio.gallery.get(BOB, 1)).preset_id == (await studio.catalog.find(BOB, "id:1")).id == 1
    assert b"SecretCamera" in (await studio.queue.request_of(await studio.queue.get(7))).photo
    assert (await paint_next(studio.queue)).id == 7

    await studio.submitter.vary(submission(ALICE), await studio.history.own(1, 4))

    varied = await newest(studio, ALICE)
    assert (varied.state, varied.settings["size"]) == (State.QUEUED, 2048)


async def test_its_pictures_are_enlarged_with_skin_left_to_the_style_and_varied_with_it_kept(studio):
    await paint_next(studio.queue)  # the one that it left in line
    old = await studio.history.own(1, 4)
    await studio.submitter.enlarge(submission(ALICE), old)
    large = await paint_next(studio.queue)
    await studio.submitter.vary(submission(ALICE), large)

    requests = [await studio.queue.request_of(job) for job in (large, await newest(studio, ALICE))]

    assert [request.settings.skin for request in requests] == ["style", "keep"]
    assert {request.settings.strength for request in requests} == {old.settings["strength"]}


async def test_four_more_shows_no_style_of_the_sheets_that_it_stored(studio):
    sheets = [await studio.queue.get(job_id) for job_id in (5, 6)]

    await studio.submitter.more_drafts(submission(ALICE), sheets[1])

    seen = {credit["ref"] for sheet in sheets for credit in sheet.credits}
    assert len(seen) <= len(PRESETS) - 4
    assert len({credit["ref"] for credit in (await newest(studio, ALICE)).credits} - seen) == 4


async def test_the_location_in_its_presets_reaches_no_other_member(studio):
    (hers,) = await studio.presets.where(Preset.id == 1)
    copy = await studio.presets.save(CAROL, "Mine now", await studio.catalog.style_set(hers))

    assert b"SecretCamera" in await studio.files.get(hers.files[0])
    assert b"SecretCamera" not in await studio.files.get(copy.files[0])
    for copier in (BOB, CAROL):  # His copy was made by the first release, and he has painted with it.
        files = await exported(studio, copier)
        assert any("preset" in name or "style1" in name for name in files)
        assert not any(b"SecretCamera" in data for data in files.values())
