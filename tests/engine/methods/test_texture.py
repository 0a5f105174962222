import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nst_engine import Quality, RequestError, Style, TextureRequest, TextureSettings, load_image
from nst_engine.network.canvas import Canvas
from nst_engine.optimize.moments import describe
from nst_engine.spec.built_in import style_file
from nst_engine.spec.plans import texture_plan
from tests.pictures import difference, fine_detail, levels, opened


def jumps(picture, axis):
    """From each column or row to the next, as a share of the inner ones' mean. The wrap is first."""
    pixels = levels(picture)
    each = np.abs(pixels - np.roll(pixels, 1, axis)).mean((1 - axis, 2))
    return each / each[1:].mean()


def test_every_blocks_gram_matrix_comes_near_the_paintings(api, ordinary):
    def grams(picture):
        canvas = Canvas.of(picture, 128, torch.device("cpu"))
        found = describe(ordinary.averaging, canvas, ordinary.kind.block_outputs, 1000)
        return [each.gram for each in found.values()]

    start, grown = (api.texture("starry-night", size=128, aspect="5:4", steps=steps) for steps in (1, 50))

    assert grown.size == (128, 102)
    for target, first, last in zip(
        *map(grams, (load_image(style_file("starry-night")), start, grown)), strict=True
    ):
        assert (last - target).norm() < 0.4 * (first - target).norm()


def test_a_tileable_texture_jumps_no_more_at_the_wrap_than_inside_even_when_enlarged(api, engine):
    wrapping, plain = (
        api.texture("great-wave", tileable=tileable, size=160, aspect="3:2", steps=30, brush=2)
        for tileable in (True, False)
    )

    for axis in (0, 1):
        assert jumps(wrapping, axis)[0] <= 1
        assert (
            jumps(wrapping, axis).max() < 1.8 < jumps(plain, axis)[0]
        )  # The seam has not just moved inside.
    settings = TextureSettings(tileable=True, size=320, aspect="3:2", brush=2, quality="draft")
    request = TextureRequest((Style(style_file("great-wave")),), settings, picture=wrapping)
    large = opened(engine.render(request).picture.data)
    assert difference(large.resize(wrapping.size), wrapping) < 12
    assert fine_detail(large) > 1.3 * fine_detail(wrapping.resize(large.size))
    assert max(jumps(large, axis)[0] for axis in (0, 1)) < 1.5


def test_the_seed_and_the_layers_change_it(api):
    usual, *others = (
        api.texture("poppies", size=64, aspect=1 / 16, steps=5, **options)
        for options in ({}, {"seed": 1}, {"layers": "relu1_1:1,relu2_1:3"})
    )

    assert usual.size == (4, 64)
    assert all(difference(usual, other) > 1 for other in others)


def test_wrong_settings_are_refused(api):
    with pytest.raises(RequestError, match="no layer called 'pool4'"):
        api.texture("poppies", layers="pool4")
    for aspect in ("wide", "1:0", "17:1", "-1:2"):
        with pytest.raises(ValueError, match="aspect"):
            api.texture("poppies", aspect=aspect)


@given(size=st.integers(64, 4096), quality=st.sampled_from(Quality), steps=st.none() | st.integers(1, 500))
def test_the_stages_climb_to_the_exact_size(size, quality, steps):
    plan = texture_plan(TextureSettings(size=size, quality=quality, steps=steps))

    sizes = np.array([stage.size for stage in plan])
    assert sizes[0] < 160
    assert sizes[-1] == size
    assert all(1 < ratio < 2.5 for ratio in sizes[1:] / sizes[:-1])
    assert all(stage.steps for stage in plan)
    assert not steps or abs(sum(stage.steps for stage in plan) - steps) < len(plan)
