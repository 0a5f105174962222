"""The low-rank pairs of convolutions with which a CPU paints."""

import pytest
import torch

from nst_engine import load_image
from nst_engine.hardware.device import choose_device
from nst_engine.network.canvas import Canvas
from nst_engine.network.separable import separated
from nst_engine.network.vgg import VGG
from nst_engine.spec.layers import Network
from tests.engine.reference import torchvision_features

TOP = "relu4_2"


@pytest.fixture(scope="module")
def image():
    """A photo that the bases were not fitted to."""
    return Canvas.of(load_image("benchmarks/dog-and-woman.jpg", 96), 96, torch.device("cpu")).pixels


def error(found, expected):
    return float((found.float() - expected).norm() / expected.norm())


def test_the_pairs_give_similar_features_with_under_a_third_of_the_weights(ordinary, convolutions, image):
    found, expected = (each.features(image, [TOP])[TOP].maps for each in (ordinary.separable, ordinary))

    assert 0.9 < torch.cosine_similarity(found.flatten(), expected.flatten(), 0) < 0.999
    layers = list(zip(Network.VGG16.up_to([TOP]), convolutions, strict=False))
    split = sum(kernel.numel() for layer, pair in layers for kernel in separated(layer.name, *pair))
    assert split < sum(weight.numel() for _, (weight, _) in layers) / 3


@pytest.mark.parametrize("fast", [False, True], ids=["float32", "the CPU's fastest"])
def test_the_backward_pass_is_the_gradient_of_the_pairs(ordinary, convolutions, image, fast):
    def joined(layer, weight, bias):
        down, *across = separated(layer.name, weight, bias)
        return torch.einsum("okx,kiy->oiyx", across[0][:, :, 0], down[..., 0]) if across else down, bias

    whole = [joined(layer, *pair) for layer, pair in zip(Network.VGG16.layers, convolutions, strict=True)]
    pixels = image.clone().requires_grad_()
    (torchvision_features(Network.VGG16, whole, pixels)[TOP].square().sum() / 2).backward()
    network = (VGG(Network.VGG16, convolutions, choose_device("cpu")) if fast else ordinary).separable

    gradient = network.backward(list(network.forward(image, [TOP])), [(TOP, torch.clone)])

    assert error(gradient, pixels.grad) < (0.65 if fast else 0.02)


def test_other_weights_are_left_whole(convolutions):
    weight, bias = convolutions[1]

    assert len(separated("relu1_2", weight * 3, bias * 3)) == 2
    assert len(separated("relu1_2", weight, bias.roll(1))) == 1
