"""The network on one device: the fast path if it passes its check, and the ordinary one to fall back on."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import torch

from nst_engine.device import Device
from nst_engine.errors import NotFinite, RenderError
from nst_engine.graphs import CudaCapture, Graphs
from nst_engine.memory import is_out_of_memory, release_memory
from nst_engine.networks import Network
from nst_engine.selfcheck import arithmetic_fault, replay_fault
from nst_engine.vgg import VGG, Convolutions

log = logging.getLogger(__name__)

_T = TypeVar("_T")


class Backend:
    @torch.inference_mode()
    def __init__(self, kind: Network, convolutions: Convolutions, device: Device) -> None:
        self._ordinary = self._network = VGG(kind, convolutions, device.ordinary)
        self._graphs: Graphs | None = None
        self._jobs = 0

        def try_arithmetic() -> str | None:
            self._network = VGG(kind, convolutions, device)
            return arithmetic_fault(self._network, self._ordinary)

        def try_graphs() -> str | None:
            self._graphs = Graphs(CudaCapture(device.place))
            return replay_fault(self._network, self._graphs)

        if replace(device, graphs=False) != device.ordinary and (fault := _fault_of(try_arithmetic)):
            log.warning("The fast path failed its check, so the engine uses plain float32: %s", fault)
            self._network = self._ordinary
        if device.graphs and (fault := _fault_of(try_graphs)):
            log.warning("CUDA graphs failed their check, so the engine runs without them: %s", fault)
            self._graphs = None

    @property
    def device(self) -> Device:
        """With the parts of the fast path that are in use."""
        return replace(self._network.device, graphs=self._graphs is not None and not self._graphs.failure)

    @torch.inference_mode()
    def run(self, job: Callable[[VGG, Graphs | None], _T], size: int) -> _T:
        """A job that overflows on the fast path is done again on the ordinary one."""
        self._jobs += 1
        try:
            try:
                # A job that is giving way to this one has its state in a graph.
                return job(self._network, self._graphs if self._jobs == 1 else None)
            except NotFinite:
                if self._network is self._ordinary:
                    raise
            log.warning("A loss was not finite, so the picture is being painted again in float32.")
            return job(self._ordinary, None)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise RenderError(f"The device ran out of memory at {size} pixels.") from error
        finally:
            self._jobs -= 1
            release_memory(self.device)


def _fault_of(check: Callable[[], str | None]) -> str | None:
    try:
        return check()
    except Exception as error:  # An operator may be missing from this build of torch, or fail in any way.
        return f"{type(error).__name__}: {error}".partition("\n")[0]
