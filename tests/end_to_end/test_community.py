import asyncio

from discord import Permissions

from tests.end_to_end.steps import (
    BLUE,
    STRIP,
    answer,
    cancel,
    finished,
    image_of,
    picture,
    press,
    quick_job,
    refusal,
    save_preset,
    says,
    share,
    share_preset,
    turn,
)
from tests.host import eventually
from tests.pictures import opened, sample, with_location
from tests.standin import Role, Upload


async def test_the_sharer_sees_first_what_will_be_public_and_can_leave_out_the_photo(discord):
    alice, bob = discord.user("alice"), discord.user("bob")
    result = await picture(
        alice, image=Upload("home.jpg", with_location(sample((512, 64))), spoiler=True), private=True
    )

    preview = await press(alice, result, "Share")
    both = preview.files[0]
    await turn(alice, preview, "Hide my original")
    alone, posting = preview.files[0], preview.button_id("Post it")
    assert bob.sees() == []
    await asyncio.gather(*(alice.click(preview, custom_id=posting) for _ in range(2)))
    await preview.until(lambda message: sum("Shared" in shown.text for shown in message.history) == 2)

    (post,) = bob.sees()
    assert b"SecretCamera" not in both.data
    assert opened(both.data).height > 2 * image_of(post).height == 2 * image_of(result).height
    assert (post.files[0].data, post.files[0].name) == (alone.data, "SPOILER_shared.webp")
    assert f"<@{alice.id}>" in post.text
    assert "van Gogh" in post.text
    assert not post.pings


async def test_sharing_again_without_the_photo_or_after_a_deletion_replaces_the_post(discord):
    alice, bob = discord.user("alice"), discord.user("bob")
    result = await picture(alice, private=True)
    regretted = await share(alice, result)

    await turn(alice, await turn(alice, await press(alice, result, "Share"), "Hide my original"), "Post it")

    (post,) = bob.sees()
    assert regretted.deleted
    assert image_of(post).size == image_of(result).size
    alice.delete(await share(alice, result))
    assert not (await share(alice, result)).deleted


async def test_posts_that_a_moderator_deletes_in_discord_leave_the_gallery(discord, running):
    alice = discord.user("alice")
    results = [(await alice.slash("texture", style=BLUE, size=64, quality="draft")).message for _ in range(3)]
    posts = [await share(alice, await result.until(finished)) for result in results]
    left = f"SELECT message_id FROM posts WHERE owner_id = {alice.id}"

    await discord.delete_messages(posts[0])
    await discord.delete_messages(posts[1], results[2])

    await eventually(lambda: running.query(left) == [(posts[2].id,)])
    assert (await answer(alice, "gallery")).buttons == ["1"]


async def test_likes_count_once_each_and_rank_a_gallery_that_no_other_server_sees(discord):
    alice, bob, carol = map(discord.user, ("alice", "bob", "carol"))
    older = await share(alice, await picture(alice))
    await share(bob, await picture(bob))
    liking = older.button_id("Like")

    for user, label in ((bob, "Like"), (carol, "Like · 1"), (bob, "Like · 2")):
        await turn(user, older, label)

    assert "your own picture" in await refusal(await alice.click(older, "Like · 1"))
    assert older.buttons == ["Like · 1", "Paint mine like this", "Report"]
    page = await answer(bob, "gallery", view="week", style="starry-night")
    assert (page.private, page.buttons, page.files[0].name) == (True, ["1", "2"], "gallery.jpg")
    assert f"1. <@{alice.id}> · The Starry Night · 1 like\n2. <@{bob.id}>" in page.text
    await turn(bob, page, "1")
    assert page.files[0].data == older.files[0].data
    await bob.click(page, "Like · 1")
    await older.until(lambda post: "Like · 2" in post.buttons)
    await bob.choose(await turn(bob, page, "Back"), "Newest")
    await page.until(says(f"**Newest pictures** in The Starry Night, by Vincent van Gogh\n1. <@{bob.id}>"))
    await bob.click(page, custom_id="gallery:top:1")  # as the first release wrote it
    await page.until(lambda page: page.buttons == ["1", "Previous"] and f"<@{bob.id}>" in page.text)
    assert "There are none" in (await answer(bob, "gallery", style="great-wave")).text
    abroad = discord.user("bob", channel=discord.add_channel(guild_id=1234567890123456))
    theirs = await answer(abroad, "gallery")
    assert "There are none" in theirs.text
    assert "belongs somewhere else" in await refusal(await abroad.click(theirs, custom_id=liking))
    brought = await press(abroad, await answer(abroad, "history"), "1")
    assert "made in another server" in await refusal(await abroad.click(brought, "Share"))


async def test_paint_mine_like_this_lends_a_public_style_and_its_settings_in_private(discord, running):
    alice, bob = discord.user("alice"), discord.user("bob")
    result = await picture(alice, strength=35, seed=7)
    post = await share(alice, result)
    own_style = await share(alice, await picture(alice, style=BLUE))
    form = await bob.click(result, "Paint mine like this")

    for call in (form, await bob.click(post, "Paint mine like this")):
        his = await (await bob.submit(call, image=STRIP)).message.until(finished)
        assert his.private
        assert "Paint mine like this" not in his.buttons

    recipes = f"SELECT settings ->> 'strength', settings ->> 'seed' FROM jobs WHERE owner_id = {bob.id}"
    assert running.query(recipes) == [(35, 7)] * 2
    assert own_style.buttons == ["Like", "Report"]
    await alice.click(await turn(alice, result, "Delete"), "Delete for good")
    await post.until(lambda message: message.deleted)
    assert "was deleted" in await refusal(await bob.submit(form, image=STRIP))


async def test_what_is_made_in_an_age_restricted_thread_stays_out_of_ordinary_channels(discord):
    thread = discord.add_channel(parent=await discord.create_channel(nsfw=True))
    inside, outside = discord.user("alice", channel=thread), discord.user("alice")
    await answer(discord.user("admin", manage_guild=True), "setup", gallery_channel=discord.channel)
    result = await picture(inside)
    await save_preset(inside, "After dark")

    posts = [await share(inside, result), await share_preset(inside, "after dark")]

    assert [post.channel for post in posts] == [thread, thread]
    assert (await answer(inside, "gallery")).files
    for view in ("top", "presets"):
        assert "There are none" in (await answer(outside, "gallery", view=view)).text
    assert "dark" not in str(await discord.user("bob").autocomplete("stylize", preset="after"))
    assert "age-restricted" in await refusal(await outside.slash("stylize", image=STRIP, preset="after dark"))
    assert "age-restricted" in await refusal(
        await outside.slash("preset edit", name="after dark", strength=9)
    )
    assert "dark" not in str(await outside.autocomplete("stylize", preset="after"))
    assert "dark" in str(await inside.autocomplete("stylize", preset="after"))
    assert "dark" not in (await answer(outside, "preset list")).text
    assert "dark" in (await answer(inside, "preset list")).text
    history = await answer(outside, "history")
    assert "van Gogh" not in history.text
    assert "age-restricted" in await refusal(await outside.click(history, "1"))
    assert "age-restricted" in await refusal(
        await outside.click(history, custom_id=result.button_id("Share"))
    )
    assert "age-restricted" in await refusal(await outside.slash("preset share", name="after dark"))


async def test_labels_come_from_spoiler_channels_and_from_channels_that_the_bot_cannot_view(discord, running):
    blind = Permissions(attach_files=True)
    hidden = await discord.create_channel(permissions=blind, nsfw=True)
    harmless, spoilers = await discord.create_channel(permissions=blind), await discord.create_channel()
    await discord.update_channel(spoilers, spoiler=True)
    expected = {  # spoiler, age-restricted
        hidden: (0, 1),
        discord.add_channel(parent=hidden): (0, 1),
        harmless: (0, 0),
        spoilers: (1, 0),
        discord.add_channel(parent=spoilers): (1, 0),
        discord.add_channel(has_bot=False, spoiler=True): (1, 0),
    }

    with running.engine_frozen():
        for channel, labels in expected.items():
            alice = discord.user("alice", channel=channel)
            card = await (await quick_job(alice)).until(says("Ready in"))
            own = f"SELECT spoiler, adult FROM jobs JOIN replies ON id = job_id AND message_id = {card.id}"
            assert running.query(own) == [labels]
            await cancel(alice, card)


async def test_one_members_stalled_post_does_not_hold_up_anothers_in_the_same_channel(discord):
    alice, bob, carol = users = [discord.user(name) for name in ("alice", "bob", "carol")]
    results = [(await user.slash("texture", style=BLUE, size=64, quality="draft")).message for user in users]
    stalls = {alice: discord.hold("channel_send"), bob: discord.hold("channel_edit")}
    for (user, stall), result in zip(stalls.items(), results, strict=False):
        await user.click(await press(user, await result.until(finished), "Share"), "Post it")
        await stall.reached()

    assert (await share(carol, await results[-1].until(finished))).files

    for stall in stalls.values():
        stall.release()
    await eventually(lambda: sum("Like" in message.buttons for message in carol.sees()) == 3)


async def test_a_report_reaches_the_owner_or_the_report_channel_and_only_moderators_act_on_it(discord):
    alice, bob, carol = map(discord.user, ("alice", "bob", "carol"))
    office = await discord.create_channel()
    moderator = discord.user("moderator", channel=office, manage_messages=True)
    post = await share(alice, await picture(alice))

    await press(bob, post, "Report")
    assert bob.follow_link(discord.user("owner", dm=True).sees()[-1].text) is post
    assert "Only this server's moderators" in await refusal(await bob.slash("gallery", view="reported"))
    await turn(moderator, await answer(moderator, "gallery", view="reported"), "Let it stay")
    await answer(discord.user("admin", manage_guild=True), "setup", report_channel=office)
    for user in (bob, carol, carol):
        await press(user, post, "Report")

    (alert,) = (message for message in office.messages if not message.private)
    assert f"<@{carol.id}> reported a picture by <@{alice.id}>" in alert.text
    assert "Only this server's moderators" in await refusal(
        await bob.click(post, custom_id=alert.button_id("Remove"))
    )
    assert not post.deleted
    await turn(moderator, alert, "Remove")
    assert post.deleted
    assert "There are none" in (await answer(bob, "gallery")).text


async def test_a_user_install_posts_with_its_token_and_a_direct_message_has_no_audience(discord):
    discord.channel = discord.add_channel(has_bot=False, guild_id=2345678901234567)
    alice, alone = discord.user("alice"), discord.user("alice", dm=True)

    post = await share(alice, await picture(alice))

    assert (await turn(discord.user("bob"), post, "Like")).buttons[0] == "Like · 1"
    brought = await press(alone, await answer(alone, "history"), "1")
    assert "nobody here" in await refusal(await alone.click(brought, "Share"))


async def test_shares_go_to_the_gallery_channel_and_one_that_is_closed_leaves_no_post(discord):
    alice, wall = discord.user("alice"), await discord.create_channel()
    await answer(discord.user("admin", manage_guild=True), "setup", gallery_channel=wall)
    result = await picture(alice)
    discord.fail("channel_send", status=403, code=50013)

    preview = await press(alice, result, "Share")
    assert f"I cannot post in <#{wall.id}>" in await refusal(await alice.click(preview, "Post it"))
    assert "There are none" in (await answer(alice, "gallery")).text

    assert (await share(alice, result)).channel is wall


async def test_setup_is_for_manage_server_and_limits_channels_roles_members_and_time(discord, running):
    admin, painters, easel = discord.user("admin", manage_guild=True), Role(), await discord.create_channel()
    alice = discord.user("alice", channel=discord.add_channel(parent=easel), roles=[painters])
    assert "Manage Server" in await refusal(
        await discord.user("mod", manage_messages=True).slash("setup", block=admin)
    )

    summary = await answer(admin, "setup", allow_channel=easel, allow_role=painters, daily_budget=1)

    assert all(part in summary.text for part in (f"<#{easel.id}>", f"<@&{painters.id}>", "1 min"))
    assert f"only in <#{easel.id}>" in await refusal(await admin.slash("stylize", image=STRIP))
    assert "only for" in await refusal(await discord.user("bob", channel=easel).slash("stylize", image=STRIP))
    result = await picture(alice)
    await eventually(
        lambda: running.query(f"UPDATE usage SET seconds = 60 WHERE user_id = {alice.id} RETURNING 1")
    )
    assert "It starts again <t:" in await refusal(await alice.click(result, "Vary"))
    assert "is saved, but" in await refusal(await alice.slash("preset save", name="Late", style=STRIP))
    await answer(admin, "setup", block=alice, daily_budget=0, reset="channels")
    for label in ("Vary", "Share", "Tweak"):
        assert "blocked you" in await refusal(await alice.click(result, label))
    assert "1" in (await answer(alice, "history")).buttons
    await answer(admin, "setup", unblock=alice)
    await picture(discord.user("alice", roles=[painters]))
