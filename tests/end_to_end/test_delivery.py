import pytest
from discord import Permissions

from tests.end_to_end.steps import PHOTO, carries_result, finished, held_job, quick_job, says
from tests.host import eventually
from tests.pictures import opened


async def painted(running, message):
    sql = f"SELECT 1 FROM jobs JOIN replies ON job_id = id WHERE message_id = {message.id} AND state = 'done'"
    await eventually(lambda: running.query(sql))


async def test_a_public_picture_arrives_through_the_channel_once_its_token_is_dead(discord, running):
    alice = discord.user("alice")
    async with held_job(running, alice) as message:
        discord.expire_tokens()
    await message.until(finished)

    assert alice.sees() == [message]
    assert discord.events[-1][0] == "channel_edit"


@pytest.mark.parametrize("where", ["private", "hidden channel", "user install"])
async def test_a_picture_that_needs_a_token_waits_behind_get_result(discord, running, where):
    if where == "hidden channel":
        discord.channel = discord.add_channel(Permissions(attach_files=True))
    elif where == "user install":
        discord.channel = discord.add_channel(has_bot=False)
    alice = discord.user("alice")
    async with held_job(running, alice, private=where == "private") as message:
        discord.expire_tokens()
    await painted(running, message)
    assert not finished(message)
    await alice.click(message, "Get result")
    await message.until(finished)

    assert alice.sees() == [message]
    assert not any(kind.startswith("channel") for kind, _ in discord.events)


async def test_a_deleted_message_is_not_posted_again_but_the_result_is_kept(discord, running):
    alice = discord.user("alice")
    async with held_job(running, alice) as message:
        alice.delete(message)
    await painted(running, message)

    reply = f"SELECT token, delivered_at FROM replies WHERE message_id = {message.id} AND NOT pending"
    assert await eventually(lambda: running.query(reply)) == [(None, None)]
    assert alice.sees() == []


async def test_the_result_gets_its_own_try_after_progress_was_refused(discord):
    discord.fail("edit", status=404, code=10008)
    discord.fail("channel_edit", status=400, code=50083)
    alice = discord.user("alice")

    message = await (await quick_job(alice)).until(finished)

    assert alice.sees() == [message]


@pytest.mark.parametrize("advertised", [20_000, 10 * 2**20])
async def test_a_picture_over_the_upload_limit_is_compressed_to_fit(discord, advertised):
    discord.upload_limit, discord.advertised_limit = 20_000, advertised

    message = await (await quick_job(discord.user("alice"))).until(finished)

    assert opened(message.files[0].data).size in ((384, 48), (512, 64))


@pytest.mark.parametrize("status", [429, 500, 408])
async def test_a_passing_failure_does_not_lose_the_picture(discord, status):
    discord.fail("edit", status=status, when=carries_result)
    alice = discord.user("alice")

    message = await (await quick_job(alice)).until(finished)

    assert alice.sees() == [message]


async def test_a_picture_that_discords_filter_blocks_is_explained(discord):
    discord.fail("edit", status=400, code=20009, when=carries_result)

    message = await (await quick_job(discord.user("alice"))).until(says("content filter"))

    assert message.files == []
    assert "Delete" in message.buttons


async def test_a_slow_preview_is_not_followed_by_stale_ones(discord, running):
    slow = discord.hold("edit", when=lambda request: request.filenames == ["preview.webp"])
    message = await quick_job(discord.user("alice"), image=PHOTO, quality="standard")
    await slow.reached()
    await painted(running, message)
    before = len(message.history)

    slow.release()
    await message.until(finished)

    assert len(message.history) == before + 2
