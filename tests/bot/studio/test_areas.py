"""A job's skin, area, crop and background, as they are stored and passed on."""

import io
import zipfile
from dataclasses import replace

import pytest

from bot.chat.ui.wording import wording
from bot.errors import Refusal
from bot.storage.labels import Labels
from bot.storage.models import Takedown
from bot.studio.export import Bookmark
from bot.studio.inputs import Photo
from bot.studio.requester import Requester
from bot.studio.sharing import preset_post
from nst_engine.spec.requests import Encoded, Style
from nst_engine.spec.settings import Classic
from tests.bot.conftest import PICTURE, ROOMY, paint_next, styles, submission

ALICE, BOB = (Requester(number, guild_id=1, channel_id=10) for number in (1, 2))
PHOTO = Photo(Encoded(PICTURE, "png"), 2 / 3)


@pytest.fixture
def limits():
    return ROOMY


@pytest.fixture
def made(studio):
    async def made(action, *arguments, **settings):
        await getattr(studio.submitter, action)(submission(ALICE), *arguments, **settings)
        return await paint_next(studio.queue)

    return made


async def test_a_background_and_its_labels_go_from_a_sheet_to_all_that_follows(studio, made):
    behind = styles(b"sea", b"sky", labels=Labels(spoiler=True))
    sheet = await made("more_drafts", await made("stylize", PHOTO, None, behind, crop="square", skin="style"))
    picked = await made("pick", sheet, 4)
    large = await made("enlarge", picked)
    others = [await made("vary", large), await made("tweak", large, None, strength=5)]

    assert len((await studio.queue.request_of(sheet)).styles) == len(wording(sheet).rows[0]) == 4
    for job in (picked, large, *others):
        request = await studio.queue.request_of(job)
        assert (request.background, len(request.styles)) == ((Style(b"sea"), Style(b"sky")), 1)
        assert (request.settings.crop, request.settings.skin, request.photo) == ("square", "style", PICTURE)
        assert job.credits == [sheet.credits[3], {"background": True}]
        assert (job.spoiler, job.aspect) == (True, 1)
    assert (await made("tweak", large, None, crop=None)).aspect == PHOTO.aspect


async def test_a_borrowed_background_is_counted_but_not_exported_and_goes_with_its_last_holder(
    studio, made, tmp_path
):
    preset = await studio.presets.save(BOB, "His", styles(b"his 1", b"his 2"))
    post = preset_post(BOB, preset, None, copyable=False)
    await studio.gallery.add(BOB, post, PHOTO.file, preset.files[0])
    await studio.gallery.amend(post, sending=False)
    his = await studio.catalog.style_set(preset)

    job = await made("stylize", PHOTO, styles(b"hers"), his)

    part = await (await studio.exporter.gather(1)).part(2**20, Bookmark())
    archive = zipfile.ZipFile(io.BytesIO(part.data))
    assert {b"hers", b"his 1", b"his 2"}.intersection(map(archive.read, archive.namelist())) == {b"hers"}
    assert (await studio.gallery.get(BOB, post.id)).score == 1
    with pytest.raises(Refusal, match="another server"):
        await studio.submitter.vary(submission(replace(ALICE, guild_id=2)), job)
    await studio.presets.discard(preset)
    with pytest.raises(Refusal, match="withdrawn"):
        await made("vary", job)
    await studio.deleter.picture(1, job.id, Takedown(channel_id=1, message_id=1))
    assert not list(tmp_path.glob("files/??/*"))


async def test_classic_does_not_crop_a_draft_twice_and_leaves_an_area_to_the_modern_method(studio, made):
    sheets = [
        await made("stylize", PHOTO, None, classic=Classic(), **each)
        for each in ({"crop": "square"}, {"area": "subject"})
    ]

    cropped, partial = [await studio.queue.request_of(await made("pick", sheet, 1)) for sheet in sheets]

    assert (cropped.photo, cropped.settings.crop) == (f"draft1 of {sheets[0].id}".encode(), None)
    assert (partial.photo, partial.settings.classic, partial.settings.area) == (PICTURE, None, "subject")
