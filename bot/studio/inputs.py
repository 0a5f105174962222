"""The photo and the styles that a job is made of."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import Any, Self

from bot.jobs.kinds import StyleFile, background_in, settings_in, styles_in
from bot.storage.files import File
from bot.storage.labels import NO_LABELS, Labels
from bot.storage.models import Credit, Job, split_credits
from bot.studio.uses import Use
from nst_engine.spec.settings import check_blend

UNNOTICED = 0.1  # seconds of a clip
CHOSEN_BY_HOST = {"size", "max_seconds", "max_fps"}


@dataclass(frozen=True)
class Clip:
    """A stored animation or video."""

    file: File
    frames: int
    seconds: float
    source_seconds: float  # The upload may have been longer than what is stored.
    is_video: bool

    @classmethod
    def of(cls, job: Job) -> Self | None:
        return cls(job.inputs["clip"], **job.settings["clip"]) if "clip" in job.settings else None

    @property
    def facts(self) -> dict[str, Any]:
        """All but its file, as a job's row holds it."""
        return {name: value for name, value in vars(self).items() if name != "file"}

    def is_cut_at(self, seconds: float) -> bool:
        """Return whether painting this much of it leaves out some of the upload."""
        return self.source_seconds > seconds + UNNOTICED


@dataclass(frozen=True)
class Photo:
    """A photo with its mask, either newly uploaded or taken from a job. It may be one frame of a `clip`."""

    file: File
    aspect: float
    labels: Labels = NO_LABELS
    mask: File | None = None
    clip: Clip | None = None
    use: Use | None = None  # what it was in Discord, which its painting is to be as well

    @classmethod
    def of(cls, job: Job) -> Self:
        inputs, aspect = job.inputs, job.settings.get("photo_aspect", job.aspect)
        use = job.settings.get("use")
        return cls(inputs["photo"], aspect, _passed_on(job), inputs.get("mask"), Clip.of(job), use)


@dataclass(frozen=True)
class StyleSet:
    """Styles to paint with, whom to thank for them, and the settings that come with them."""

    styles: tuple[StyleFile, ...]
    credits: Sequence[Credit]
    settings: dict[str, Any] = field(default_factory=dict)
    labels: Labels = NO_LABELS
    background: StyleSet | None = None  # for all but the subject. Its own settings are not used.

    @classmethod
    def of(cls, job: Job) -> Self:
        settings = settings_in(job.kind, job.settings).model_dump(mode="json", exclude=CHOSEN_BY_HOST)
        main, behind = split_credits(job.credits)
        background = cls(background_in(job), behind, labels=_passed_on(job)) if behind else None
        return cls(styles_in(job), main, settings, _passed_on(job), background)


def _passed_on(job: Job) -> Labels:
    """Return the labels of all that is made from a job. A sheet's presets label only their own drafts."""
    if "photo_labels" not in job.settings:
        return job.labels
    return replace(Labels(**job.settings["photo_labels"]), home_id=job.home_id)


def blend(sets: Sequence[StyleSet], weights: Sequence[float] | None = None) -> StyleSet:
    """Blend several into one, in which the first one's settings win. Raises `RequestError` for too many."""
    styles = [
        replace(style, weight=weight * style.weight / sum(each.weight for each in part.styles))
        for part, weight in zip(sets, weights or [1] * len(sets), strict=True)
        for style in part.styles
    ]
    check_blend([style.weight for style in styles])
    return StyleSet(
        sets[0].styles if len(sets) == 1 else tuple(styles),
        [credit for part in sets for credit in part.credits],
        {key: value for part in reversed(sets) for key, value in part.settings.items()},
        reduce(or_, (part.labels for part in sets)),
    )
