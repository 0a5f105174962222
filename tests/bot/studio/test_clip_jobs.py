"""A clip's jobs: what they store and pass on, and how much of a clip a host accepts. Nothing is painted."""

import io
import zipfile
from dataclasses import replace

import pytest

from bot.chat.ui.wording import small_print
from bot.errors import Refusal
from bot.jobs.speed import LONGEST_CLIP_JOB
from bot.studio.changes import Change
from bot.studio.export import Bookmark
from bot.studio.inputs import Clip
from bot.studio.requester import Requester
from nst_engine.spec.requests import ClipRequest, Encoded
from nst_engine.spec.settings import Classic
from tests.bot.conftest import PHOTO, ROOMY, paint_next, styles, submission

ALICE, BOB = (Requester(number, guild_id=1, channel_id=10) for number in (1, 2))
VIDEO = replace(PHOTO, clip=Clip(Encoded(b"video", "mp4"), 225, 15.0, 15.0, is_video=True))


@pytest.fixture
def limits():
    return ROOMY


@pytest.fixture
def made(studio):
    studio.queue.speed.started(0.5)

    async def made(action, *arguments, **settings):
        await getattr(studio.submitter, action)(submission(ALICE), *arguments, **settings)
        return await paint_next(studio.queue)

    return made


async def test_the_drafts_are_stills_and_all_that_follows_is_the_whole_clip(studio, made):
    sheet = await made("stylize", VIDEO, None)
    picked = await made("pick", sheet, 1)
    others = [await made("vary", picked), await made("tweak", picked, styles(b"other"), strength=5)]
    others += [await made("pick", await made("change", picked, Change.STYLES), 3)]
    cut_out = await studio.queue.request_of(await made("change", picked, Change.CUTOUT))

    assert (await studio.queue.request_of(sheet)).photo == PHOTO.file.data
    for job in (picked, *others):
        request = await studio.queue.request_of(job)
        assert (request.clip, request.format, request.frames) == (b"video", "mp4", 225)
        assert request.settings.max_seconds is None
    assert (type(cut_out), cut_out.format) == (ClipRequest, "webp")
    with pytest.raises(Refusal, match="cannot be enlarged"):
        await made("enlarge", picked)
    part = await (await studio.exporter.gather(1)).part(2**26, Bookmark())
    archive = zipfile.ZipFile(io.BytesIO(part.data))
    assert [archive.read(name) for name in archive.namelist() if name.endswith(".mp4")] == [b"video"]


async def test_a_slower_host_paints_less_of_the_start_and_the_card_says_so(studio, made):
    async def at(pace):
        studio.queue.speed.started(pace)
        return await made("stylize", VIDEO, styles(b"style"))

    quick, whole = await at(0.01), await at(2)
    slow = 2 * LONGEST_CLIP_JOB / whole.cost  # All of it would take twice as long as is allowed.

    part, least = await at(slow), await at(1000 * slow)

    seconds = (await studio.queue.request_of(part)).settings.max_seconds
    assert (small_print(whole), quick.settings["size"] > whole.settings["size"]) == ([], True)
    assert 1 < seconds < 15
    assert 0.5 * LONGEST_CLIP_JOB < slow * part.cost <= LONGEST_CLIP_JOB
    assert f"first {seconds:g} seconds" in small_print(part)[0]
    assert "first 1 second:" in small_print(least)[0]


async def test_the_card_says_so_too_if_the_upload_was_longer_than_the_hosts_setting(made):
    longer = replace(VIDEO, clip=replace(VIDEO.clip, source_seconds=40))

    assert "first 15 seconds" in small_print(await made("stylize", longer, styles(b"style")))[0]


async def test_the_classic_method_paints_one_frame_and_says_so(made):
    job = await made("stylize", VIDEO, styles(b"style"), classic=Classic())

    assert (job.kind, "clip" in job.inputs) == ("stylize", False)
    assert "one frame" in small_print(job)[-1]


async def test_a_picture_passes_a_clip_whose_time_counts_against_its_owner(studio, made):
    queue = studio.queue
    await studio.submitter.stylize(submission(ALICE), VIDEO, styles(b"style"))
    clip = await queue.claim()

    picture = await studio.submitter.stylize(submission(BOB), PHOTO, styles(b"style"), size=512)

    assert (clip.passes, (await queue.claim(passing=True)).id) == (False, picture)
    assert clip.expected > 5 * (await queue.get(picture)).expected


async def test_quick_clips_do_not_change_the_size_of_pictures(studio, made):
    studio.queue.speed.started(3)
    size = studio.queue.speed.size("standard")

    for _ in range(5):  # Each is said to take a second.
        await made("stylize", VIDEO, styles(b"style"))

    assert (studio.queue.speed.size("standard"), studio.queue.speed.pace) == (size, 3)
