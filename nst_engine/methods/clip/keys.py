"""Painting a clip's key frames, each of which keeps the paint of the one before wherever that still fits."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from PIL import Image
from torch import Tensor

from nst_engine.images.compositing import Compositor
from nst_engine.images.reading import ImageSource
from nst_engine.methods.clip.carrying import Coat, Key
from nst_engine.methods.clip.flow import flow
from nst_engine.methods.clip.spans import Pose
from nst_engine.methods.clip.tracks import Track
from nst_engine.methods.painting.paint import styled_regions
from nst_engine.methods.painting.painter import Painter, Targets
from nst_engine.methods.painting.regions import Region
from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.network.canvas import Canvas, resize_map, to_image
from nst_engine.optimize.stages import Resources, StageRunner
from nst_engine.optimize.steps import Steps
from nst_engine.spec.plans import renewal_plan, touch_up_plan
from nst_engine.spec.requests import ClipRequest
from nst_engine.spec.schedule import COARSEST, FINEST, Stage, painted_size, whole_plan

STEADYING = 0.6  # the share of a map that is carried from the key before, where that is trusted
FRESH_FACES = 0.5  # the share of a face that is always painted anew, so that no blemish grows on it
RELIT = 0.12  # A shot whose brightness moves this far has its styles prepared again.
LIGHT_WEAR = 0.25  # Up to this share of a frame, what is new comes in strips too narrow for large forms.
NO_WEAR, ALL_STILL = 0.002, 0.98  # With less wear and more stillness than these, a key needs no steps.
OPEN_ENDED = 0.4  # If this share of the last frame is not in the first, the clip is no loop.


class KeyPainter:
    """Paints key frames in turn. Those of one shot share their style targets."""

    def __init__(self, request: ClipRequest[ImageSource], resources: Resources) -> None:
        self._request = request
        self._resources = resources
        self._place = resources.network.device.place
        self._regions: list[Region] = []
        self._targets: Targets = {}
        self._brightness = 0.0  # of the frame that those were prepared for
        self.has_subject = False  # in any key frame so far

    def photo(self, pose: Pose) -> Tensor:
        """Return a frame's pixels as the optimizer sees them."""
        return Canvas.of(self._compositor(pose).working(pose.image), max(pose.image.size), self._place).pixels

    def afresh(self, pose: Pose, hurried: bool = False, draft: Image.Image | None = None) -> Steps[Key]:
        """Paint the first frame of a shot, as a photo would be, or with a renewal's steps if `hurried`."""
        quality, size, aspect = self._request.settings.quality, *_shape(pose)
        plan = (
            renewal_plan(quality, size, aspect) if hurried else whole_plan(quality, size, aspect, bool(draft))
        )
        return self._paint(pose, plan, draft=draft)

    def renewed(self, key: Key, pose: Pose, track: Track) -> Steps[Key]:
        """Paint a frame from the key before it. Whatever has stood still keeps exactly the paint it had."""
        photo = self.photo(pose)
        carried = key.carried(track, photo)
        if track.wear < NO_WEAR and track.stillness.mean() > ALL_STILL:
            return replace(key, view=pose.view, photo=photo, coat=carried)
        planner, draft = renewal_plan, None
        if track.wear <= LIGHT_WEAR:  # Strips of bare ground would stay pale, like a halo.
            planner, draft = touch_up_plan, to_image(carried.pixels)
        plan = planner(self._request.settings.quality, *_shape(pose))
        new = yield from self._paint(pose, plan, draft, (carried, track.trust))
        return replace(new, coat=new.coat.mixed(carried, track.stillness))

    def _paint(
        self,
        pose: Pose,
        plan: Sequence[Stage],
        draft: Image.Image | None = None,
        earlier: tuple[Coat, Tensor] | None = None,
    ) -> Steps[Key]:
        """Paint a frame by `plan`. `earlier` is a coat to start from, with a map of where it fits."""
        compositor, size = self._compositor(pose), max(pose.image.size)
        thumbnail, photo = compositor.shrunk(FINEST), compositor.working(pose.image)
        small = photo if size == painted_size(size) else compositor.working(thumbnail.photo)
        runner = StageRunner(self._resources, plan, thumbnail.finish)
        yield runner.pause()
        regions = self._resources.segmenter.regions(thumbnail.photo)
        self.has_subject |= regions.has_subject
        study = PhotoStudy.of(self._resources.network, thumbnail.photo, regions)
        found = torch.cat([study.subject, study.skin, study.hair, study.faces, study.eyes], 1)
        maps, start = resize_map(found, pose.view.alpha), None
        if earlier:
            coat, trust = earlier
            maps = maps.lerp(coat.maps, STEADYING * trust)
            start = Canvas(coat.pixels, trust * (1 - FRESH_FACES * coat.faces))
        study = PhotoStudy(study.softness, *torch.split(maps, 1, 1))
        styled = self._styled(pose, thumbnail.photo, study)
        painter = Painter(runner, small, study, styled, self._request.settings, self._targets)
        coarse, enlarging = (
            [each for each in plan if not each.enlarges],
            [each for each in plan if each.enlarges],
        )
        pixels = yield from painter.lay_paint(small, coarse, draft and compositor.working(draft), start)
        pixels = yield from painter.enlarge(pixels, photo, enlarging, start)
        contrast = styled[0].style.palette(COARSEST).contrast()
        return Key(pose.view, self.photo(pose), Coat(pixels, maps), contrast)

    def _styled(self, pose: Pose, photo: Image.Image, study: PhotoStudy) -> list[Region]:
        """Return the shot's styles, each with its part of this frame."""
        brightness = float(pose.view.greys.mean()) / 255
        if pose.back is None or abs(brightness - self._brightness) > RELIT:
            self._regions = styled_regions(self._request, photo, max(pose.image.size), study)
            self._targets, self._brightness = {}, brightness
        if not self._request.background:
            return self._regions
        subject, background = self._regions
        return [replace(subject, share=study.subject), replace(background, share=1 - study.subject)]

    def _compositor(self, pose: Pose) -> Compositor:
        return Compositor(pose.image, None, self._request.settings.colors)


def looped(last: Key, first: Key) -> Key:
    """Give the last key the first one's paint, wherever the clip itself leads back to its start."""
    track = Track(first.view, last.view, flow(last.view, first.view))
    if track.wear > OPEN_ENDED:
        return last
    return replace(last, coat=last.coat.mixed(first.carried(track, last.photo), track.trust))


def _shape(pose: Pose) -> tuple[int, float]:
    """Return a frame's long side, and its short side over that."""
    short, long = sorted(pose.image.size)
    return long, short / long
