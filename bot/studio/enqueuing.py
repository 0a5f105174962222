"""Putting a settled request in line, as a job with its labels, credits and files."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any

from bot.errors import Refusal
from bot.jobs.kinds import PAINTINGS, Kind, pack
from bot.jobs.queue import Queue
from bot.storage.files import File
from bot.storage.labels import NO_LABELS
from bot.storage.models import Credit, Job, Reply, is_borrowed
from bot.studio.catalog import Catalog
from bot.studio.inputs import Photo, StyleSet
from bot.studio.lending import is_lendable
from bot.studio.requester import Erasures, Requester
from bot.studio.servers import Servers
from nst_engine.spec.settings import AnySettings, Settings, given


@dataclass(frozen=True)
class Submission:
    """A request for a job that has been acknowledged, and so has a message."""

    requester: Requester
    reply: Reply
    private: bool
    parent: Job | None = None  # the job whose button was pressed
    notes: Mapping[str, Any] = field(default_factory=dict)  # A feature's marks, to store with the job.


class Enqueuer:
    """Makes the row of every job, and so is the one place where a job gets its labels."""

    def __init__(self, queue: Queue, catalog: Catalog, servers: Servers, erasures: Erasures) -> None:
        self._queue = queue
        self._catalog = catalog
        self._servers = servers
        self._erasures = erasures

    async def check_room(self, requester: Requester) -> None:
        """Raise `Refusal` early for a job that `submit` would have no room for."""
        minutes = self._servers.rules(requester.guild_id).daily_minutes
        await self._queue.check_room(requester.user_id, requester.guild_id, minutes)

    async def submit(
        self,
        submission: Submission,
        kind: Kind,
        settings: AnySettings,
        photo: Photo | None = None,
        style_set: StyleSet | None = None,
        marks: Mapping[str, Any] = {},
        **starting_point: File | None,
    ) -> int:
        """Store a job and return its id. `marks` are annotations for its row."""
        requester, parent = submission.requester, submission.parent
        # A parent's labels come with the photo or the styles taken from that.
        background = style_set.background if style_set else None
        labels = reduce(or_, (part.labels for part in (photo, style_set, background) if part), NO_LABELS)
        requester.check_use(labels, made_in=parent.reply.channel_id if parent else None)
        credits = list(style_set.credits) if style_set else []
        if background:
            credits += [credit | {"background": True} for credit in background.credits]
        await self._check_borrowed(requester, credits, labels.home_id)
        files, facts = _parts_of(photo, settings) if photo else ({}, {})
        styles, behind = (part.styles if part else () for part in (style_set, background))
        stored, inputs = pack(settings, styles, behind, **files, **starting_point)
        aspect = photo.aspect if photo else min(stored["aspect"], 1 / stored["aspect"])
        if stored.get("crop"):
            stored["photo_aspect"], aspect = aspect, 1
        if kind is Kind.ENLARGE and parent and "skin" not in parent.settings:
            del stored["skin"]  # It stays a picture of release 0.2, whose Vary and Tweak keep skin.
        if notes := submission.notes or (parent and parent.settings.get("notes")):
            stored["notes"] = notes
        has_audience = kind in PAINTINGS and not (submission.private or requester.alone)
        if has_audience and await is_lendable(self._catalog, requester, credits):
            stored["lendable"] = True
        job = Job(
            kind=kind,
            settings={**stored, **facts, **marks},
            credits=[Credit(name="DeepDream")] if kind is Kind.DREAM else credits,
            aspect=aspect,
            owner_id=requester.user_id,
            parent_id=parent and parent.id,
            private=submission.private,
            labels=labels | requester.labels,
            reply=submission.reply,
        )
        minutes = self._servers.rules(requester.guild_id).daily_minutes
        await self._queue.submit(job, inputs, minutes, lambda: self._erasures.check(requester))
        if kind in (Kind.STYLIZE, Kind.CLIP, Kind.TEXTURE):
            with suppress(Refusal):  # The job was erased a moment ago, and its message is going too.
                await self._catalog.note_use(requester, credits)
        return job.id

    async def _check_borrowed(
        self, requester: Requester, credits: Sequence[Credit], home_id: int | None
    ) -> None:
        abroad = home_id not in (None, requester.guild_id)
        for used in credits:
            lent = is_borrowed(used, requester.user_id)
            if lent and (abroad or not await self._catalog.reaches(requester, used["ref"])):
                raise Refusal("That preset is withdrawn, or belongs to another server. Choose another style.")


def can_move(settings: AnySettings) -> bool:
    """Return whether a clip can be painted with these settings, or only one of its frames."""
    return isinstance(settings, Settings) and not (settings.classic or settings.timelapse)


def _parts_of(photo: Photo, settings: AnySettings) -> tuple[dict[str, File | None], dict[str, Any]]:
    """Return the files and the annotations in which a job keeps its photo."""
    files, facts = {"photo": photo.file, "mask": photo.mask}, given(use=photo.use)
    if photo.clip and can_move(settings):
        return files | {"clip": photo.clip.file}, facts | {"clip": photo.clip.facts}
    return files, facts | ({"one_frame": True} if photo.clip else {})
