import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from nst_engine import PRESETS, ImageError, load_image
from nst_engine.images.inputs import check_mask, load_mask
from tests.pictures import difference, half_hidden, portrait, sample, saved

SIZE = (300, 200)
PHOTO = sample(SIZE)
COLOURS = st.tuples(*[st.integers(0, 255)] * 3)


def stroke(blur=0, width=20):
    drawn = Image.new("L", SIZE)
    ImageDraw.Draw(drawn).line([(30, 40), (250, 60), (60, 150), (270, 170)], 255, width, "curve")
    return drawn.filter(ImageFilter.GaussianBlur(blur))


def scribbled(ground, colour, **options):
    return Image.composite(
        Image.new("RGB", SIZE, colour), ground.resize(SIZE).convert("RGB"), stroke(**options)
    )


@given(
    colour=COLOURS,
    ground=st.sampled_from(["black", "white"]),
    blur=st.integers(0, 8),
    saving=st.sampled_from([("PNG", 0), ("JPEG", 90), ("JPEG", 60), ("WEBP", 75)]),
)
@example(colour=(0, 0, 148), ground="white", blur=0, saving=("JPEG", 60))
def test_one_colour_on_a_plain_ground_is_a_mask(colour, ground, blur, saving):
    check_mask(
        saved(scribbled(Image.new("RGB", SIZE, ground), colour, blur=blur), saving[0], quality=saving[1])
    )


@given(
    colour=COLOURS, blur=st.integers(0, 8), opacity=st.floats(0.2, 1), kind=st.sampled_from(["PNG", "WEBP"])
)
def test_one_colour_on_a_clear_ground_is_a_mask(colour, blur, opacity, kind):
    drawn = Image.new("RGB", SIZE, colour)
    drawn.putalpha(stroke(blur).point(lambda level: level * opacity))

    check_mask(saved(drawn, kind))


@pytest.mark.parametrize(
    "greys", [stroke(), stroke(20), Image.linear_gradient("L"), Image.new("L", SIZE, 128)]
)
def test_greys_are_a_mask_however_soft_or_compressed(greys):
    check_mask(saved(greys.convert("RGB"), "JPEG", quality=20))


@pytest.mark.parametrize(
    "picture",
    [
        scribbled(PHOTO, "white"),
        scribbled(PHOTO, "black", width=90),
        scribbled(portrait(), "red"),
        scribbled(PHOTO.convert("L"), "red", width=3),
        scribbled(ImageOps.colorize(PHOTO.convert("L"), "#201000", "#ffe0b0"), "white"),
        half_hidden(PHOTO, (0, 0, 0)),
        *(scribbled(load_image(preset.path, 300), "white") for preset in PRESETS[:4]),
    ],
)
def test_a_picture_with_a_scribble_is_refused(picture):
    with pytest.raises(ImageError, match="A mask must be white where to paint and black where"):
        check_mask(saved(picture))


def test_a_stored_job_keeps_whatever_mask_it_was_accepted_with():
    mask = scribbled(PHOTO, "white")

    assert difference(load_mask(saved(mask), PHOTO), mask.convert("L")) < 2
