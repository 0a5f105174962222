import pytest
from discord import Permissions
from PIL import Image

from tests.end_to_end.steps import PHOTO, STRIP, cancel, finished, quick_job, refusal, says
from tests.pictures import sample, saved, with_location
from tests.standin import Discord, Upload

CUT_SHORT = Upload("half.jpg", PHOTO.data[:5000])


@pytest.fixture
def no_new_job(running):
    before = running.query("SELECT count(*) FROM jobs")
    yield
    assert running.query("SELECT count(*) FROM jobs") == before


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"image": Upload("notes.txt", b"Dear diary,")}, "`notes.txt` is not an image"),
        ({"image": Upload("song.mp3", b"....")}, "`song.mp3` is not an image"),
        (
            {"image": Upload("big.jpg", b"....", size=65 * 2**20)},
            "`big.jpg` is too large: the limit is 64 MB",
        ),
        ({"image": Upload("wide.png", b"....", width=30_000, height=9000)}, "260 for a JPEG"),
        ({"image": PHOTO, "style": Upload("nothing.png", b"")}, "`nothing.png` is empty"),
        ({"image": PHOTO, "preset": "mona lisa"}, "No style matches `mona lisa`"),
        ({"image": PHOTO, "preset": "monet"}, "fits several styles. Do you mean `Water Lilies`"),
        ({"image": PHOTO, "preset": "../../etc/passwd"}, "No style matches"),
        ({"image": PHOTO, "preset": "poppies", "style": PHOTO, "weights": "1"}, "one number for each style"),
        ({"image": PHOTO, "weights": "@everyone"}, "one number for each style"),
        ({"image": PHOTO, "preset": "poppies", "weights": "nan"}, "Weights go from 0 to 100"),
        (
            {"image": PHOTO, "preset": "poppies", "preset2": "bouquet"}
            | dict.fromkeys(("style", "style2", "style3", "style4"), PHOTO),
            "1 to 5 styles, not 6",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_what_the_metadata_shows_is_refused_in_a_private_first_answer(
    discord, no_new_job, options, reason
):
    call = await discord.user("alice").slash("stylize", **options)

    assert reason in call.message.text
    assert discord.user("bob").sees() == []
    assert [kind for kind, _ in discord.events] == ["callback"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"image": Upload("fake.png", b"<html>Not found</html>")}, "`fake.png` is not an image"),
        ({"image": CUT_SHORT}, "`half.jpg` is cut short"),
        ({"image": PHOTO, "style": CUT_SHORT}, "`half.jpg` is cut short"),
        ({"image": PHOTO, "mask": STRIP}, "`strip.png` has a different shape"),
        ({"image": PHOTO, "mask": PHOTO}, "`coffee.jpg` looks like a colour picture. A mask must be white"),
        ({"image": Upload("liar.jpg", bytes(65 * 2**20), size=100)}, "`liar.jpg` is too large"),
        ({"image": Upload("dot.png", saved(Image.new("RGB", (1, 1))))}, "`dot.png` is too small"),
        ({"image": Upload("purged.jpg", PHOTO.data, gone=True)}, "`purged.jpg` could not be downloaded"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_fault_found_later_is_told_privately_and_the_placeholder_goes(
    discord, no_new_job, options, reason
):
    call = await discord.user("alice").slash("stylize", **options)
    await call.message.until(lambda message: message.deleted)

    assert reason in (await call.followup()).text
    assert discord.user("bob").sees() == []
    assert not any(reason in version.text for version in call.message.history)
    assert [kind for kind, _ in discord.events][-3:] == ["edit", "followup", "delete"]


async def test_a_private_request_is_refused_in_its_own_message(discord, no_new_job):
    alice = discord.user("alice")

    message = await (await quick_job(alice, image=CUT_SHORT, private=True)).until(says("is cut short"))

    assert alice.sees() == [message]


async def test_nothing_is_fetched_from_another_origin(discord, no_new_job):
    async with Discord() as elsewhere:
        url = elsewhere.cdn.publish("photo.jpg", PHOTO.data)["url"]

        call = await discord.user("alice").slash("stylize", image=Upload("photo.jpg", PHOTO.data, url=url))

        assert "is not stored on Discord" in (await call.followup()).text
        assert elsewhere.events == []


async def test_a_channel_without_attach_files_is_refused_before_any_work(discord, no_new_job):
    channel = discord.add_channel(Permissions(view_channel=True, send_messages=True))

    message = await quick_job(discord.user("alice", channel=channel))

    assert message.private
    assert "Attach Files" in message.text


async def test_one_user_can_neither_fill_the_line_nor_hold_up_another(discord, running):
    alice, bob = discord.user("alice"), discord.user("bob")
    with running.engine_frozen():
        messages = [await (await quick_job(alice)).until(says("Ready in")) for _ in range(10)]

        call = await alice.slash("stylize", image=STRIP)
        others = await (await quick_job(bob)).until(says("number 1 in line"))

        assert "You have 10 pictures in line" in (await call.followup()).text
        for message in reversed(messages):
            await cancel(alice, message)
    await others.until(finished)


async def test_a_stalled_download_holds_up_nobody_else(discord):
    alice, bob = discord.user("alice"), discord.user("bob")
    stall = discord.hold("download")
    slow = await quick_job(alice, image=Upload("large.png", STRIP.data, size=60 * 2**20))
    await stall.reached()

    await (await quick_job(bob)).until(
        lambda message: "Cancel" in message.buttons or finished(message), timeout=8
    )

    stall.release()
    await slow.until(finished)


async def test_an_upload_s_metadata_is_never_stored(discord, running):
    photo = Upload("home.jpg", with_location(sample((256, 32))))

    await (await quick_job(discord.user("alice"), image=photo, style=photo)).until(finished)

    stored = [path.read_bytes() for path in (running.data / "files").rglob("*") if path.is_file()]
    assert stored
    assert not any(b"SecretCamera" in data for data in stored)


@pytest.mark.parametrize("status", [404, 503])
async def test_a_download_that_fails_once_is_tried_again(discord, status):
    discord.fail("download", status=status)

    message = await (await quick_job(discord.user("alice"))).until(finished)

    assert not message.deleted


async def test_uploads_are_still_checked_after_the_image_process_dies(discord, running):
    for imaging in running.children("imaging"):
        imaging.kill()

    await (await quick_job(discord.user("alice"))).until(finished)

    assert len(running.children("imaging")) == 1


@pytest.mark.parametrize("name", ["@everyone <@1> **b** [a](https://b.c) `x`", "../..\\up/\u202egnp.exe"])
async def test_a_hostile_file_name_comes_back_as_plain_text(discord, no_new_job, name):
    told = await refusal(
        await discord.user("alice").slash("stylize", image=Upload(name, b"junk", "image/png"))
    )

    before, quoted, after = told.split("`")
    assert (before, after[:16]) == ("", " is not an image")
    assert not set(quoted) & set("\\\u202e")
