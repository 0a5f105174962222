from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from nst_engine import PRESETS, load_image
from nst_engine.hardware.device import Device, available_devices, choose_device
from nst_engine.methods.painting.loss import Balance, balance, painting_terms
from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.methods.painting.target import STYLE_LAYERS, StyleTarget
from nst_engine.network.canvas import Canvas
from nst_engine.network.vgg import VGG
from nst_engine.optimize.losses import ToneLoss
from nst_engine.optimize.moments import describe, gram
from nst_engine.optimize.objective import Objective
from nst_engine.optimize.steps import complete
from nst_engine.optimize.tiles import split
from nst_engine.optimize.windows import Windows
from nst_engine.segmentation.segmenter import Regions
from nst_engine.spec.layers import Network
from nst_engine.spec.schedule import Stage
from tests.engine.reference import Reference
from tests.pictures import half_hidden, sample

CPU = torch.device("cpu")
DEEP = Balance(style=2.3, content=0.02, smoothness=1, face=3, tone=0)
SHALLOW = Balance(style=2.3, content=0, smoothness=2, face=3, tone=0)
FACES = torch.tensor([[[[0, 1, 0.5], [0, 0.2, 0]]]])
SHALLOW_LAYERS = list(STYLE_LAYERS)[:3]
UNTILED = 10_000
# In fewer bits, rounding flips some ReLUs and pooling choices, so the gradient is only roughly the same.
TOLERANCES = {  # of the loss, of the gradient
    torch.float32: (1e-3, 0.02),
    torch.float16: (0.005, 0.1),
    torch.bfloat16: (0.02, 0.25),
    torch.int8: (0.03, 0.35),
}


@pytest.fixture(scope="module")
def reference(weights):
    return Reference(weights)


@pytest.fixture(scope="module", params=["float32", "float16", "bfloat16", "int8", "cuda:0", "mps"])
def network(request, convolutions):
    if "float" in request.param:
        return VGG(Network.VGG16, convolutions, Device(CPU, getattr(torch, request.param), "test"))
    name = request.param.replace("int8", "cpu")
    if name not in available_devices():
        pytest.skip(f"there is no {name} device")
    if name == "cpu" and not choose_device(name).int8:
        pytest.skip("this CPU has no AVX2")
    return VGG(Network.VGG16, convolutions, choose_device(name))


def pictures(size, transparent, place=CPU):
    """A photo and a painting."""
    both = [sample(), load_image(PRESETS[0].path)]
    return [Canvas.of(half_hidden(each, (0, 255, 0)) if transparent else each, size, place) for each in both]


def noisy(photo):
    noise = torch.randn(photo.pixels.shape, generator=torch.Generator().manual_seed(0))
    return (photo.pixels + 0.05 * noise.to(photo.pixels.device)).clamp(0, 1)


def objective_of(network, photo, painting, terms, tile_side):
    style = describe(network, painting, STYLE_LAYERS if terms.content else SHALLOW_LAYERS, tile_side)
    targets, faces = [(photo, StyleTarget.of(style, network.device.dtype), 1)], FACES.to(network.device.place)
    study = PhotoStudy(1, *[torch.zeros_like(faces)] * 3, faces, torch.zeros_like(faces))
    return Objective(
        network, photo, painting_terms(network, photo, photo.pixels, targets, study, None, terms), tile_side
    )


def error(found, expected):
    return float((found.cpu() - expected).norm() / expected.norm())


@pytest.mark.parametrize(
    ("size", "terms", "transparent"),
    [(96, DEEP, False), (77, SHALLOW, False), (90, DEEP, True)],
    ids=["deep", "shallow", "transparent"],
)
def test_the_fast_path_agrees_with_plain_autograd(network, reference, size, terms, transparent):
    photo, painting = pictures(size, transparent, network.device.place)
    loss, gradient = complete(objective_of(network, photo, painting, terms, UNTILED)(noisy(photo)))

    photo, painting = pictures(size, transparent)
    depth = 4 if terms.content else 3
    true_loss, true_gradient = reference.loss_and_gradient(noisy(photo), photo, FACES, painting, terms, depth)
    loss_tolerance, gradient_tolerance = TOLERANCES[
        torch.int8 if network.device.int8 else network.device.dtype
    ]
    assert error(loss, true_loss) < loss_tolerance
    assert error(gradient, true_gradient) < gradient_tolerance


@settings(max_examples=5)
@given(
    size=st.integers(100, 140),
    side=st.integers(50, 70),
    terms=st.sampled_from([DEEP, SHALLOW]),
    transparent=st.booleans(),
)
def test_tiles_give_the_untiled_loss_and_gradient(ordinary, size, side, terms, transparent):
    photo, painting = pictures(size, transparent)
    tiled, whole = (objective_of(ordinary, photo, painting, terms, each) for each in (side, UNTILED))

    (loss, gradient), (true_loss, true_gradient) = (
        complete(tiled(noisy(photo))),
        complete(whole(noisy(photo))),
    )

    assert (tiled.tiled, whole.tiled) == (True, False)
    assert error(loss, true_loss) < 1e-3
    assert error(gradient, true_gradient) < 0.005


@given(height=st.integers(2, 900), width=st.integers(2, 900), side=st.integers(64, 640))
def test_every_pixel_belongs_to_exactly_one_tile(height, width, side):
    owners = torch.zeros(1, 1, height, width)

    for tile in split(owners, Network.VGG16, SHALLOW_LAYERS, side):
        tile.crop(owners).add_(tile.own(torch.ones_like(owners)))

    assert (owners == 1).all()


def test_features_are_channels_last_in_the_devices_format_and_stop_at_the_last_layer_used(network):
    found = list(network.forward(torch.rand(1, 3, 32, 48, device=network.device.place), ["relu2_1"]))

    assert [each.name for each in found] == ["relu1_1", "relu1_2", "relu2_1"]
    assert found[-1].maps.is_contiguous(memory_format=torch.channels_last)
    assert (found[-1].rows.shape, found[-1].rows.dtype) == ((16 * 24, 128), network.device.dtype)


def test_a_faint_photo_is_held_more_firmly(ordinary):
    photos = (sample(), sample().point(lambda level: 100 + level / 5))

    usual, firm = (
        balance(
            50,
            PhotoStudy.of(ordinary, photo, Regions(*[FACES] * 5, False)).softness,
            Stage(128, 1, "relu4_2"),
        )
        for photo in photos
    )

    assert firm.content > 1.3 * usual.content


def test_two_regions_pull_each_towards_its_own_style_however_they_are_tiled(ordinary):
    photo, starry = pictures(96, transparent=False)
    wave = Canvas.of(load_image(PRESETS[1].path), 96, CPU)
    left = (torch.arange(96) < 48).float().expand(1, 1, 64, 96)
    study = PhotoStudy(1, *[torch.zeros(1, 1, 1, 1)] * 5)

    def gradient(tile_side, *regions):
        targets = [
            (
                replace(photo, alpha=share),
                StyleTarget.of(describe(ordinary, each, SHALLOW_LAYERS, 96), torch.float32),
                1,
            )
            for share, each in regions
        ]
        terms = painting_terms(ordinary, photo, photo.pixels, targets, study, None, SHALLOW)
        return complete(Objective(ordinary, photo, terms, tile_side)(photo.pixels))[1]

    both = gradient(UNTILED, (left, starry), (1 - left, wave))

    assert error(gradient(48, (left, starry), (1 - left, wave)), both) < 0.005
    assert error(both[..., :24], gradient(UNTILED, (left, starry))[..., :24]) < 0.01
    assert error(both[..., :24], gradient(UNTILED, (left, wave))[..., :24]) > 0.5


@given(height=st.integers(2, 60), width=st.integers(2, 60), seed=st.integers(0, 99))
def test_the_tone_losss_gradient_is_autograds_and_is_zero_where_nothing_is_kept(height, width, seed):
    image, ground, kept = torch.rand(3, 1, 3, height, width, generator=torch.Generator().manual_seed(seed))
    kept = kept[:, :1].round()
    term, gradient = ToneLoss(ground, kept, 45, Windows(ground, 0.05)), torch.zeros_like(image)

    term(image.requires_grad_(), gradient).backward()

    torch.testing.assert_close(gradient.detach(), image.grad)
    assert not (gradient * (1 - kept)).any()


@given(positions=st.integers(1, 3000), channels=st.integers(1, 16))
def test_gram_counts_every_position_once(positions, channels):
    features = torch.rand(positions, channels, generator=torch.Generator().manual_seed(positions))

    torch.testing.assert_close(gram(features), features.T @ features / positions)


def test_gram_does_not_overflow_float16():
    features = torch.full((50_000, 2), 100, dtype=torch.float16)

    torch.testing.assert_close(gram(features), torch.full((2, 2), 1e4), rtol=0.002, atol=0)
