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


@pytest.fixture
async def engine(weights):
    engine = LocalEngine("cpu", weights)
    yield engine
    await engine.close()


@pytest.fixture
async def dispatching(queue, files, engine):
    task = asyncio.create_task(Dispatcher(queue, files, [engine]).run())
    yield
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
    shutil.rmtree(tmp_path / "files" / (await queue.get(lost)).inputs[0].digest[:2])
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
async def test_waits_follow_from_measured_times_and_the_jobs_ahead(queue, files, engines, waits):
    dispatcher = Dispatcher(queue, files, [])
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
