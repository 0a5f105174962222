"""Where a clip's painted frames go: into a file as they come, or into a list."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from nst_engine.clips.reading import Clip, as_clip
from nst_engine.clips.sound import Sound
from nst_engine.clips.writing import open_writer, write_clip
from nst_engine.errors import ImageError
from nst_engine.images.reading import ImageSource
from nst_engine.images.writing import write_atomically
from nst_engine.methods.clip.paint import paint_clip
from nst_engine.optimize.stages import Resources
from nst_engine.optimize.steps import Rendering, Steps
from nst_engine.spec.requests import ClipRequest, Encoded, Length


@dataclass(frozen=True)
class ClipFile:
    """A painted clip as a file, with the frame that stands for it."""

    file: Encoded
    size: tuple[int, int]
    length: Length
    poster: Rendering


@dataclass(frozen=True)
class Animation:
    """A painted clip in memory."""

    frames: list[Image.Image] = field(repr=False)
    durations: list[int]  # of each frame, in milliseconds
    plays: int = 0  # how many times, where 0 is for ever
    sound: Sound | None = field(default=None, repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .webp, .gif or .mp4 file. Only the last has the sound, and only the others loop."""
        frames, extension = zip(self.frames, self.durations, strict=True), Path(path).suffix[1:].lower()
        write_atomically(Path(path), write_clip(frames, extension, self.plays, self.sound).data)


def clip_file(request: ClipRequest[ImageSource], resources: Resources) -> Steps[ClipFile]:
    """Paint a clip, encoding each frame as it comes."""
    clip = _open(request)
    with open_writer(request.format, clip.plays, clip.sound) as writer:
        poster = yield from paint_clip(clip, request, resources, writer.add)
        file = writer.finish()
    return ClipFile(
        file, writer.size, Length(len(clip.durations), clip.milliseconds / 1000, not clip.was_cut), poster
    )


def animation(request: ClipRequest[ImageSource], resources: Resources) -> Steps[Animation]:
    """Paint a clip, keeping every frame."""
    clip, frames = _open(request), list[Image.Image]()
    yield from paint_clip(clip, request, resources, lambda frame, _: frames.append(frame.copy()))
    return Animation(frames, list(clip.durations), clip.plays, clip.sound)


def _open(request: ClipRequest[ImageSource]) -> Clip:
    try:
        return as_clip(request.clip).limited(request.settings.max_seconds, request.settings.max_fps)
    except ImageError as error:
        raise ImageError(error.reason, "The clip") from error
