"""Dividing a clip into spans, each of which ends in a key frame."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import torch
from PIL import Image
from torch import Tensor

from nst_engine.methods.clip.flow import View, flow
from nst_engine.methods.clip.tracks import Track

SHORTEST = 4  # poses, on average
LONGEST = 14
WORN = 1.2  # A span ends once its length, times the share of the frame that needs fresh paint, is this.
TORN = 0.55  # With this share, it may end sooner than `SHORTEST`, if earlier ones were longer.
MOST_SAVED = 12  # poses
CUT = 0.8  # If this share of a frame is not in the one before, it starts a new shot.


@dataclass(frozen=True)
class Pose:
    """A frame that differs from the one before, with its own duration and those of its repeats."""

    image: Image.Image
    durations: list[int]
    view: View
    back: Tensor | None  # the flow to the pose before, or None at the start of a shot


@dataclass(frozen=True)
class Span:
    """The poses after one key frame, up to and with the next. The first pose of a shot is a span alone."""

    poses: list[Pose]
    last: bool = False  # of the clip

    @property
    def starts_shot(self) -> bool:
        return self.poses[0].back is None

    @property
    def frames(self) -> int:
        return sum(len(pose.durations) for pose in self.poses)


def poses(frames: Iterable[tuple[Image.Image, int]], place: torch.device) -> Iterator[Pose]:
    """Gather repeated frames, and find each pose's flow and whether it follows a cut."""
    before = None
    for image, repeats in groupby(frames, lambda frame: frame[0]):
        view = View.of(image, place)
        back = flow(view, before) if before else None
        if before and back is not None and Track(before, view, back).wear > CUT:
            back = None
        yield Pose(image, [milliseconds for _, milliseconds in repeats], view, back)
        before = view


def spans(all_poses: Iterable[Pose]) -> Iterator[Span | None]:
    """Choose the key frames. It yields None after each pose, so that the caller can pause.

    A span is held back until `SHORTEST` more poses have come. If the shot ends sooner it takes those too,
    which spares a key frame and leaves a loop time to close.
    """
    ready: list[Pose] = []
    growing: list[Pose] = []
    track, saved = None, 0
    for pose in all_poses:
        if track is None or pose.back is None:
            yield Span(ready + growing) if track else None
            ready, growing, track = [pose], [], Track.at(pose.view)
            continue
        growing.append(pose)
        track, length = track.extended(pose.view, pose.back), len(growing)
        ends = _is_due(length, track.wear, saved)
        if ready and (ends or length >= SHORTEST or ready[0].back is None):
            yield Span(ready)
            ready = []
        if ends:
            saved = min(saved + length - SHORTEST, MOST_SAVED)
            ready, growing, track = growing, [], Track.at(pose.view)
        yield None
    yield Span(ready + growing, last=True)


def _is_due(length: int, wear: float, saved: int) -> bool:
    """Tell whether a span ends here. Those before it were longer than `SHORTEST` by `saved` poses."""
    if length < SHORTEST:
        return length > 1 and wear >= TORN and length + saved >= SHORTEST
    return length >= LONGEST or length * wear >= WORN
