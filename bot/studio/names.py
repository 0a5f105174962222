"""The names that members give their presets."""

import re
import unicodedata

from bot.errors import Refusal
from nst_engine.spec.built_in import PRESETS

LONGEST_NAME = 50
# These have always meant the paintings. Members may have had a later one's name first, so those are free.
RESERVED = frozenset(preset.name for preset in PRESETS[:12])
JOINERS = "\u200c\u200d"  # Invisible, but Persian, Indic scripts and emoji need them.
# A flag such as Scotland's is a black one, followed by its region's code in invisible tag characters.
REGIONAL_FLAG = re.compile("(\U0001f3f4[\U000e0030-\U000e0039\U000e0061-\U000e007a]{3,7}\U000e007f)")


def plain(text: str) -> str:
    """Put text on one line, without control characters or marks that turn it around."""
    kept = (
        character
        for part in REGIONAL_FLAG.split(" ".join(text.split()))
        for character in part
        if character in JOINERS
        or unicodedata.category(character) not in ("Cc", "Cf", "Cs")
        or REGIONAL_FLAG.fullmatch(part)
    )
    return "".join(kept).strip()


def name_key(name: str) -> str:
    """Return a key that is the same for names that differ only in case, spacing or encoding."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", plain(name)).casefold())
    return "".join(c for c in folded if not c.isspace() and c not in JOINERS)


def checked_name(text: str) -> str:
    """Return the name to store for what a member typed, or raise `Refusal`."""
    name = plain(text)
    if not name_key(name) or len(name) > LONGEST_NAME:
        raise Refusal(f"A preset's name needs 1 to {LONGEST_NAME} characters.")
    if name_key(name) in RESERVED:
        raise Refusal("A built-in style has that name. Please choose another.")
    return name
