"""How a job looks in Discord, in whatever state."""

from bot.chat.cards import Action, Button, Card, Picture
from bot.chat.text import describe_settings, duration, style_line, style_words
from bot.jobs.forecast import Outlook
from bot.jobs.kinds import Kind
from bot.storage.models import Job, State
from bot.studio.making import can_enlarge
from nst_engine.requests import Encoded

BAR_LENGTH = 10


def draw_card(job: Job, outlook: Outlook | None = None, picture: Encoded | None = None) -> Card:
    """Give `outlook` for a job that has not ended, and `picture` for one that is done."""
    heading = title(job)
    if outlook:
        lines, buttons = (
            [heading, standing(outlook), _details(job)],
            [Button("Cancel", Action.CANCEL, (job.id,))],
        )
        if job.reply.needs_token:
            # Offered from the start: the bot may be down when the token runs out, and cannot add it then.
            lines.append("-# If this message stops updating, press Get result.")
            buttons.append(Button("Get result", Action.COLLECT, (job.id,)))
        alt_text = f"Unfinished. {_alt_text(job)}"
        previews = [Picture("preview", outlook.preview, alt_text, job.spoiler)] if outlook.preview else []
        return Card("\n".join(lines), previews, [buttons])
    if picture:
        stem = {Kind.DRAFTS: "drafts", Kind.SWATCH: "swatch"}.get(Kind(job.kind), f"impasto-{job.id}")
        text = "\n".join([heading, *_advice(job), _details(job)])
        return Card(text, [Picture(stem, picture, _alt_text(job), job.spoiler)], result_buttons(job))
    ending = f"This picture could not be painted. {job.error}" if job.state is State.FAILED else "Cancelled."
    return Card(f"{heading}\n{ending}", rows=result_buttons(job))


def title(job: Job) -> str:
    if job.kind == Kind.DRAFTS:
        return "**Four styles to choose from**"
    style = f"**{style_line(job.credits)}**"
    return f"Saved {style}" if job.kind == Kind.SWATCH else style


def standing(outlook: Outlook) -> str:
    wait = (
        "Waiting for the engine to start"
        if outlook.seconds is None
        else f"Ready in {duration(outlook.seconds)}"
    )
    if outlook.place:
        return f"Queued: number {outlook.place} in line. {wait}."
    filled = round(outlook.fraction * BAR_LENGTH)
    return f"Painting {'▰' * filled}{'▱' * (BAR_LENGTH - filled)} {outlook.fraction:.0%}. {wait}."


def result_buttons(job: Job) -> list[list[Button]]:
    own, delete = (job.id,), Button("Delete", Action.DELETE, (job.id,))
    if job.kind == Kind.SWATCH:
        return []
    if job.state is not State.DONE:  # Its photo is still stored.
        return [[delete]]
    if job.kind == Kind.DRAFTS:
        numbers = range(1, len(job.credits) + 1)
        picks = [Button(str(number), Action.PICK, (job.id, number), "primary") for number in numbers]
        return [picks, [Button("Four more", Action.MORE, own), delete]]
    enlarge = [Button("Enlarge", Action.ENLARGE, own, "primary")] if can_enlarge(job) else []
    return [
        [*enlarge, Button("Vary", Action.VARY, own), Button("Tweak", Action.TWEAK, own)],
        [Button("Save preset", Action.SAVE, own), Button("Share", Action.SHARE, own), delete],
    ]


def _advice(job: Job) -> list[str]:
    if job.kind == Kind.DRAFTS:
        listed = (f"{number}. {style_line([credit])}" for number, credit in enumerate(job.credits, start=1))
        return [*listed, "Press a number to finish that one."]
    return ["Here it is on the sample photo. Choose it under `preset` in /stylize."] * (
        job.kind == Kind.SWATCH
    )


def _details(job: Job) -> str:
    """Enough to ask for the same picture again."""
    if job.kind == Kind.SWATCH:
        return f"-# {describe_settings(job.settings | {'quality': None})}"
    if job.kind == Kind.DRAFTS:
        return f"-# {describe_settings(job.settings | {'weights': ()})}"
    took = f" · {job.seconds:.1f} s" if job.seconds else ""
    return f"-# {describe_settings(job.settings)} · {job.settings['size']} px{took}"


def _alt_text(job: Job) -> str:
    if job.kind == Kind.DRAFTS:
        return (
            f"Four numbered drafts of a photo: {'; '.join(style_words([credit]) for credit in job.credits)}"
        )
    return f"A photo repainted in the style of {style_words(job.credits)}"
