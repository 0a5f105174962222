"""The engine process. An error that the engine does not expect ends it, and the bot starts another."""

import queue
import sys
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import psutil

from bot.child import Parent
from bot.engines import Ready
from bot.engines.messages import Load, Render, Stop, Survey
from bot.logs import about_job
from nst_engine.errors import Cancelled, EngineError, SetupError
from nst_engine.spec.built_in import trial_request
from nst_engine.spec.cost import plain_steps
from nst_engine.spec.layers import Network
from nst_engine.spec.requests import Progress, Result
from nst_engine.spec.settings import Quality

if TYPE_CHECKING:
    from nst_engine.engine import Engine

HEARTBEAT = 10.0  # seconds
PROGRESS_INTERVAL = 0.1  # A GPU takes a hundred steps in that time.

type Send = Callable[[object], None]
type Inbox = queue.SimpleQueue[Any]


@dataclass
class _Render:
    """A request that has been taken in, and has not ended."""

    request_id: int
    job_id: int
    steps: Generator[Progress, None, Result]
    fraction: float = 0.0


class Worker:
    """Renders requests a step at a time, the newest first. Those under it on the stack wait in memory."""

    def __init__(self, engine: Engine, send: Send) -> None:
        self._engine = engine
        self._send = send
        self._stack: list[_Render] = []
        self._last_reported: int | None = None  # the request's id
        self._reported_at = 0.0

    def serve(self, inbox: Inbox) -> None:
        """Work for ever, and look for messages before each step."""
        while True:
            if self._stack and inbox.empty():
                self._step(self._stack[-1])
            else:
                self._take(inbox.get())

    def _take(self, message: Render | Stop) -> None:
        match message:
            case Render(request_id, order):
                steps = self._engine.steps(order.request, previews=True, frugal=order.frugal)
                self._stack.append(_Render(request_id, order.job_id, steps))
            case Stop(request_id):
                if render := next((each for each in self._stack if each.request_id == request_id), None):
                    render.steps.close()
                    self._end(render, Cancelled())

    def _step(self, render: _Render) -> None:
        if render.request_id != self._last_reported:  # So the bot knows which job to blame for a crash.
            self._report(render, Progress(render.fraction))
        try:
            with about_job(render.job_id):
                progress = next(render.steps)
        except StopIteration as end:
            self._end(render, end.value)
        except EngineError as error:
            self._end(render, error)
        else:
            render.fraction = progress.fraction
            if progress.preview or time.monotonic() - self._reported_at >= PROGRESS_INTERVAL:
                self._report(render, progress)

    def _report(self, render: _Render, progress: Progress) -> None:
        self._send((render.request_id, progress))
        self._last_reported, self._reported_at = render.request_id, time.monotonic()

    def _end(self, render: _Render, outcome: Result | EngineError) -> None:
        self._stack.remove(render)
        self._send((render.request_id, outcome))


def load_engine(load: Load, send: Send) -> Engine:
    """Report the machine's GPUs, then fetch the weights and load them. Raises `SetupError`."""
    # These are slow, so they wait until the link is being watched.
    from nst_engine.engine import Engine
    from nst_engine.hardware.device import available_devices, share_cores
    from nst_engine.hardware.diagnosis import unusable_gpu
    from nst_engine.network.weights import default_weights
    from nst_engine.segmentation.weights import default_segmenter_weights

    send(Survey([name for name in available_devices() if name.startswith("cuda")], unusable_gpu()))
    share_cores(load.sharing)
    with ThreadPoolExecutor(1) as pool:  # A download may take hours, and has time-outs of its own.
        vgg = pool.submit(lambda: load.weights or default_weights(Network(load.network)))
        segmenter = pool.submit(lambda: load.segmenter_weights or default_segmenter_weights())
        while wait([vgg, segmenter], timeout=HEARTBEAT).not_done:
            send(None)
    return Engine(load.device, vgg.result(), load.network, segmenter.result())


def measure(engine: Engine) -> Ready:
    """Time a trial picture. A GPU paints it twice, since its first picture of each shape is slow."""
    trial = trial_request(Quality.DRAFT, 256 if engine.device.is_gpu else 128)
    if engine.device.is_gpu:
        engine.render(trial)
    result = engine.render(trial)
    return Ready(str(engine.device), result.seconds / plain_steps(trial, result.height / result.width))


def give_way() -> None:
    """Lower this process's priority, so that the bot and whatever else the host runs come first."""
    process = psutil.Process()
    if sys.platform == "win32":
        process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        process.nice(max(process.nice(), 5))  # That leaves it a quarter of a core that it has to share.


def main() -> None:
    give_way()  # Threads inherit the priority, so this precedes them all.
    inbox: Inbox = queue.SimpleQueue()
    send = Parent(inbox.put).send
    try:
        engine = load_engine(inbox.get(), send)
    except SetupError as error:
        send(error)
        threading.Event().wait()  # until the bot has read why, and ends this process
    else:
        send(measure(engine))
        Worker(engine, send).serve(inbox)


if __name__ == "__main__":
    main()
