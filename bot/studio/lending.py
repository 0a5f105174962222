"""Paint mine like this: which pictures lend their style and settings, and what exactly they lend.

No file of the lender's is ever used. Each style is looked up afresh, as any member of the server could.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from bot.errors import Refusal
from bot.storage.models import Credit, split_credits
from bot.studio.catalog import AnyPreset, Catalog
from bot.studio.inputs import StyleSet, blend
from bot.studio.requester import Requester
from nst_engine.spec.settings import Settings

NOBODY = 0  # the id of a member who has no presets
LENT = {*Settings.model_fields, "weights"} - {"size"}


@dataclass(frozen=True)
class Loan:
    """The styles and settings with which to paint another photo like a picture."""

    style_set: StyleSet
    background: StyleSet | None
    settings: dict[str, Any]


async def public_style(catalog: Catalog, requester: Requester, ref: str | None) -> AnyPreset | None:
    """Return the style with this ref, if it is built in or shared where the member is."""
    return await catalog.reaches(replace(requester, user_id=NOBODY), ref) if ref else None


async def is_lendable(catalog: Catalog, requester: Requester, credits: Sequence[Credit]) -> bool:
    """Return whether all of a picture's styles, its background's too, are built in or shared here."""
    return bool(await _public_styles(catalog, requester, credits))


def lent_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of a job's settings that it lends. An enlargement lends its look, but not its size."""
    return {name: value for name, value in stored.items() if name in LENT}


async def borrow(
    catalog: Catalog, requester: Requester, credits: Sequence[Credit], stored: Mapping[str, Any]
) -> Loan:
    """Return the loan of a picture with these credits and stored settings, or raise `Refusal`."""
    if not (styles := await _public_styles(catalog, requester, credits)):
        raise Refusal("That picture's style is no longer shared here. /styles shows those that are.")
    sets, (main, behind) = [await catalog.style_set(style) for style in styles], split_credits(credits)
    settings = lent_settings(stored)
    weights = iter(settings.pop("weights"))  # There is one for each picture, and a preset can have several.
    shares = [sum(islice(weights, credit.get("pictures", 1))) for credit in main]
    return Loan(blend(sets[: len(main)], shares), sets[-1] if behind else None, settings)


async def _public_styles(
    catalog: Catalog, requester: Requester, credits: Sequence[Credit]
) -> list[AnyPreset]:
    """Return the styles of all these credits, or none if any is private."""
    found = [await public_style(catalog, requester, credit.get("ref")) for credit in credits]
    return list(filter(None, found)) if all(found) else []
