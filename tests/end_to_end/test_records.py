import io
import json
import re
import zipfile

from tests.end_to_end.steps import (
    BLUE,
    PHOTO,
    STRIP,
    answer,
    cancel,
    finished,
    image_of,
    job_of,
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
from tests.pictures import levels, opened, sample, saved
from tests.standin import Upload


async def exported(user):
    """Each file in the export, with its pieces joined, and the number of zips."""
    call, files, parts = await user.slash("mydata export"), {}, []
    while True:
        await eventually(
            lambda c=call: c.followups and ("last" in c.followups[-1].text or c.followups[-1].buttons)
        )
        parts += call.followups
        if not parts[-1].buttons:
            break
        call = await user.click(parts[-1], "More parts")
    for part in parts:
        assert part.private
        archive = zipfile.ZipFile(io.BytesIO(part.files[0].data))
        for name in archive.namelist():
            whole = re.sub(r"\.part\d+$", "", name)
            files[whole] = files.get(whole, b"") + archive.read(name)
    return files, len(parts)


async def test_history_pages_in_private_and_brings_a_result_back_with_its_buttons(discord, running):
    alice, bob = discord.user("alice"), discord.user("bob")
    first = await picture(alice)
    with running.engine_frozen():
        for _ in range(6):
            await cancel(alice, await (await quick_job(alice)).until(says("Ready in")))

    page = await answer(alice, "history")

    assert (page.private, page.text.count("cancelled"), page.buttons) == (True, 6, [*"123456", "Older"])
    assert (await press(alice, page, "1")).buttons == ["Delete"]
    assert (await turn(alice, page, "Older")).buttons == ["1", "Newer"]
    assert levels(image_of(page)).std() > 30
    again = await press(alice, page, "1")
    assert (again.private, again.files, again.buttons) == (True, first.files, first.buttons)
    assert (await (await alice.click(again, "Vary")).message.until(finished)).private
    assert "no pictures yet" in (await answer(bob, "history")).text
    await alice.click(await turn(alice, again, "Delete"), "Delete for good")
    await first.until(lambda message: message.deleted)


async def test_history_and_the_export_leave_out_a_missing_file_and_name_it(discord, running):
    alice = discord.user("alice")
    result = await (
        await alice.slash("texture", style=BLUE, size=64, quality="draft", seed=404)
    ).message.until(finished)
    for (digest,) in running.query(
        f"SELECT digest FROM job_files WHERE is_output AND job_id = {job_of(result)}"
    ):
        (running.data / "files" / digest[:2] / digest).unlink()

    assert "file missing" in (await answer(alice, "history")).text
    assert f"job{job_of(result)}-picture" in (await (await alice.slash("mydata export")).followup()).text
    assert "no longer on the host's disk" in await refusal(await alice.click(result, "Share"))

    await turn(alice, await answer(alice, "mydata delete"), "Delete everything")


async def test_the_queue_shows_ones_own_jobs_with_their_waits_and_cancels_them(discord, running):
    alice, bob = discord.user("alice"), discord.user("bob")
    with running.engine_frozen():
        ahead = await (await quick_job(bob, preset="poppies")).until(says("Painting"))
        waiting = await (await quick_job(alice)).until(says("in line"))

        line = await answer(alice, "queue")

        assert line.private
        assert "number 1 in line. Ready in" in line.text
        assert "Poppies" not in line.text
        assert "You have nothing in line" in (await turn(alice, line, "Cancel 1")).text
        await waiting.until(says("Cancelled"))
        await cancel(bob, ahead)


async def test_an_export_has_all_of_ones_own_in_zips_that_fit_and_nothing_of_anothers(discord):
    alice, bob = discord.user("alice"), discord.user("bob")
    await save_preset(bob, "His")
    await share_preset(bob, "his")
    await save_preset(alice, "Hers", style=PHOTO)
    result = await picture(alice, preset="his", style=(own := Upload("own.png", saved(sample((90, 60))))))
    post = await share(alice, result)
    discord.upload_limit = discord.advertised_limit = 60_000

    files, zips = await exported(alice)

    assert zips > 5
    assert {result.files[0].data, post.files[0].data} <= set(files.values())
    sizes = {opened(data).size for name, data in files.items() if name != "data.json"}
    assert {opened(each.data).size for each in (own, STRIP, PHOTO)} <= sizes
    assert opened(BLUE.data).size not in sizes
    records = json.loads(files["data.json"])
    assert [len(records[table]) for table in ("jobs", "presets", "posts", "choices")] == [2, 1, 1, 1]
    assert b'"token"' not in files["data.json"]


async def test_deleting_everything_takes_rows_files_and_posts_and_says_what_is_left(discord, running):
    alice, bob = discord.user("alice"), discord.user("bob")
    unique = Upload("hers.png", saved(sample((480, 60))))
    await save_preset(alice, "Hers", style=unique)
    posts = [await share(alice, await picture(alice, image=unique)), await share_preset(alice, "hers")]
    hers = running.query(
        f"SELECT digest FROM preset_files JOIN presets ON id = preset_id AND owner_id = {alice.id}"
    )
    his = await picture(bob)
    liked = await turn(alice, await share(bob, his), "Like")
    await picture(alice)  # from the same files as his
    discord.fail(
        "delete", status=403, code=50013, when=lambda request: request.path["message_id"] == str(posts[1].id)
    )

    with running.engine_frozen():
        waiting = await (await quick_job(alice)).until(says("Ready in"))
        done = await turn(alice, await answer(alice, "mydata delete"), "Delete everything")

    assert waiting.deleted
    assert [post.deleted for post in posts] == [True, False]
    assert alice.follow_link(done.text) is posts[1]
    assert running.tables_naming(alice.id) == {"usage"}
    assert hers and not [digest for (digest,) in hers if any(running.data.glob(f"files/*/{digest}"))]
    assert "· 0 likes" in (await answer(bob, "gallery")).text
    assert not liked.deleted
    await (await bob.click(his, "Vary")).message.until(finished)
