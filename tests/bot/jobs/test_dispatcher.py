"""The dispatcher, with a real engine process."""

import asyncio
import shutil
from dataclasses import replace
from functools import partial

import psutil
import pytest
from PIL import ImageChops

from bot.engines.local import LocalFleet
from bot.jobs.dispatcher import Dispatcher
from bot.storage.models import ACTIVE, State
from bot.studio.inputs import Clip
from bot.studio.requester import Requester
from nst_engine.methods.clip.paint import FIRST_FRAME
from nst_engine.spec.requests import Encoded
from tests.bot.conftest import PHOTO, PICTURE, styles, submission, submit
from tests.host import eventually
from tests.pictures import sample, saved


@pytest.fixture
async def dispatching(queue, weights, tmp_path):
    dispatcher = Dispatcher(queue, LocalFleet(["cpu"], weights), tmp_path / "paused")
    task = asyncio.create_task(dispatcher.run())
    yield dispatcher
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


async def outcome(queue, job_id):
    async with asyncio.timeout(60):
        while (job := await queue.get(job_id)).state in ACTIVE:
            await asyncio.sleep(0.05)
    return job


async def test_a_job_that_cannot_be_painted_fails_with_its_reason_and_the_next_goes_on(
    queue, tmp_path, dispatching
):
    lost = await submit(queue)
    shutil.rmtree(tmp_path / "files" / (await queue.get(lost)).inputs["photo"].digest[:2])
    assert "no longer on the host's disk" in (await outcome(queue, lost)).error

    junk, good = await submit(queue, photo=b"junk"), await submit(queue)

    assert "The photo is not an image" in (await outcome(queue, junk)).error
    assert (await outcome(queue, good)).state is State.DONE


async def test_a_clip_gives_way_to_a_short_job_between_frames_and_goes_on_unchanged(
    studio, queue, dispatching, monkeypatch
):
    monkeypatch.setattr("bot.jobs.run.SHORT", 0)
    first, *rest = (ImageChops.offset(sample((96, 32)), number, 0) for number in range(5))
    gif = Encoded(saved(first, "GIF", save_all=True, append_images=rest, duration=100), "gif")
    pan = replace(PHOTO, aspect=1 / 3, clip=Clip(gif, 5, 0.5, 0.5, is_video=False))
    paint = partial(studio.submitter.stylize, photo=pan, style_set=styles(PICTURE), quality="draft", size=96)
    first_frame = FIRST_FRAME / (FIRST_FRAME + len(rest))

    clip = await paint(submission(Requester(1)))
    await eventually(lambda: clip in dispatching.runs and dispatching.runs[clip].fraction >= first_frame)
    short = await outcome(queue, await submit(queue, owner=2))

    passed = await outcome(queue, clip)
    undisturbed = await outcome(queue, await paint(submission(Requester(1))))
    assert (short.state, short.finished_at < passed.finished_at) == (State.DONE, True)
    assert passed.outputs["picture"].digest == undisturbed.outputs["picture"].digest


async def test_a_job_that_kills_its_engine_twice_fails_alone_even_if_another_gave_way_to_it(
    queue, dispatching, monkeypatch
):
    monkeypatch.setattr("bot.jobs.run.SHORT", 0)
    long = await submit(queue, quality="standard", size=100)
    await eventually(lambda: long in dispatching.runs and dispatching.runs[long].fraction)
    short = await submit(queue, owner=2, size=256)
    for crashes in (0, 1):
        await eventually(lambda: short in dispatching.runs and dispatching.runs[short].fraction)
        assert (await queue.get(short)).crashes == crashes
        (process,) = (p for p in psutil.Process().children() if "bot.engines.worker" in p.cmdline())
        process.kill()
        await eventually(lambda: not dispatching.ready)

    jobs = [await outcome(queue, each) for each in (short, long)]
    assert [(job.state, job.crashes) for job in jobs] == [(State.FAILED, 2), (State.DONE, 0)]
