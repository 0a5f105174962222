"""What is done to the ground before any step, and what is kept from one picture for the next."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from nst_engine.hardware.recent import Recent
from nst_engine.methods.painting.magnify import calmed
from nst_engine.methods.painting.people import people_maps
from nst_engine.methods.painting.planes import in_planes
from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.methods.painting.underpainting import Underpainting
from nst_engine.optimize.style import Blend
from tests.pictures import levels, sample


@given(reach=st.floats(2, 5), dark=st.floats(0.05, 0.4))
def test_planes_lose_specks_and_keep_edges(reach, dark):
    clean = torch.full((1, 3, 40, 60), dark)
    clean[..., 30:] += 0.4
    specked = clean.clone()
    specked[..., 20, 10] += 0.3

    assert (in_planes(specked, reach) - clean).abs().max() < 0.06


def test_enlarging_thins_new_paint_on_flat_parts_alone():
    small = torch.full((1, 3, 32, 64), 0.5)
    small[..., ::2, 32:] = 0.2

    paint = calmed(torch.ones(1, 3, 64, 128), torch.zeros(1, 3, 64, 128), small)

    assert paint[..., :48].max() < 0.25 and paint[..., 80:].min() > 0.99


def test_a_bright_sleeve_is_not_kept_as_skin():
    photo = torch.tensor([0.7, 0.5, 0.4]).view(1, 3, 1, 1).repeat(1, 1, 64, 64)
    photo[..., :8] = torch.tensor([0.8, 0.05, 0.1]).view(3, 1, 1)
    everywhere, nowhere = torch.ones(1, 1, 64, 64), torch.zeros(1, 1, 64, 64)

    skin, _, _ = people_maps(photo, PhotoStudy(1, everywhere, everywhere, nowhere, nowhere, nowhere))

    assert skin[..., :8].max() < 0.1 and skin[..., 8:].min() > 0.9


def test_strokes_on_a_blank_wall_do_not_follow_the_networks_grid(api, monkeypatch):
    def grid():
        """How far the mean of each place in a cell of 4×4 pixels strays from the others."""
        picture = api.stylize(
            Image.new("RGB", (128, 128), "steelblue"), "starry-night", size=128, quality="draft"
        )
        return levels(picture.convert("RGB")).mean(2).reshape(32, 4, 32, 4).mean((0, 2)).std()

    rough = grid()
    monkeypatch.setattr(Underpainting, "roughen", lambda *_: None)
    monkeypatch.setattr("nst_engine.methods.painting.underpainting.SEED_NOISE", 0)

    assert rough < grid() / 2


def test_a_style_is_measured_once_and_gives_the_same_picture_again(api, monkeypatch):
    options = {"size": 64, "quality": "draft", "brush": 1.23}
    first = api.stylize(sample(), "poppies", **options)
    monkeypatch.setattr(Blend, "moments", lambda *_: pytest.fail("The style was measured again."))

    assert api.stylize(sample(), "poppies", **options) == first
    with pytest.raises(pytest.fail.Exception):
        api.stylize(sample(), "poppies", **options | {"brush": 1.24})


@given(keys=st.lists(st.integers(0, 5)), limit=st.integers(1, 4))
def test_a_value_is_made_again_only_after_enough_others(keys, limit):
    recent = Recent(limit)
    for at, key in enumerate(keys):
        kept = list(dict.fromkeys(reversed(keys[:at])))[:limit]

        assert (recent.get(key, lambda at=at: at) == at) == (key not in kept)
