"""How fast this machine paints, and what follows from that: a job's time, and each tier's size."""

from collections import defaultdict, deque
from statistics import median

from bot.storage.models import Job
from nst_engine.cost import plain_steps
from nst_engine.requests import Style, StylizeRequest
from nst_engine.schedule import FINEST, TIERS, USUAL_SHAPE
from nst_engine.settings import Quality, Settings

UNMEASURED = 1.5  # a small CPU server's pace, which stands until an engine has started
RECENT_JOBS = 9
ENOUGH_JOBS = 2  # of one sort, to go by those alone

# The largest size at which `standard` takes no more than so many seconds is used, or else the last.
SIZES = {1024: 6.0, 768: 6.0, FINEST: 60.0, 384: 0.0}


class Speed:
    """A pace is the seconds that a plain step's worth of a job takes."""

    def __init__(self) -> None:
        self._at_start = UNMEASURED
        self._paces: defaultdict[object, deque[float]] = defaultdict(lambda: deque(maxlen=RECENT_JOBS))

    @property
    def pace(self) -> float:
        return median(self._paces[None] or [self._at_start])

    def started(self, pace: float) -> None:
        self._at_start = pace

    def finished(self, job: Job, seconds: float) -> None:
        for sort in (None, _sort(job)):
            self._paces[sort].append(seconds / job.cost)

    def seconds(self, job: Job) -> float:
        alike = self._paces[_sort(job)]
        return job.cost * (median(alike) if len(alike) >= ENOUGH_JOBS else self.pace)

    def size(self, quality: Quality) -> int:
        """By the pace at the start, so that it does not change from one picture to the next."""

        def seconds(size: int) -> float:
            return self._at_start * plain_steps(
                StylizeRequest(b"", (Style(b""),), Settings(size=size)), USUAL_SHAPE
            )

        size = next((size for size, most in SIZES.items() if seconds(size) <= most), min(SIZES))
        return max(size // 2, TIERS[quality].cpu_size) if quality is Quality.DRAFT else size


def _sort(job: Job) -> object:
    return job.kind, job.settings["quality"]
