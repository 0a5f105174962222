"""How the Tweak panel looks. Its menus and its ids are the only record of what has been chosen."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import batched
from typing import Any, Self

from bot.chat.ui.cards import Action, Button, Card, Menu
from bot.chat.ui.text import figures_of, plain_name
from bot.storage.models import Credit, Job, split_credits
from nst_engine.errors import RequestError
from nst_engine.spec.settings import Area, Colors, Crop, Settings, Skin, check_background

MOST_CHOICES = 25
SAME, NONE = "same", "none"  # in place of a preset's ref: the job's own style, and no second style
PAGE = "page:"  # With a number, this is the choice that turns a menu of styles to that page.
NUMBERS = ("strength", "brush", "quality")  # the settings that the form holds
# Each of these menus sets two settings at once.
PAIRS = {"tones": ("colors", "skin"), "framing": ("area", "crop")}

COLORS = {Colors.STYLE: "The style's colours", Colors.PHOTO: "My photo's colours"}
SKINS = {Skin.KEEP: ", natural skin", Skin.STYLE: ", skin left to the style"}
AREAS = {
    Area.ALL: "Paint everything",
    Area.SUBJECT: "Paint only the subject",
    Area.BACKGROUND: "Paint only the background",
    Area.CUTOUT: "Cut the subject out",
}
CROPS = {"": "", Crop.SQUARE: ", cropped square"}


@dataclass(frozen=True)
class Tweaks:
    """What a panel holds: the settings, and the refs of the two styles."""

    settings: Settings
    style: str = SAME
    background: str = SAME

    @classmethod
    def read(cls, job_settings: Mapping[str, Any], numbers: str, menus: Mapping[str, str]) -> Self:
        """Lay a panel's choices over its job's settings. Raises `ValueError` for any that is not valid."""
        values = dict(zip(NUMBERS, numbers.split("/"), strict=True))
        for menu, names in PAIRS.items():
            if menu in menus:
                values |= zip(names, menus[menu].split("/"), strict=True)
        settings = Settings(**{**job_settings, **{name: value or None for name, value in values.items()}})
        background = menus.get("background", SAME) if takes_background(settings) else NONE
        return cls(settings, menus.get("style", SAME), background)

    @property
    def changes(self) -> dict[str, Any]:
        """The settings, without the size, which the submitter chooses."""
        return self.settings.model_dump(mode="json", exclude={"size"})

    def joined(self, *names: str) -> str:
        """Return these settings as one word, which `read` takes apart."""
        values = (getattr(self.settings, name) for name in names)
        return "/".join("" if value is None else str(value) for value in values)


def page_in(value: str) -> int:
    """Return the page that a menu's choice turns to, or 0 if it is an ordinary choice."""
    found = re.fullmatch(f"{PAGE}([0-9]{{1,6}})", value)
    return int(found[1]) if found else 0


def takes_background(settings: Settings) -> bool:
    """Return whether a second style could show with these settings."""
    try:
        check_background(settings, True)
    except RequestError:
        return False
    return True


def tweak_panel(job: Job, private: bool, tweaks: Tweaks, presets: Mapping[str, str], page: int = 0) -> Card:
    """Draw the panel. `presets` has the labels of those on offer, by their refs, the likeliest first."""
    settings, (main, behind) = tweaks.settings, split_credits(job.credits)
    own = (job.id, private, tweaks.joined(*NUMBERS))

    def menu(name: str, labels: Mapping[str, str], chosen: str, prefix: str = "") -> Menu:
        shown = {value: prefix + label for value, label in labels.items()}
        # A preset that is no longer offered gives way to the picture's own style.
        chosen = next(value for value in (chosen, SAME, NONE) if value in labels)
        return Menu(Action.CHOOSE, (*own, name), shown, chosen)

    skins = {settings.skin: ""} if settings.classic else SKINS  # That method keeps no skin.
    menus = [
        menu("style", _styles({}, main, presets, tweaks.style, page), tweaks.style, "Style: "),
        menu("tones", _pairs(COLORS, skins), tweaks.joined(*PAIRS["tones"])),
        menu("framing", _pairs(AREAS, CROPS), tweaks.joined(*PAIRS["framing"])),
    ]
    if takes_background(settings):
        labels = _styles({NONE: "no second style"}, behind, presets, tweaks.background, page)
        menus.append(menu("background", labels, tweaks.background, "Background: "))
    buttons = [
        Button("Paint", Action.PAINT, own, "primary"),
        Button("Strength, brush, quality", Action.ADJUST, own),
    ]
    audience = "Only you will see the picture" if private else "This channel will see the picture"
    numbers = f"Strength {settings.strength} · brush {settings.brush:.4g} · {settings.quality}"
    lines = ["**Paint it again**", numbers, f"-# This one: {' · '.join(figures_of(job))}", f"-# {audience}."]
    return Card("\n".join(lines), rows=[*menus, buttons])


def _pairs(first: Mapping[Any, str], second: Mapping[Any, str]) -> dict[str, str]:
    return {f"{one}/{other}": start + end for one, start in first.items() for other, end in second.items()}


def _styles(
    first: dict[str, str], current: list[Credit], presets: Mapping[str, str], chosen: str, page: int
) -> dict[str, str]:
    """Fill a menu with the picture's own style, the chosen one, and a page of the other presets."""
    others = dict(presets)
    if current:
        first = first | {SAME: " + ".join(map(plain_name, current))}
    if len(current) == 1:
        others.pop(current[0].get("ref", ""), None)
    if chosen in others:
        first = first | {chosen: others.pop(chosen)}
    if len(first) + len(others) <= MOST_CHOICES:
        return first | others
    pages = list(batched(others.items(), MOST_CHOICES - len(first) - 1, strict=False))
    return first | dict(pages[page % len(pages)]) | {f"{PAGE}{page + 1}": "more styles…"}
