"""Emoji and stickers, whose paintings come back fit to be uploaded as the same again."""

from typing import Literal

from bot.imaging import Imaging
from nst_engine.spec.requests import Encoded

type Use = Literal["emoji", "sticker"]

USE_BYTES = {"emoji": 256 * 2**10, "sticker": 512 * 2**10}  # the most that Discord accepts
PAINTED_SIZES = {"emoji": 256, "sticker": 320}  # An emoji looks better painted large, and then shrunk.


async def made_for(use: Use, painting: bytes, imaging: Imaging) -> Encoded:
    """Return a picture or a clip in a size and a format that Discord accepts for this use."""
    return await (imaging.as_emoji if use == "emoji" else imaging.as_sticker)(painting)
