"""Jobs and presets that are made from others: what they inherit, and what deleting leaves of them."""

import asyncio
import io
import shutil
import sqlite3
import zipfile
from dataclasses import replace

import aiohttp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.errors import Refusal
from bot.jobs.queue import AlreadyInLine, Queue
from bot.monitor import monitoring
from bot.storage.backup import back_up
from bot.storage.database import open_database
from bot.storage.files import CannotStore, FileStore, MissingFile, path_of
from bot.storage.labels import Labels
from bot.storage.models import Job, Takedown
from bot.studio.export import Bookmark
from bot.studio.inputs import Photo, StyleSet
from bot.studio.requester import Requester
from bot.studio.sharing import preset_post
from nst_engine.spec.built_in import PRESETS
from nst_engine.spec.requests import Encoded
from nst_engine.spec.settings import Classic, Init
from tests.bot.conftest import LIMITS, PICTURE, ROOMY, newest, paint_next, styles, submission, submit

ALICE = Requester(1, guild_id=1, channel_id=10)
PHOTO = Photo(Encoded(PICTURE, "png"), 2 / 3)


@pytest.fixture
def limits():
    return ROOMY


async def painted(studio, requester=ALICE, style_set=None, **settings):
    await studio.submitter.stylize(submission(requester), PHOTO, style_set or styles(b"style"), **settings)
    return await paint_next(studio.queue)


async def sheet(studio, photo=PHOTO, **settings):
    await studio.submitter.stylize(submission(ALICE), photo, None, **settings)
    return await paint_next(studio.queue)


async def delete(studio, job):
    await studio.deleter.picture(job.owner_id, job.id, Takedown(channel_id=1, message_id=1))


def stored(tmp_path):
    return {path.read_bytes() for path in tmp_path.glob("files/*/*")}


@given(*[st.builds(Labels, st.booleans(), st.booleans(), st.none() | st.integers(1, 3))] * 3)
def test_labels_are_never_lost_in_combining_and_the_first_home_stands(a, b, c):
    assert (a | b) | c == a | (b | c)
    assert (a | b).spoiler == any((a.spoiler, b.spoiler))
    assert (a | b).adult == any((a.adult, b.adult))
    assert (a | b).home_id == (b.home_id if a.home_id is None else a.home_id)


async def test_a_spoiler_style_stays_one_through_a_result_a_preset_its_post_and_anothers_picture(studio):
    result = await painted(studio, style_set=styles(b"style", labels=Labels(spoiler=True)))
    preset = await studio.presets.save(ALICE, "Hidden", StyleSet.of(result))
    post = preset_post(ALICE, preset, None, copyable=True)
    await studio.gallery.add(ALICE, post, Encoded(b"swatch", "webp"), preset.files[0])
    await studio.gallery.amend(post, sending=False)

    his = await painted(studio, replace(ALICE, user_id=2), await studio.catalog.style_set(preset))

    assert [each.spoiler for each in (result, preset, post, his)] == [True] * 4


async def test_every_job_made_from_another_has_its_labels_wherever_it_is_asked_for(studio):
    make, alone = studio.submitter, Requester(1, alone=True)
    inside = replace(ALICE, adult=True, spoiler=True)
    await make.stylize(submission(inside), PHOTO, None)
    await make.texture(submission(inside), styles(b"style"))
    await make.dream(submission(inside), PHOTO)
    drafts, texture, dream = [await paint_next(studio.queue) for _ in range(3)]
    picture = await painted(studio, inside)

    await make.pick(submission(alone), drafts, 1)
    await make.more_drafts(submission(alone), drafts)
    await make.enlarge(submission(alone), picture)
    await make.tweak(submission(alone), picture, styles(b"another"))
    for job in (picture, texture, dream):
        await make.vary(submission(alone), job)

    assert [job.labels for job in await studio.queue.active()] == [Labels(True, True, 1)] * 7
    with pytest.raises(Refusal, match="age-restricted"):
        await make.vary(submission(replace(ALICE, channel_id=11)), picture)


@pytest.mark.parametrize("in_line", [False, True])
async def test_deleting_a_picture_takes_its_bytes_and_keeps_its_enlargement(studio, tmp_path, in_line):
    first = await painted(studio)
    gone = await studio.files.get(first.outputs["picture"])
    await studio.submitter.enlarge(submission(ALICE), first)

    if in_line:
        await delete(studio, first)
        assert (await studio.queue.request_of(await newest(studio, ALICE))).picture == gone
    large = await paint_next(studio.queue)
    await delete(studio, first)

    export = await (await studio.exporter.gather(1)).part(2**20, Bookmark())
    assert gone not in stored(tmp_path)
    assert gone not in export.data
    assert await studio.files.get(large.outputs["picture"]) in export.data
    await studio.submitter.enlarge(submission(ALICE), await studio.queue.get(large.id))
    assert (await newest(studio, ALICE)).settings["size"] == 4 * first.settings["size"]


async def test_nothing_is_made_from_what_was_deleted_after_it_was_read(studio, tmp_path):
    job, preset = await painted(studio), await studio.presets.save(ALICE, "Mine", styles(b"own"))
    style_set = await studio.catalog.style_set(preset)
    await delete(studio, job)
    await studio.presets.discard(preset)

    for attempt in (
        studio.submitter.enlarge(submission(ALICE), job),
        studio.submitter.swatch(submission(ALICE), style_set),
        studio.presets.save(ALICE, "Other", StyleSet.of(job)),
        studio.gallery.add(ALICE, preset_post(ALICE, preset, None, False), PHOTO.file, preset.files[0]),
    ):
        with pytest.raises(Refusal, match="just been deleted"):
            await attempt
    assert stored(tmp_path) == set()


async def test_a_request_from_before_an_erasure_stores_nothing_and_a_later_one_does(studio, tmp_path):
    await studio.deleter.everything(ALICE.user_id)

    for attempt in (
        studio.submitter.dream(submission(ALICE), PHOTO),
        studio.presets.save(ALICE, "Mine", styles(b"own")),
        studio.catalog.set_default(ALICE, PRESETS[0], True),
    ):
        with pytest.raises(Refusal, match="deleted your data"):
            await attempt
    assert (stored(tmp_path), await studio.catalog.default_ref(1)) == (set(), None)
    assert await painted(studio, Requester(1))


async def test_a_job_is_made_from_another_without_reading_its_files(studio, tmp_path):
    first = await painted(studio)
    for folder in tmp_path.glob("files/??"):
        shutil.rmtree(folder)

    await studio.submitter.enlarge(submission(ALICE), first)

    assert (await newest(studio, ALICE)).inputs["picture"].digest == first.outputs["picture"].digest


async def test_vary_and_tweak_keep_an_enlargements_size_and_so_do_they_on_what_they_make(studio):
    first = await painted(studio)
    await studio.submitter.enlarge(submission(ALICE), first)
    job = await paint_next(studio.queue)

    for _ in range(2):
        await studio.submitter.tweak(submission(ALICE), job, None, strength=10)
        await studio.submitter.vary(submission(ALICE), job)
        tweaked, job = [await paint_next(studio.queue) for _ in range(2)]
        assert tweaked.settings["size"] == job.settings["size"] == 2 * first.settings["size"]


@pytest.mark.parametrize("masked", [False, True])
async def test_the_draft_that_is_picked_is_what_the_engine_starts_from_with_classic_too(studio, masked):
    photo = replace(PHOTO, mask=Encoded(b"mask", "png")) if masked else PHOTO
    drafts = await sheet(studio, photo, classic=Classic())

    await studio.submitter.pick(submission(ALICE), drafts, 3)

    job, draft = await newest(studio, ALICE), await studio.files.get(drafts.outputs["draft3"])
    request = await studio.queue.request_of(job)
    if masked:
        assert (request.settings.classic, request.draft, request.photo) == (None, draft, PICTURE)
    else:
        assert (request.settings.classic.init, request.photo) == (Init.PHOTO, draft)
    assert await studio.files.get(job.inputs["photo"]) == PICTURE


async def test_four_more_repeats_no_style_until_all_are_seen_though_earlier_sheets_are_deleted(studio):
    sheets = [await sheet(studio)]
    for _ in range(len(PRESETS) // 4 + 1):
        await studio.submitter.more_drafts(submission(ALICE), sheets[-1])
        await delete(studio, sheets[-1])
        sheets.append(await paint_next(studio.queue))

    *round_one, again = [[credit["ref"] for credit in each.credits] for each in sheets]
    shown = [name for names in round_one for name in names]
    assert sorted(shown[: len(PRESETS)]) == sorted(each.name for each in PRESETS)
    assert len({*again, *round_one[-1]}) == 8
    assert sheets[-1].settings["seed"] != sheets[0].settings["seed"]


async def test_two_presses_of_enlarge_or_of_a_number_make_one_job(studio):
    drafts, picture, make = await sheet(studio), await painted(studio), studio.submitter

    outcomes = await asyncio.gather(
        *(make.enlarge(submission(ALICE), picture) for _ in range(2)),
        *(make.pick(submission(ALICE), drafts, number) for number in (1, 1, 2)),
        return_exceptions=True,
    )

    assert [type(each) for each in outcomes if each] == [AlreadyInLine] * 2
    assert len(await studio.queue.active()) == 3


@pytest.mark.parametrize("limits", [LIMITS])
async def test_near_the_quota_a_picture_can_be_varied_since_its_inputs_are_stored_already(studio):
    first = await painted(studio, style_set=styles(bytes(900_000)))

    await studio.submitter.vary(submission(ALICE), first)

    with pytest.raises(Refusal, match="limit of 1 MB"):
        await studio.submitter.tweak(submission(ALICE), first, styles(bytes(900_001)))


async def test_no_id_is_used_again_after_a_restore(studio, tmp_path):
    await submit(studio.queue)
    back_up(tmp_path, tmp_path / "copy")
    lost = [await submit(studio.queue) for _ in range(3)]

    async with open_database(tmp_path / "copy/impasto.db") as database:
        restored = Queue(database, FileStore(tmp_path / "copy/files", database), LIMITS)
        assert await submit(restored) > max(lost)


async def test_ids_of_jobs_presets_and_posts_come_from_the_clock_and_still_rise_if_it_goes_back(
    studio, tmp_path
):
    preset = await studio.presets.save(ALICE, "Mine", styles(b"own"))
    post = preset_post(ALICE, preset, None, copyable=False)
    await studio.gallery.add(ALICE, post, PHOTO.file, preset.files[0])
    first = await submit(studio.queue)
    with sqlite3.connect(tmp_path / "impasto.db") as database:
        database.execute("UPDATE sqlite_sequence SET seq = seq + 3600000 WHERE name = 'jobs'")
    database.close()

    assert 10**9 < preset.id <= post.id <= first
    assert await submit(studio.queue) == first + 3_600_001


async def test_a_damaged_file_counts_as_missing_until_the_same_bytes_are_stored_again(studio, tmp_path):
    job = await painted(studio)
    path_of(tmp_path / "files", job.inputs["style1"].digest).write_bytes(b"sty")
    with pytest.raises(MissingFile):
        await studio.queue.request_of(job)

    await painted(studio, Requester(2))

    assert (await studio.queue.request_of(job)).styles[0].image == b"style"


async def test_an_export_leaves_out_a_missing_file_and_names_it(studio, tmp_path):
    job = await painted(studio)
    digest = job.outputs["picture"].digest
    path_of(tmp_path / "files", digest).unlink()

    part = await (await studio.exporter.gather(1)).part(2**20, Bookmark())

    assert part.missing == [f"job{job.id}-picture-{digest[:16]}"]
    assert len(zipfile.ZipFile(io.BytesIO(part.data)).namelist()) == len(job.files)  # with data.json


@pytest.mark.parametrize("cause", ["missing", "read-only"])
async def test_a_data_folder_that_is_missing_or_read_only_is_named_to_members_and_the_host(
    studio, tmp_path, monkeypatch, unused_tcp_port, cause
):
    if cause == "missing":
        shutil.rmtree(tmp_path / "files")
    else:
        monkeypatch.setattr("os.access", lambda *_: False)  # No file mode would stop root.

    with pytest.raises(CannotStore, match=cause):
        await submit(studio.queue)
    async with (
        monitoring("127.0.0.1", unused_tcp_port, studio, lambda: True),
        aiohttp.request("GET", f"http://127.0.0.1:{unused_tcp_port}/healthz") as response,
    ):
        health = await response.json()
    assert (response.status, health["disk"], cause in health["cause"]) == (503, False, True)


def test_a_database_that_cannot_be_written_is_not_called_a_full_disk(files, tmp_path):
    database = sqlite3.connect(f"{(tmp_path / 'impasto.db').as_uri()}?mode=ro", uri=True)
    with pytest.raises(sqlite3.OperationalError) as raised:
        database.execute(f"DELETE FROM {Job.__tablename__}")
    database.close()

    assert "read-only" in str(files.refusal_for(raised.value))
