"""Putting values into messages."""

import unicodedata

import discord

LONGEST_QUOTE = 80


def quote(text: str) -> str:
    """A user's text as one short line of inline code, in which Discord renders no markup, link or mention."""
    shown = "".join(c for c in " ".join(text.split()) if unicodedata.category(c)[0] != "C")
    if len(shown) > LONGEST_QUOTE:
        shown = f"{shown[: LONGEST_QUOTE - 16]}…{shown[-15:]}"  # The end has the extension.
    # A backtick would close the quote, and some clients let a backslash escape the closing one.
    shown = shown.replace("`", "'").replace("\\", "/").strip()
    return f"`{discord.utils.escape_mentions(shown) or ' '}`"


def duration(seconds: float) -> str:
    """Coarse on purpose: it is a forecast, and each change of it costs an edit."""
    if seconds < 5:
        return "a few seconds"
    if seconds < 90:
        step = 5 if seconds < 30 else 10
        return f"about {round(seconds / step) * step} seconds"
    return f"about {round(seconds / 60)} minutes"
