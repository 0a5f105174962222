import pytest

from tests.end_to_end.steps import (
    STRIP,
    cancel,
    carries_result,
    endless_job,
    finished,
    longer_job,
    quick_job,
    says,
)
from tests.host import eventually, has_ended


async def test_jobs_outlive_a_killed_bot_and_arrive_once_but_its_children_do_not(host):
    discord = host.discord
    alice, bob = discord.user("alice"), discord.user("bob")
    await host.start()
    running = await longer_job(alice)
    waiting = await (await quick_job(bob, private=True)).until(says("in line"))
    unwanted = await (await quick_job(bob, quality="best")).until(says("in line"))
    children = host.children()
    assert len(children) == 2

    await host.kill()
    await eventually(lambda: all(map(has_ended, children)), timeout=10)
    discord.events.clear()
    await host.start()
    await cancel(bob, unwanted)  # a button from before the restart
    await waiting.until(finished)

    assert bob.sees() == [running, waiting, unwanted]
    assert [sum(map(finished, message.history)) for message in bob.sees()] == [1, 1, 0]
    assert "download" not in [kind for kind, _ in discord.events]
    assert discord.syncs == 1


@pytest.mark.parametrize("reached_discord", [False, True])
async def test_a_bot_killed_while_delivering_does_not_paint_or_post_twice(host, reached_discord):
    alice = host.discord.user("alice")
    delivery = host.discord.hold("edit", when=carries_result, applied=reached_discord)
    await host.start()
    message = await quick_job(alice)
    await delivery.reached()

    await host.kill()
    delivery.release()
    host.discord.expire_tokens()
    await host.start(IMPASTO_WEIGHTS="missing")  # so nothing can be painted now
    await eventually(lambda: host.query("SELECT 1 FROM replies WHERE delivered_at AND token IS NULL"))

    assert alice.sees() == [message]
    assert finished(message)
    assert len(message.files) == 1


async def test_a_dead_engine_is_replaced_and_the_bot_stays_connected(host):
    await host.start()
    await host.logs("The engine is ready")
    host.children("engines")[0].kill()  # while idle
    await host.logs("The engine is ready", times=2)
    message = await longer_job(host.discord.user("alice"))

    host.children("engines")[0].kill()  # and in the middle of a job
    await message.until(finished)

    assert host.discord.logins == 1
    assert len(host.children("engines")) == 1


async def test_an_engine_that_is_still_loading_dies_with_its_bot(host):
    await host.start()
    (engine,) = await eventually(lambda: host.children("engines"))

    await host.kill()

    assert await eventually(lambda: has_ended(engine), timeout=10)


async def test_a_polite_stop_stores_or_refuses_what_was_acknowledged_and_leaves_nothing_running(host):
    alice = host.discord.user("alice")
    await host.start()
    await endless_job(alice)
    download = host.discord.hold("download")
    await quick_job(alice)
    await download.reached()
    stuck = host.discord.hold("download")
    too_slow = await alice.slash("stylize", image=STRIP)
    await stuck.reached()
    children = host.children()

    host.process.terminate()
    await host.logs("Stopping")
    download.release()

    assert await host.process.wait() == 0
    assert all(map(has_ended, children))
    assert "send it again" in (await too_slow.followup()).text
    assert host.query("SELECT state, crashes FROM jobs") == [("running", 0), ("queued", 0)]
