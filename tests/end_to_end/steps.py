"""Steps that many tests share."""

from tests.pictures import sample, saved
from tests.standin import Upload

PHOTO = Upload("coffee.jpg", saved(sample(), "JPEG"))
STRIP = Upload("strip.png", saved(sample().crop((0, 100, 512, 164))))  # an eighth as high as wide, so quick


def finished(message):
    return any("impasto-" in file.name for file in message.files)


def previewing(message):
    return any("preview" in file.name for file in message.files)


def says(text):
    return lambda message: text in message.text


def carries_result(request):
    return any("impasto-" in name for name in request.filenames)


async def quick_job(user, **options):
    return (await user.slash("stylize", **{"image": STRIP, "quality": "draft"} | options)).message


async def longer_job(user, **options):
    """One that lasts for several previews, and is showing the first."""
    message = await quick_job(user, quality="best", **options)
    return await message.until(previewing)


async def endless_job(user, **options):
    """One that the test is expected to cancel."""
    return await longer_job(user, image=PHOTO, **options)


async def cancel(user, message):
    await user.click(message, "Cancel")
    await message.until(says("Cancelled"))
