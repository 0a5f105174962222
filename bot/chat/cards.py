"""How a job looks in Discord, in whatever state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from bot.chat.text import duration
from bot.jobs.forecast import Outlook
from bot.storage.models import Job, State
from nst_engine.requests import Encoded
from nst_engine.settings import DEFAULTS

BAR_LENGTH = 10


class Action(StrEnum):
    """The values are part of the buttons' ids, which live on in old messages."""

    CANCEL = "cancel"
    COLLECT = "collect"


@dataclass(frozen=True)
class Picture:
    stem: str
    file: Encoded
    alt_text: str


@dataclass(frozen=True)
class Card:
    """Pictures are plain attachments, not embeds, because an embed cannot hide a spoiler."""

    text: str
    pictures: tuple[Picture, ...] = ()
    actions: tuple[Action, ...] = ()


def draw_card(job: Job, outlook: Outlook | None = None, outputs: Sequence[Encoded] = ()) -> Card:
    """Give `outlook` for a job that has not ended, and `outputs` for one that is done."""
    heading = f"**{job.style_label or 'Your own style'}**"
    details = f"-# {_details(job.settings)}"
    manner = f"in the style of {job.style_label or 'an uploaded picture'}"
    if outlook:
        lines, actions = [heading, _standing(outlook), details], [Action.CANCEL]
        if job.reply.needs_token:
            # Offered from the start: the bot may be down when the token runs out, and cannot add it then.
            lines.append("-# If this message stops updating, press Get result.")
            actions.append(Action.COLLECT)
        previews = [outlook.preview] if outlook.preview else []
        pictures = (Picture("preview", file, f"An unfinished painting {manner}") for file in previews)
        return Card("\n".join(lines), tuple(pictures), tuple(actions))
    if job.state is State.DONE:
        pictures = (Picture(f"impasto-{job.id}", file, f"A photo repainted {manner}") for file in outputs)
        return Card(f"{heading}\n{details} · {job.seconds:.1f} s", tuple(pictures))
    if job.state is State.FAILED:
        return Card(f"{heading}\nThis picture could not be painted. {job.error}")
    return Card(f"{heading}\nCancelled.")


def _details(settings: Mapping[str, Any]) -> str:
    """Enough to ask for the same picture again."""
    parts = [f"Strength {settings['strength']}"]
    parts += [
        f"{name} {settings[name]}"
        for name in ("brush", "colors", "seed")
        if settings[name] != getattr(DEFAULTS, name)
    ]
    if len(settings["weights"]) > 1:
        parts.append("weights " + " ".join(f"{weight:g}" for weight in settings["weights"]))
    return " · ".join([*parts, settings["quality"]])


def _standing(outlook: Outlook) -> str:
    wait = (
        "Waiting for the engine to start"
        if outlook.seconds is None
        else f"Ready in {duration(outlook.seconds)}"
    )
    if outlook.place:
        return f"Queued: number {outlook.place} in line. {wait}."
    filled = round(outlook.fraction * BAR_LENGTH)
    return f"Painting {'▰' * filled}{'▱' * (BAR_LENGTH - filled)} {outlook.fraction:.0%}. {wait}."
