import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nst_engine import PRESETS, load_image
from nst_engine.canvas import Canvas
from nst_engine.device import Device, available_devices, choose_device
from nst_engine.losses import gram
from nst_engine.objective import Balance, Objective, balance, softness
from nst_engine.vgg import VGG
from tests.engine.reference import Reference
from tests.pictures import half_hidden, sample

CPU = torch.device("cpu")
BALANCE = Balance(style=2.3, content=0.02)
# In bfloat16, rounding flips some ReLUs and pooling choices, so the gradient is only roughly the same.
TOLERANCES = {torch.float32: (1e-3, 0.02), torch.bfloat16: (0.02, 0.25)}  # of the loss, of the gradient


@pytest.fixture(scope="module")
def reference(weights):
    return Reference(weights)


@pytest.fixture(scope="module", params=["float32", "bfloat16", "cuda:0", "mps"])
def network(request, convolutions):
    if request.param in ("float32", "bfloat16"):
        return VGG(convolutions, Device(CPU, getattr(torch, request.param), "test"))
    if request.param not in available_devices():
        pytest.skip(f"there is no {request.param} device")
    return VGG(convolutions, choose_device(request.param))


@pytest.mark.parametrize(
    ("size", "depth", "transparent"), [(96, 5, False), (77, 4, False), (90, 5, True)], ids=str
)
def test_the_fast_path_agrees_with_plain_autograd(network, reference, size, depth, transparent):
    pictures = [sample(), load_image(PRESETS[0].path)]
    if transparent:
        pictures = [half_hidden(picture, (0, 255, 0)) for picture in pictures]
    photo, painting = (Canvas.of(picture, size, CPU) for picture in pictures)
    noise = torch.randn(photo.pixels.shape, generator=torch.Generator().manual_seed(0))
    image = (photo.pixels + 0.05 * noise).clamp(0, 1)
    place = network.device.place

    objective = Objective(network, *(Canvas.of(picture, size, place) for picture in pictures), BALANCE, depth)
    loss, gradient = objective(image.to(place))

    true_loss, true_gradient = reference.loss_and_gradient(image, photo, painting, BALANCE, depth)
    loss_tolerance, gradient_tolerance = TOLERANCES[network.device.dtype]
    assert float(loss) == pytest.approx(float(true_loss), rel=loss_tolerance)
    assert (gradient.cpu() - true_gradient).norm() / true_gradient.norm() < gradient_tolerance


def test_features_are_channels_last_in_the_devices_format_and_stop_at_the_last_layer_used(network):
    image = torch.rand(1, 3, 32, 48, device=network.device.place)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        features = network.features(image, ["relu2_1"])["relu2_1"]

    assert features.shape == (16 * 24, 128)
    assert features.is_contiguous()
    assert features.dtype == network.device.dtype
    assert not features.requires_grad
    assert [event.name for event in profile.events()].count("aten::conv2d") == 3


def test_a_faint_photo_is_held_more_firmly(network):
    clear = Canvas.of(sample(), 128, network.device.place)
    faint = Canvas(0.4 + clear.pixels / 5, None)

    usual, firm = (balance(50, softness(network, photo), 128).content for photo in (clear, faint))
    assert firm > 1.5 * usual


@given(positions=st.integers(1, 3000), channels=st.integers(1, 16))
def test_gram_counts_every_position_once(positions, channels):
    features = torch.rand(positions, channels, generator=torch.Generator().manual_seed(positions))

    torch.testing.assert_close(gram(features), features.T @ features / positions)
