"""Choosing the styles of a sheet of drafts, and keeping each one's pictures and settings apart."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import reduce
from operator import or_
from typing import Any

from bot.storage.labels import Labels
from bot.storage.models import Job
from bot.studio.catalog import AnyPreset, Catalog, credit
from bot.studio.enqueuing import Submission
from bot.studio.inputs import StyleSet
from nst_engine.spec.built_in import BuiltInStyle
from nst_engine.spec.requests import Draft
from nst_engine.spec.settings import DEFAULTS, DRAFTS, Settings

MOST_OFFERED = 5  # of the member's own presets, and of the server's, over a run of sheets
OWN_SETTINGS = ("strength", "brush", "colors", "skin")  # those that a preset brings to its draft


@dataclass(frozen=True)
class Sheet:
    """The styles of a sheet, with the labels of them all, and the annotations for its job's row."""

    style_set: StyleSet
    marks: dict[str, Any]
    repeats: bool  # Every style has been seen, so they come round again.


async def next_sheet(
    catalog: Catalog,
    submission: Submission,
    ranked: Sequence[BuiltInStyle],
    seen: Sequence[str],
    settings: Settings,
    labels: Labels,
) -> Sheet:
    """Choose four styles that are not among the refs `seen`, which has the newest last.

    One is the member's own if the sheet is private, and one the server's if that is the home in `labels`,
    which are the photo's and its background's. The rest are paintings, which `ranked` lists best first.
    """
    requester = submission.requester
    own = await catalog.own(requester, MOST_OFFERED) if submission.private or requester.alone else []
    at_home = labels.home_id in (None, requester.guild_id)
    shared = await catalog.shared(requester, MOST_OFFERED) if at_home else []
    presets: dict[str, AnyPreset] = {}
    for group in (own, shared):
        by_ref = {credit(each)["ref"]: each for each in group if requester.may_see(each.labels)}
        if ref := next((ref for ref in by_ref if ref not in (*seen, *presets)), None):
            presets[ref] = by_ref[ref]
    shown = [*choose_paintings(ranked, seen, DRAFTS - len(presets)), *presets.values()]
    refs, sets = [credit(each)["ref"] for each in shown], [await catalog.style_set(each) for each in shown]
    repeats = any(ref in seen for ref in refs)
    style_set = StyleSet(
        tuple(replace(style, label=each.credits[0]["name"]) for each in sets for style in each.styles),
        [each.credits[0] for each in sets],
        labels=reduce(or_, (each.labels for each in sets)),
    )
    marks = {
        "seen": refs if repeats else [*seen, *refs],
        "drafts": [asdict(Draft(len(each.styles), _own_settings(each, settings))) for each in sets],
        "photo_labels": asdict(labels | requester.labels),
        "draft_labels": [asdict(each.labels) for each in sets],
    }
    return Sheet(style_set, marks, repeats)


def choose_paintings(ranked: Sequence[BuiltInStyle], seen: Sequence[str], count: int) -> list[BuiltInStyle]:
    """Return the most suitable unseen paintings that differ in medium and artist, with muddy ones last."""
    chosen: list[BuiltInStyle] = []

    def drawbacks(painting: BuiltInStyle) -> tuple[bool, ...]:
        return (
            painting.name in seen,
            painting.name in seen[-DRAFTS:],
            painting.muddy,
            any(other.medium == painting.medium for other in chosen),
            any(other.artist == painting.artist for other in chosen),
        )

    for _ in range(count):
        chosen.append(min((each for each in ranked if each not in chosen), key=drawbacks))
    return chosen


def picked_from(sheet: Job, number: int) -> StyleSet:
    """Return the style of a sheet's draft, counted from 1, with the settings that it was painted with."""
    offered = StyleSet.of(sheet)
    drafts = [Draft(**each) for each in sheet.settings.get("drafts", ())] or [Draft()] * DRAFTS
    start, draft = sum(each.pictures for each in drafts[: number - 1]), drafts[number - 1]
    own_labels = sheet.settings["draft_labels"][number - 1] if "draft_labels" in sheet.settings else {}
    return replace(
        offered,
        labels=offered.labels | Labels(**own_labels),
        styles=offered.styles[start : start + draft.pictures],
        credits=[offered.credits[number - 1]],
        settings={**offered.settings, **draft.settings},
    )


def _own_settings(style_set: StyleSet, asked: Settings) -> dict[str, Any]:
    """Return a preset's settings, without any that the member has changed for this sheet."""
    return {
        name: style_set.settings[name]
        for name in OWN_SETTINGS
        if name in style_set.settings and getattr(asked, name) == getattr(DEFAULTS, name)
    }
