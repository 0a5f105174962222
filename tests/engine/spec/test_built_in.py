import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

from bot.cli import app
from nst_engine import PRESETS, ImageError
from nst_engine.spec.built_in import ASSETS, BY_NAME, calibration_of, search_presets, style_file
from nst_engine.spec.calibration import UNCALIBRATED, Calibration, calibrated_strength
from nst_engine.spec.search import Entry, nearest, resolve

RELEASED = """starry-night great-wave auvers-street bouquet composition-8 ink-landscape jewel-river night-cafe
pink-flowers poppies sainte-victoire summertime"""


def test_each_painting_is_credited_tagged_and_no_larger_than_a_picture_can_use():
    credits = (ASSETS / "CREDITS.md").read_text("utf-8")

    assert {preset.path for preset in PRESETS} == set((ASSETS / "paintings").iterdir())
    assert [preset.name for preset in PRESETS[:12]] == RELEASED.split()
    assert len({preset.title for preset in PRESETS}) == len(PRESETS) == 43
    for preset in PRESETS:
        with Image.open(preset.path) as painting:
            assert 512 < max(painting.size) <= 1024
        with Image.open(preset.preview) as preview:
            assert preview.width == 2 * preview.height
        (line,) = (line for line in credits.splitlines() if line.startswith(f"| `{preset.file}`"))
        assert preset.year in line
        assert all((preset.artist, preset.movement, preset.medium))


def test_a_painting_is_found_by_its_name_title_or_label():
    for preset in PRESETS:
        for text in (preset.name, preset.name.upper().replace("-", "  "), preset.title, preset.label):
            assert style_file(text) == preset.path


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("watercolor", "watercolor-garden"),
        ("watercolour", "watercolor-garden"),
        ("sketch", "pencil-abbey"),
        ("Starry nite", "starry-night"),
        ("gough starry", "starry-night"),
        ("klimpt", "kiss"),
        ("in the style of Munch", "scream"),
        ("pixel art", "pixel-village"),
        ("cezanne", "sainte-victoire"),
        ("kandinsky", "composition-8"),
        ("wave", "great-wave"),
        ("The Great Wave off Kanagawa", "great-wave"),
        ("Landscape", "ink-landscape"),
    ],
)
def test_loose_words_give_the_one_painting_that_they_fit(text, name):
    assert style_file(text) == BY_NAME[name].path


@pytest.mark.parametrize(
    ("text", "among"),
    [("monet", "bordighera"), ("cubism", "udnie"), ("japanese", "poppies"), ("van gough", "irises")],
)
def test_words_that_fit_several_paintings_ask(text, among):
    with pytest.raises(ImageError, match=rf"fits several styles\. Choose .*{among}"):
        style_file(text)


@pytest.mark.parametrize("text", ["wave.jpg", "great/wave", "old", "?", "", "holiday"])
def test_a_missing_file_or_another_word_is_not_taken_for_a_painting(text):
    with pytest.raises(ImageError, match=r"neither a file.*any picture file can be the style"):
        style_file(text)


def test_a_miss_suggests_the_nearest():
    with pytest.raises(ImageError, match="Did you mean scream"):
        style_file("munk")


@given(st.text(max_size=12), st.lists(st.text(max_size=12), max_size=4))
def test_any_text_can_be_searched_for_and_a_name_with_a_letter_always_finds_itself(text, others):
    entries = {name: Entry([name]) for name in (f"x{text}", *others)}

    assert f"x{text}" in resolve(f"x{text}", entries)
    assert set(nearest(text, entries) + resolve(text, entries)) <= set(entries)


def test_the_command_lists_every_style_or_those_that_fit():
    every, some, none = (
        CliRunner().invoke(app, ["styles", *words]) for words in ([], ["van", "gough"], ["zz"])
    )

    assert sorted(line.split()[0] for line in every.stdout.splitlines()) == sorted(BY_NAME)
    assert len(some.stdout.splitlines()) == some.stdout.count("van Gogh") == len(search_presets("gogh")) == 8
    assert (none.exit_code, none.stdout) == (1, "")


def test_a_calibration_follows_the_shipped_file_and_no_other(tmp_path):
    for preset in PRESETS:
        data, own = preset.path.read_bytes(), Calibration(preset.strength, preset.brush)
        assert calibration_of(data) == calibration_of(preset.path) == own
        assert calibration_of(data[:-1] + bytes([data[-1] ^ 1])) == UNCALIBRATED


@given(st.lists(st.tuples(st.integers(30, 80), st.floats(0.1, 100)), min_size=1, max_size=5))
def test_a_calibrated_strength_rises_from_end_to_end_and_is_the_paintings_own_by_default(blend):
    strengths, weights = zip(*blend, strict=True)

    scale = [calibrated_strength(asked, list(map(Calibration, strengths)), weights) for asked in range(101)]

    assert (scale[0], scale[100], scale) == (0, 100, sorted(scale))
    assert min(strengths) <= scale[50] <= max(strengths)
    assert [calibrated_strength(asked, [UNCALIBRATED], [1]) for asked in range(101)] == list(range(101))
