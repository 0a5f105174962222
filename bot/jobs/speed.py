"""How fast this machine paints, and what follows from that: a job's time, and each tier's size."""

import math
from collections import defaultdict, deque
from statistics import median, median_low
from time import monotonic

from bot.jobs.kinds import Kind
from bot.storage.models import Job
from nst_engine.spec.cost import frames_within, plain_steps
from nst_engine.spec.plans import clip_size
from nst_engine.spec.requests import ClipRequest, Style, StylizeRequest
from nst_engine.spec.schedule import FINEST, TIERS, USUAL_SHAPE
from nst_engine.spec.settings import Quality, Settings

UNMEASURED = 1.5  # a small CPU server's pace, which stands until an engine has started
RECENT_JOBS = 3  # few, because a shared machine's speed drifts
JOBS_REMEMBERED = 15
SLOW_SPELL = 2.0  # times the usual pace, which is more than drift
SPELL_MEMORY = 30.0  # seconds after its last job, until a slow spell is taken to be over

# The largest size at which `standard` takes no more than so many seconds is used, or else the last.
SIZES = {1024: 6.0, 768: 6.0, FINEST: 60.0, 384: 0.0}
LONGEST_CLIP_JOB = 300.0  # seconds of the engine's time


class Speed:
    """Learns this machine's pace, which is the seconds that a plain step's worth of a job takes.

    Each sort of job has a bias from it, which is learnt slowly: on a GPU, small ones cost more.
    """

    def __init__(self) -> None:
        self._at_start = UNMEASURED
        self._paces = deque[float](maxlen=JOBS_REMEMBERED)
        self._measured_at = -math.inf
        self._biases: defaultdict[object, deque[float]] = defaultdict(
            lambda: deque([1.0] * 3, JOBS_REMEMBERED)
        )

    @property
    def pace(self) -> float:
        """The pace of the last few jobs, unless they fell in a slow spell that seems to be over."""
        if not self._paces:
            return self._at_start
        recent, latest, usual = self._recent, self._paces[-1], sorted(self._paces)[len(self._paces) // 4]
        if recent > SLOW_SPELL * latest:
            return latest
        if recent > SLOW_SPELL * usual and monotonic() - self._measured_at > SPELL_MEMORY:
            return usual
        return recent

    @property
    def _recent(self) -> float:
        return median_low(list(self._paces)[-RECENT_JOBS:])

    def started(self, pace: float) -> None:
        """Take in the pace of an engine's trial picture."""
        self._at_start = pace
        if self._measured_at == -math.inf:  # It counts as a job, so that one slow first job is outvoted.
            self._paces = deque([pace], JOBS_REMEMBERED)

    def finished(self, job: Job, seconds: float) -> None:
        """Take in the time that a job took."""
        biases = self._biases[_sort(job)]
        if self._measured_at > -math.inf or job.kind == Kind.CLIP:
            biases.append(seconds / job.cost / self.pace)
        if job.kind == Kind.CLIP:  # Its time depends on how much moves in it, so says little of the machine.
            return
        self._paces.append(seconds / job.cost / median(biases))
        self._measured_at = monotonic()
        if len(self._paces) > RECENT_JOBS and self._recent < self._at_start / 2:
            self._at_start = self._recent  # It started on a busy machine.

    def seconds(self, job: Job) -> float:
        """Forecast the engine's time for a job."""
        return job.cost * self.pace * median(self._biases[_sort(job)])

    def size(self, quality: Quality) -> int:
        """Choose a tier's size by the pace at the start, so that it does not vary between pictures."""

        def seconds(size: int) -> float:
            return self._at_start * plain_steps(
                StylizeRequest(b"", (Style(b""),), Settings(size=size)), USUAL_SHAPE
            )

        size = next((size for size, most in SIZES.items() if seconds(size) <= most), min(SIZES))
        return max(size // 2, TIERS[quality].cpu_size) if quality is Quality.DRAFT else size

    def clip_size(self, quality: Quality) -> int:
        """Choose a clip's size, which is larger on a host whose pictures are."""
        return min(self.size(quality), clip_size(on_gpu=self.size(Quality.STANDARD) > FINEST))

    def clip_frames(self, request: ClipRequest, aspect: float) -> int:
        """Return how many frames this host can be asked to paint in one job, which may be none."""
        return frames_within(LONGEST_CLIP_JOB / self._at_start, request, aspect)


def _sort(job: Job) -> object:
    """Return a key that is the same for jobs that share a bias."""
    return (
        job.kind,
        *(str(job.settings.get(name)) for name in ("quality", "view")),
        bool(job.settings.get("classic")),
    )
