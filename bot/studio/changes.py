"""The changes that one tap makes to a finished painting."""

from enum import StrEnum
from typing import Any

from bot.storage.models import Job
from nst_engine.spec.settings import Area, Colors, Crop

# The steps of Stronger and Softer: two each way from the default. At 0, the picture would be the photo.
STRENGTHS = (10, 25, 50, 80, 100)
LEAST_STEP = 15  # A smaller change of strength is hard to see.
NEARLY_SQUARE = 0.9


class Change(StrEnum):
    """One choice in the menu under a painting. The values live on in old messages."""

    STRONGER = "stronger"
    SOFTER = "softer"
    COLORS = "colors"
    SUBJECT = "subject"
    BACKGROUND = "background"
    CUTOUT = "cutout"
    SQUARE = "square"
    STYLES = "styles"  # four drafts in other styles


def changes_for(job: Job) -> dict[Change, dict[str, Any]]:
    """Return the changes that would give a clearly different picture, each with the settings that it sets."""
    settings, changes = job.settings, dict[Change, dict[str, Any]]()
    if stronger := [each for each in STRENGTHS if each >= settings["strength"] + LEAST_STEP]:
        changes[Change.STRONGER] = {"strength": stronger[0]}
    if softer := [each for each in STRENGTHS if each <= settings["strength"] - LEAST_STEP]:
        changes[Change.SOFTER] = {"strength": softer[-1]}
    if settings["colors"] != Colors.PHOTO:
        changes[Change.COLORS] = {"colors": Colors.PHOTO}
    if settings.get("has_subject", True):
        for area in (Area.SUBJECT, Area.BACKGROUND, Area.CUTOUT):
            if settings.get("area") != area:
                changes[Change(area)] = {"area": area}
    if job.aspect < NEARLY_SQUARE:
        changes[Change.SQUARE] = {"crop": Crop.SQUARE}
    return changes | {Change.STYLES: {}}
