"""Making a finished picture or clip fit to send: small enough, or beside its photo."""

from collections.abc import Iterator

from PIL import Image

from nst_engine.clips.containers import demuxer_of
from nst_engine.clips.fitting import fit_clip
from nst_engine.clips.reading import Clip, Frame, as_clip, open_clip
from nst_engine.clips.stills import as_still, unless_video
from nst_engine.clips.writing import CLIP_FORMATS, write_clip
from nst_engine.images.formats import format_of
from nst_engine.images.reading import load_image
from nst_engine.images.resizing import fit, resize
from nst_engine.images.sheets import sheet
from nst_engine.images.writing import encode, open_own
from nst_engine.spec.requests import Encoded

SHOWCASE_SIZE = 1024
SHOWCASE_BYTES = 8 * 2**20  # A post may be sent where the limit is 10 MiB.


def extension(start: bytes) -> str:
    reader = format_of(start)
    return reader.extension if reader else "mp4" if demuxer_of(start) else "bin"


def own_clip(data: bytes) -> Clip | None:
    """Return the clip in a file that Impasto wrote, or None for a still, which may be too small to upload."""
    with unless_video(data):
        return open_clip(data)
    return None


def own_still(data: bytes) -> Image.Image:
    """Return the picture in a file that Impasto wrote, or a clip's telling frame."""
    still = as_still(data)
    return still if isinstance(still, Image.Image) else open_own(data)


def shrink(data: bytes, limit: int) -> Encoded:
    """Fit a picture in `limit` bytes, giving up a little quality first, and then pixels."""
    if clip := own_clip(data):
        kind = extension(data)
        if len(data) <= limit:
            return Encoded(data, kind)
        return fit_clip(clip, kind if kind in CLIP_FORMATS else "webp", limit)
    picture = open_own(data)
    smaller, side = encode(picture, "webp"), max(picture.size)
    while len(smaller.data) > limit and side > 1:
        smaller, side = encode(resize(picture, fit(picture.size, side)), "webp", 80), side * 4 // 5
    return smaller


def as_gif(data: bytes, limit: int) -> Encoded:
    return fit_clip(as_clip(data), "gif", limit)


def showcase(picture: bytes, photo: bytes | None) -> Encoded:
    if clip := own_clip(picture):
        if photo:
            pairs = _pairs(as_clip(photo), clip)
            picture = write_clip(pairs, extension(picture), clip.plays, clip.sound).data
        return shrink(picture, SHOWCASE_BYTES)
    after = open_own(picture)
    after.thumbnail((SHOWCASE_SIZE, SHOWCASE_SIZE))
    if photo:
        after = _pair(load_image(as_still(photo), max(after.size)), after)
    return encode(after, "webp", quality=90)


def _pair(before: Image.Image, after: Image.Image) -> Image.Image:
    return sheet(
        [("Before", before), ("After", after)], 1 if after.width > 1.4 * after.height else 2, after.size
    )


def _pairs(before: Clip, after: Clip) -> Iterator[Frame]:
    """Yield each frame of `after` beside the frame of `before` that is in view halfway through it."""
    side = min(max(after.size), SHOWCASE_SIZE)
    originals = before.frames(side)
    (original, until), now = next(originals), 0
    for image, milliseconds in after.frames(side):
        while until <= now + milliseconds / 2 and (following := next(originals, None)):
            original, until = following.image, until + following.milliseconds
        now += milliseconds
        yield Frame(_pair(original, image), milliseconds)
