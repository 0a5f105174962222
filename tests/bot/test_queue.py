import asyncio
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.errors import Refusal
from bot.jobs.queue import MAX_ACTIVE_PER_OWNER, MAX_CRASHES, Queue
from bot.jobs.replies import Replies
from bot.storage.database import open_database
from bot.storage.files import FileStore
from bot.storage.models import ACTIVE, State
from nst_engine.requests import Encoded
from tests.bot.conftest import submit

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
    monkeypatch.setattr("bot.jobs.queue.MAX_ACTIVE", 2)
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


MOVES = {  # what each move does to a job in each state; otherwise it does nothing
    "claim": {State.QUEUED: State.RUNNING},
    "finish": {State.RUNNING: State.DONE},
    "fail": {State.RUNNING: State.FAILED},
    "cancel": {State.QUEUED: State.CANCELLED, State.RUNNING: State.CANCELLED},
    "stranger cancels": {},
    "restart": {State.RUNNING: State.QUEUED},
}


@given(st.lists(st.sampled_from(list(MOVES)), max_size=8))
def test_a_job_follows_its_state_diagram_whatever_the_order_of_events(moves):
    async def play(folder):
        async with open_database(folder / "impasto.db") as database:
            queue = Queue(database, FileStore(folder / "files"))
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
