"""Areas, backgrounds and the Tweak panel."""

import json

import pytest
from PIL import Image

from tests.end_to_end.steps import (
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
)
from tests.pictures import portrait, saved
from tests.standin import Upload
from tests.standin.forms import Form

NUMBERS = "Strength, brush, quality"


async def queued(host, user, call):
    """The settings and the input files of the job that a call stores. It is cancelled, not painted."""
    with host.engine_frozen():
        message = await (await call).message.until(says("Ready in"))
        await cancel(user, message)
    own = f"(SELECT job_id FROM replies WHERE message_id = {message.id})"
    ((settings,),) = host.query(f"SELECT settings FROM jobs WHERE id = {own}")
    files = host.query(f"SELECT name FROM job_files WHERE job_id = {own}")
    return message, json.loads(settings), {name for (name,) in files}


async def test_the_panel_opens_filled_in_and_paints_once_with_what_was_changed(discord, running):
    alice, bob = discord.user("alice"), discord.user("bob")
    first = await picture(alice, strength=70, brush=1.5, skin="style")

    panel = await press(alice, first, "Tweak")

    assert panel.private
    assert "Strength 70 · brush 1.5 · draft" in panel.text
    assert "seed 0 · 128 px · took" in panel.text
    assert panel.current.chosen == [
        "Style: The Starry Night, by Vincent van Gogh",
        "The style's colours, skin left to the style",
        "Paint everything",
        "Background: no second style",
    ]
    for label in ("Style: Poppies", "Paint everything, cropped", "Background: The Great Wave"):
        await alice.choose(panel, label)
    first_page = str(panel.current.menus[0])
    await alice.choose(panel, "Style: more styles")
    assert str(panel.current.menus[0]) != first_page
    opening = await alice.click(panel, NUMBERS)
    assert opening.form.shown == {"strength": "70", "brush": "1.5", "quality": "draft"}
    assert "from 0 to 100" in await refusal(await alice.submit(opening, strength="lots"))
    assert "Only the person who asked" in await refusal(await bob.submit(opening))
    await alice.submit(opening, brush="0,8", quality="best")
    await alice.choose(panel, "My photo's colours, natural")
    assert "does nothing" in await refusal(await alice.click(first, custom_id=panel.button_id("Paint")))
    with running.engine_frozen():
        second = await (await alice.click(panel, "Paint")).message.until(says("Ready in"))
        assert "in line already" in await refusal(await alice.click(panel, "Paint"))
        assert "Strength 70 · brush 0.8 · photo's colours · square · best" in second.text
        assert "Poppies, by Katsushika Hokusai · background: The Great Wave" in second.text
        await cancel(alice, second)
    assert second in bob.sees()

    await alice.choose(panel, "Cut the subject out")
    assert len(panel.current.menus) == 3
    _, settings, files = await queued(running, alice, alice.click(panel, "Paint"))
    assert (settings["area"], settings["crop"], files) == ("cutout", None, {"photo", "style1"})


async def test_the_menu_and_the_panel_paint_in_private_for_a_private_picture_or_one_from_the_history(
    discord, running
):
    alice = discord.user("alice")
    await picture(alice)
    brought_back = await press(alice, await answer(alice, "history"), "1")

    for card in (brought_back, await picture(alice, private=True)):
        message, settings, _ = await queued(running, alice, alice.choose(card, "Stronger"))
        assert (message.private, settings["strength"]) == (True, 80)
        panel = await press(alice, card, "Tweak")
        await alice.choose(panel, "Style: Poppies")
        message, _, _ = await queued(running, alice, alice.click(panel, "Paint"))
        assert "Only you" in panel.text
        assert message.private


async def test_the_form_of_the_first_release_still_paints(discord, running):
    alice = discord.user("alice")
    first = await picture(alice)
    opening = await alice.click(first, "Save preset")  # for an interaction on this card to carry the form
    typed = {"preset": "poppies", "strength": "20", "brush": "2", "colors": "photo", "quality": "best"}
    fields = [{"type": 18, "label": name, "component": {"type": 4, "custom_id": name}} for name in typed]
    name = first.button_id("Tweak").replace("tweak", "tweaked")
    opening.form = Form({"title": "Paint it again", "custom_id": name, "components": fields})

    message, settings, _ = await queued(running, alice, alice.submit(opening, **typed))

    assert [settings[name] for name in ("strength", "brush", "colors", "quality")] == [20, 2, "photo", "best"]
    assert ("Poppies" in message.text, message.private) == (True, False)


async def test_a_cropped_portrait_on_a_borrowed_background_is_credited_until_that_is_withdrawn(
    discord, running
):
    alice, bob = discord.user("alice"), discord.user("bob")
    assert "Skin left to the style" in (await save_preset(bob, "Blues", skin="style")).text
    with running.frozen("imaging"):  # Making its picture can outlast the time for a first answer.
        sharing = await bob.slash("preset share", name="blues")
    await sharing.message.until(says("Shared:"))
    (choice,) = await alice.autocomplete("stylize", background="blues")
    photo = Upload("me.png", saved(portrait()))

    result = await picture(alice, image=photo, background=choice["value"], crop="square")

    assert image_of(result).width == image_of(result).height
    assert "skin" not in result.text
    post = await share(alice, result)
    assert f"van Gogh · background: <@{bob.id}>'s preset `Blues`" in post.text
    assert image_of(post).size == image_of(result).size  # The photo would show what was cropped away.
    assert (await alice.click(result, "Save preset")).form
    panel = await press(alice, result, "Tweak")
    assert panel.current.chosen[2:] == ["Paint everything, cropped square", "Background: Blues"]
    await answer(bob, "preset withdraw", name="blues")
    assert "withdrawn" in await refusal(await alice.click(panel, "Paint"))
    await alice.choose(panel, "Background: no")
    assert (await queued(running, alice, alice.click(panel, "Paint")))[2] == {"photo", "style1"}


async def test_a_photo_with_no_subject_is_told_so_and_can_be_painted_whole(discord):
    alice, sky = discord.user("alice"), Upload("sky.png", saved(Image.linear_gradient("L").resize((256, 64))))

    failed = await (await quick_job(alice, image=sky, area="cutout")).until(says("has no clear subject"))

    assert failed.buttons == ["Paint all of it", "Tweak", "Delete"]
    await (await alice.click(failed, "Paint all of it")).message.until(finished)


@pytest.mark.parametrize(("name", "value"), [("area", "subject"), ("method", "classic")])
async def test_a_background_that_could_not_show_is_refused_before_any_download(discord, name, value):
    call = await discord.user("alice").slash("stylize", image=STRIP, background="poppies", **{name: value})

    assert "so it takes no" in await refusal(call)
    assert "download" not in [kind for kind, _ in discord.events]
