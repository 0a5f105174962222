"""Whole challenges, played through the stand-in."""

import io
import time

import av
import pytest
from discord import Permissions
from PIL import ImageChops, ImageStat

from tests.end_to_end.steps import STRIP, answer, finished, image_of, press, refusal, says, shows, turn
from tests.host import IN_MINIATURE, eventually, hosting
from tests.pictures import sample, saved
from tests.standin import Upload


def video():
    file = io.BytesIO()
    with av.open(file, "w", "mp4") as container:
        film = container.add_stream("mpeg4", 5, width=128, height=48)
        frames = [
            av.VideoFrame.from_image(sample().crop((left, 100, left + 128, 148))) for left in (100, 104)
        ]
        for frame in (*frames, None):
            container.mux(film.encode(frame))
    return file.getvalue()


async def painted_entry(user, card, upload=STRIP):
    form = await user.click(card, "Enter")
    return await (await user.submit(form, image=upload)).message.until(finished)


async def confirm(user, look):
    """Returns the entry's post."""
    reply = await (await user.click(look, "Enter this picture")).message.until(says("You are in"))
    return user.follow_link(reply.text)


def announcements(channel):
    return [each for each in channel.messages if each.history[0].text.startswith("The challenge https")]


def carries_winners(request):
    return any("winners" in name for name in request.filenames)


def top_picture_is(message, post):
    """Whether the large picture among the winners is this post's."""
    page, entry = image_of(message).convert("RGB"), image_of(post).convert("RGB")
    top = page.crop((16, 16, page.width - 16, 16 + (page.width - 32) * entry.height // entry.width))
    return max(ImageStat.Stat(ImageChops.difference(top.resize(entry.size), entry)).median) < 6


@pytest.fixture(scope="module")
async def host(tmp_path_factory, weights):
    """A host that these tests share, whose bot paints at 64 px and may be killed."""
    async with hosting(tmp_path_factory.mktemp("challenges")) as host:
        host.program = IN_MINIATURE
        await host.start()
        yield host


@pytest.fixture
async def discord(host):
    host.discord.forget_users()
    await host.discord.move_server()
    return host.discord


async def test_a_whole_challenge_posts_its_winners_once_through_a_kill_at_closing_time(host, discord):
    moderator = discord.user("moderator", manage_messages=True, manage_guild=True)
    alice, bob, carol, dave = members = [discord.user(name) for name in ("alice", "bob", "carol", "dave")]
    assert "moderators" in await refusal(await alice.slash("challenge start", theme="Mine"))
    assert "needs a `theme`" in await refusal(await moderator.slash("challenge start"))
    card = await answer(
        moderator, "challenge start", theme="@everyone's **pets**", style="great-wave", days=2
    )
    assert (card.private, card.buttons, len(card.files)) == (False, ["Enter", "See the entries"], 1)
    assert "one at a time" in await refusal(await moderator.slash("challenge start", theme="Another"))

    looks, posts = {}, {}
    for number, user in enumerate(members):
        photo = Upload(
            "pet.png", saved(sample().crop((0, number * 64, 512, number * 64 + 128))), spoiler=user is carol
        )
        looks[user] = await painted_entry(user, card, photo)
        assert [each for each in moderator.sees() if not each.private] == [card, *posts.values()]
        posts[user] = await confirm(user, looks[user])
    assert await confirm(bob, looks[bob]) is posts[bob]
    regretted = await turn(bob, posts[alice], "Like")
    question = await press(alice, await painted_entry(alice, card), "Enter this picture")
    assert "with 1 like" in question.text
    assert not regretted.deleted
    await alice.click(question, "Replace my entry")
    posts[alice] = alice.follow_link((await question.until(says("You are in"))).text)
    assert (regretted.deleted, posts[alice].buttons[0]) == (True, "Like")

    # Dave leads. The others tie, and Alice's entry is now the latest.
    for user, fans in {dave: (alice, bob), alice: (bob,), bob: (carol,), carol: (dave,)}.items():
        for fan in fans:
            await turn(fan, posts[user], posts[user].buttons[0])
    status = await answer(alice, "challenge status")
    assert all(part in status.text for part in ("4 entries", f"🥇 <@{dave.id}>", "Your entry has 1 like"))
    assert (await press(bob, card, "See the entries")).buttons == ["1", "2", "3", "4"]
    late = await bob.click(card, "Enter")

    # It closes by its own timer, and is killed as Discord takes the winners' message. It is down for long.
    sending = discord.hold("channel_send", applied=True)
    host.query(f"UPDATE challenges SET created_at = {time.time()}, ends_at = {time.time() + 1}")
    abroad = discord.user("moderator", channel=discord.add_channel(guild_id=7), manage_messages=True)
    await answer(abroad, "challenge start", theme="This makes the bot read its closing times again")
    await sending.reached()
    await host.kill()
    sending.release()
    discord.forget_nonces()
    await host.start()

    await card.until(says("has closed"))
    (winners,) = announcements(discord.channel)
    assert bob.follow_link(card.text) is winners
    ranking = [line.split(" · ")[:2] for line in winners.text.splitlines()[2:]]
    assert ranking == [
        [f"🥇 <@{dave.id}>", "2 likes"],
        [f"🥈 <@{bob.id}>", "1 like"],
        [f"🥉 <@{carol.id}>", "1 like"],
    ]
    assert winners.pings == {dave.id, bob.id, carol.id}
    assert winners.files[0].name == "SPOILER_winners.webp"
    assert top_picture_is(winners, posts[dave])
    assert not top_picture_is(winners, posts[bob])
    assert "has closed" in await refusal(await bob.submit(late, image=STRIP))
    assert "has closed" in await refusal(await bob.click(looks[bob], "Enter this picture"))
    assert "Post it" in (await press(bob, looks[bob], "Share")).buttons

    await eventually(lambda: not host.query("SELECT 1 FROM challenges WHERE unshown"))
    await dave.click(await turn(dave, looks[dave], "Delete"), "Delete for good")
    await looks[dave].until(lambda message: message.deleted)
    assert top_picture_is(winners, posts[bob])
    assert str(dave.id) not in winners.text
    await answer(moderator, "setup", block=carol)
    assert (winners.files[0].name, str(carol.id) in winners.text) == ("winners.webp", False)
    await turn(bob, await answer(bob, "mydata delete"), "Delete everything")
    assert (winners.files, "no winners" in winners.text) == ([], True)
    assert host.tables_naming(bob.id) <= {"usage"}
    assert announcements(discord.channel) == [winners]
    assert not host.stray_files()


async def test_deleting_beats_the_winners_slow_upload_and_an_entry_whose_message_is_gone_cannot_win(discord):
    moderator = discord.user("moderator", manage_messages=True)
    alice, bob, carol = members = [discord.user(name) for name in ("alice", "bob", "carol")]
    card = await answer(moderator, "challenge start", style="great-wave")
    uploads = {alice: STRIP, bob: Upload("pet.mp4", video()), carol: STRIP}
    posts = {user: await confirm(user, await painted_entry(user, card, uploads[user])) for user in members}
    grid = await press(carol, card, "See the entries")
    assert posts[bob].files[0].name == (await turn(carol, grid, "2")).files[0].name == "shared.mp4"
    moderator.delete(posts[carol])
    upload = discord.hold("channel_edit", carries_winners)

    assert "moderators" in await refusal(await alice.slash("challenge end"))
    await answer(moderator, "challenge end")
    await upload.reached()
    await turn(moderator, await press(moderator, posts[alice], "Report"), "Remove")
    upload.release()

    await card.until(lambda card: "has closed" in card.text and not bob.follow_link(card.text).deleted)
    first, second = announcements(discord.channel)
    assert (first.deleted, any(map(shows("winners"), first.history))) == (True, False)
    assert (bool(second.files), second.pings) == (True, set())
    assert [line.split(" · ")[0] for line in second.text.splitlines()[2:]] == [f"🥈 <@{bob.id}>"]
    assert f"🥈 <@{bob.id}>" in (await answer(carol, "challenge status")).text
    assert "No challenge is running" in await refusal(await moderator.slash("challenge end"))

    discord.channel.archived = True  # The picture can no longer be edited, so its message has to go.
    at_home = discord.user("bob", dm=True)
    await turn(at_home, await answer(at_home, "mydata delete"), "Delete everything")
    assert second.deleted


async def test_a_challenge_stays_in_its_channel_and_needs_one_where_the_winners_can_be_posted(discord):
    mute = Permissions(view_channel=True, attach_files=True)
    elsewhere = discord.user(
        "moderator", channel=await discord.create_channel(permissions=mute), manage_messages=True
    )
    assert "could not post" in await refusal(await elsewhere.slash("challenge start", theme="Dusk"))
    moderator = discord.user(
        "moderator", channel=await discord.create_channel(nsfw=True), manage_messages=True
    )
    card, outside = await answer(moderator, "challenge start", theme="After dark"), discord.user("alice")

    status = await answer(outside, "challenge status")

    assert ("age-restricted" in status.text, "dark" in status.text) == (True, False)
    refused = await refusal(await outside.click(status, custom_id=card.button_id("Enter")))
    assert f"entries in <#{moderator.channel.id}>" in refused
    await answer(moderator, "challenge end")
    await card.until(says("has closed"))
    assert "no winners" in moderator.follow_link(card.text).text
