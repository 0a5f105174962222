"""The checks at start-up, in which a device has to agree with float32 on the CPU about a small picture."""

import copy

import torch
from torch import Tensor

from nst_engine.hardware.device import PLAIN_CPU
from nst_engine.hardware.memory import release_memory
from nst_engine.images.reading import load_image
from nst_engine.methods.painting.loss import balance, painting_terms
from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.methods.painting.target import STYLE_LAYERS, StyleTarget
from nst_engine.network.canvas import Canvas
from nst_engine.network.vgg import VGG
from nst_engine.optimize.graphs import Graphs
from nst_engine.optimize.moments import describe
from nst_engine.optimize.objective import Objective
from nst_engine.optimize.preconditioner import Preconditioner
from nst_engine.optimize.solver import LBFGS
from nst_engine.optimize.steps import complete
from nst_engine.spec.built_in import DEFAULT_PRESET, SAMPLE_PHOTO
from nst_engine.spec.schedule import DEEP, Stage
from nst_engine.spec.settings import DEFAULTS

TRIAL = Stage(size=96, steps=3, top=DEEP)
LOSS_TOLERANCE = 0.05
GRADIENT_TOLERANCE = 0.5  # Rounding flips some ReLUs and pooling choices, so it is only roughly the same.
SEPARABLE_TOLERANCE = 0.75  # Split convolutions round twice as often, and are off by about half.
REPLAY_TOLERANCE = 0.2  # of the distance moved


def arithmetic_fault(network: VGG, reference: VGG) -> str | None:
    """Say what is wrong with the network's loss or gradient, if anything is."""
    if network.device.ordinary == network.device and network.device.place == PLAIN_CPU.place:
        return None  # It is the reference itself.
    tolerance = GRADIENT_TOLERANCE
    if not network.device.is_gpu:
        network, reference, tolerance = network.separable, reference.separable, SEPARABLE_TOLERANCE
    (objective, image), (true_objective, true_image) = map(_trial, (network, reference))
    if network.device.fused and _reads_stale_memory(network, image):
        return "its convolutions let stale memory into their results"
    loss, gradient = complete(objective(image))
    true_loss, true_gradient = complete(true_objective(true_image))
    if not _error(loss, true_loss) < LOSS_TOLERANCE:
        return f"its loss was off by {_error(loss, true_loss):.0%}"
    if not _error(gradient, true_gradient) < tolerance:
        return f"its gradient was off by {_error(gradient, true_gradient):.0%}"
    return None


def replay_fault(network: VGG, graphs: Graphs) -> str | None:
    """Say what is wrong with steps that are replayed from a graph, if anything is.

    Another graph is destroyed first, as the cache will do, in case that frees memory which they share.
    """
    objective, image = _trial(network)
    guess = Preconditioner(image, torch.eye(3), boost=1.0)
    graphs.prepare(LBFGS(objective, image.clone(), 1, guess))
    direct = LBFGS(objective, image.clone(), TRIAL.steps, guess)
    replayed, replay = graphs.prepare(copy.deepcopy(direct))
    if not replay:
        return graphs.failure
    graphs.evict()
    release_memory(network.device)
    for _ in range(TRIAL.steps):
        complete(direct.step())
        replay()
    error = _error(replayed.image - image, direct.image - image)
    return None if error < REPLAY_TOLERANCE else f"a replayed step was off by {error:.0%}"


def _trial(network: VGG) -> tuple[Objective, Tensor]:
    """Return a small objective, and an image to try it on."""
    place, size = network.device.place, TRIAL.size
    photo, painting = (
        Canvas.of(load_image(path, size), size, place) for path in (SAMPLE_PHOTO, DEFAULT_PRESET.path)
    )
    style = StyleTarget.of(describe(network, painting, STYLE_LAYERS, size), network.device.dtype)
    study = PhotoStudy(1.0, *[photo.pixels.new_zeros(1, 1, 1, 1)] * 5)
    terms = painting_terms(
        network, photo, photo.pixels, [(photo, style, 1)], study, None, balance(DEFAULTS.strength, 1, TRIAL)
    )
    return Objective(network, photo, terms, size), photo.pixels * 0.8 + 0.1


def _reads_stale_memory(network: VGG, image: Tensor) -> bool:
    """Tell whether a forward pass depends on what its memory held before.

    torch has cuDNN add zero times the uninitialised output, which is harmless unless that is read and holds
    NaN. Each pass here leaves NaN in its maps, and the allocator hands the same blocks to the next.
    """
    sums = []
    for _ in range(3):
        trace = list(network.forward(image, [DEEP]))
        sums.append(sum(float(found.maps.sum(dtype=torch.float32)) for found in trace))
        while trace:
            trace.pop().maps.fill_(torch.nan)
    return not all(abs(total / sums[0] - 1) < 1e-3 for total in sums)


def _error(found: Tensor, expected: Tensor) -> float:
    return float((found.cpu() - expected.cpu()).norm() / expected.cpu().norm())
