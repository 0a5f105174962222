import asyncio
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.errors import Refusal
from bot.jobs.limits import MAX_ACTIVE_PER_OWNER
from bot.jobs.queue import MAX_CRASHES, SHORT, Queue
from bot.jobs.replies import Replies
from bot.jobs.speed import SIZES, Speed
from bot.storage.database import open_database
from bot.storage.files import FileStore
from bot.storage.models import ACTIVE, Job, State
from nst_engine import Quality, Settings
from nst_engine.spec.cost import plain_steps
from nst_engine.spec.requests import Encoded, Style, StylizeRequest
from tests.bot.conftest import LIMITS, submit

OUTPUTS = {"picture": Encoded(b"pixels", "png")}


async def test_engines_that_claim_at_once_get_different_jobs_oldest_first(queue):
    ids = [await submit(queue) for _ in range(3)]

    claimed = await asyncio.gather(*(queue.claim() for _ in range(4)))

    assert [job and job.id for job in claimed] == [*ids, None]


async def test_requests_sent_at_once_cannot_pass_the_limit(queue):
    outcomes = await asyncio.gather(*(submit(queue) for _ in range(15)), return_exceptions=True)

    assert sum(isinstance(outcome, Refusal) for outcome in outcomes) == 15 - MAX_ACTIVE_PER_OWNER
    assert len(await queue.active()) == MAX_ACTIVE_PER_OWNER


async def test_a_full_line_refuses_everyone(queue, monkeypatch):
    monkeypatch.setattr("bot.jobs.limits.MAX_ACTIVE", 2)
    await submit(queue, owner=1)
    await submit(queue, owner=2)

    with pytest.raises(Refusal, match="The line is full"):
        await submit(queue, owner=3)


async def test_a_job_whose_files_cannot_be_stored_is_refused(queue, tmp_path):
    (tmp_path / "files/unfinished").rmdir()

    with pytest.raises(Refusal, match="disk"):
        await submit(queue)
    assert await queue.active() == []


async def test_a_job_that_keeps_killing_engines_fails_and_lets_the_next_one_go(queue):
    poison, innocent = await submit(queue), await submit(queue)

    for _ in range(MAX_CRASHES):
        assert (await queue.claim()).id == poison
        await queue.requeue(poison)

    assert (await queue.get(poison)).state is State.FAILED
    assert (await queue.claim()).id == innocent


async def test_a_new_token_is_not_erased_by_a_failure_of_the_old_one(queue, database):
    replies, job = Replies(database), await queue.get(await submit(queue))

    await replies.renew(job.id, "new", expires_at=1)
    await replies.drop_token(job.reply)
    await replies.close(job.reply, delivered=False)

    assert (await queue.get(job.id)).reply.token == "new"
    assert await replies.pending() == [job.id]


async def order_of_service(queue):
    owners = []
    while job := await queue.claim():
        owners.append(job.owner_id)
        await queue.finish(job.id, OUTPUTS, job.expected)
    return owners


async def test_ten_jobs_delay_another_members_first_by_one_and_cannot_all_pass_it(queue):
    drafts = [await submit(queue, owner=1) for _ in range(10)]
    await submit(queue, owner=2, quality="best", size=512)

    assert [(await queue.get(job_id)).passes for job_id in drafts] == [True] + [False] * 9
    assert await order_of_service(queue) == [1, 2] + [1] * 9


async def test_every_draft_that_comes_after_a_long_job_may_pass_it(queue):
    await submit(queue, owner=1, quality="best", size=512)
    await queue.claim()
    drafts = [await submit(queue, owner=2) for _ in range(2)]

    assert [(await queue.claim(passing=True)).id for _ in drafts] == drafts


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("aspect", [9 / 16, 1])
def test_on_any_host_a_standard_picture_is_short_and_a_best_one_is_long(size, aspect):
    standard, best = (
        plain_steps(StylizeRequest(b"", (Style(b""),), Settings(size=size, quality=quality)), aspect)
        for quality in (Quality.STANDARD, Quality.BEST)
    )

    assert standard <= SHORT < best


async def test_turns_go_by_the_engines_time_and_not_by_the_number_of_jobs(queue):
    long = [await submit(queue, owner=1, quality="best", size=512) for _ in range(2)]
    short = [await submit(queue, owner=2, quality="standard", size=512) for _ in range(10)]
    ratio = (await queue.get(long[0])).cost / (await queue.get(short[0])).cost

    owners = await order_of_service(queue)

    assert owners[0] == 1
    assert 2 < min(ratio, len(short)) <= owners.index(1, 1) - 1 <= ratio + 1


async def test_a_budget_counts_jobs_in_line_and_is_not_freed_by_deleting_them(queue):
    queue.speed.started(60)
    first = await submit(queue, quality="best", size=1024, daily_minutes=1)
    with pytest.raises(Refusal, match=r"limits to 1 min each. It starts again \d+"):
        await submit(queue, daily_minutes=1)

    await queue.charge(await queue.claim(), 61)
    await queue.finish(first, OUTPUTS, 61)
    assert await queue.remove() == 1

    with pytest.raises(Refusal, match="limits to 1 min"):
        await submit(queue, daily_minutes=1)
    assert await submit(queue, owner=2, daily_minutes=1)


async def test_storage_is_limited_for_each_member_until_they_delete_something(queue):
    first = await submit(queue, photo=bytes(600_000))
    await queue.cancel(first, 1)

    assert await submit(queue, photo=bytes(600_000))  # It is stored once.
    await queue.cancel((await queue.active())[0].id, 1)
    with pytest.raises(Refusal, match=r"limit of 1 MB .* expires \d+"):
        await submit(queue, photo=bytes(500_000))
    assert await submit(queue, photo=bytes(500_000), owner=2)
    await queue.remove()
    assert await submit(queue, photo=bytes(500_000))


MOVES = {  # what each move does to a job in each state; otherwise it does nothing
    "claim": {State.QUEUED: State.RUNNING},
    "finish": {State.RUNNING: State.DONE},
    "fail": {State.RUNNING: State.FAILED},
    "cancel": {State.QUEUED: State.CANCELLED, State.RUNNING: State.CANCELLED},
    "stranger cancels": {},
    "restart": {State.RUNNING: State.QUEUED},
}


@settings(max_examples=20)
@given(st.lists(st.sampled_from(list(MOVES)), max_size=8))
def test_a_job_follows_its_state_diagram_whatever_the_order_of_events(moves):
    async def play(folder):
        async with open_database(folder / "impasto.db") as database:
            queue = Queue(database, FileStore(folder / "files", database), LIMITS)
            job_id, expected = await submit(queue), State.QUEUED
            actions = {
                "claim": queue.claim,
                "finish": lambda: queue.finish(job_id, OUTPUTS, 1.0),
                "fail": lambda: queue.fail(job_id, "No."),
                "cancel": lambda: queue.cancel(job_id, user_id=1),
                "stranger cancels": lambda: queue.cancel(job_id, user_id=2),
                "restart": queue.recover,
            }
            for move in moves:
                await actions[move]()
                expected, job = MOVES[move].get(expected, expected), await queue.get(job_id)
                assert job.state is expected
                assert bool(job.outputs) == (expected is State.DONE)
                assert (job.finished_at is None) == (expected in ACTIVE)

    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(play(Path(folder)))


def test_a_start_on_a_busy_machine_does_not_keep_pictures_small():
    speed, job = Speed(), Job(kind="stylize", settings={}, cost=1)
    speed.started(40)
    assert speed.size(Quality.STANDARD) == 384

    for _ in range(3):
        speed.finished(job, 1.5)

    assert speed.size(Quality.STANDARD) == 512
