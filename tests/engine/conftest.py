import pytest

from nst_engine import Engine
from nst_engine.weights import load_convolutions


@pytest.fixture(scope="session")
def convolutions(weights):
    return load_convolutions(weights)


@pytest.fixture(scope="session")
def engine(weights):
    return Engine("cpu", weights)
