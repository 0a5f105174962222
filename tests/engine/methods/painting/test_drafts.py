from nst_engine import PRESETS, DraftsRequest, Settings, Style, load_image
from nst_engine.spec.built_in import BY_NAME, style_file
from nst_engine.spec.requests import Draft
from tests.engine.calls import paint
from tests.pictures import difference, opened, sample, saved

STARRY = [(style_file("starry-night"), 1)]


def test_each_draft_on_a_sheet_is_the_one_that_its_style_gives_alone(engine):
    photo, reports = saved(sample().crop((0, 100, 512, 164))), []
    styles = tuple(Style(preset.path.read_bytes(), label=preset.name) for preset in PRESETS[:2])

    result = engine.render(DraftsRequest(photo, styles, Settings(seed=5)), reports.append, previews=True)

    second, page = opened(result.extras["draft2"].data), opened(result.picture.data)
    assert (
        difference(second, paint(engine, photo, [(PRESETS[1].path, 1)], Settings(quality="draft", seed=5)))
        == 0
    )
    assert difference(second, page.crop((page.width - 384, 0, page.width, 48))) == 0
    assert {opened(report.preview.data).size for report in reports if report.preview} == {page.size}
    fractions = [report.fraction for report in reports]
    assert fractions == sorted(fractions)


def test_a_picture_goes_on_from_its_drafts_pixels(engine):
    drafts = [
        paint(engine, sample(), STARRY, Settings(quality="draft", size=181, seed=seed)) for seed in (1, 2)
    ]

    picture = paint(engine, sample(), STARRY, Settings(size=181, seed=2), draft=drafts[0])

    to_its_own, to_the_seeds = (difference(picture.reduce(4), draft.reduce(4)) for draft in drafts)
    assert to_its_own < 0.7 * to_the_seeds


def test_a_draft_can_blend_several_styles_with_settings_of_its_own(engine):
    photo, own = saved(sample().crop((0, 100, 512, 132))), {"colors": "photo", "strength": 80}
    blended = [(PRESETS[0].path, 1), (PRESETS[1].path, 3)]
    styles = tuple(Style(path.read_bytes(), weight) for path, weight in blended)

    result = engine.render(DraftsRequest(photo, styles, drafts=(Draft(2, own),)))

    alone = paint(engine, photo, blended, Settings(quality="draft", **own))
    assert list(result.extras) == ["draft1"]
    assert difference(opened(result.extras["draft1"].data), alone) == 0


def test_a_built_in_painting_is_painted_at_its_calibration(engine):
    photo, glass = sample().crop((0, 100, 512, 228)), BY_NAME["stained-glass"]

    def painted(style, **settings):
        return paint(engine, photo, [(style, 1)], Settings(quality="draft", size=64, **settings))

    usual, copy = painted(glass.path), load_image(glass.path)
    assert difference(usual, painted(copy, strength=glass.strength, brush=glass.brush)) == 0
