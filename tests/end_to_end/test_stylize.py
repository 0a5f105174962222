import asyncio
import json

import numpy as np
import psutil
import pytest
from PIL import Image

import nst_engine
from nst_engine.spec.built_in import style_file
from tests.end_to_end.steps import (
    PHOTO,
    STRIP,
    cancel,
    endless_job,
    finished,
    previewing,
    quick_job,
    says,
)
from tests.pictures import (
    difference,
    half_hidden,
    left_half_white,
    levels,
    opened,
    sample,
    saved,
    with_location,
)
from tests.standin import Upload


async def test_a_photo_goes_from_the_line_through_previews_to_a_painting(discord, running):
    alice, bob = discord.user("alice"), discord.user("bob")
    with running.engine_frozen():
        ahead = await (await quick_job(bob)).until(says("Painting"))
        discord.events.clear()
        message = (await alice.slash("stylize", image=PHOTO, preset="great-wave")).message
        await message.until(says("number 1 in line. Ready in a"))
        assert message.buttons == ["Cancel"]
        assert [kind for kind, _ in discord.events if kind != "edit"] == ["callback", "download"]
        await cancel(bob, ahead)
    await message.until(previewing)
    assert message.buttons == ["Cancel"]
    await message.until(finished, timeout=180)

    assert bob.sees() == [ahead, message]
    assert "The Great Wave, by Katsushika Hokusai" in message.text
    assert message.buttons == [
        "Enlarge",
        "Vary",
        "Tweak",
        "Save preset",
        "Share",
        "Delete",
        "Paint mine like this",
    ]
    (file,) = message.files
    ((job_id,),) = running.query(f"SELECT job_id FROM replies WHERE message_id = {message.id}")
    assert file.name == f"impasto-{job_id}.png"
    assert "Hokusai" in file.description
    picture, painting = opened(file.data), Image.open(style_file("great-wave"))
    assert (
        picture.width
        == json.loads(running.query(f"SELECT settings FROM jobs WHERE id = {job_id}")[0][0])["size"]
    )
    assert len(message.text.splitlines()) == 1
    assert levels(picture).mean((0, 1)) == pytest.approx(levels(painting).mean((0, 1)), abs=12)
    brightness = [levels(each.convert("L").resize((32, 21))).flatten() for each in (picture, sample())]
    assert np.corrcoef(*brightness)[0, 1] > 0.3
    previews = [version for version in message.history if previewing(version)]
    assert difference(opened(previews[0].files[0].data), opened(previews[-1].files[0].data)) > 1
    assert min(np.diff([version.at for version in previews])) > 1.5


async def test_it_works_in_a_direct_message(discord):
    message = await quick_job(discord.user("alice", dm=True))

    await message.until(finished)
    assert "The Starry Night" in message.text


async def test_an_uploaded_style_and_the_strength_are_used(discord):
    alice = discord.user("alice")
    red, green, blue = sample().split()
    style = Upload("blue.png", saved(Image.merge("RGB", (blue, green, red))))

    strong = await (await quick_job(alice, style=style, strength=90)).until(finished)
    gentle = await (await quick_job(alice, style=style, strength=0)).until(finished)

    assert "Strength 90" in strong.text
    strong, gentle = (levels(opened(each.files[0].data)).mean((0, 1)) for each in (strong, gentle))
    assert strong[2] > strong[0]
    assert strong[2] - strong[0] > gentle[2] - gentle[0] + 10


async def test_every_control_reaches_the_engine(discord, weights):
    own, mask = Upload("own.png", saved(sample())), Upload("mask.png", saved(left_half_white((512, 64))))
    controls = {"strength": 70, "brush": 1.5, "colors": "photo", "seed": 9}

    job = quick_job(
        discord.user("alice"), preset="poppies", style3=own, weights="70%, 30%", mask=mask, **controls
    )
    message = await (await job).until(finished)

    assert "Hokusai + an uploaded style" in message.text
    assert "Strength 70 · brush 1.5 · photo's colours · weights 70 30 · draft" in message.text
    styles = [("poppies", 70), (own.data, 30)]
    expected = await asyncio.to_thread(
        nst_engine.stylize,
        STRIP.data,
        styles,
        mask=mask.data,
        quality="draft",
        size=opened(message.files[0].data).width,
        device="cpu",
        weights=weights,
        **controls,
    )
    assert difference(opened(message.files[0].data), expected) == 0


async def test_presets_are_suggested_while_typing(discord):
    alice = discord.user("alice")

    assert len(await alice.autocomplete("stylize", preset="")) == 25
    suggestions = await alice.autocomplete("stylize", preset="HOKU")
    assert [suggestion["value"] for suggestion in suggestions] == [
        "great-wave",
        "poppies",
        "built-in:waterfall",
    ]


async def test_a_private_picture_is_seen_by_nobody_else(discord):
    alice, bob = discord.user("alice"), discord.user("bob")

    message = await (await quick_job(alice, private=True)).until(finished)

    assert (alice.sees(), bob.sees()) == ([message], [])


async def test_a_spoiler_stays_one_in_previews(discord):
    alice = discord.user("alice")

    message = await endless_job(alice, image=Upload("plot.png", PHOTO.data, spoiler=True))
    await cancel(alice, message)

    assert all(file.name.startswith("SPOILER_") for version in message.history for file in version.files)


async def test_a_misnamed_transparent_photo_stays_transparent(discord):
    sticker = Upload("sticker.jpg", saved(half_hidden(sample((512, 64)), (0, 0, 0)), "WEBP"))

    message = await (await quick_job(discord.user("alice"), image=sticker)).until(finished)

    picture = opened(message.files[0].data)
    assert (picture.getpixel((10, 10))[3], picture.getpixel((100, 10))[3]) == (0, 255)


async def test_a_photos_location_is_not_posted(discord):
    upload = Upload("IMG_0001", with_location(sample((512, 64))), content_type=None)

    message = await (await quick_job(discord.user("alice"), image=upload)).until(finished)

    assert b"SecretCamera" not in message.files[0].data
    assert not opened(message.files[0].data).getexif()


async def test_only_its_owner_can_cancel_a_job(discord):
    alice, bob = discord.user("alice"), discord.user("bob")
    message = await endless_job(alice)

    answer = (await bob.click(message, "Cancel")).message

    assert answer.private
    assert "Only the person who asked" in answer.text
    edits = len(message.history)
    await message.until(lambda message: len(message.history) > edits)
    assert "Painting" in message.text
    await cancel(alice, message)
    assert (message.files, message.buttons) == ([], ["Delete"])


async def test_cancelling_moves_the_line_up_and_frees_the_same_engine(discord, running):
    alice, bob = discord.user("alice"), discord.user("bob")
    engines = running.children("engines")
    with running.engine_frozen():
        first = await (await quick_job(alice)).until(says("Painting"))
        second = await (await quick_job(bob)).until(says("number 1 in line"))
        third = await (await quick_job(discord.user("carol"))).until(says("number 2 in line"))

        await cancel(bob, second)
        await third.until(says("number 1 in line"))
        await cancel(alice, first)
    await third.until(finished)

    assert not any(finished(version) for version in first.history + second.history)
    assert running.children("engines") == engines


async def test_the_bot_process_loads_no_torch_and_no_decoder(discord, running):
    if not hasattr(psutil.Process, "memory_maps"):
        pytest.skip("this system does not list a process's libraries")
    await (await quick_job(discord.user("alice"))).until(finished)

    def libraries(process):
        return " ".join(mapping.path for mapping in process.memory_maps())

    (engine,), (imaging,) = running.children("engines"), running.children("imaging")
    assert "torch" in libraries(engine)
    assert "_imaging" in libraries(imaging)
    assert "torch" not in libraries(imaging)
    assert "torch" not in libraries(psutil.Process(running.process.pid))
    assert "_imaging" not in libraries(psutil.Process(running.process.pid))
    assert "DISCORD_TOKEN" not in engine.environ() | imaging.environ()


async def test_the_log_has_the_invite_link_and_the_device_but_no_token(discord, running):
    await (await quick_job(discord.user("alice"))).until(finished)

    assert f"https://discord.com/oauth2/authorize?client_id={discord.application_id}" in running.log
    assert "The engine is ready on cpu (" in running.log
    assert not any(token in running.log for token in (discord.token, *discord.calls))
