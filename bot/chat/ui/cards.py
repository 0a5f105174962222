"""Cards, which describe a message's text, pictures and buttons, and the ids of those buttons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

import discord

from bot.studio.uses import Use
from nst_engine.spec.requests import Encoded

LONGEST_LABEL = 100  # of a choice


class Action(StrEnum):
    """What a button, a menu or a form does. The values start their ids, which live on in old messages."""

    CANCEL = "cancel"
    COLLECT = "collect"
    PICK = "pick"
    MORE = "more"
    ENLARGE = "enlarge"
    VARY = "vary"
    CHANGE = "change"  # the menu under a painting
    DEEPER = "deeper"
    WHOLE = "whole"
    MINE = "mine"
    CONVERT = "convert"
    WHICH = "which"
    VIEW = "view"
    TWEAK = "tweak"
    TWEAKED = "tweaked"  # the form of release 0.2
    CHOOSE = "choose"
    ADJUST = "adjust"
    ADJUSTED = "adjusted"
    PAINT = "paint"
    SAVE = "save"
    SAVED = "saved"
    DELETE = "delete"
    DELETED = "deleted"
    KEEP = "keep"
    SHARE = "share"
    REFRAME = "reframe"
    POST = "post"
    LIKE = "like"
    REPORT = "report"
    REMOVE = "remove"
    DISMISS = "dismiss"
    GALLERY = "gallery"
    TRY = "try"
    TRIED = "tried"
    COPY = "copy"
    PRESETS = "presets"
    STYLES = "styles"
    TRY_STYLE = "try-style"
    TRIED_STYLE = "tried-style"
    REPLACE = "replace"
    SPARE = "spare"
    HISTORY = "history"
    OPEN = "open"
    EXPORT = "export"
    ERASE = "erase"
    NEVER_MIND = "never-mind"
    MINE_SENT = "mine-sent"
    POST_MINE = "post-mine"
    POST_MINE_SENT = "post-mine-sent"
    GRID = "grid"
    GRID_MENU = "grid-menu"
    LOOK = "look"
    ENTER = "enter"
    ENTER_SENT = "enter-sent"
    ENTRY = "entry"


def custom_id(action: Action, *arguments: object) -> str:
    """Return a button's id, which holds all that a press needs, so that it works after any restart."""
    return ":".join(str(int(part) if isinstance(part, bool) else part) for part in (action, *arguments))


@dataclass(frozen=True)
class Button:
    """A button, whose id is its action and its arguments."""

    label: str
    action: Action
    arguments: tuple[object, ...] = ()
    style: Literal["primary", "secondary", "danger"] = "secondary"


@dataclass(frozen=True)
class Menu:
    """A list to choose one thing from, which takes a whole row."""

    action: Action
    arguments: tuple[object, ...]
    labels: Mapping[str, str]  # by value
    chosen: str = ""
    placeholder: str | None = None  # what it shows while nothing is chosen


type Rows = Sequence[Sequence[Button] | Menu]

NEVER_MIND = Button("Never mind", Action.NEVER_MIND)


@dataclass(frozen=True)
class Picture:
    """A file to attach. Its name is its stem and its format's extension."""

    stem: str
    file: Encoded
    alt_text: str
    spoiler: bool = False
    use: Use | None = None  # It is sent in a size and a format that Discord accepts as that.


@dataclass(frozen=True)
class Card:
    """The contents of a message. Its pictures are plain attachments, since an embed cannot hide a spoiler."""

    text: str
    pictures: Sequence[Picture] = ()
    rows: Rows = ()
    if_shrunk: str = ""  # is added to the text if a picture has to be made smaller


def options_of(labels: Mapping[str, str], chosen: str) -> list[discord.SelectOption]:
    return [
        discord.SelectOption(label=label[:LONGEST_LABEL], value=value, default=value == chosen)
        for value, label in labels.items()
    ]


def view_of(rows: Rows) -> discord.ui.View:
    view = discord.ui.View(timeout=None)
    for row, items in enumerate(filter(None, rows)):
        if isinstance(items, Menu):
            name, options = custom_id(items.action, *items.arguments), options_of(items.labels, items.chosen)
            view.add_item(
                discord.ui.Select(custom_id=name, options=options, placeholder=items.placeholder, row=row)
            )
            continue
        for button in items:
            name, style = custom_id(button.action, *button.arguments), discord.ButtonStyle[button.style]
            view.add_item(discord.ui.Button(label=button.label, custom_id=name, style=style, row=row))
    view.stop()
    return view
