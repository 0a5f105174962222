from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.engines import Ready
from bot.jobs.dispatcher import Dispatcher
from bot.jobs.run import Run
from bot.jobs.speed import Speed
from bot.storage.models import Job
from nst_engine.spec.cost import plain_steps
from nst_engine.spec.requests import Encoded, Progress, Style, StylizeRequest
from nst_engine.spec.settings import Quality, Settings
from tests.bot.conftest import submit

OUTPUTS = {"picture": Encoded(b"picture", "png")}
JOB = Job(kind="stylize", settings={}, cost=2)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0)
    for module in ("run", "speed", "forecast"):
        monkeypatch.setattr(f"bot.jobs.{module}.monotonic", lambda: clock.now)
    return clock


async def line_behind_a_job_of(seconds, studio, count):
    """Return the run of the first of `count` jobs, and the ids of them all."""
    queue = studio.queue
    timed, *ids = [await submit(queue) for _ in range(count + 1)]
    await queue.claim()
    await queue.finish(timed, OUTPUTS, seconds=seconds)
    assert await studio.forecast.outlook(timed) is None
    return studio.dispatcher.runs[(await queue.claim()).id], ids


@pytest.mark.parametrize(("engines", "waits"), [(1, [25, 125, 225]), (2, [25, 100, 125])])
async def test_waits_follow_from_measured_times_and_the_jobs_ahead(
    studio, monkeypatch, clock, engines, waits
):
    run, ids = await line_behind_a_job_of(100, studio, 3)
    run.update(Progress(0.75))
    assert "Waiting" in (await studio.forecast.outlook(ids[0])).stall
    monkeypatch.setattr(Dispatcher, "ready", [Ready("test", 1)] * engines)

    outlooks = [await studio.forecast.outlook(job_id) for job_id in ids]

    assert [(outlook.place, outlook.stall) for outlook in outlooks] == [(0, None), (1, None), (2, None)]
    assert [outlook.seconds for outlook in outlooks] == pytest.approx(waits)


@pytest.mark.parametrize("fraction", [0, 0.5, 1])
async def test_the_wait_grows_while_a_job_is_stuck_and_so_does_that_of_the_next(studio, clock, fraction):
    run, ids = await line_behind_a_job_of(3, studio, 2)
    run.update(Progress(fraction))
    assert (await studio.forecast.outlook(ids[0])).seconds <= 3

    clock.now += 20

    assert [(await studio.forecast.outlook(job_id)).seconds >= 20 for job_id in ids] == [True, True]


async def test_a_job_that_was_running_at_a_restart_is_shown_in_line_again(studio):
    job_id = await submit(studio.queue)
    await studio.queue.claim()
    assert (await studio.forecast.outlook(job_id)).place == 0

    await studio.queue.recover()

    assert (await studio.forecast.outlook(job_id)).place == 1


def test_a_slow_job_is_forecast_by_its_own_rate_without_the_time_that_it_gave_way(clock):
    run = Run(JOB)
    clock.now += 60
    run.update(Progress(0.6))
    run.suspend()
    clock.now += 500
    assert run.seconds_left(expected=3) == pytest.approx(40)
    run.resume()
    assert run.seconds_left(expected=3) == pytest.approx(40)


async def test_all_cards_share_one_working_out_and_still_show_the_latest_preview(studio, clock, monkeypatch):
    run, ids = await line_behind_a_job_of(3, studio, 3)
    asked, preview = [], Encoded(b"preview", "webp")
    monkeypatch.setattr(studio.queue.speed, "seconds", lambda job: asked.append(job.id) or 3)

    for job_id in ids:
        await studio.forecast.outlook(job_id)
    run.update(Progress(0.5, preview))

    outlook = await studio.forecast.outlook(ids[0])
    assert (asked, outlook.fraction, outlook.preview) == (ids, 0.5, preview)


@pytest.mark.parametrize(
    ("timed", "seconds", "sizes"),
    [
        (1024, 5, (512, 1024, 512)),
        (768, 5.9, (384, 768, 512)),
        (512, 20, (384, 512, 384)),
        (512, 70, (384, 384, 384)),
    ],
)
def test_a_quicker_host_paints_larger_pictures_and_clips(timed, seconds, sizes):
    speed, request = Speed(), StylizeRequest(b"", (Style(b""),), Settings(size=timed))

    speed.started(seconds / plain_steps(request, 3 / 4))

    assert (
        speed.size(Quality.DRAFT),
        speed.size(Quality.STANDARD),
        speed.clip_size(Quality.STANDARD),
    ) == sizes


def test_a_calm_clip_is_forecast_by_its_own_rate_once_that_shows(clock):
    run = Run(Job(kind="clip"))
    clock.now += 30
    run.update(Progress(0.5))

    assert run.seconds_left(expected=200) == pytest.approx(30)


def after(times):
    speed = Speed()
    speed.started(3 / JOB.cost)
    for seconds in times:
        speed.finished(JOB, seconds)
    return speed


@given(before=st.integers(0, 20), spell=st.integers(1, 30), slow=st.floats(10, 300))
def test_one_job_at_the_usual_pace_ends_any_slow_spell(before, spell, slow):
    assert after([3] * before + [slow] * spell + [3]).seconds(JOB) == pytest.approx(3)


@pytest.mark.parametrize("before", [0, 1, 10])
def test_one_slow_job_changes_nothing(before):
    assert after([3] * before + [110]).seconds(JOB) == pytest.approx(3)


def test_a_slow_spell_is_believed_while_it_lasts_and_forgotten_after(clock):
    speed = after([3, 3, 40, 40, 40])
    assert speed.seconds(JOB) == pytest.approx(40)

    clock.now += 60

    assert speed.seconds(JOB) == pytest.approx(3)


def test_a_machine_that_has_become_slower_for_good_is_believed(clock):
    speed = after([3] * 15 + [10] * 15)

    clock.now += 3600

    assert speed.seconds(JOB) == pytest.approx(10)
