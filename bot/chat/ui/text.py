"""Putting values into messages."""

from collections.abc import Collection, Mapping, Sequence
from string.templatelib import Interpolation
from typing import Any

import discord

from bot.errors import Refusal
from bot.jobs.kinds import Kind
from bot.storage.models import Credit, Job, split_credits
from bot.studio.names import plain
from nst_engine.spec.settings import DEFAULTS, DreamSettings, TextureSettings

LONGEST_QUOTE = 80
MOST_MENTIONS = 20
USUAL = TextureSettings().model_dump() | DreamSettings().model_dump() | DEFAULTS.model_dump()
CHOICES = {
    ("colors", "photo"): "photo's colours",
    ("skin", "style"): "skin left to the style",
    ("area", "subject"): "subject only",
    ("area", "background"): "background only",
    ("area", "cutout"): "cut out",
    ("crop", "square"): "square",
}


def quote(text: str) -> str:
    """Set a user's text as one short line of inline code, in which Discord renders no markup or mention."""
    shown = plain(text)
    if len(shown) > LONGEST_QUOTE:
        shown = f"{shown[: LONGEST_QUOTE - 16]}…{shown[-15:]}"  # The end has the extension.
    # A backtick would close the quote, and some clients let a backslash escape the closing one.
    shown = shown.replace("`", "'").replace("\\", "/").strip()
    return f"`{discord.utils.escape_mentions(shown) or ' '}`"


def mentions(sigil: str, ids: Collection[int]) -> str:
    """List channels (`#`), roles (`@&`) or members (`@`)."""
    shown = ", ".join(f"<{sigil}{each}>" for each in sorted(ids)[:MOST_MENTIONS])
    return shown + (f" and {len(ids) - MOST_MENTIONS} more" if len(ids) > MOST_MENTIONS else "")


def refusal_text(refusal: Refusal, clock_error: float = 0) -> str:
    """Mark up a refusal's values. Its times are by the host's clock, which is `clock_error` seconds fast."""

    def marked_up(part: Interpolation[Any]) -> str:
        match part.format_spec:
            case "time":
                return f"<t:{part.value - clock_error:.0f}:R>"
            case "channels":
                return mentions("#", part.value)
            case "roles":
                return mentions("@&", part.value)
            case "name":
                return quote(part.value)
        return format(part.value, part.format_spec)

    return "".join(part if isinstance(part, str) else marked_up(part) for part in refusal.message)


def duration(seconds: float) -> str:
    """Put a wait into words, coarsely: it is a forecast, and each change of it costs an edit."""
    if seconds < 5:
        return "a few seconds"
    if seconds < 90:
        step = 5 if seconds < 30 else 10
        return f"about {round(seconds / step) * step} seconds"
    return f"about {round(seconds / 60)} minutes"


def length(seconds: float) -> str:
    """Put a clip's length into words."""
    shown = f"{round(seconds, 1):g}"
    return "1 second" if shown == "1" else f"{shown} seconds"


def style_name(credit: Credit) -> str:
    """Name one style for a message, in which a mention shows a member's name and pings nobody."""
    if "owner_id" in credit:
        return f"<@{credit['owner_id']}>'s preset {quote(credit['name'])}"
    return plain_name(credit)


def style_line(credits: Sequence[Credit], own: str = "Your own style") -> str:
    """Name a picture's styles for a message. `own` stands for any number of uploaded ones."""
    main, background = split_credits(credits)
    line = " + ".join(map(style_name, main)) if any(main) else own
    return f"{line} · background: {style_name(background[0])}" if background else line


def style_words(credits: Sequence[Credit]) -> str:
    """Name styles for places that show no markup, such as alt text and lists of choices."""
    main, background = split_credits(credits)
    words = " + ".join(map(plain_name, main))
    return f"{words}, with a background in {plain_name(background[0])}" if background else words


def plain_name(credit: Credit) -> str:
    if "artist" in credit:
        return f"{credit['name']}, by {credit['artist']}"
    return credit.get("name", "an uploaded style")


def describe_settings(chosen: Mapping[str, Any], quiet: bool = False) -> str:
    """Describe any kind of job by its main setting, whichever others are not the usual, and its quality.

    A `quiet` description has only what is not the usual.
    """
    settings = {name: value for name, value in chosen.items() if not (quiet and USUAL.get(name) == value)}
    parts = [f"{name} {settings[name]}" for name in ("strength", "intensity") if name in settings]
    parts += [name for name in ("classic", "tileable") if settings.get(name)]
    parts += [
        f"{name} {settings[name]:.4g}"
        for name in ("channel", "aspect", "brush")
        if settings.get(name, USUAL[name]) != USUAL[name]
    ]
    parts += [words for (name, value), words in CHOICES.items() if settings.get(name) == value]
    if len(weights := settings.get("weights", ())) > 1:
        parts.append("weights " + " ".join(f"{weight:.3g}" for weight in weights))
    if quality := settings.get("quality"):
        parts.append(f"{quality} quality" if quiet else quality)
    return " · ".join(parts).capitalize()


def figures_of(job: Job) -> list[str]:
    """List what a result's card leaves out: its seed, its size, a clip's length and the engine's time."""
    settings = job.settings
    figures = [] if job.kind == Kind.INSPECT else [f"seed {settings['seed']}", f"{settings['size']} px"]
    if job.kind == Kind.DRAFTS:
        figures.pop()
    if job.kind == Kind.CLIP:
        figures.append(f"a clip of {length(settings['length'])}")
    return [*figures, f"took {job.seconds:.1f} s"] if job.seconds else figures


def describe_preset(saved: Mapping[str, Any]) -> str:
    return describe_settings(DEFAULTS.model_dump() | dict(saved))


def link(guild_id: int | None, channel_id: int, message_id: int | None) -> str:
    return f"https://discord.com/channels/{guild_id or '@me'}/{channel_id}/{message_id}"
