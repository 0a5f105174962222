"""Clips, emoji and stickers, and right-clicking a message that has several pictures."""

import io

import av
import numpy as np
import pytest
from PIL import Image, ImageChops, ImageSequence

from tests.end_to_end.steps import (
    BLUE,
    STRIP,
    answer,
    cancel,
    finished,
    image_of,
    job_of,
    picture,
    press,
    refusal,
    says,
    share,
    turn,
)
from tests.pictures import difference, half_hidden, opened, sample, saved
from tests.standin import Upload

FRAMES = [ImageChops.offset(sample((192, 32)), 3 * number, 0) for number in range(4)]
DURATIONS = [100, 200, 100, 300]


def animation(kind, frames=FRAMES):
    return saved(frames[0], kind, save_all=True, append_images=frames[1:], duration=DURATIONS, loop=0)


def durations(data):
    return [frame.load() and frame.info["duration"] for frame in ImageSequence.Iterator(opened(data))]


def video():
    file = io.BytesIO()
    with av.open(file, "w", "mp4") as container:
        container.metadata["location"] = "+12.3456+065.4321/"
        film, sound = (
            container.add_stream("mpeg4", 5, width=192, height=32),
            container.add_stream("aac", 8000),
        )
        for frame in (*map(av.VideoFrame.from_image, FRAMES), None):
            container.mux(film.encode(frame))
        hum = av.AudioFrame.from_ndarray(np.sin(np.arange(6400, dtype="float32") / 3)[None], "fltp", "mono")
        hum.sample_rate = 8000
        for frame in (hum, None):
            container.mux(sound.encode(frame))
    return file.getvalue()


@pytest.fixture
async def alice(discord, running):
    """A member whose right-clicks paint a quick draft, by a default preset that has no swatch."""
    alice = discord.user("alice")
    with running.engine_frozen():
        saving = await alice.slash("preset save", name="Quick", style=BLUE, quality="draft")
        await cancel(alice, await saving.message.until(says("Ready in")))
    await answer(alice, "preset edit", name="quick", default=True)
    return alice


async def right_clicked(user, *uploads, **fields):
    return await (await user.right_click(user.post(*uploads, **fields), "Stylize")).message.until(finished)


async def test_a_gif_comes_back_moving_with_its_timing_and_goes_to_history_and_the_gallery(discord):
    alice, gif = discord.user("alice"), Upload("pan.gif", animation("GIF"))

    message = await picture(alice, image=gif)

    (file,) = message.files
    assert (file.name, durations(file.data)) == (f"impasto-{job_of(message)}.webp", DURATIONS)
    assert difference(image_of(message).convert("RGB").resize(FRAMES[0].size), FRAMES[0]) > 10
    assert message.buttons[:3] == ["GIF", "Vary", "Tweak"]
    converted = await press(alice, message, "GIF")
    assert (converted.private, converted.files[0].name) == (True, f"impasto-{job_of(message)}.gif")
    assert durations(converted.files[0].data) == DURATIONS
    assert "a clip of 0.7 seconds" in (await press(alice, message, "Tweak")).text
    assert durations((await share(alice, message)).files[0].data) == DURATIONS
    discord.upload_limit = discord.advertised_limit = len(file.data) // 2
    smaller = await press(alice, await answer(alice, "history"), "1")
    assert ("Made smaller" in smaller.text, sum(durations(smaller.files[0].data))) == (True, sum(DURATIONS))


async def test_a_video_keeps_its_sound_and_not_its_location_and_can_be_a_still(discord):
    alice, upload = discord.user("alice"), Upload("IMG_1.mp4", video())

    message, still = await picture(alice, image=upload), await picture(alice, image=upload, still=True)

    assert message.files[0].name.endswith(".mp4")
    assert b"loci" in upload.data  # the box that holds it
    assert b"loci" not in message.files[0].data
    with av.open(io.BytesIO(message.files[0].data)) as container:
        assert (len(container.streams.audio), len(list(container.decode(video=0)))) == (1, len(FRAMES))
    assert "GIF" not in message.buttons
    assert image_of(still).format == "PNG"


async def test_the_gif_pickers_video_comes_back_as_an_animation(discord, alice):
    copy = Upload("cat.mp4", video()).publish(discord.cdn)["url"]
    embed = {"type": "gifv", "video": {"url": "https://gifs.invalid/cat.mp4", "proxy_url": copy}}

    result = image_of(await right_clicked(alice, embeds=[embed]))

    assert (result.format, result.n_frames, result.info["loop"]) == ("WEBP", len(FRAMES), 0)


async def test_an_emoji_and_a_sticker_come_back_as_discord_accepts_them(discord, alice):
    clear = [half_hidden(frame, (0, 0, 0)) for frame in FRAMES]
    text = discord.cdn.emoji("wave", animation("WEBP", clear), animated=True)
    item = discord.cdn.sticker("Hello", saved(clear[0]), "png")

    emoji, sticker = (
        await right_clicked(alice, content=text),
        await right_clicked(alice, sticker_items=[item]),
    )

    for message in (emoji, await press(alice, emoji, "GIF")):
        assert (image_of(message).width, durations(message.files[0].data)) == (128, DURATIONS)
        assert image_of(message).convert("RGBA").getpixel((5, image_of(message).height // 2))[3] == 0
    assert (image_of(sticker).size, image_of(sticker).format) == ((320, 320), "PNG")
    assert "ready to upload as a server's sticker" in sticker.text


async def test_a_lottie_sticker_and_an_expired_link_are_told_why_not(discord):
    alice = discord.user("alice")
    lottie = alice.post(sticker_items=[discord.cdn.sticker("Wave", b"{}", "lottie")])
    link = alice.post(content=Upload("old.png", STRIP.data, gone=True).publish(discord.cdn)["url"])

    assert "`Wave` is a Lottie sticker" in await refusal(await alice.right_click(lottie, "Stylize"))
    assert "`old.png` is a link that has expired" in await refusal(await alice.right_click(link, "Stylize"))


async def test_of_several_pictures_it_asks_which_or_paints_all(discord, running, alice):
    hidden = Upload("plot.png", saved(Image.linear_gradient("L").resize((256, 64))), spoiler=True)
    post = discord.user("bob").post(STRIP, Upload("fake.png", b"Not found"), hidden)

    question = (await alice.right_click(post, "Stylize")).message
    assert (question.private, question.buttons) == (True, ["1", "2", "3", "All of them"])
    assert ["thumbnail" in embed for embed in question.current.embeds] == [True, True, False]
    with running.engine_frozen():
        third = await (await alice.click(question, "3")).message.until(says("Ready in"))
        await cancel(alice, third)
    call = await alice.click(question, "All of them")

    await question.until(says("In line: 2 of 3.\n`fake.png` is not an image"))
    first, last = [await message.until(finished) for message in call.followups]
    assert [image_of(each).width // image_of(each).height for each in (first, last)] == [8, 4]
    assert [each.files[0].name.startswith("SPOILER_") for each in (first, last)] == [False, True]
    assert discord.user("bob").sees() == [post]
    assert not question.files
    await alice.click(await turn(alice, first, "Delete"), "Delete for good")
    await first.until(lambda message: message.deleted)
    assert not (last.deleted or question.deleted)
