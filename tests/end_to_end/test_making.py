import asyncio
import re

import pytest
from PIL import Image

from tests.end_to_end.steps import (
    STRIP,
    answer,
    cancel,
    finished,
    image_of,
    job_of,
    picture,
    quick_job,
    refusal,
    says,
    share,
    shows,
    turn,
)
from tests.host import eventually
from tests.pictures import difference, psnr, sample, saved
from tests.standin import Discord, Upload


def styles_on(sheet):
    return re.findall(r"^\d\. (.+)$", sheet.text, re.MULTILINE)


async def test_a_photo_alone_gives_four_drafts_and_the_chosen_one_is_finished(discord, running):
    alice, bob = discord.user("alice"), discord.user("bob")

    sheet = await (await alice.slash("stylize", image=STRIP, strength=60, quality="draft")).message.until(
        shows("drafts")
    )

    assert sheet.buttons == ["1", "2", "3", "4", "Four more", "Delete"]
    assert not finished(sheet)
    assert len(set(styles_on(sheet))) == 4
    assert "Only the person who asked" in await refusal(await bob.click(sheet, "2"))
    chosen = await (await alice.click(sheet, "2")).message.until(finished)
    assert bob.sees()[-1] is chosen
    assert styles_on(sheet)[1] in chosen.text
    assert chosen.text.endswith("\n-# Strength 60 · draft quality")
    started_from = f"SELECT digest FROM job_files WHERE job_id = {job_of(chosen)} AND name = 'draft'"
    assert running.query(f"SELECT name FROM job_files WHERE is_output AND digest IN ({started_from})") == [
        ("draft2",)
    ]
    with running.engine_frozen():
        more = await (await alice.click(sheet, "Four more")).message.until(says("Four styles"))
        await cancel(alice, more)


async def test_vary_and_enlarge_go_on_in_new_messages_as_private_and_hidden_as_the_first(discord):
    alice, bob = discord.user("alice"), discord.user("bob")
    first = await picture(alice, image=Upload("plot.png", STRIP.data, spoiler=True), private=True)

    varied, large = [
        await (await alice.click(first, label)).message.until(finished) for label in ("Vary", "Enlarge")
    ]

    assert (alice.sees(), bob.sees()) == ([first, varied, large], [])
    assert all(
        file.name.startswith("SPOILER_")
        for each in (varied, large)
        for shown in each.history
        for file in shown.files
    )
    assert varied.text == first.text
    small = image_of(first)
    assert difference(small, image_of(varied)) > 5
    assert image_of(large).width == 2 * small.width
    assert psnr(image_of(large).resize(small.size, Image.Resampling.LANCZOS), small) > 30


async def test_a_stranger_can_press_nothing_under_a_result(discord, running):
    alice, bob = discord.user("alice"), discord.user("bob")
    message = await picture(alice)
    job = job_of(message)

    assert "Only the person who asked" in await refusal(await bob.choose(message, "Stronger"))
    for label in message.buttons[:-1]:  # The last is for others.
        assert "Only the person who asked" in await refusal(await bob.click(message, label))
    for forged in (
        f"deleted:{job}",
        f"open:{job}",
        f"post:{job}:1:{bob.channel.id}",
        f"keep:{job}",
        f"collect:{job}",
    ):
        assert "Only the person who asked" in await refusal(await bob.click(message, custom_id=forged))
    for junk in ("vary", "vary:x", f"vary:{2**70}", "vary:-1", "unheard-of:1", "never-mind", "history:0:1"):
        assert "does nothing" in await refusal(await bob.click(message, custom_id=junk))

    assert running.query("SELECT max(id) FROM jobs") == [(job,)]
    assert finished(message)


async def test_delete_asks_and_then_takes_the_message_the_post_and_the_files(discord, running):
    alice = discord.user("alice")
    message = await picture(alice, image=Upload("only-mine.png", saved(sample((500, 50)))))
    post, own = await share(alice, message), f"job_id = {job_of(message)} AND name != 'style1'"
    paths = [
        running.data / "files" / name[:2] / name
        for (name,) in running.query(f"SELECT digest FROM job_files WHERE {own}")
    ]

    await turn(alice, await turn(alice, message, "Delete"), "Keep")
    assert "Vary" in message.buttons
    assert all(path.exists() for path in paths)
    deleting = (await turn(alice, message, "Delete")).button_id("Delete for good")
    presses = await asyncio.gather(*(alice.click(message, custom_id=deleting) for _ in range(2)))
    await message.until(lambda message: message.deleted)
    await eventually(lambda: not running.query("SELECT 1 FROM takedowns"))

    assert not any(press.followups for press in presses)
    assert post.deleted
    assert [path.exists() for path in paths] == [False] * 3


async def test_the_message_of_an_expired_picture_says_so_and_only_its_owner_can_delete_it(discord, running):
    alice, bob = discord.user("alice"), discord.user("bob")
    message = await picture(alice)
    post = await share(alice, message)
    running.query(f"DELETE FROM jobs WHERE id = {job_of(message)}")

    assert "kept 30 days" in await refusal(await alice.click(message, "Vary"))
    assert "kept 30 days" in await refusal(await bob.click(message, "Delete"))
    await alice.click(await turn(alice, message, "Delete"), "Delete for good")
    await message.until(lambda message: message.deleted)
    assert post.deleted


async def test_an_old_card_does_not_act_on_a_later_job_that_the_first_release_gave_its_id(discord):
    alice = discord.user("alice")
    old, later = await answer(alice, "help"), await picture(alice)
    varying = later.button_id("Vary")

    assert "was deleted" in await refusal(await alice.click(old, custom_id=varying))
    await alice.click(old, custom_id=varying.replace("vary", "deleted"))
    await old.until(lambda message: message.deleted)

    assert not later.deleted
    assert "1" in (await answer(alice, "history")).buttons


@pytest.mark.parametrize(("private", "token_lives"), [(False, True), (False, False), (True, True)])
async def test_a_slow_result_mentions_its_owner_once(discord, running, private, token_lives):
    alice, bob = discord.user("alice"), discord.user("bob")
    with running.engine_frozen():
        message = await (await quick_job(alice, private=private)).until(says("Painting"))
        running.query("UPDATE jobs SET created_at = created_at - 61 WHERE finished_at IS NULL")
        if not token_lives:
            discord.expire_tokens()

    await eventually(lambda: len(alice.sees()) == 2)
    await alice.click(message, custom_id=f"collect:{job_of(message)}")
    await eventually(lambda: not running.query("SELECT 1 FROM replies WHERE pending"))

    assert [each.pings for each in alice.sees()] == [set(), {alice.id}]
    assert len(bob.sees()) == (0 if private else 2)


def ways_to_hold_a_spoiler(discord):
    """The fields of messages."""
    file = Upload("SPOILER_strip.png", STRIP.data).publish(discord.cdn)
    plain = STRIP.publish(discord.cdn)["url"]
    proxied = {"url": "https://example.invalid/strip", "proxy_url": plain}
    bare = {
        "type": 0,
        "content": "",
        "embeds": [],
        "attachments": [],
        "timestamp": "2027-01-01T00:00:00+00:00",
    }
    gallery = {"type": 12, "items": [{"media": proxied}]}
    return {
        "attachment": {"attachments": [Upload("notes.txt", b"Hi").publish(discord.cdn), file]},
        "embed": {"content": "||a link||", "embeds": [{"type": "image", "thumbnail": proxied}]},
        "gallery": {"components": [{"type": 17, "spoiler": True, "components": [gallery]}]},
        "forward": {
            "message_snapshots": [{"message": bare | {"edited_timestamp": None, "attachments": [file]}}]
        },
    }


async def test_a_right_click_finds_anothers_picture_and_paints_it_in_private(discord, running):
    alice, bob = discord.user("alice"), discord.user("bob")
    theirs = [bob.post(**fields) for fields in ways_to_hold_a_spoiler(discord).values()]

    with running.engine_frozen():
        for post in theirs:
            message = await (await alice.right_click(post, "Stylize")).message.until(says("Four styles"))
            await cancel(alice, message)

    assert running.query(f"SELECT spoiler, aspect FROM jobs WHERE owner_id = {alice.id}") == [(1, 1 / 8)] * 4
    assert bob.sees() == theirs


async def test_ones_own_message_result_and_avatar_are_painted_in_public_and_others_in_private(
    discord, running
):
    alice, bob = discord.user("alice"), discord.user("bob")
    alice.set_avatar(STRIP.data)
    targets = [(alice.post(STRIP), "Stylize"), (await picture(alice), "Stylize"), (alice, "Stylize avatar")]

    with running.engine_frozen():
        for user in (alice, bob):
            for target, menu in targets:
                message = await (await user.right_click(target, menu)).message.until(says("Four styles"))
                assert message.private == (user is bob)
                await cancel(user, message)


async def test_a_message_with_no_picture_on_discord_is_refused_and_nothing_is_fetched(discord):
    alice = discord.user("alice")
    async with Discord() as elsewhere:
        linked = alice.post(embeds=[{"image": {"url": STRIP.publish(elsewhere.cdn)["url"]}}])

        assert "no picture" in await refusal(await alice.right_click(alice.post(content="Hi"), "Stylize"))
        assert "not stored on Discord" in await refusal(await alice.right_click(linked, "Stylize"))
        assert elsewhere.events == []


async def test_help_names_every_command_for_members_and_shows_the_styles(discord):
    message = await answer(discord.user("alice", channel=discord.add_channel(has_bot=False)), "help")

    commands = {command["name"] for command in discord.commands if command["type"] == 1}
    assert set(re.findall(r"/(\w+)", message.text)) == commands - {"help", "host", "setup"}
    assert message.private
    assert image_of(message).width > 1000
