import asyncio
import itertools
from contextlib import suppress

import psutil
import pytest

from tests.end_to_end.steps import (
    BLUE,
    PHOTO,
    STRIP,
    answer,
    cancel,
    carries_result,
    endless_job,
    finished,
    held_job,
    picture,
    press,
    quick_job,
    refusal,
    save_preset,
    says,
    share,
    turn,
)
from tests.host import SMALL_DRAFTS, eventually, has_ended


@pytest.fixture
def host(host):
    host.program = SMALL_DRAFTS
    return host


async def test_jobs_outlive_a_killed_bot_and_arrive_once_but_its_children_do_not(host, monkeypatch):
    monkeypatch.setattr("tests.standin.clock.lag", 20 * 60)  # The host's clock is fast, too.
    discord = host.discord
    alice, bob = discord.user("alice"), discord.user("bob")
    await host.start()
    await host.logs("The engine is ready")
    host.children("engines")[0].suspend()
    running = await (await quick_job(alice)).until(says("Painting"))
    repeated = await bob.slash("stylize", image=STRIP, preset="poppies", quality="draft", private=True)
    waiting = await repeated.message.until(says("in line"))
    unwanted = await (await quick_job(bob, quality="best")).until(says("in line"))
    download = discord.hold("download")
    unstored = await quick_job(alice, private=True)
    await download.reached()
    children = host.children()
    assert len(children) == 2

    await host.kill()
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.resume()
    await eventually(lambda: all(map(has_ended, children)), timeout=10)
    discord.events.clear()
    await host.start()
    await discord.repeat(repeated)
    await cancel(bob, unwanted)  # a button from before the restart
    await waiting.until(finished)

    assert "send it again" in unstored.text
    assert bob.sees() == [running, waiting, unwanted]
    assert [sum(map(finished, message.history)) for message in bob.sees()] == [1, 1, 0]
    assert "download" not in [kind for kind, _ in discord.events]
    assert discord.syncs == 1


async def test_a_kill_partway_through_all_of_them_leaves_no_message_waiting(host):
    discord = host.discord
    alice, bob = discord.user("alice"), discord.user("bob")
    await host.start_paused()

    async def stalled(user, number):
        """Press All of them, and leave the bot waiting to hear the id of this picture's message."""
        question = (await user.right_click(user.post(STRIP, BLUE, PHOTO), "Stylize")).message
        sent = itertools.count(1)
        sending = discord.hold("followup", lambda _: next(sent) == number, applied=True)
        call = await user.click(question, "All of them")
        await sending.reached()
        return call, sending

    (unheard, lost), (heard, sending) = await stalled(bob, 1), await stalled(alice, 2)
    stored, unstored = heard.followups
    with host.frozen("imaging"):  # No job can be stored without it.
        sending.release()
        await eventually(lambda: str(unstored.id) in (host.data / "thinking" / str(heard.id)).read_text())
        await host.kill()
    lost.release()
    await host.start_paused()

    for call in (heard, unheard):
        await call.message.until(says("Stylize again"))
    assert (unstored.deleted, stored.deleted) == (True, False)
    await cancel(alice, await stored.until(says("paused")))
    (stray,) = unheard.followups
    await bob.click(await turn(bob, stray, "Delete"), "Delete for good")
    await stray.until(lambda message: message.deleted)


async def test_a_bot_killed_while_delivering_does_not_paint_or_post_twice(host):
    alice, messages, deliveries = host.discord.user("alice"), [], []
    await host.start()
    for reached_discord in (False, True):
        deliveries.append(host.discord.hold("edit", when=carries_result, applied=reached_discord))
        messages.append(await quick_job(alice))
        await deliveries[-1].reached()

    await host.kill()
    for delivery in deliveries:
        delivery.release()
    host.discord.expire_tokens()
    await host.start_paused()  # so nothing can be painted now
    await eventually(
        lambda: len(host.query("SELECT 1 FROM replies WHERE delivered_at AND token IS NULL")) == 2
    )

    assert alice.sees() == messages
    assert [(finished(message), len(message.files)) for message in messages] == [(True, 1)] * 2


async def test_a_dead_engine_is_replaced_and_the_bot_stays_connected(discord, running):
    logins = discord.logins

    async with held_job(running, discord.user("alice")) as message:
        running.children("engines")[0].kill()
    await message.until(finished)

    assert discord.logins == logins
    assert len(running.children("engines")) == 1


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
    await quick_job(alice, quality="best", image=PHOTO)
    await download.reached()
    stuck = host.discord.hold("download")
    too_slow = await alice.slash("stylize", image=STRIP)
    await stuck.reached()
    children = host.children()

    for process in (*children, host.process):  # as systemd does
        process.terminate()
    await host.logs("Stopping")
    download.release()

    assert await asyncio.wait_for(host.process.wait(), 10) == 0
    assert all(map(has_ended, children))
    assert "send it again" in (await too_slow.followup()).text
    assert host.query("SELECT state, crashes FROM jobs") == [("running", 0), ("queued", 0)]


async def test_buttons_open_forms_questions_and_settings_work_after_a_restart(host):
    discord = host.discord
    alice, bob = discord.user("alice"), discord.user("bob")
    await host.start()
    result = await picture(alice)
    post, panel = await share(alice, result), await press(alice, result, "Tweak")
    await alice.choose(panel, "Style: Poppies")
    opening = await alice.click(panel, "Strength, brush, quality")
    await save_preset(alice, "Mine")
    question = await answer(alice, "preset save", name="mine", style=STRIP)
    await answer(discord.user("admin", manage_guild=True), "setup", block=bob)

    await host.kill()
    discord.expire_tokens()
    await host.start_paused()

    await alice.submit(opening, strength="20")
    tweaked = await (await alice.click(panel, "Paint")).message.until(says("Queued"))
    assert ("Strength 20" in tweaked.text, "Poppies" in tweaked.text) == (True, True)
    assert "Like · 1" in (await turn(discord.user("carol"), post, "Like")).buttons
    assert "blocked you" in await refusal(await bob.click(post, "Like · 1"))
    await alice.click(question, "Replace it")
    await question.until(says("Saved your preset"))
