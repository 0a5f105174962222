"""How a job looks in Discord, in whatever state."""

import time

from bot.chat.ui.cards import Action, Button, Card, Menu, Picture, Rows
from bot.chat.ui.text import duration, link
from bot.chat.ui.wording import small_print, title, wording
from bot.jobs.forecast import Outlook
from bot.jobs.kinds import Kind
from bot.storage.files import FileStore, MissingFile
from bot.storage.models import Job, State
from bot.studio.submitter import needs_subject

BAR_LENGTH = 10
LONG_WAIT = 5 * 60  # seconds. A channel that seemed in reach, such as a private thread, may not be.
SHRUNK = "\n-# Made smaller to fit Discord's upload limit. /mydata export has the full file."


def progress_card(job: Job, outlook: Outlook, named: bool = True) -> Card:
    """Show a job that is in line or being painted."""
    lines = [title(job)] if named else []
    lines += [standing(outlook), *small_print(job)]
    buttons = [Button("Cancel", Action.CANCEL, (job.id,))]
    # Offered well ahead: the bot may be down when the token runs out, and cannot add it then.
    if job.reply.needs_token or time.time() - job.created_at > LONG_WAIT:
        lines.append("-# If this message stops updating, press Get result.")
        buttons.append(Button("Get result", Action.COLLECT, (job.id,)))
    alt_text = f"Unfinished. {wording(job).alt_text}"
    previews = [Picture("preview", outlook.preview, alt_text, job.spoiler)] if outlook.preview else []
    return Card("\n".join(lines), previews, [buttons])


async def outcome_card(job: Job, files: FileStore) -> Card:
    """Show a job that has ended."""
    words = wording(job)
    if job.state is not State.DONE:
        ending = (
            f"This picture could not be painted. {job.error}" if job.state is State.FAILED else "Cancelled."
        )
        return Card(f"{title(job)}\n{ending}", rows=result_buttons(job))
    shown = {
        "picture": (
            words.stem or result_stem(job),
            words.alt_text,
            None if words.stem else job.settings.get("use"),
        ),
        "timelapse": ("timelapse", "An animation of the picture forming", None),
    }
    try:
        pictures = [
            Picture(stem, await files.picture(job.outputs[name]), alt_text, job.spoiler, use)
            for name, (stem, alt_text, use) in shown.items()
            if name in job.outputs
        ]
    except MissingFile:
        return Card(
            f"{title(job)}\nIt was painted, but is no longer on the host's disk.", rows=result_buttons(job)
        )
    return Card(
        "\n".join([title(job), *words.advice, *small_print(job)]), pictures, result_buttons(job), SHRUNK
    )


def result_stem(job: Job) -> str:
    """Return the name of a finished picture's file, which no other file's name resembles."""
    return f"impasto-{job.id}"


def refused_card(job: Job, reason: str) -> Card:
    """Say why a result is not shown, with no names, in case one of those is what a filter objects to."""
    again = Button("Get result", Action.COLLECT, (job.id,))
    text = f"{_verdict(job)}. {reason}\nSee /history, in a direct message with me."
    return Card(text, rows=[[again], *result_buttons(job)])


def ended_notice(job: Job) -> Card:
    reply = job.reply
    where = "." if job.private else f": {link(reply.guild_id, reply.channel_id, reply.message_id)}"
    return Card(_verdict(job) + where)


def deleted_notice(job: Job) -> Card:
    """Offer the result in private. Someone chose to remove its message, so it is not posted again."""
    buttons = [Button("Get result", Action.OPEN, (job.id,), "primary")]
    return Card(f"{_verdict(job)}, but its message was deleted.", rows=[buttons])


def _verdict(job: Job) -> str:
    endings = {State.DONE: "is ready", State.FAILED: "could not be painted", State.CANCELLED: "was cancelled"}
    return f"Your picture {endings[job.state]}"


def standing(outlook: Outlook) -> str:
    wait = outlook.stall or f"Ready in {duration(outlook.seconds)}"
    if outlook.place:
        return f"Queued: number {outlook.place} in line. {wait}."
    filled = round(outlook.fraction * BAR_LENGTH)
    return f"Painting {'▰' * filled}{'▱' * (BAR_LENGTH - filled)} {outlook.fraction:.0%}. {wait}."


def result_buttons(job: Job) -> Rows:
    """Return the menu and the buttons of a job that has ended."""
    if job.kind == Kind.SWATCH:
        return []
    own = (job.id,)
    delete = Button("Delete", Action.DELETE, own)  # Its photo is stored, however it ended.
    if job.state is State.DONE:
        *rows, last = wording(job).rows
        assert not isinstance(last, Menu)
        for_others = (
            [Button("Paint mine like this", Action.MINE, own)] if job.settings.get("lendable") else []
        )
        return [*rows, [*last, delete], for_others]
    mends = []
    if job.state is State.FAILED and job.kind != Kind.ENLARGE and needs_subject(job):
        mends.append(Button("Paint all of it", Action.WHOLE, own, "primary"))
    if job.state is State.FAILED and job.kind in (Kind.STYLIZE, Kind.CLIP):
        mends.append(Button("Tweak", Action.TWEAK, own))
    return [[*mends, delete]]
