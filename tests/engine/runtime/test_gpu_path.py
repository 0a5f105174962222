"""The parts of the engine that a GPU relies on. All but the last test run without one."""

import weakref
from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch
from torch.utils._pytree import tree_leaves

import nst_engine
from nst_engine import Engine, Quality, RenderError, Settings
from nst_engine.hardware import memory
from nst_engine.hardware.device import Device, available_devices, choose_device
from nst_engine.methods.painting.likeness import Likeness
from nst_engine.methods.painting.loss import balance, painting_terms
from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.methods.painting.target import STYLE_LAYERS, StyleTarget
from nst_engine.network.canvas import Canvas
from nst_engine.network.vgg import VGG
from nst_engine.optimize import graphs
from nst_engine.optimize.moments import describe
from nst_engine.optimize.objective import Objective
from nst_engine.optimize.preconditioner import Preconditioner
from nst_engine.optimize.solver import LBFGS
from nst_engine.optimize.steps import complete
from nst_engine.runtime.backend import Backend
from nst_engine.spec.built_in import style_file
from nst_engine.spec.layers import Network
from nst_engine.spec.schedule import Stage
from tests.engine.calls import paint
from tests.engine.recording import Recording, capture
from tests.pictures import difference, half_hidden, levels, sample

FLOAT32 = Device(torch.device("cpu"), torch.float32, "test")
# Emulated bfloat16 is very slow, so it stands for the fast path only where there are no 8-bit convolutions.
FAST = replace(FLOAT32, int8=True) if choose_device("cpu").int8 else replace(FLOAT32, dtype=torch.bfloat16)
SMALL = Settings(quality=Quality.DRAFT, size=64)
STARRY, WAVE = ([(style_file(name), 1)] for name in ("starry-night", "great-wave"))


@pytest.fixture
def engine_on(monkeypatch, weights):
    def engine_on(device, capture=capture):
        monkeypatch.setattr("nst_engine.engine.choose_device", lambda _: device)
        monkeypatch.setattr("nst_engine.runtime.backend.CudaCapture", lambda _: capture)
        return Engine(weights=weights)

    return engine_on


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("tile_side", [1000, 64], ids=["whole", "tiled"])
def test_a_whole_step_stays_on_the_device(convolutions, dtype, tile_side):
    """Tensors on the meta device have no values, so any wait for a GPU would raise here."""
    network = VGG(Network.VGG16, convolutions, Device(torch.device("meta"), dtype, "test"))
    photo = Canvas.of(half_hidden(sample(), (0, 0, 0)), 96, network.device.place)
    style = StyleTarget.of(describe(network, photo, STYLE_LAYERS, tile_side), dtype)
    study, likeness = PhotoStudy(1, *[photo.alpha] * 5), Likeness(*[photo.alpha] * 3, None, 0, None, 0, 0)
    weights = balance(50, 1, Stage(96, 1, "relu4_2"))
    terms = painting_terms(network, photo, photo.pixels, [(photo, style, 1)] * 2, study, likeness, weights)
    objective = Objective(network, photo, terms, tile_side)
    solver = LBFGS(
        objective, photo.pixels.clone(), 5, Preconditioner(photo.pixels, torch.eye(3), boost=1, blur=1)
    )

    complete(solver.step())  # The first one moves the weights there.

    with Recording() as recording:
        complete(solver.step())

    tensors = [each for each in tree_leaves(recording.calls) if isinstance(each, torch.Tensor)]
    assert len(tensors) > 100
    assert {tensor.device.type for tensor in tensors} == {"meta"}


def test_a_graph_from_one_job_paints_the_next_exactly(engine_on):
    captured = []
    replaying = engine_on(replace(FLOAT32, graphs=True), lambda step: captured.append(step) or capture(step))
    paint(replaying, sample(), STARRY, SMALL)
    at_start, other = len(captured), sample().rotate(180)
    settings = SMALL.model_copy(update={"strength": 80, "seed": 3})

    picture = paint(replaying, other, WAVE, settings)

    assert replaying.device.graphs
    assert len(captured) == at_start
    assert difference(picture, paint(engine_on(FLOAT32), other, WAVE, settings)) == 0


def test_a_photo_of_a_new_shape_needs_a_graph_only_for_its_last_stage(engine_on):
    captured = []
    replaying = engine_on(replace(FLOAT32, graphs=True), lambda step: captured.append(step) or capture(step))
    settings = Settings(quality=Quality.DRAFT, size=160)
    paint(replaying, sample((160, 80)), STARRY, settings)
    at_start = len(captured)

    picture = paint(replaying, sample((160, 77)), STARRY, settings)

    assert (picture.size, len(captured)) == ((160, 77), at_start + 1)


@pytest.mark.parametrize(
    "call",
    [
        lambda style: nst_engine.texture(style, size=64, steps=4, tileable=True),
        lambda style: nst_engine.stylize(
            sample(), style, size=64, classic=True, steps=4, optimizer="descent"
        ),
    ],
    ids=["texture", "descent"],
)
def test_the_other_methods_replay_exactly_too(engine_on, monkeypatch, call):
    captured, pictures = [], []
    replaying = engine_on(replace(FLOAT32, graphs=True), lambda step: captured.append(step) or capture(step))
    at_start = len(captured)

    for engine, style in (
        (replaying, "poppies"),
        (replaying, "great-wave"),
        (engine_on(FLOAT32), "great-wave"),
    ):
        monkeypatch.setattr("nst_engine.api._shared_engine", lambda *_, engine=engine: engine)
        pictures.append(call(style))

    assert len(captured) == at_start + 1
    assert difference(*pictures[1:]) == 0


def test_a_job_that_gives_way_keeps_its_graph_to_itself(engine_on):
    engine, passed = engine_on(replace(FLOAT32, graphs=True)), []

    def give_way(progress):
        if progress.fraction > 0.5 and not passed:
            passed.append(paint(engine, sample(), WAVE, SMALL))

    disturbed = paint(engine, sample(), STARRY, SMALL, on_progress=give_way)

    assert passed
    assert difference(disturbed, paint(engine, sample(), STARRY, SMALL)) == 0


def test_the_cache_drops_the_graph_that_was_used_longest_ago(monkeypatch):
    monkeypatch.setattr(graphs, "MAX_GRAPHS", 2)
    monkeypatch.setattr(graphs, "MAX_BYTES", 10_000)
    captured = []
    cache = graphs.Graphs(lambda step: captured.append(length) or step)

    for length in (1, 2, 1, 3, 1, 2, 400, 399, 5000):  # A solver takes 20 bytes for each value.
        cache.prepare(LBFGS(None, torch.zeros(length), 1, None))

    assert captured == [1, 2, 3, 2, 400, 399]
    assert len(cache) == 1


def test_graphs_share_a_pool_only_while_one_of_them_lives(monkeypatch):
    class Graph:
        def pool(self):
            return self.own

        def replay(self):
            pass

    def capturing(graph, pool, *_, **__):
        graph.own = pool or len(pools) + 1
        pools.append(graph.own)
        return nullcontext()

    pools = []
    stand_ins = {
        "CUDAGraph": Graph,
        "graph": capturing,
        "stream": nullcontext,
        "Stream": str,
        "synchronize": str,
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    cache = graphs.Graphs(graphs.CudaCapture(torch.device("cuda:0")))
    monkeypatch.setattr(graphs, "complete", lambda _: None)

    for length in (1, 2, None, 3):
        cache.prepare(LBFGS(None, torch.zeros(length), 1, None)) if length else cache.clear()

    assert pools == [1, 1, 3]


def breaks_when_another_is_destroyed():
    """A capture whose graphs share a workspace that any of them frees, as cuBLAS's did before torch 2.16."""
    freed = []

    def faulty(step):
        replay = capture(step)

        def unless_freed():
            return freed or replay()

        weakref.finalize(unless_freed, freed.append, True)
        return unless_freed

    return faulty


def refuses(step):
    raise RuntimeError("operation not permitted when stream is capturing")


@pytest.mark.parametrize(
    ("faulty", "reason"),
    [
        (refuses, "not permitted"),
        (lambda _: lambda: None, "off by 100%"),
        (breaks_when_another_is_destroyed(), "off by 100%"),
    ],
    ids=["fails", "wrong", "after an eviction"],
)
def test_graphs_that_fail_their_check_are_left_out(engine_on, caplog, faulty, reason):
    engine = engine_on(replace(FLOAT32, graphs=True), faulty)

    assert reason in caplog.text
    assert "graphs" not in str(engine.device)
    assert levels(paint(engine, sample(), STARRY, SMALL)).std() > 20


def test_a_capture_that_fails_later_does_not_fail_the_job(engine_on, caplog):
    captures = [capture]
    engine = engine_on(replace(FLOAT32, graphs=True), lambda step: captures[-1](step))
    captures.append(refuses)

    assert levels(paint(engine, sample((64, 32)), STARRY, SMALL)).std() > 20
    assert "could not be captured" in caplog.text
    assert not engine.device.graphs


@pytest.mark.parametrize(
    "fault", [lambda gradient: -gradient, lambda gradient: gradient.missing], ids=["wrong", "fails"]
)
def test_arithmetic_that_fails_its_check_gives_way_to_float32(convolutions, monkeypatch, caplog, fault):
    assert Backend(Network.VGG16, convolutions, FAST).device == FAST
    break_the_fast_path(monkeypatch, fault)

    assert Backend(Network.VGG16, convolutions, FAST).device == FLOAT32
    assert f"{FAST} failed its check" in caplog.text


def test_without_fused_convolutions_the_rest_of_the_fast_path_is_kept(convolutions, caplog):
    assert Backend(Network.VGG16, convolutions, replace(FAST, fused=True)).device == FAST
    assert "fused convolutions) failed its check" in caplog.text


@pytest.mark.parametrize("reads_it", [False, True])
def test_fused_convolutions_are_left_out_if_they_read_stale_memory(convolutions, monkeypatch, reads_it):
    freed = {}

    def fused(maps, weight, bias, stride, padding, *_):
        """As on a card, each layer gets back the block that it had last time."""
        result = torch.conv2d(maps, weight, bias, stride, padding)
        stale = freed.get((id(weight), result.shape), 0) if reads_it else 0
        freed[id(weight), result.shape] = result = (result + 0 * stale).nan_to_num().relu()
        return result

    monkeypatch.setattr(torch, "cudnn_convolution_relu", fused)

    assert Backend(Network.VGG16, convolutions, replace(FLOAT32, fused=True)).device.fused != reads_it


def test_a_gpu_like_apples_that_fails_its_check_gives_way_to_the_cpu(engine_on, engine, caplog):
    """The meta device stands in for it: it runs every operator, and can give no number back."""
    fallen = engine_on(Device(torch.device("meta"), torch.float32, "Apple GPU"))

    assert "Apple GPU, float32) failed its check" in caplog.text
    assert difference(paint(fallen, sample(), STARRY, SMALL), paint(engine, sample(), STARRY, SMALL)) == 0


def break_the_fast_path(monkeypatch, fault):
    backward = VGG.backward

    def faulty(self, *arguments):
        gradient = backward(self, *arguments)
        return fault(gradient) if self.device == FAST else gradient

    monkeypatch.setattr(VGG, "backward", faulty)


def test_an_overflow_on_the_fast_path_is_painted_again_in_float32(engine_on, monkeypatch, caplog):
    engine, expected = engine_on(FAST), paint(engine_on(FLOAT32), sample(), STARRY, SMALL)
    break_the_fast_path(monkeypatch, lambda gradient: gradient * torch.inf)

    assert difference(paint(engine, sample(), STARRY, SMALL), expected) == 0
    assert "painted again in float32" in caplog.text


def test_an_overflow_in_float32_too_gives_an_error_and_no_picture(engine, monkeypatch):
    monkeypatch.setattr("nst_engine.methods.painting.loss.STYLE", float("inf"))

    with pytest.raises(RenderError, match="not finite"):
        paint(engine, sample(), STARRY, SMALL)


def test_tiles_shrink_with_a_cards_free_memory(monkeypatch):
    card, image = (
        Device(torch.device("cuda:0"), torch.float16, "test"),
        torch.empty(1, 3, 4096, 4096, device="meta"),
    )

    def side(gigabytes):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (gigabytes * 2**30, None))
        return memory.tile_side(card, image)

    assert [side(gigabytes) for gigabytes in (80, 4.5, 2.5, 1)] == [1024, 1024, 512, 256]


@pytest.mark.skipif("cuda:0" not in available_devices(), reason="there is no CUDA device")
def test_a_real_card_passes_its_checks_and_paints_as_the_cpu_does(engine, weights, caplog):
    card, settings = Engine("cuda", weights), Settings(size=256)

    first, second = (paint(card, sample(), WAVE, settings) for _ in range(2))

    assert not caplog.text
    assert card.device.graphs
    assert difference(first, second) == 0
    assert difference(first.reduce(8), paint(engine, sample(), WAVE, settings).reduce(8)) < 20
