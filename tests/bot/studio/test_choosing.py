"""Finding styles among a member's own, the server's and the built-in ones, and offering them on sheets."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance

from bot.storage.labels import Labels
from bot.storage.models import Post
from bot.studio.catalog import choice_value, credit
from bot.studio.drafts import choose_paintings
from bot.studio.inputs import Photo
from bot.studio.requester import Requester
from nst_engine.images.matching import SIZE, rank_presets
from nst_engine.spec.built_in import BY_NAME, PRESETS
from nst_engine.spec.requests import Draft, Encoded
from tests.bot.conftest import PICTURE, ROOMY, newest, paint_next, styles, submission
from tests.pictures import sample

ALICE, BOB = Requester(1, guild_id=1, channel_id=1), Requester(2, guild_id=1, channel_id=1)
PHOTO = Photo(Encoded(PICTURE, "png"), 2 / 3)


@pytest.fixture
def limits():
    return ROOMY


async def save(studio, owner, name, *pictures, shared=False, uses=0, **traits):
    preset = await studio.presets.save(owner, name, styles(*pictures or [PICTURE], **traits))
    if shared:
        place = {"guild_id": owner.guild_id, "channel_id": owner.channel_id, "labels": preset.labels}
        post = Post(owner_id=owner.user_id, is_preset=True, preset_id=preset.id, score=uses, **place)
        post.credits = [credit(preset)]
        await studio.gallery.add(owner, post, Encoded(b"post", "webp"), preset.files[0])
        await studio.gallery.amend(post, sending=False)
    return preset


def names(presets):
    return [credit(preset)["name"] for preset in presets]


async def sheet(studio, requester, private, photo=PHOTO, **settings):
    await studio.submitter.stylize(replace(submission(requester), private=private), photo, None, **settings)
    return await paint_next(studio.queue)


def offered(job):
    return [each["name"] for each in job.credits if "owner_id" in each]


async def test_a_members_own_preset_wins_over_a_new_painting_which_can_still_be_chosen(studio):
    own, painting, catalog = await save(studio, ALICE, "Kiss"), BY_NAME["kiss"], studio.catalog

    assert [each.id for each in await catalog.resolve(ALICE, "kiss")] == [own.id]
    assert await catalog.resolve(BOB, "kiss") == [painting]
    assert names(await catalog.suggest(ALICE, "kiss")) == ["Kiss", "The Kiss"]
    assert await catalog.resolve(ALICE, choice_value(painting)) == [painting]
    await catalog.set_default(ALICE, painting, True)
    assert await catalog.default(ALICE) == painting


async def test_search_forgives_among_own_and_shared_presets_but_names_no_hidden_one(studio):
    await save(studio, ALICE, "Neon Harbour", shared=True)
    await save(studio, BOB, "Harbor fog")
    await save(studio, ALICE, "Harbour secret")
    await save(studio, replace(BOB, adult=True), "Harbour nights")
    catalog = studio.catalog

    assert names(await catalog.resolve(BOB, "neon harbor")) == ["Neon Harbour"]
    assert names(await catalog.resolve(BOB, "harb")) == ["Harbor fog", "Neon Harbour"]
    assert names(await catalog.suggest(BOB, "harbuor")) == ["Harbor fog", "Neon Harbour"]
    assert "Harbour secret" not in names(await catalog.nearest(BOB, "Harbour secret"))
    assert await catalog.find(BOB, "Harbor fo") is None  # Deleting a preset takes its whole name.
    assert [type(each) for each in await catalog.browse(BOB, "")][:2] == [Post, type(PRESETS[0])]


async def test_many_presets_leave_room_for_paintings_in_the_suggestions(studio):
    for number in range(14):
        await save(studio, ALICE, f"Own {number}")
    await save(studio, BOB, "Theirs", shared=True)

    suggested = await studio.catalog.suggest(ALICE, "")

    assert names(suggested[12:14]) == ["Theirs", "The Starry Night"]
    assert len({each.medium for each in suggested[13:]}) == 12
    assert (len(suggested), len(await studio.catalog.suggest(ALICE, "", own_only=True))) == (25, 14)


async def test_a_sheet_has_a_popular_preset_and_only_in_private_the_members_own(studio):
    await save(studio, BOB, "Popular", shared=True, uses=3)
    await save(studio, BOB, "Unused", shared=True)
    await save(studio, BOB, "Private")
    await save(studio, ALICE, "Mine", labels=Labels(spoiler=True))
    await save(studio, replace(ALICE, adult=True), "Adult")

    public, private = await sheet(studio, ALICE, False), await sheet(studio, ALICE, True)
    await studio.submitter.more_drafts(replace(submission(ALICE), private=True), private)
    more = await paint_next(studio.queue)
    abroad = await sheet(studio, ALICE, False, replace(PHOTO, labels=Labels(home_id=2)))

    assert (offered(public), public.spoiler) == (["Popular"], False)
    assert (offered(private), private.spoiler, private.adult) == (["Mine", "Popular"], True, False)
    assert (offered(more), offered(abroad)) == (["Unused"], [])
    assert {len(each.credits) for each in (public, private, more, abroad)} == {4}


async def test_only_the_draft_of_a_labelled_preset_passes_its_labels_on(studio):
    at_home, hidden = replace(ALICE, guild_id=None, alone=True), Labels(spoiler=True, adult=True)
    await save(studio, at_home, "Hidden", labels=hidden)
    plain = await sheet(studio, at_home, False)
    spoiled = await sheet(studio, at_home, False, replace(PHOTO, labels=Labels(spoiler=True)))
    made = []

    for drafts, number in ((plain, 1), (plain, 4), (spoiled, 1)):
        await studio.submitter.pick(submission(at_home), drafts, number)
        made.append((await paint_next(studio.queue)).labels)
    await studio.submitter.more_drafts(submission(at_home), plain)

    assert (plain.labels, made) == (hidden, [Labels(), hidden, Labels(spoiler=True)])
    assert (await newest(studio, at_home)).labels == Labels()


async def test_a_blended_preset_is_one_draft_and_is_finished_with_its_own_settings(studio):
    await save(studio, ALICE, "Pair", b"a", b"b", settings={"strength": 80, "brush": 2, "quality": "best"})
    await save(studio, BOB, "Theirs", b"c", shared=True)
    drafts, picked = await sheet(studio, ALICE, True, brush=0.5), []

    for number in (3, 4):
        await studio.submitter.pick(submission(ALICE), drafts, number)
        picked.append(await studio.queue.request_of(await newest(studio, ALICE)))

    assert (await studio.queue.request_of(drafts)).drafts[2:] == (Draft(2, {"strength": 80}), Draft())
    assert [[style.image for style in each.styles] for each in picked] == [[b"a", b"b"], [b"c"]]
    assert [(each.settings.strength, each.settings.brush) for each in picked] == [(80, 0.5), (50, 0.5)]


@given(st.permutations(PRESETS))
def test_sheets_differ_in_medium_and_reach_every_painting_with_the_muddy_ones_last(ranked):
    seen = []
    while len(seen) < len(PRESETS):
        seen += [each.name for each in choose_paintings(ranked, seen, 4)]

    muddy = {each.name for each in PRESETS if each.muddy}
    assert len({BY_NAME[name].medium for name in seen[:4]}) == 4
    assert set(seen[: len(PRESETS)]) == set(BY_NAME)
    assert set(seen[len(PRESETS) - len(muddy) : len(PRESETS)]) == muddy


def test_photos_get_different_first_sheets_on_which_every_clear_painting_appears():
    dice, small = np.random.default_rng(0), sample((SIZE, SIZE))
    sheets = []
    for _ in range(400):
        photo = Image.merge("RGB", [small.getchannel(int(band)) for band in dice.permutation(3)])
        for change in (
            ImageEnhance.Color,
            ImageEnhance.Contrast,
            ImageEnhance.Sharpness,
            ImageEnhance.Brightness,
        ):
            photo = change(photo).enhance(dice.uniform(0.2, 1.8))
        sheets.append(frozenset(choose_paintings(rank_presets(photo), [], 4)))

    counts = Counter(painting for each in sheets for painting in each)
    assert set(counts) == {each for each in PRESETS if not each.muddy}
    assert len(set(sheets)) > 300


def test_a_dark_photo_gets_darker_paintings_than_a_pale_one():
    def lightness(brightness):
        ranked = rank_presets(ImageEnhance.Brightness(sample((SIZE, SIZE))).enhance(brightness))
        return np.mean([np.mean(Image.open(each.path).convert("L")) for each in ranked[:5]])

    assert lightness(0.3) < lightness(2.5) - 20
