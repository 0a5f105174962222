"""Work on an upload: making the copies that are stored, and finding the styles that suit it."""

from bot.imaging import CleanClip, CleanCopy
from nst_engine.clips.cleaning import clean_frames, clean_still
from nst_engine.clips.reading import as_clip, open_clip
from nst_engine.clips.stills import telling_index, unless_video
from nst_engine.images import matching
from nst_engine.images.cleaning import clean_copy
from nst_engine.images.inputs import check_mask, load_mask
from nst_engine.images.reading import load_image
from nst_engine.spec.built_in import BuiltInStyle
from nst_engine.spec.schedule import FINEST


def clean(data: bytes, shaped_like: bytes | None) -> CleanCopy:
    if shaped_like:
        file, aspect = clean_copy(data, exact=True)
        load_mask(file.data, load_image(shaped_like, FINEST))
        check_mask(file.data)
        return CleanCopy(file, aspect)
    with unless_video(data):
        if clip := open_clip(data):
            return CleanCopy(*clean_still(clip))
    return CleanCopy(*clean_copy(data))


def clean_clip(data: bytes, seconds: float, fps: float, as_animation: bool, size: int) -> CleanCopy:
    if not (whole := open_clip(data)):
        return CleanCopy(*clean_copy(data))
    clip = whole.limited(seconds, fps)
    if len(clip.durations) == 1:
        return CleanCopy(*clean_still(clip, 0))
    file = clean_frames(clip, size, as_animation)
    stored = as_clip(file.data)  # The engine will choose its telling frame from these very bytes.
    facts = CleanClip(
        file,
        *stored.size,
        frames=len(stored.durations),
        seconds=clip.milliseconds / 1000,
        source_seconds=whole.milliseconds / 1000,
    )
    return CleanCopy(*clean_still(clip, telling_index(stored)), facts)


def rank(photo: bytes) -> list[BuiltInStyle]:
    return matching.rank_presets(load_image(photo, matching.SIZE))
