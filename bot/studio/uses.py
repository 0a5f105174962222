"""Emoji and stickers, whose paintings come back fit to be uploaded as the same again."""

from typing import Literal

from bot.imaging import EMOJI_BYTES, STICKER_BYTES, STICKER_SIZE, Imaging
from nst_engine.spec.requests import Encoded

type Use = Literal["emoji", "sticker"]

USE_BYTES = {"emoji": EMOJI_BYTES, "sticker": STICKER_BYTES}
# An emoji looks better painted large, and then shrunk.
PAINTED_SIZES = {"emoji": 256, "sticker": STICKER_SIZE}


async def made_for(use: Use, painting: bytes, imaging: Imaging) -> Encoded:
    """Return a picture or a clip in a size and a format that Discord accepts for this use."""
    return await (imaging.as_emoji if use == "emoji" else imaging.as_sticker)(painting)
