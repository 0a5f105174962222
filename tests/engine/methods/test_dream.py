import pytest
import torch

from nst_engine import DreamRequest, DreamSettings, RequestError
from nst_engine.network.canvas import Canvas
from nst_engine.optimize.losses import ActivationLoss
from nst_engine.spec.plans import DREAM_LAYERS
from nst_engine.spec.settings import Depth
from tests.pictures import difference, fine_detail, half_hidden, opened, sample

PHOTO = sample((96, 64))
QUICK = {"size": 96, "steps": 10}


def features(network, picture, layer):
    return network.features(Canvas.of(picture, 96, torch.device("cpu")).pixels, [layer])[layer].rows


@pytest.mark.parametrize("depth", Depth)
def test_the_layers_activation_rises(api, ordinary, depth):
    dreamt = api.dream(PHOTO, depth=depth, **QUICK)

    before, after = (features(ordinary, each, DREAM_LAYERS[depth]).norm() for each in (PHOTO, dreamt))
    assert after > 1.3 * before


def test_one_channel_rises_most_even_if_it_was_off_everywhere(api, ordinary):
    before = features(ordinary, PHOTO, "relu5_3").mean(0)
    channel = int(before.argmin())

    after = features(ordinary, api.dream(PHOTO, layer="relu5_3", channel=channel, **QUICK), "relu5_3").mean(0)

    assert before[channel] == 0
    assert channel in (after - before).topk(3).indices


def test_intensity_takes_it_further_and_the_seed_elsewhere(api):
    faint, wild, again, other = (
        api.dream(PHOTO, depth="strokes", intensity=intensity, seed=seed, **QUICK)
        for intensity, seed in ((10, 0), (90, 0), (90, 0), (90, 1))
    )

    assert 0 < 3 * difference(faint, PHOTO) < difference(wild, PHOTO)
    assert difference(wild, again) == 0
    assert difference(wild, other) > 1


def test_tiles_dream_the_same_and_transparency_is_kept(api, monkeypatch):
    photo, options = half_hidden(sample((96, 64)), (0, 255, 0)), {"depth": "strokes", "size": 96, "steps": 4}
    whole = api.dream(photo, **options)
    monkeypatch.setattr("nst_engine.hardware.memory.CPU_TILE_SIDE", 48)

    assert difference(api.dream(photo, **options), whole) < 0.5 * difference(photo, whole)
    assert whole.getchannel("A").tobytes() == photo.getchannel("A").tobytes()


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"layer": "mixed4c"}, "Choose from: relu1_1"), ({"layer": "relu1_1", "channel": 64}, "from 0 to 63")],
)
def test_a_missing_layer_or_channel_is_refused(api, options, reason):
    with pytest.raises(RequestError, match=reason):
        api.dream(PHOTO, **options)


@pytest.mark.parametrize(("channel", "loss", "gradient"), [(None, -13, [-4, -6]), (1, -3, [0, -1])])
def test_the_loss_by_hand(channel, loss, gradient):
    term, rows = ActivationLoss(channel, torch.ones(1, 1)), torch.tensor([[2.0, 3]])

    assert term(rows) == loss
    assert term.pull(rows, torch.tensor(1.0)).tolist() == [gradient]


def test_a_dream_is_enlarged_as_it_is_with_new_detail_and_zoomed_into_to_go_deeper(api, engine):
    def again(size, **start):
        settings = DreamSettings(depth="strokes", size=size, steps=10)
        return opened(engine.render(DreamRequest(sample(), settings, **start)).picture.data)

    dreamt = api.dream(sample(), depth="strokes", **QUICK)

    large, deeper = again(192, picture=dreamt), again(96, draft=dreamt)

    assert difference(large.resize(dreamt.size), dreamt) < difference(PHOTO, dreamt) / 2
    assert fine_detail(large) > 2 * fine_detail(dreamt.resize(large.size))
    assert deeper.size == dreamt.size
    middle = dreamt.resize(dreamt.size, box=(18, 12, 78, 52))
    assert difference(deeper, middle) < difference(deeper, dreamt) / 2
