"""The dispatcher and its forecast, with a real engine process."""

import asyncio
import errno
import shutil

import psutil
import pytest

from bot.engines import EngineLost
from bot.engines.local import LocalEngine
from bot.jobs.dispatcher import Dispatcher, Run
from bot.jobs.forecast import Forecast
from bot.storage.models import ACTIVE, State
from nst_engine import Cancelled, Settings, Style, StylizeRequest
from tests.bot.conftest import PICTURE, submit
from tests.bot.test_queue import OUTPUTS
from tests.host import eventually


@pytest.fixture
async def engine(weights):
    engine = LocalEngine("cpu", weights)
    yield engine
    await engine.close()


@pytest.fixture
async def dispatching(queue, engine):
    dispatcher = Dispatcher(queue, [engine])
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


async def test_a_painted_picture_waits_out_a_full_disk(queue, files, monkeypatch, caplog, dispatching):
    job_id = await submit(queue)

    def full(_):
        monkeypatch.undo()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(files, "_write", full)

    assert (await outcome(queue, job_id)).outputs
    assert "No space left" in caplog.text


@pytest.fixture
async def midway(queue, dispatching, monkeypatch):
    """The id of a long job that has begun."""
    monkeypatch.setattr("bot.jobs.dispatcher.SHORT", 0.5)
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
        await eventually(lambda: not dispatching.ready_engines)

    jobs = [await outcome(queue, each) for each in (short, midway)]
    assert [(job.state, job.crashes) for job in jobs] == [(State.FAILED, 2), (State.DONE, 0)]


async def test_an_engine_stops_within_a_step_and_is_given_up_on_if_it_hangs(engine, monkeypatch):
    request = StylizeRequest(PICTURE, (Style(PICTURE),), Settings(quality="best", size=512))
    stop, late = asyncio.Event(), []

    def stop_early(progress):
        if progress.fraction > 0.06:  # by when a step is long beside the trip through the pipe
            late.append(progress)
            stop.set()

    await engine.start()
    with pytest.raises(Cancelled):
        await engine.render(request, stop_early, stop)
    assert 1 <= len(late) <= 3

    (process,) = (p for p in psutil.Process().children() if "bot.engines.worker" in p.cmdline())
    process.suspend()
    monkeypatch.setattr("bot.engines.local.STEP_PATIENCE", 0.2)
    with pytest.raises(EngineLost, match="silent"):
        await engine.render(request, stop_early, asyncio.Event())
    assert not process.is_running()


@pytest.mark.parametrize(("engines", "waits"), [(0, [None] * 3), (1, [25, 125, 225]), (2, [25, 100, 125])])
async def test_waits_follow_from_measured_times_and_the_jobs_ahead(queue, engines, waits):
    dispatcher = Dispatcher(queue, [])
    forecast = Forecast(queue, dispatcher)
    timed, *ids = [await submit(queue) for _ in range(4)]
    await queue.claim()
    await queue.finish(timed, OUTPUTS, seconds=100)
    dispatcher.runs[(await queue.claim()).id] = Run(fraction=0.75)
    dispatcher.ready_engines = engines

    outlooks = [await forecast.outlook(job_id) for job_id in ids]

    assert [outlook.place for outlook in outlooks] == [0, 1, 2]
    assert [outlook.seconds for outlook in outlooks] == pytest.approx(waits)
    assert await forecast.outlook(timed) is None
