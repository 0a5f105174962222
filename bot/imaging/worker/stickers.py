"""Making a result into a file that Discord accepts as an emoji or a sticker."""

import io

from PIL import Image, ImageOps

from bot.imaging import EMOJI_BYTES, EMOJI_SIZE, STICKER_BYTES, STICKER_SIZE
from nst_engine.clips.fitting import MARGIN, fit_clip, thinned
from nst_engine.clips.reading import Clip, as_clip
from nst_engine.images import vips
from nst_engine.images.resizing import stacked
from nst_engine.images.writing import encode, open_own
from nst_engine.spec.requests import Encoded

STICKER_SECONDS, STICKER_FPS = 5, 30
# A moving sticker's real pixels across, and the quality of its palette, from the best down.
# Discord shows it 160 px wide.
STICKER_DETAIL = ((320, 100), (320, 80), (160, 100), (160, 80), (160, 55))


def as_emoji(data: bytes) -> Encoded:
    clip = as_clip(data)
    if len(clip.durations) > 1:
        return fit_clip(clip, "webp", EMOJI_BYTES, EMOJI_SIZE)
    return encode(clip.picture(0, EMOJI_SIZE, only_shrink=True), "png")


def as_sticker(data: bytes) -> Encoded:
    """Return a square PNG. A still always fits; a clip gives up colours and pixels, and then frames."""
    clip = as_clip(data).limited(STICKER_SECONDS, STICKER_FPS)
    if len(clip.durations) == 1:
        return encode(_squared(clip.picture(0, STICKER_SIZE)), "png")
    for side, quality in STICKER_DETAIL:
        if len(file := _animated_png(clip, side, quality)) <= STICKER_BYTES:
            break
    while len(file) > STICKER_BYTES:
        clip = thinned(clip, MARGIN * STICKER_BYTES / len(file))
        file = _animated_png(clip, side, quality)
    return Encoded(file, "png")


def _squared(picture: Image.Image) -> Image.Image:
    return ImageOps.pad(picture.convert("RGBA"), (max(picture.size),) * 2, color=(0, 0, 0, 0))


def _animated_png(clip: Clip, side: int, quality: int) -> bytes:
    """Encode a sticker in one palette, which libvips makes from all the frames, with their soft edges."""
    height = side * len(clip.durations)
    film = stacked((_squared(frame.image) for frame in clip.frames(side)), height)
    stream = vips.from_image(film).copy(interpretation="srgb")
    film = open_own(stream.pngsave_buffer(palette=True, Q=quality, dither=0, effort=4, compression=0))
    first, *rest = (
        film.crop((0, top, side, top + side)).resize((STICKER_SIZE,) * 2, Image.Resampling.NEAREST)
        for top in range(0, height, side)
    )
    timing = {"duration": list(clip.durations), "loop": clip.plays}
    first.save(file := io.BytesIO(), "PNG", save_all=True, append_images=rest, **timing)
    return file.getvalue()
