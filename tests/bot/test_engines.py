import asyncio

import pytest

from bot.engines import local
from bot.engines.protocol import Survey
from tests.contract import Contract
from tests.host import eventually


class TestLocalEngine(Contract):
    @pytest.fixture
    async def engine(self, weights):
        engine = local.local_engine("cpu", weights)
        await engine.start()
        yield engine
        await engine.close()


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["auto"], [("auto", 1), ("cuda:1", 1), ("cuda:3", 1)]),
        (["cuda:1"], [("cuda:1", 1)]),
        (["cpu", "cuda:0", "cpu"], [("cpu", 2), ("cuda:0", 1), ("cpu", 2)]),
    ],
)
async def test_there_is_an_engine_for_each_card_and_cpu_engines_divide_the_cores(
    monkeypatch, names, expected
):
    async def three_cards():
        return Survey(["cuda:0", "cuda:1", "cuda:3"], None)

    monkeypatch.setattr(local, "survey", three_cards)
    reports = []

    running = asyncio.create_task(local.LocalFleet(names, None, "vgg16").run(reports.append))
    await eventually(lambda: reports)
    running.cancel()

    assert [(engine._load.device, engine._load.sharing) for engine in reports[-1]] == expected
