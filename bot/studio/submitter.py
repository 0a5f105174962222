"""Settling what to paint for each thing that a member can ask for: its styles, settings and size."""

import math
import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bot.errors import Refusal
from bot.imaging import Imaging
from bot.jobs.kinds import PAINTINGS, Kind, settings_in
from bot.jobs.queue import Queue
from bot.storage.files import File, FileStore
from bot.storage.models import Job, split_credits
from bot.studio.catalog import Catalog, asset
from bot.studio.changes import Change, changes_for
from bot.studio.drafts import next_sheet, picked_from
from bot.studio.enqueuing import Enqueuer, can_move
from bot.studio.enqueuing import Submission as Submission
from bot.studio.inputs import Clip, Photo, StyleSet
from bot.studio.requester import Erasures, Requester
from bot.studio.servers import Servers
from bot.studio.uses import PAINTED_SIZES
from nst_engine.spec.built_in import SAMPLE_ASPECT, SAMPLE_PHOTO
from nst_engine.spec.requests import ClipRequest, Style
from nst_engine.spec.schedule import classic_size, doubled
from nst_engine.spec.settings import (
    DEFAULTS,
    SIZE,
    Area,
    ClipSettings,
    DreamSettings,
    InspectSettings,
    Quality,
    Settings,
    TextureSettings,
)

SEEDS = 99_999  # short enough to type in again
SHORTEST_CUT = 1.0  # seconds. However slow the host, it paints this much of a clip.


def can_enlarge(job: Job) -> bool:
    return job.kind != Kind.CLIP and bool(job.settings["size"] < SIZE.high)


def needs_subject(job: Job) -> bool:
    """Return whether a job treats its photo's subject and background differently."""
    return job.settings.get("area", Area.ALL) != Area.ALL or "background_weights" in job.settings


def is_partial(job: Job) -> bool:
    """Return whether a job paints only part of its photo.

    The classic method cannot finish such a draft: it takes that as its photo, and so has none left to keep.
    """
    return "mask" in job.inputs or job.settings.get("area", Area.ALL) != Area.ALL


class Submitter:
    """Puts each kind of job in line. One that is made from another refers to that one's files."""

    def __init__(
        self,
        queue: Queue,
        files: FileStore,
        catalog: Catalog,
        servers: Servers,
        imaging: Imaging,
        erasures: Erasures,
    ) -> None:
        self._queue = queue
        self._files = files
        self._catalog = catalog
        self._imaging = imaging
        self._enqueuer = Enqueuer(queue, catalog, servers, erasures)

    async def check_room(self, requester: Requester) -> None:
        """Raise `Refusal` early if this member can have no more jobs just now."""
        await self._enqueuer.check_room(requester)

    async def stylize(
        self,
        submission: Submission,
        photo: Photo,
        style_set: StyleSet | None,
        background: StyleSet | None = None,
        **chosen: Any,
    ) -> int:
        """Paint a photo or a clip in these styles, or else in the member's default preset, or else as drafts.

        Returns the job's id.
        """
        if not style_set and (default := await self._catalog.default(submission.requester)):
            style_set = await self._catalog.style_set(default)
        if style_set:
            return await self._paint(submission, photo, replace(style_set, background=background), chosen)
        return await self._drafts(submission, photo, Settings(**chosen), background, seen=[])

    async def pick(self, submission: Submission, sheet: Job, number: int) -> None:
        """Finish one of a sheet's drafts from its pixels."""
        if not (draft := sheet.outputs.get(f"draft{number}")):
            raise Refusal("That draft is not on the sheet.")
        photo, picked = Photo.of(sheet), picked_from(sheet, number)
        if not sheet.settings.get("has_subject", True):  # The sheet has said so.
            picked = replace(picked, background=None)
        chosen = {"classic": None} if is_partial(sheet) else {}
        await self._paint(replace(submission, parent=sheet), photo, picked, chosen, draft)

    async def more_drafts(self, submission: Submission, job: Job) -> None:
        """Submit a sheet of other styles for the photo of a sheet or a painting."""
        same, seen = StyleSet.of(job), await self._seen(job)
        submission, settings = replace(submission, parent=job), Settings(**same.settings)
        await self._drafts(submission, Photo.of(job), settings, same.background, seen)

    async def change(self, submission: Submission, job: Job, change: Change) -> None:
        """Make one of the changes that a painting's menu offers."""
        if change is Change.STYLES:
            return await self.more_drafts(submission, job)
        style_set = StyleSet.of(job)
        if change in (Change.SUBJECT, Change.CUTOUT):
            style_set = replace(style_set, background=None)
        return await self.tweak(
            submission, job, style_set, size=job.settings["size"], **changes_for(job)[change]
        )

    async def paint_whole(self, submission: Submission, job: Job) -> None:
        """Try a failed painting or sheet again, with no area and no background, so it needs no subject."""
        style_set = replace(StyleSet.of(job), background=None)
        if job.kind == Kind.DRAFTS:
            settings = Settings(**style_set.settings | {"area": Area.ALL})
            await self._drafts(replace(submission, parent=job), Photo.of(job), settings, None, seen=[])
        else:
            await self.tweak(submission, job, style_set, area=Area.ALL)

    async def texture(self, submission: Submission, style_set: StyleSet, **chosen: Any) -> None:
        """Grow a texture, with any of its styles' settings that a texture has."""
        saved = {
            name: value for name, value in style_set.settings.items() if name in TextureSettings.model_fields
        }
        settings = TextureSettings(**saved | chosen)
        settings = settings.model_copy(
            update={"size": settings.size or self._queue.speed.size(settings.quality)}
        )
        await self._enqueuer.submit(submission, Kind.TEXTURE, settings, style_set=style_set)

    async def dream(self, submission: Submission, photo: Photo, **chosen: Any) -> None:
        settings = DreamSettings(**chosen, size=self._queue.speed.size(DEFAULTS.quality))
        await self._enqueuer.submit(submission, Kind.DREAM, settings, photo)

    async def inspect(self, submission: Submission, photo: Photo, **chosen: Any) -> None:
        await self._enqueuer.submit(submission, Kind.INSPECT, InspectSettings(**chosen), photo)

    async def vary(self, submission: Submission, job: Job) -> None:
        """Make a job again with another seed."""
        seed = _another_seed(job.settings["seed"])
        if job.kind in PAINTINGS:
            await self.tweak(submission, job, None, seed=seed, size=job.settings["size"])
        elif job.kind == Kind.DREAM:
            await self._dream_again(submission, job, job.inputs.get("draft"), seed=seed)
        else:
            await self.repeat(submission, job, seed=seed)

    async def go_deeper(self, submission: Submission, job: Job) -> None:
        """Zoom into a finished dream, and dream over that."""
        await self._dream_again(submission, job, job.outputs["picture"])

    async def repeat(
        self, submission: Submission, job: Job, start: Mapping[str, File | None] = {}, **changes: Any
    ) -> None:
        """Submit a texture, dream or inspection again, with these settings changed.

        `start` has any picture to go on from, by its name among the job's inputs.
        """
        is_deeper = start.get("draft") or (start.get("picture") and job.settings.get("deeper"))
        await self._enqueuer.submit(
            replace(submission, parent=job),
            Kind(job.kind),
            settings_in(job.kind, job.settings | changes),
            Photo.of(job) if "photo" in job.inputs else None,
            StyleSet.of(job) if "style1" in job.inputs else None,
            {"deeper": True} if is_deeper else {},
            **start,
        )

    async def tweak(self, submission: Submission, job: Job, other: StyleSet | None, **changes: Any) -> None:
        """Paint a job's photo again with other settings or styles. An enlarged picture keeps its size."""
        same = StyleSet.of(job)
        chosen = same.settings | changes
        if job.settings["size"] > self._queue.speed.size(Quality(job.settings["quality"])):
            chosen["size"] = job.settings["size"]
        await self._paint(replace(submission, parent=job), Photo.of(job), other or same, chosen)

    async def enlarge(self, submission: Submission, job: Job) -> None:
        """Go on from a finished painting, texture or dream to twice its size."""
        if not can_enlarge(job):
            raise Refusal("That cannot be enlarged.")
        picture, changes = job.outputs["picture"], dict[str, Any](size=doubled(job.settings["size"]))
        if job.settings.get("quality") == Quality.DRAFT:  # Its few steps are too few for a print.
            changes["quality"] = DEFAULTS.quality
        if job.kind not in PAINTINGS:
            await self.repeat(submission, job, {"picture": picture}, **changes)
            return
        style_set, submission = StyleSet.of(job), replace(submission, parent=job)
        settings, photo = Settings(**style_set.settings | changes), replace(Photo.of(job), use=None)
        await self._enqueuer.submit(submission, Kind.ENLARGE, settings, photo, style_set, picture=picture)

    async def swatch(self, submission: Submission, style_set: StyleSet) -> int:
        """Paint the sample photo quickly, to show a preset, and return the job's id."""
        photo = Photo(await asset(SAMPLE_PHOTO), SAMPLE_ASPECT)
        quick = {"quality": Quality.DRAFT, "size": self._queue.speed.size(Quality.DRAFT)}
        return await self._enqueuer.submit(
            submission, Kind.SWATCH, Settings(**style_set.settings | quick), photo, style_set
        )

    async def _dream_again(self, submission: Submission, job: Job, over: File | None, **changes: Any) -> None:
        """Dream at no more than the usual size, since a larger dream has only smaller shapes."""
        size = min(job.settings["size"], self._queue.speed.size(DEFAULTS.quality))
        await self.repeat(submission, job, {"draft": over}, size=size, **changes)

    async def _paint(
        self,
        submission: Submission,
        photo: Photo,
        style_set: StyleSet,
        chosen: dict[str, Any],
        draft: File | None = None,
    ) -> int:
        settings, speed = Settings(**style_set.settings | chosen), self._queue.speed
        clip = photo.clip if can_move(settings) else None
        usual = speed.clip_size(settings.quality) if clip else speed.size(settings.quality)
        size = settings.size or min(usual, PAINTED_SIZES.get(photo.use or "", usual))
        settings = settings.model_copy(update={"size": classic_size(size) if settings.classic else size})
        if not clip:
            return await self._enqueuer.submit(
                submission, Kind.STYLIZE, settings, photo, style_set, draft=draft
            )
        seconds = self._accepted_seconds(clip, 1 if settings.crop else photo.aspect, settings, style_set)
        marks = {"frames": math.ceil(clip.frames * seconds / clip.seconds), "length": seconds}
        moving = ClipSettings(**dict(settings), max_seconds=seconds if seconds < clip.seconds else None)
        return await self._enqueuer.submit(
            submission, Kind.CLIP, moving, photo, style_set, marks, draft=draft
        )

    def _accepted_seconds(self, clip: Clip, aspect: float, settings: Settings, style_set: StyleSet) -> float:
        """Return how much of a clip to paint: all, or as many whole seconds as this host has time for."""
        request = ClipRequest(b"", (Style(b""),) * len(style_set.styles), ClipSettings(**dict(settings)))
        share = self._queue.speed.clip_frames(request, aspect) / clip.frames
        if share >= 1:
            return clip.seconds
        return min(max(math.floor(clip.seconds * share), SHORTEST_CUT), clip.seconds)

    async def _drafts(
        self,
        submission: Submission,
        photo: Photo,
        settings: Settings,
        background: StyleSet | None,
        seen: list[str],
    ) -> int:
        """Submit a sheet of the most suitable styles that are not among those `seen`, newest last.

        Once too few are left, the styles come round again with a new seed.
        """
        ranked = await self._imaging.rank_presets(await self._files.get(photo.file))
        labels = photo.labels | background.labels if background else photo.labels
        sheet = await next_sheet(self._catalog, submission, ranked, seen, settings, labels)
        if sheet.repeats:
            settings = settings.model_copy(update={"seed": _another_seed(settings.seed)})
        style_set = replace(sheet.style_set, background=background)
        return await self._enqueuer.submit(submission, Kind.DRAFTS, settings, photo, style_set, sheet.marks)

    async def _seen(self, job: Job) -> list[str]:
        """List the styles of a job and of all that it came from, newest last. A newer sheet stores that."""
        if "seen" in job.settings:
            return list(job.settings["seen"])
        earlier = await self._queue.get(job.parent_id) if job.parent_id else None
        own = [credit["ref"] for credit in split_credits(job.credits)[0] if "ref" in credit]
        return [*(await self._seen(earlier) if earlier else ()), *own]


def _another_seed(seed: int) -> int:
    return 1 + (seed + secrets.randbelow(SEEDS - 1)) % SEEDS
