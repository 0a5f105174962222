"""Steps that many tests share."""

import re
from contextlib import asynccontextmanager

from PIL import Image

from tests.pictures import opened, sample, saved
from tests.standin import Upload
from tests.standin.calls import REPLY, THINK

PHOTO = Upload("coffee.jpg", saved(sample(), "JPEG"))
STRIP = Upload("strip.png", saved(sample().crop((0, 100, 512, 164))))  # an eighth as high as wide, so quick
BLUE = Upload("blue.png", saved(Image.merge("RGB", sample((192, 128)).split()[::-1])))


def finished(message):
    return any("impasto-" in file.name for file in message.files)


def shows(stem):
    return lambda message: any(stem in file.name for file in message.files)


previewing = shows("preview")


def says(text):
    return lambda message: text in message.text


def carries_result(request):
    return any("impasto-" in name for name in request.filenames)


async def quick_job(user, **options):
    usual = {"image": STRIP, "quality": "draft"} | ({} if "style" in options else {"preset": "starry-night"})
    return (await user.slash("stylize", **usual | options)).message


async def picture(user, **options):
    return await (await quick_job(user, **options)).until(finished)


async def settled(call):
    """Return the message that answers a call, once it is more than "thinking…"."""
    return await call.message.until(lambda message: not message.thinking)


async def answer(user, command, /, **options):
    return await settled(await user.slash(command, **options))


async def press(user, message, label):
    """Press a button that answers in a new message, and return that."""
    return await settled(await user.click(message, label))


async def turn(user, message, label):
    """Press a button that changes its own message, and return that."""
    versions = len(message.history)
    await user.click(message, label)
    return await message.until(lambda message: len(message.history) > versions)


async def refusal(call):
    """Return what the user was told in private, by whichever way."""
    if call.response_type in (REPLY, THINK) and call.message.private:
        return (await settled(call)).text
    told = await call.followup()
    assert told.private
    return told.text


async def save_preset(user, name, style=BLUE, **options):
    return await (await user.slash("preset save", name=name, style=style, **options)).message.until(
        shows("swatch")
    )


async def share(user, message):
    """Share a result, and return its post."""
    preview = await turn(user, await press(user, message, "Share"), "Post it")
    return user.follow_link(preview.text)


async def share_preset(user, name, **options):
    reply = await (await user.slash("preset share", name=name, **options)).message.until(says("Shared:"))
    return user.follow_link(reply.text)


@asynccontextmanager
async def held_job(host, user, **options):
    """Start a job that cannot end before the block does."""
    with host.engine_frozen():
        yield await (await quick_job(user, **options)).until(says("Painting"))


async def endless_job(user, **options):
    """Start a long job, and wait for its first preview. The test is expected to cancel it."""
    return await (await quick_job(user, **{"image": PHOTO, "quality": "best"} | options)).until(previewing)


async def cancel(user, message):
    await user.click(message, "Cancel")
    await message.until(says("Cancelled"))


def image_of(message):
    (file,) = message.files
    return opened(file.data)


def job_of(message):
    """Return a job's id, from its result's file name."""
    return int(re.search(r"impasto-(\d+)", message.files[0].name)[1])
