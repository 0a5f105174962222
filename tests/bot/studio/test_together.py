"""The rules of challenges, the gallery's shelves, and Paint mine like this, below the chat layer."""

import io
import itertools
import json
import random
import time
import zipfile
from dataclasses import replace

import pytest
from sqlalchemy import update

from bot.errors import Refusal
from bot.storage.models import Post
from bot.studio.challenges import NOTE
from bot.studio.export import Bookmark
from bot.studio.inputs import Photo, blend
from bot.studio.lending import borrow
from bot.studio.requester import Requester
from bot.studio.servers import Rules
from bot.studio.sharing import picture_post, preset_post
from bot.studio.shelves import GalleryView, Shelf
from nst_engine.spec.requests import Encoded
from tests.bot.conftest import PICTURE, ROOMY, paint_next, styles, submission

PHOTO = Photo(Encoded(PICTURE, "png"), 2 / 3)
MODERATOR = Requester(99, guild_id=7, channel_id=70, moderator=True)
SHOWN = ("picture", "thumbnail")
message_ids = itertools.count(500_000)


def member(user_id):
    return Requester(user_id, guild_id=7, channel_id=70)


ALICE, BOB = member(1), member(2)


@pytest.fixture
def limits():
    return ROOMY


async def style(studio, name="great-wave"):
    return await studio.catalog.style_set(await studio.catalog.find(ALICE, name))


async def paint(studio, requester, style_set, background=None, photo=PHOTO, notes=(), **settings):
    asked = replace(submission(requester), notes=dict(notes))
    await studio.submitter.stylize(asked, photo, style_set, background, **settings)
    return await paint_next(studio.queue)


async def begin_post(studio, requester, post, source, thumbnail=None):
    await studio.gallery.add(requester, post, Encoded(b"shown", "webp"), source, thumbnail)
    await studio.gallery.amend(post, message_id=next(message_ids))
    return post


async def share(studio, requester, job):
    post = await picture_post(studio.catalog, requester, job, None)
    await studio.gallery.finish(await begin_post(studio, requester, post, *map(job.outputs.get, SHOWN)))
    return post


async def shared_preset(studio, requester, name, *pictures):
    preset = await studio.presets.save(requester, name, styles(*pictures))
    post = preset_post(requester, preset, None, copyable=False)
    await studio.gallery.finish(await begin_post(studio, requester, post, preset.files[0]))
    return preset


async def start(studio, preset=None):
    challenge = await studio.challenges.plan(MODERATOR, "Pets", preset, 1)
    await studio.challenges.start(MODERATOR, challenge, next(message_ids))
    return challenge


async def begin_entry(studio, requester, challenge, style_set):
    job = await paint(studio, requester, style_set, notes={NOTE: challenge.id})
    post = await studio.challenges.entry_post(requester, job)
    return await begin_post(studio, requester, post, *map(job.outputs.get, SHOWN))


async def test_a_loan_has_the_blend_background_and_settings_but_no_mask_or_size(studio):
    preset = await shared_preset(studio, ALICE, "Two", b"one", b"two")
    blended = blend([await studio.catalog.style_set(preset), await style(studio)], [3, 1])
    masked = replace(PHOTO, mask=Encoded(b"her mask", "png"))
    hers = await paint(studio, ALICE, blended, await style(studio, "starry-night"), masked, brush=2, size=900)
    post = await share(studio, ALICE, hers)

    loan = await borrow(studio.catalog, BOB, post.credits, post.settings)
    his = await paint(studio, BOB, loan.style_set, loan.background, **loan.settings)

    assert his.inputs.keys() == hers.inputs.keys() - {"mask"}
    assert all(file.digest == hers.inputs[name].digest for name, file in his.inputs.items())
    assert his.settings["size"] < 900
    assert his.settings | {"size": 900} == hers.settings
    await studio.gallery.withdraw(preset, 7)
    for anyone in (ALICE, BOB):
        with pytest.raises(Refusal, match="no longer shared"):
            await borrow(studio.catalog, anyone, post.credits, post.settings)


async def test_an_upload_or_a_private_preset_is_never_lent_even_in_a_blend_or_a_background(studio):
    wave, upload = await style(studio), styles(b"her own")
    private = await studio.catalog.style_set(await studio.presets.save(ALICE, "Hers", upload))

    for main, behind in ((upload, None), (private, None), (blend([wave, upload]), None), (wave, private)):
        job = await paint(studio, ALICE, main, behind)

        assert not job.settings.get("lendable")
        assert (await share(studio, ALICE, job)).settings is None
        with pytest.raises(Refusal):
            await borrow(studio.catalog, BOB, job.credits, job.settings)


async def test_shelves_go_by_age_and_style(studio, database):
    posts = {}
    for days, name in ((40, "great-wave"), (20, "starry-night"), (2, "great-wave")):
        posts[days] = await share(studio, ALICE, await paint(studio, ALICE, await style(studio, name)))
        async with database.write() as session:
            aged = {"created_at": time.time() - days * 86400, "score": days}
            await session.execute(update(Post).where(Post.id == posts[days].id).values(aged))

    async def scores(view, ref=""):
        return [post.score for post in await studio.gallery.page(BOB, Shelf(GalleryView(view), ref), 0, 6)]

    assert [await scores(view) for view in ("week", "month", "top", "new")] == [
        [2],
        [20, 2],
        [40, 20, 2],
        [2, 20, 40],
    ]
    assert [await scores(view, "great-wave") for view in ("month", "top")] == [[2], [40, 2]]


async def test_a_posts_thumbnail_outlasts_its_job_is_exported_and_goes_with_the_post(studio, tmp_path):
    challenge = await start(studio)
    post = await begin_entry(studio, ALICE, challenge, await style(studio))
    await studio.gallery.finish(post)
    await studio.queue.remove()

    part = await (await studio.exporter.gather(ALICE.user_id)).part(2**24, Bookmark())

    archive = zipfile.ZipFile(io.BytesIO(part.data))
    thumbnail, records = await studio.gallery.thumbnail(post), json.loads(archive.read("data.json"))
    assert thumbnail == f"thumbnail of {post.job_id}".encode()
    assert thumbnail in map(archive.read, archive.namelist())
    assert (records["posts"][0]["challenge_id"], records["challenges"][0]["theme"]) == (challenge.id, "Pets")
    await studio.deleter.everything(ALICE.user_id)
    assert not list(tmp_path.glob("files/??/*"))


@pytest.mark.parametrize("seed", range(3))
async def test_after_any_order_of_events_the_winners_are_those_of_a_plain_count(studio, seed):
    dice, challenge, own = random.Random(seed), await start(studio), styles(b"style")
    entries, fans, blocked = {}, {}, set()  # `entries` is in the order of entering
    for _ in range(40):
        user, event = dice.randrange(1, 7), dice.choices(["enter", "like", "erase", "block"], [4, 9, 1, 1])[0]
        if event == "enter":
            post = await begin_entry(studio, member(user), challenge, own)
            await studio.gallery.finish(post)
            entries.pop(user, None)
            entries[user], fans[user] = post.id, set()
        elif event == "like" and (others := [each for each in entries if each != user]):
            owner = dice.choice(others)
            await studio.gallery.like(member(user), entries[owner])
            fans[owner] ^= {user}
        elif event == "erase":
            await studio.deleter.everything(user)
            entries.pop(user, None)
            fans = {owner: users - {user} for owner, users in fans.items()}
        elif event == "block":
            blocked ^= {user}
            await studio.servers.change(7, Rules(blocked=blocked))
    await studio.challenges.end(MODERATOR)

    winners = await studio.challenges.leaders(await studio.challenges.close(challenge.id))

    expected = sorted((user for user in entries if user not in blocked), key=lambda user: -len(fans[user]))[
        :3
    ]
    assert expected
    assert [(post.id, post.final_score) for post in winners] == [(entries[u], len(fans[u])) for u in expected]


async def test_at_closing_time_likes_stop_and_a_replacement_under_way_leaves_the_old_entry(studio):
    challenge, wave = await start(studio), await style(studio)
    old = await begin_entry(studio, ALICE, challenge, wave)
    await studio.gallery.finish(old)
    new = await begin_entry(studio, ALICE, challenge, wave)

    await studio.challenges.end(MODERATOR)

    with pytest.raises(Refusal, match="being counted"):
        await studio.gallery.like(BOB, old.id)
    with pytest.raises(Refusal, match="has closed"):
        await studio.gallery.finish(new)
    await studio.challenges.close(challenge.id)
    await studio.gallery.like(BOB, old.id)
    winners = await studio.challenges.leaders(await studio.challenges.close(challenge.id))
    assert [(post.id, post.score, post.final_score) for post in winners] == [(old.id, 1, 0)]


async def test_a_challenges_style_must_be_public_and_binds_entries_until_it_is_withdrawn(studio):
    with pytest.raises(Refusal, match="share it first"):
        await start(studio, await studio.presets.save(MODERATOR, "Private", styles(b"private")))
    preset = await shared_preset(studio, BOB, "His", b"his")
    challenge = await start(studio, preset)
    await studio.challenges.mark_shown(challenge)
    other = await paint(studio, ALICE, await style(studio), notes={NOTE: challenge.id})
    with pytest.raises(Refusal, match="not in the challenge's style"):
        await studio.challenges.entry_post(ALICE, other)

    await studio.deleter.everything(BOB.user_id)

    assert await studio.challenges.agenda() == ({challenge.id}, challenge.ends_at)
    assert (await studio.challenges.entry_post(ALICE, other)).challenge_id == challenge.id
