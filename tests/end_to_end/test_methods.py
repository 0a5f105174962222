"""The published methods, through Discord."""

import pytest

from tests.end_to_end.steps import (
    BLUE,
    STRIP,
    cancel,
    finished,
    image_of,
    picture,
    press,
    refusal,
    share,
    turn,
)
from tests.pictures import difference, opened


async def made(user, command, **options):
    return await (await user.slash(command, **options)).message.until(finished)


async def test_the_classic_method_comes_with_a_timelapse_that_fits_the_limit(discord):
    discord.upload_limit = discord.advertised_limit = 15_000

    message = await picture(discord.user("alice"), method="classic")

    still, film = message.files
    assert "Classic" in message.text
    assert (film.name, opened(film.data).n_frames > 20) == ("timelapse.webp", True)
    assert opened(film.data).width < opened(still.data).width


async def test_an_ordinary_picture_can_have_a_timelapse_and_so_does_its_variation(discord):
    alice = discord.user("alice")
    message = await picture(alice, timelapse=True)

    varied = await (await press(alice, message, "Vary")).until(finished)

    assert [file.name for file in varied.files][1:] == ["timelapse.webp"]
    assert opened(varied.files[1].data).size == opened(varied.files[0].data).size


async def test_a_texture_can_be_varied_and_shared(discord):
    alice = discord.user("alice")
    message = await made(alice, "texture", style=BLUE, size=96, aspect="3:2", tileable=True, quality="draft")

    varied = await (await press(alice, message, "Vary")).until(finished)
    post = await share(alice, varied)

    assert image_of(message).size == image_of(varied).size == image_of(post).size == (96, 64)
    assert difference(image_of(message), image_of(varied)) > 5
    assert "Tileable · aspect 1.5 · draft" in varied.text


async def test_a_private_dream_stays_private_and_is_in_the_history(discord):
    alice = discord.user("alice")

    message = await made(alice, "dream", image=STRIP, depth="strokes", intensity=80, private=True)

    assert message.private
    assert "Intensity 80" in message.text
    assert difference(image_of(message).resize((512, 64)), opened(STRIP.data)) > 8
    history = await (await alice.slash("history")).message.until(lambda message: message.files)
    assert "A dream of strokes" in history.text
    assert finished(await press(alice, history, "1"))


async def test_inspect_shows_features_first_and_offers_the_other_views(discord, running):
    alice = discord.user("alice")
    features = await made(alice, "inspect", image=STRIP)

    with running.engine_frozen():
        content = await press(alice, features, "Content")
        await cancel(alice, content)

    assert ("nine patches" in features.text, image_of(features).size) == (True, (1360, 2505))
    assert "What the network sees: content" in content.text
    assert "Delete for good" in (await turn(alice, features, "Delete")).buttons


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("texture", {}, "Add a picture"),
        ("texture", {"preset": "poppies", "aspect": "wide"}, "such as `16:9`"),
        ("dream", {"image": STRIP, "layer": "@everyone"}, "no layer called"),
        ("dream", {"image": STRIP, "layer": "relu1_1", "channel": 64}, "from 0 to 63"),
    ],
)
async def test_a_mistake_is_refused_in_private(discord, command, options, cause):
    assert cause in await refusal(await discord.user("alice").slash(command, **options))
