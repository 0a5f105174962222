from tests.end_to_end.steps import (
    STRIP,
    answer,
    cancel,
    image_of,
    refusal,
    save_preset,
    says,
    share_preset,
    turn,
)
from tests.pictures import levels


async def test_styles_are_browsed_in_pages_and_one_is_tried_in_private(discord, running):
    alice = discord.user("alice")

    page = await answer(alice, "styles", search="van gough")
    assert page.private
    assert "1 to 6 of 8\n1. The Starry Night, by Vincent van Gogh" in page.text
    await turn(alice, page, "Next")
    assert page.buttons == ["Try 7", "Try 8", "Previous"]
    assert "7. Wheat Field" in page.text
    with running.engine_frozen():
        tried = (await alice.submit(await alice.click(page, "Try 7"), image=STRIP)).message
        await tried.until(says("Wheat Field with Cypresses, by Vincent van Gogh"))
    await cancel(alice, tried)

    assert tried.private
    assert "Did you mean `The Scream`" in await refusal(await alice.slash("styles", search="munk"))
    assert "does nothing" in await refusal(await alice.click(page, custom_id="try-style:mona-lisa"))


async def test_a_shared_preset_comes_first_with_its_picture_beside_its_swatch(discord):
    alice, bob = discord.user("alice"), discord.user("bob")
    await save_preset(alice, "Blues", quality="draft")
    post = await share_preset(alice, "blues")

    page, listed = await answer(bob, "styles"), await answer(bob, "preset list")
    shown = await answer(bob, "preset show", name="blues")

    for message in (page, listed):
        assert f"1. <@{alice.id}>'s preset `Blues`" in message.text
    assert "Shared in this server" in listed.text
    assert page.button_id("Try 1") == post.button_id("Try this style")
    assert shown.files[0].data == post.files[0].data
    assert image_of(post).size == (576, 288)
    for left in (0, 256):
        red, _, blue = levels(image_of(page).crop((left, 0, left + 256, 256))).mean((0, 1))
        assert blue > red
