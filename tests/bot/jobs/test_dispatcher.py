"""The dispatcher, with a real engine process."""

import asyncio
import shutil

import psutil
import pytest

from bot.engines.local import LocalFleet
from bot.jobs.dispatcher import Dispatcher
from bot.storage.models import ACTIVE, State
from tests.bot.conftest import submit
from tests.host import eventually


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


@pytest.fixture
async def midway(queue, dispatching, monkeypatch):
    """The id of a long job that has begun."""
    monkeypatch.setattr("bot.jobs.run.SHORT", 0.05)
    job_id = await submit(queue, quality="standard", size=150)
    await eventually(lambda: job_id in dispatching.runs and dispatching.runs[job_id].fraction)
    return job_id


async def test_a_long_job_gives_way_to_a_short_one_and_goes_on_unchanged(queue, midway):
    short = await outcome(queue, await submit(queue, owner=2))

    assert (await queue.get(midway)).state is State.RUNNING
    long, undisturbed = [
        await outcome(queue, each) for each in (midway, await submit(queue, quality="standard", size=150))
    ]
    assert short.state is State.DONE
    assert long.outputs["picture"].digest == undisturbed.outputs["picture"].digest


async def test_a_job_that_kills_its_engine_twice_fails_alone_even_if_another_gave_way_to_it(
    queue, dispatching, midway
):
    short = await submit(queue, owner=2, size=256)
    for crashes in (0, 1):
        await eventually(lambda: short in dispatching.runs and dispatching.runs[short].fraction)
        assert (await queue.get(short)).crashes == crashes
        (process,) = (p for p in psutil.Process().children() if "bot.engines.worker" in p.cmdline())
        process.kill()
        await eventually(lambda: not dispatching.ready)

    jobs = [await outcome(queue, each) for each in (short, midway)]
    assert [(job.state, job.crashes) for job in jobs] == [(State.FAILED, 2), (State.DONE, 0)]
