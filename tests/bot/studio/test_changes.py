"""What one tap makes of a finished painting, sheet, dream or texture. Nothing is painted."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.chat.ui.job_card import outcome_card, result_buttons
from bot.chat.ui.wording import title
from bot.storage.models import Job
from bot.studio.changes import Change, changes_for
from bot.studio.requester import Requester
from nst_engine.spec.settings import Area, Classic, Colors, Settings
from tests.bot.conftest import PHOTO, ROOMY, paint_next, styles, submission

ALICE = Requester(1, guild_id=1, channel_id=10)
AREAS = {Change.SUBJECT, Change.BACKGROUND, Change.CUTOUT}


@pytest.fixture
def limits():
    return ROOMY


@pytest.fixture
def made(studio, monkeypatch):
    monkeypatch.setattr(studio.queue.speed, "size", lambda _: 512)

    async def made(action, *arguments, has_subject=None, **settings):
        await getattr(studio.submitter, action)(submission(ALICE), *arguments, **settings)
        return await paint_next(studio.queue, has_subject)

    return made


def labels(job):
    return [button.label for row in result_buttons(job) if isinstance(row, list) for button in row]


@given(
    st.builds(
        Settings, strength=st.integers(0, 100), colors=st.sampled_from(Colors), area=st.sampled_from(Area)
    ),
    st.floats(0.1, 1),
)
def test_every_change_on_offer_changes_something_and_a_strength_by_much(settings, aspect):
    changes = changes_for(Job(settings=settings.model_dump(mode="json"), aspect=aspect))

    assert changes.pop(Change.STYLES) == {}
    assert all(Settings(**dict(settings) | change) != settings for change in changes.values())
    assert changes.get(Change.STRONGER, {"strength": 200})["strength"] >= settings.strength + 15
    assert changes.get(Change.SOFTER, {"strength": -100})["strength"] <= settings.strength - 15
    assert changes.keys() & {Change.STRONGER, Change.SOFTER}


@pytest.mark.parametrize(("change", "steps"), [(Change.STRONGER, [80, 100]), (Change.SOFTER, [25, 10])])
async def test_the_strength_goes_two_steps_each_way_and_never_back_to_the_photo(made, change, steps):
    job, strengths = await made("stylize", PHOTO, styles(b"style")), []

    while change in changes_for(job):
        job = await made("change", job, change)
        strengths.append(job.settings["strength"])

    assert strengths == steps


async def test_each_change_keeps_the_rest_and_is_not_offered_twice(studio, made):
    first = await made("stylize", PHOTO, styles(b"style"), styles(b"sea"), seed=7, has_subject=True)
    assert list(changes_for(first)) == list(Change)

    for change in set(Change) - {Change.STYLES, Change.SOFTER}:
        job = await made("change", first, change)

        request, wanted = await studio.queue.request_of(job), changes_for(first)[change]
        assert request.settings == Settings(seed=7, size=first.settings["size"], **wanted)
        assert bool(request.background) == (change not in (Change.SUBJECT, Change.CUTOUT))
        assert changes_for(job).get(change) != wanted


async def test_other_styles_are_none_that_the_member_has_just_seen(made):
    sheet = await made("stylize", PHOTO, None, strength=70)

    others = await made("change", await made("pick", sheet, 2), Change.STYLES)

    assert len({credit["ref"] for each in (sheet, others) for credit in each.credits}) == 8
    assert others.settings["strength"] == 70


async def test_a_photo_with_no_subject_is_told_so_at_the_drafts_and_offered_no_area(studio, made):
    sheet = await made("stylize", PHOTO, None, styles(b"sea"), has_subject=False)

    picked = await made("pick", sheet, 1, has_subject=False)

    assert "no clear subject" in (await outcome_card(sheet, studio.files)).text
    assert (await studio.queue.request_of(picked)).background == ()
    assert not AREAS & changes_for(picked).keys()


async def test_a_sheet_that_failed_for_want_of_a_subject_can_be_painted_whole(studio, made):
    job_id = await studio.submitter.stylize(submission(ALICE), PHOTO, None, area="cutout", strength=70)
    await studio.queue.fail((await studio.queue.claim()).id, "The photo has no clear subject.")
    failed = await studio.queue.get(job_id)

    whole = await made("paint_whole", failed)

    assert labels(failed) == ["Paint all of it", "Delete"]
    assert (whole.kind, whole.settings["area"], whole.settings["strength"]) == ("drafts", "all", 70)


async def test_dreams_and_textures_go_on_from_their_own_pictures(studio, made):
    dream, texture = await made("dream", PHOTO), await made("texture", styles(b"style"), quality="draft")
    deeper = await made("go_deeper", dream)

    for job in (dream, texture, deeper):
        large = await made("enlarge", job)
        request = await studio.queue.request_of(large)
        assert request.picture == await studio.files.get(job.outputs["picture"])
        assert request.settings.size == 2 * job.settings["size"]
        assert title(large) == title(job)
    assert request.photo == request.picture
    assert (await studio.queue.request_of(deeper)).draft == await studio.files.get(dream.outputs["picture"])
    assert (await made("vary", large)).settings["size"] == dream.settings["size"]
    assert labels(dream) == ["Enlarge", "Go deeper", "Vary", "Share", "Delete"]


async def test_only_a_public_picture_in_a_style_that_anyone_can_use_is_offered_to_others(studio, made):
    wave = await studio.catalog.style_set(await studio.catalog.reaches(ALICE, "great-wave"))
    own = await studio.catalog.style_set(await studio.presets.save(ALICE, "Mine", styles(b"own")))
    await studio.submitter.stylize(submission(ALICE, private=True), PHOTO, wave)
    private = await paint_next(studio.queue)

    others = [await made("stylize", PHOTO, *each) for each in ([own], [styles(b"style")], [wave, own])]

    assert "Paint mine like this" in labels(await made("stylize", PHOTO, wave))
    assert not any("Paint mine like this" in labels(job) for job in (private, *others))


async def test_a_job_in_line_can_be_named_without_its_files(studio):
    await studio.submitter.stylize(submission(ALICE), PHOTO, None, classic=Classic())

    assert [title(job) for job in await studio.queue.active()] == ["**Four styles to choose from**"]
