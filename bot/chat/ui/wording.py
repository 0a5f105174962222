"""The words and buttons that differ between the cards of different kinds of job."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.ui.cards import Action, Button, Menu, Rows
from bot.chat.ui.text import describe_settings, length, quote, style_line, style_name, style_words
from bot.jobs.kinds import Kind, format_of
from bot.storage.models import Job, split_credits
from bot.studio import challenges
from bot.studio.changes import Change, changes_for
from bot.studio.inputs import Clip
from bot.studio.submitter import can_enlarge, is_partial
from nst_engine.spec.schedule import FINEST
from nst_engine.spec.settings import View

CLASSIC_SIZE = f"-# The classic method paints at up to {FINEST} px, so Vary and Tweak go back to that."
CLASSIC_PART = "With a mask or an area, the modern method finishes it. For classic, give /stylize a `preset`."
NO_SUBJECT = "This photo has no clear subject, so there is no background to give a second style."
ONE_FRAME = "-# This is one frame of your clip, since `classic` and `timelapse` are for still pictures."
ENTERING = (
    "Only you can see this. **Enter this picture** posts it in this channel and in /gallery, "
    "without your original."
)
VIEWS = {
    View.FEATURES: "The nine patches that it notices most, from edges at the top to whole shapes below.",
    View.STYLE: "At each depth, which features go together, and the texture that this alone gives.",
    View.CONTENT: "The photo, rebuilt from what each depth keeps of it.",
}
CHANGES = {
    Change.STRONGER: "Stronger",
    Change.SOFTER: "Softer",
    Change.COLORS: "The photo's colours",
    Change.SUBJECT: "Subject only",
    Change.BACKGROUND: "Background only",
    Change.CUTOUT: "Cut out",
    Change.SQUARE: "Square",
    Change.STYLES: "Other styles",
}


@dataclass(frozen=True)
class Wording:
    """What a finished job's card holds, besides its title and its picture."""

    alt_text: str
    rows: Rows
    advice: Sequence[str] = ()
    stem: str | None = None  # of its file, unless that is a finished picture


def title(job: Job) -> str:
    """Name a job in one line. This needs none of its files."""
    style = f"**{style_line(job.credits)}**"
    match Kind(job.kind):
        case Kind.STYLIZE | Kind.ENLARGE | Kind.CLIP:
            return style
        case Kind.SWATCH:
            return f"Saved your preset **{quote(job.credits[0]['name'])}**"
        case Kind.DRAFTS:
            return "**Four styles to choose from**"
        case Kind.TEXTURE:
            return f"A texture from {style}" if any(job.credits) else "**A texture from your picture**"
        case Kind.DREAM:
            return f"**A {'deeper dream' if job.settings.get('deeper') else 'dream'} of {_sought(job)}**"
        case Kind.INSPECT:
            return f"**What the network sees: {job.settings['view']}**"


def small_print(job: Job) -> list[str]:
    """Return the lines that say what is not usual about a job. Most jobs have none."""
    settings, lines = job.settings, list[str]()
    hidden = {Kind.DRAFTS: {"weights"}, Kind.SWATCH: {"quality"}}.get(Kind(job.kind), set())
    if unusual := describe_settings({name: settings[name] for name in settings.keys() - hidden}, quiet=True):
        lines.append(f"-# {unusual}")
    if job.kind == Kind.CLIP and (clip := Clip.of(job)) and clip.is_cut_at(settings["length"]):
        lines.append(f"-# Only the first {length(settings['length'])}: the most that this bot paints.")
    if settings.get("one_frame"):
        lines.append(ONE_FRAME)
    return lines


def wording(job: Job) -> Wording:
    """Return the rest of a job's card."""
    match Kind(job.kind):
        case Kind.STYLIZE | Kind.ENLARGE | Kind.CLIP:
            return _painting(job)
        case Kind.SWATCH:
            advice = ["Here it is on the sample photo. Choose it under `preset` in /stylize."]
            return Wording(_repainted(job), [], advice, "swatch")
        case Kind.DRAFTS:
            return _sheet(job)
        case Kind.TEXTURE:
            alt_text = f"A texture grown from {style_words(job.credits)}"
            return Wording(alt_text, [[*_enlarge(job), _vary(job)], [_share(job)]])
        case Kind.DREAM:
            first = [*_enlarge(job), Button("Go deeper", Action.DEEPER, (job.id,)), _vary(job)]
            return Wording(f"A photo with {_sought(job)} dreamt into it", [first, [_share(job)]])
        case Kind.INSPECT:
            view = View(job.settings["view"])
            others = [Button(each.title(), Action.VIEW, (job.id, each)) for each in View if each is not view]
            return Wording(VIEWS[view], [others], [f"{VIEWS[view]} Open it to zoom in."])


def _painting(job: Job) -> Wording:
    own, labels = (job.id,), {change.value: CHANGES[change] for change in changes_for(job)}
    use = job.settings.get("use")
    is_webp = job.kind == Kind.CLIP and format_of(job.settings) == "webp"
    gif = [Button("GIF", Action.CONVERT, own, "primary")] if is_webp else []
    menu = Menu(Action.CHANGE, own, labels, placeholder="Change it…")
    again = [*_enlarge(job), *gif, _vary(job), Button("Tweak", Action.TWEAK, own)]
    save = Button("Save preset", Action.SAVE, own)
    advice = [CLASSIC_SIZE] if job.settings.get("classic") and job.kind == Kind.ENLARGE else []
    if use:
        advice.append(f"-# Save it, and it is ready to upload as a server's {use}.")
    if use == "sticker" and job.kind == Kind.CLIP:  # Discord shows an attached APNG as a still.
        advice.append("-# It looks still here, but moves as a sticker. Press GIF to see it move.")
    rows: Rows = [menu, again, [save, _share(job)]]
    if challenges.NOTE in job.settings.get("notes", ()):
        enter = Button("Enter this picture", Action.ENTRY, (job.id, 0), "primary")
        return Wording(_repainted(job), [[enter], *rows], [ENTERING, *advice])
    return Wording(_repainted(job), rows, advice)


def _sheet(job: Job) -> Wording:
    offered, background = split_credits(job.credits)
    numbered = list(enumerate(offered, start=1))
    picks = [Button(str(number), Action.PICK, (job.id, number), "primary") for number, _ in numbered]
    advice = [f"{number}. {style_name(credit)}" for number, credit in numbered]
    if "clip" in job.settings:
        advice.append("These show one frame. Press a number to paint the whole clip.")
    else:
        advice.append("Press a number to finish that one.")
    if background and job.settings.get("has_subject", True):
        advice.append(f"The one you finish gets a background in {style_name(background[0])}.")
    elif background:
        advice.append(NO_SUBJECT)
    if job.settings.get("classic") and is_partial(job):
        advice.append(CLASSIC_PART)
    alt_text = "Four numbered drafts of a photo: " + "; ".join(style_words([each]) for each in offered)
    return Wording(alt_text, [picks, [Button("Four more", Action.MORE, (job.id,))]], advice, "drafts")


def _repainted(job: Job) -> str:
    subject = "A clip" if job.kind == Kind.CLIP else "A photo"
    return f"{subject} repainted in the style of {style_words(job.credits)}"


def _sought(job: Job) -> str:
    return str(job.settings["layer"] or job.settings["depth"])


def _enlarge(job: Job) -> list[Button]:
    return [Button("Enlarge", Action.ENLARGE, (job.id,), "primary")] if can_enlarge(job) else []


def _vary(job: Job) -> Button:
    return Button("Vary", Action.VARY, (job.id,))


def _share(job: Job) -> Button:
    return Button("Share", Action.SHARE, (job.id,))
