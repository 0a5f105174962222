from tests.end_to_end.steps import (
    BLUE,
    PHOTO,
    STRIP,
    answer,
    cancel,
    finished,
    image_of,
    picture,
    quick_job,
    refusal,
    save_preset,
    says,
    share_preset,
    shows,
    turn,
)
from tests.host import eventually
from tests.pictures import levels, sample, saved
from tests.standin import Upload


async def offered(user, typed=""):
    return [choice["name"] for choice in await user.autocomplete("stylize", preset=typed)]


def is_blue(message):
    red, _, blue = levels(image_of(message)).mean((0, 1))
    return blue > red


async def test_a_saved_preset_has_a_swatch_and_paints_with_its_settings_under_any_spelling(discord):
    alice = discord.user("alice")

    swatch = await save_preset(
        alice, "Синий  Straße 青", style2=BLUE, weights="2 1", strength=80, quality="draft"
    )

    assert (swatch.private, finished(swatch), is_blue(swatch)) == (True, False, True)
    result = await (
        await alice.slash("stylize", image=STRIP, preset="синийSTRASSE青", brush=0.5)
    ).message.until(finished)
    assert f"<@{alice.id}>'s preset `Синий Straße 青`" in result.text
    assert "Strength 80 · brush 0.5 · weights" in result.text
    assert is_blue(result)
    listed, shown = (
        await answer(alice, "preset list"),
        await answer(alice, "preset show", name="синий straße 青"),
    )
    assert "1. `Синий Straße 青` · Strength 80 · draft" in listed.text
    assert is_blue(listed)
    assert is_blue(shown)


async def test_nothing_typed_or_forged_reaches_anothers_private_preset(discord):
    alice, bob = discord.user("alice"), discord.user("bob")
    await save_preset(alice, "Secret")
    (choice,) = await alice.autocomplete("stylize", preset="secr")
    own = await answer(bob, "help")

    assert await offered(bob, "secr") == []
    for name in ("Secret", choice["value"]):
        assert "No style matches" in await refusal(await bob.slash("stylize", image=STRIP, preset=name))
        assert "No style matches" in await refusal(await bob.slash("preset show", name=name))
        assert "No style matches" in await refusal(await bob.slash("preset edit", name=name, default=True))
        for command in ("delete", "share", "withdraw"):
            assert "You have no preset" in await refusal(await bob.slash(f"preset {command}", name=name))
    assert "not yours" in await refusal(
        await bob.click(own, custom_id=choice["value"].replace("id", "replace"))
    )
    assert await offered(alice, "secr") == ["Secret (yours)"]


async def test_saving_over_a_name_asks_first_and_keeps_it_the_default(discord):
    alice = discord.user("alice")
    await save_preset(alice, "Mine", quality="draft")
    await answer(alice, "preset edit", name="mine", default=True)

    question = await answer(alice, "preset save", name="MINE", style=PHOTO)
    await turn(alice, question, "Keep the old one")
    assert is_blue(await (await alice.slash("stylize", image=STRIP)).message.until(finished))
    question = await answer(alice, "preset save", name="MINE", style=PHOTO, quality="draft")
    replacing, sparing = map(question.button_id, ("Replace it", "Keep the old one"))
    presses = [await alice.click(question, custom_id=each) for each in (replacing, replacing)]
    await question.until(shows("swatch"))
    presses.append(await alice.click(question, custom_id=sparing))

    assert await offered(alice, "mine") == ["MINE (yours)"]
    assert not is_blue(await (await alice.slash("stylize", image=STRIP)).message.until(finished))
    assert shows("swatch")(question)
    assert not any(press.followups for press in presses)


async def test_editing_and_deleting_change_no_queued_job_and_no_past_result(discord, running):
    alice = discord.user("alice")
    await save_preset(alice, "Old", strength=90)
    with running.engine_frozen():
        waiting = await (await quick_job(alice, preset="old")).until(says("Ready in"))
        edited = await answer(alice, "preset edit", name="old", rename="New", strength=10)
        assert "`New`" in edited.text
        assert "Strength 10" in edited.text
        await cancel(alice, edited)
        assert "Deleted `New`" in (await answer(alice, "preset delete", name="new")).text

    for message in (
        await waiting.until(finished),
        await (await alice.click(waiting, "Vary")).message.until(finished),
    ):
        assert "`Old`" in message.text
        assert "Strength 90" in message.text
        assert is_blue(message)
    assert "no presets yet" in await refusal(await alice.slash("preset list"))


async def test_deleting_a_preset_takes_its_pictures_off_the_disk(discord, running):
    alice, style = discord.user("alice"), Upload("once.png", saved(sample((99, 66))))
    await save_preset(alice, "Brief", style=style)
    await eventually(lambda: not running.query("SELECT 1 FROM replies WHERE pending"))

    own = f"SELECT digest FROM preset_files JOIN presets ON id = preset_id AND owner_id = {alice.id}"
    ((digest,),) = running.query(own)

    await answer(alice, "preset delete", name="brief")

    assert not any(running.data.glob(f"files/*/{digest}"))


async def test_a_result_is_saved_as_a_preset_whose_name_stays_text(discord):
    alice = discord.user("alice")
    opening = await alice.click(await picture(alice, strength=35), "Save preset")

    swatch = await (await alice.submit(opening, name="@everyone **`hi`** \u202e")).message.until(
        shows("swatch")
    )

    assert "`@\u200beveryone **'hi'**`" in swatch.text
    assert "Strength 35" in swatch.text
    assert "built-in style has that name" in await refusal(await alice.submit(opening, name="Poppies"))


async def test_a_shared_preset_can_be_tried_in_its_server_alone_until_it_is_withdrawn(discord):
    alice, bob = discord.user("alice"), discord.user("bob")
    abroad = discord.user("bob", channel=discord.add_channel(guild_id=1234567890123456))
    await save_preset(alice, "Blues", quality="draft")

    post = await share_preset(alice, "blues")

    assert bob.sees() == [post]
    assert post.buttons == ["Try this style", "Report"]
    assert await offered(bob, "blues") == ["Blues (shared here)"]
    assert "Blues (shared here)" not in await offered(abroad, "blues")
    opening = await bob.click(post, "Try this style")
    tried = await (await bob.submit(opening, image=STRIP)).message.until(finished)
    assert is_blue(tried)
    assert f"<@{alice.id}>" in tried.text
    assert "1 use" in (await answer(bob, "gallery", view="presets")).text
    assert "do not allow copies" in await refusal(await bob.click(tried, "Save preset"))
    copying = post.button_id("Report").replace("report", "copy")
    assert "do not allow copies" in await refusal(await bob.click(post, custom_id=copying))
    assert "belongs somewhere else" in await refusal(await abroad.submit(opening, image=STRIP))

    await answer(alice, "preset withdraw", name="blues")
    assert post.deleted
    assert "withdrawn" in await refusal(await bob.click(tried, "Vary"))
    assert "taken down" in await refusal(await bob.submit(opening, image=STRIP))
    assert "Blues (shared here)" not in await offered(bob, "blues")


async def test_a_copy_outlasts_the_original_and_suggestions_come_in_order(discord):
    alice, bob = discord.user("alice"), discord.user("bob")
    await save_preset(alice, "Blues")
    post = await share_preset(alice, "blues")
    assert await share_preset(alice, "blues", allow_copies=True) is post

    await (await bob.click(post, "Save a copy")).message.until(shows("swatch"))
    await save_preset(bob, "Zinc")
    for name in ("zinc", "poppies"):
        await picture(bob, preset=name)

    first = ["Zinc (yours)", "Blues (yours)", "Blues (shared here)", "Poppies, by Katsushika Hokusai"]
    assert (await offered(bob))[:4] == first
    await answer(alice, "preset delete", name="blues")
    assert post.deleted
    assert is_blue(await picture(bob, preset="blues"))
