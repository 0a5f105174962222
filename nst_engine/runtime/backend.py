"""The network on one device: the fastest form that passes its checks, and float32 to fall back on."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch

from nst_engine.errors import NotFinite, RenderError, SetupError
from nst_engine.hardware.device import PLAIN_CPU, Device, fallbacks
from nst_engine.hardware.memory import FRUGAL_TILE_SIDES, is_out_of_memory, release_memory
from nst_engine.network.vgg import VGG, Convolutions
from nst_engine.optimize.graphs import CudaCapture, Graphs
from nst_engine.optimize.stages import Resources, StyleCache
from nst_engine.optimize.steps import Steps
from nst_engine.runtime.selfcheck import arithmetic_fault, replay_fault
from nst_engine.segmentation.segmenter import Segmenter
from nst_engine.spec.layers import Network

log = logging.getLogger(__name__)


class Backend:
    @torch.inference_mode()
    def __init__(self, kind: Network, convolutions: Convolutions, device: Device) -> None:
        """Run the checks. Raises `SetupError` if the device cannot compute the loss in any form."""
        reference = VGG(kind, convolutions, PLAIN_CPU)
        for candidate in fallbacks(device):
            self._network = VGG(kind, convolutions, candidate)
            if not (fault := _fault_of(partial(arithmetic_fault, self._network, reference))):
                break
            log.warning("%s failed its check, so the engine tries a plainer way: %s", candidate, fault)
        else:
            raise SetupError(f"{device} computes wrongly, even in float32: {fault}. Try another device.")
        plain = candidate.ordinary
        self._ordinary = self._network if candidate == plain else VGG(kind, convolutions, plain)
        self._graphs = Graphs(CudaCapture(candidate.place)) if candidate.graphs else None
        if self._graphs is not None and (
            fault := _fault_of(partial(replay_fault, self._network, self._graphs))
        ):
            log.warning("CUDA graphs failed their check, so the engine runs without them: %s", fault)
            self._graphs = None
        self._styles = StyleCache()
        self._jobs = 0

    @property
    def device(self) -> Device:
        """The device, with the parts of the fast path that are in use."""
        return replace(self._network.device, graphs=self._graphs is not None and not self._graphs.failure)

    def run[T](
        self, method: Callable[[Resources], Steps[T]], segmenter: Segmenter, frugal: bool = False
    ) -> Steps[T]:
        """Run a method. If it overflows it starts again in float32, and out of memory, in smaller tiles."""
        smaller = iter(FRUGAL_TILE_SIDES)
        graphs = None if self._jobs else self._graphs  # A paused job has its state in a graph.
        resources = Resources(self._network, segmenter, graphs, styles=self._styles)
        if frugal:
            resources = replace(resources, graphs=None, largest_tile=next(smaller))
        self._jobs += 1
        try:
            while True:
                try:
                    return (yield from method(resources))
                except NotFinite:
                    if resources.network is self._ordinary:
                        raise
                    log.warning("A loss was not finite, so the picture is being painted again in float32.")
                    resources = replace(resources, network=self._ordinary, graphs=None)
                except (RuntimeError, MemoryError) as error:
                    if not is_out_of_memory(error):
                        raise
                    if not (side := next(smaller, None)):
                        raise RenderError("The device ran out of memory. Try a smaller size.") from None
                    log.warning(
                        "Memory ran out, so the picture is being painted again in tiles of %d px.", side
                    )
                    resources = replace(resources, graphs=None, largest_tile=side)
                if graphs is not None:
                    graphs.clear()
                self._styles.targets.clear()
                release_memory(self.device)
        finally:
            self._jobs -= 1
            release_memory(self.device)


def _fault_of(check: Callable[[], str | None]) -> str | None:
    try:
        return check()
    except Exception as error:  # An operator may be missing from this build of torch, or fail in any way.
        if is_out_of_memory(error):  # Another program has the card for now, which is no fault of the path.
            raise
        return f"{type(error).__name__}: {error}".partition("\n")[0]
