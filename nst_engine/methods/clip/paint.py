"""Painting a clip: key frames are optimized, and the frames between take their paint along optical flow.

It follows Ruder et al. (2016) in starting a frame from the last one's warped paint, and Jamriška et al.
(2019) in blending the frames between from a key on each side.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import torch
from PIL import Image
from torch import Tensor

from nst_engine.clips.reading import Clip
from nst_engine.clips.stills import telling_frame, telling_index
from nst_engine.images.inputs import load_matching
from nst_engine.images.reading import ImageSource
from nst_engine.images.resizing import resize
from nst_engine.methods.clip.carrying import Coat, Key, inbetween
from nst_engine.methods.clip.flow import View, flow
from nst_engine.methods.clip.framing import Framing, frame_clip
from nst_engine.methods.clip.keys import KeyPainter, looped
from nst_engine.methods.clip.spans import LONGEST, Pose, Span, poses, spans
from nst_engine.methods.clip.tracks import Track
from nst_engine.methods.painting.legibility import legible
from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.methods.scene import read_scene
from nst_engine.network.canvas import Canvas, to_image
from nst_engine.optimize.stages import Resources
from nst_engine.optimize.steps import Rendering, Step, Steps, relay
from nst_engine.spec.plans import clip_size
from nst_engine.spec.requests import ClipRequest
from nst_engine.spec.settings import Area

FIRST_FRAME = 14  # It takes about as long as this many later ones.
KEY_SHARE = 0.9  # of a span's time
UNHURRIED_CUTS = 3  # and one for each longest span. A flashing clip must not cost a whole photo a frame.
UNLIKE_DRAFT = 0.5  # If this share of the first frame is not in the draft's, the draft is no help.

type AddFrame = Callable[[Image.Image, int], object]
"""Takes each finished frame, with its duration in milliseconds."""


@dataclass(frozen=True)
class FrameStep(Step):
    """A pause in a clip, when `frame` of its `frames` are done."""

    frame: int = 0
    frames: int = 0


@dataclass
class _Reel:
    """Hands on the finished frames, and counts them."""

    add: AddFrame
    frames: int
    telling: int  # the index of the frame that stands for the clip
    done: int = 0
    reached: float = 0.0  # in frames, with those that are partly done
    latest: Image.Image | None = field(default=None, repr=False)
    poster: Image.Image | None = field(default=None, repr=False)

    def put(self, picture: Image.Image, pose: Pose) -> None:
        for milliseconds in pose.durations:
            self.add(picture, milliseconds)
            if self.done == self.telling:
                self.poster = picture
            self.done += 1
        self.latest = picture

    def pause(self) -> FrameStep:
        """Return a step whose preview is the latest finished frame."""
        self.reached = max(self.reached, self.done)
        work = self.reached + (FIRST_FRAME - 1) * min(self.reached, 1)
        preview = self.latest.copy if self.latest else None
        return FrameStep(work / (self.frames + FIRST_FRAME - 1), preview, self.done, self.frames)

    def within_key(self, span: Span, step: Step) -> FrameStep:
        """Turn a step of a span's key into one of the clip. Only the first frame is shown as it forms."""
        self.reached = self.done + KEY_SHARE * step.fraction * (span.frames if self.done else 1)
        own = self.pause()
        return own if self.latest else FrameStep(own.fraction, step.preview, 0, self.frames)


def paint_clip(
    clip: Clip, request: ClipRequest[ImageSource], resources: Resources, add: AddFrame
) -> Steps[Rendering]:
    """Paint every frame, in order, and return the one that stands for the clip. Only a few are ever held."""
    device = resources.network.device
    size = request.settings.size or clip_size(device.is_gpu)
    telling = telling_index(clip)
    framing = yield from frame_clip(clip, request, size, telling, resources.segmenter)
    painter, reel = KeyPainter(request, resources), _Reel(add, len(clip.durations), telling)
    first: Key | None = None
    key: Key | None = None
    cuts = 0
    for span in spans(poses(framing.frames(), device.place)):
        yield reel.pause()
        if span is None:
            continue
        pose, before = span.poses[-1], key
        if before is None:
            steps = painter.afresh(pose, draft=_draft_for(pose, clip, request, resources))
        elif span.starts_shot:
            cuts += 1
            steps = painter.afresh(pose, hurried=cuts > UNHURRIED_CUTS + reel.done / LONGEST)
        else:
            *_, track = _onward(before, span)
            steps = painter.renewed(before, pose, track)
        key = yield from relay(steps, partial(reel.within_key, span))
        if first and span.last and clip.plays != 1:
            key = looped(key, first)
        first = first or key
        if before and not span.starts_shot:
            for each, photo, coat in _between(before, key, span, painter):
                reel.put(_finished(framing, each, photo, coat, key.contrast), each)
                yield reel.pause()
        reel.put(_finished(framing, pose, key.photo, key.coat, key.contrast), pose)
    yield reel.pause()
    assert reel.poster
    return Rendering(reel.poster, has_subject=painter.has_subject)


def _onward(key: Key, span: Span) -> Iterator[Track]:
    """Yield the track from each of a span's poses to the key before it."""
    track = Track.at(key.view)
    for pose in span.poses:
        assert pose.back is not None
        yield (track := track.extended(pose.view, pose.back))


def _between(before: Key, after: Key, span: Span, painter: KeyPainter) -> Iterator[tuple[Pose, Tensor, Coat]]:
    """Yield each pose between two keys, with its pixels and its paint."""
    between, ahead = span.poses[:-1], [Track.at(after.view)]
    for pose in reversed(between):
        ahead.append(ahead[-1].extended(pose.view, flow(pose.view, ahead[-1].view)))
    for number, (pose, behind) in enumerate(zip(between, _onward(before, span), strict=False), start=1):
        photo = painter.photo(pose)
        yield pose, photo, inbetween((before, behind), (after, ahead.pop()), photo, number / len(span.poses))


def _finished(framing: Framing, pose: Pose, photo: Tensor, coat: Coat, contrast: float) -> Image.Image:
    """Return a frame as it is shown. Its legibility is not carried, or that would build up at each key."""
    pixels = legible(coat.pixels, photo, PhotoStudy(1.0, *torch.split(coat.maps, 1, 1)), contrast)
    return framing.finish(pose.image, to_image(pixels), coat.subject)


def _draft_for(
    pose: Pose, clip: Clip, request: ClipRequest[ImageSource], resources: Resources
) -> Image.Image | None:
    """Move the request's draft from the telling frame onto the first, unless those are too unlike."""
    if request.draft is None:
        return None
    size, place = max(pose.image.size), resources.network.device.place
    settings = request.settings.model_copy(update={"area": Area.ALL})
    drafted = read_scene(telling_frame(clip), None, size, settings, resources.segmenter).compositor.photo
    view = View.of(resize(drafted, pose.image.size), place)
    track = Track(view, pose.view, flow(pose.view, view))
    if track.wear > UNLIKE_DRAFT:
        return None
    draft = Canvas.of(load_matching("The draft", request.draft, pose.image), size, place)
    return to_image(track.fetch(draft.pixels).clamp_(0, 1))
