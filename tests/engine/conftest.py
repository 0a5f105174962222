import pytest
import torch

from nst_engine import Engine
from nst_engine.device import Device
from nst_engine.vgg import VGG
from nst_engine.weights import load_convolutions


@pytest.fixture(scope="session")
def convolutions(weights):
    return load_convolutions(weights)


@pytest.fixture(scope="session")
def ordinary(convolutions):
    return VGG(convolutions, Device(torch.device("cpu"), torch.float32, "test"))


@pytest.fixture(scope="session")
def engine(weights):
    return Engine("cpu", weights)
