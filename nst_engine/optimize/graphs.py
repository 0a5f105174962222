"""Replaying the solver's step as a CUDA graph. At small sizes, launching its kernels is most of its time.

A graph is tied to the addresses that it was captured with. So each one owns a copy of a solver, and a later
solver of the same shape has its numbers loaded into that copy.
"""

import copy
import logging
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from weakref import WeakSet

import torch
from torch import Tensor

from nst_engine.hardware.memory import is_out_of_memory
from nst_engine.network.vgg import VGG
from nst_engine.optimize.solver import Solver
from nst_engine.optimize.steps import complete

log = logging.getLogger(__name__)

MAX_GRAPHS = 48  # the four stages of the commonest shapes of photo, with skin and without
MAX_BYTES = 2**30  # of their solvers' tensors

Replay = Callable[[], None]


class CudaCapture:
    """Runs a step once, records it, and returns a function that runs it again."""

    def __init__(self, place: torch.device) -> None:
        self._place = place
        self._stream = torch.cuda.Stream(place)  # type: ignore[no-untyped-call]
        self._alive = WeakSet[torch.cuda.CUDAGraph]()  # Held weakly, so that the cache alone keeps them.

    def __call__(self, step: Replay) -> Replay:
        graph = torch.cuda.CUDAGraph()
        torch.cuda.synchronize(self._place)
        with torch.cuda.stream(self._stream):
            step()  # cuDNN and cuBLAS set themselves up on first use, which cannot be captured.
            # Graphs can share their scratch memory: they run one at a time, and leave no result in it.
            pool = next((other.pool() for other in self._alive), None)
            # This first empties the allocator's cache, which a capture can neither use nor free.
            with torch.cuda.graph(graph, pool, self._stream, capture_error_mode="thread_local"):
                step()
        self._alive.add(graph)
        return graph.replay


@dataclass(frozen=True)
class _Captured:
    solver: Solver
    step: Replay
    size: int  # in bytes


class Graphs:
    """Caches the graphs of the shapes that were used last. `capture` may run the step that it is given."""

    def __init__(self, capture: Callable[[Replay], Replay]) -> None:
        self._capture = capture
        self._cache: OrderedDict[tuple[object, ...], _Captured] = OrderedDict()
        self.failure: str | None = None

    def __len__(self) -> int:
        return len(self._cache)

    def clear(self) -> None:
        self._cache.clear()

    def evict(self) -> None:
        """Destroy the graph that was used longest ago."""
        self._cache.popitem(last=False)

    def prepare(self, solver: Solver) -> tuple[Solver, Replay | None]:
        """Return a solver in this one's state, and a replay of its step. With no graph, return it alone."""
        parts = list(_parts(solver))
        tensors = [part for part in parts if isinstance(part, Tensor)]
        shape = tuple((part.shape, part.dtype) if isinstance(part, Tensor) else part for part in parts)
        captured = self._cache.get(shape) or self._add(shape, solver, sum(each.nbytes for each in tensors))
        if not captured:
            return solver, None
        self._cache.move_to_end(shape)
        owned = (part for part in _parts(captured.solver) if isinstance(part, Tensor))
        for own, given in zip(owned, tensors, strict=True):
            own.copy_(given)
        return captured.solver, captured.step

    def _add(self, shape: tuple[object, ...], solver: Solver, size: int) -> _Captured | None:
        if self.failure or size > MAX_BYTES:
            return None
        while len(self) >= MAX_GRAPHS or size + sum(each.size for each in self._cache.values()) > MAX_BYTES:
            self.evict()
        try:
            own = copy.deepcopy(solver)
            self._cache[shape] = _Captured(own, self._capture(lambda: complete(own.step())), size)
        except RuntimeError as error:
            if is_out_of_memory(error):  # That says nothing against graphs.
                raise
            self.failure = str(error).partition("\n")[0]
            self._cache.clear()
            log.warning("A CUDA graph could not be captured, so steps run without them: %s", self.failure)
        return self._cache.get(shape)


def _parts(thing: object) -> Iterator[object]:
    """Yield every tensor that `thing` holds, and every other value, which is a constant to a graph."""
    if isinstance(thing, dict):
        yield from _parts(list(thing.items()))
    elif isinstance(thing, list | tuple):
        yield len(thing)
        for item in thing:
            yield from _parts(item)
    elif hasattr(thing, "__dict__") and not isinstance(thing, Tensor | VGG):
        yield type(thing)
        yield from _parts(vars(thing))
    else:
        yield thing
