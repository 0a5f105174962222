"""Flow, trust, spans and blending, which need no network."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from nst_engine.methods.clip.carrying import Coat, Key, inbetween
from nst_engine.methods.clip.flow import View, flow
from nst_engine.methods.clip.spans import LONGEST, SHORTEST, Pose, poses, spans
from nst_engine.methods.clip.tracks import Track
from tests.engine.methods.clip.scenes import elsewhere, levels, panning

CPU = torch.device("cpu")


def tracked(frames):
    """Return the track from the last frame to the first."""
    track = Track.at(View.of(frames[0], CPU))
    for frame in frames[1:]:
        view = View.of(frame, CPU)
        track = track.extended(view, flow(view, track.view))
    return track


def coat(pixels):
    return Coat(pixels, torch.zeros(1, 5, *pixels.shape[2:]))


def test_a_pan_is_followed_and_only_what_it_uncovers_needs_paint():
    track = tracked(panning([60, 65, 70, 75, 80]))

    assert track.offsets[0, 0, :, :70].median() == pytest.approx(20, abs=0.3)
    assert track.trust[..., :70].mean() > 0.95
    assert track.trust[..., 78:].max() < 0.01
    assert track.stillness.max() == 0


def test_something_new_needs_paint_and_the_rest_stands_still():
    (before,) = panning([60])
    after = before.copy()
    after.paste("blue", (10, 10, 30, 30))
    track = tracked([before, after])

    assert track.trust[..., 12:28, 12:28].max() < 0.05
    assert track.stillness[..., 60:].mean() > 0.95


def test_noise_in_a_still_scene_moves_no_paint():
    dice = np.random.default_rng(0)
    scene = levels(panning([60])[0])
    track = tracked(
        [
            Image.fromarray((scene + dice.normal(0, 2, scene.shape)).clip(0, 255).astype(np.uint8))
            for _ in range(6)
        ]
    )

    assert track.offsets.abs().max() < 0.01


@pytest.mark.parametrize(("matrix", "trusted"), [([[0.8, -0.6], [0.6, 0.8]], 1), ([[0.2, 0], [0, 1]], 0)])
def test_paint_may_turn_but_not_stretch(matrix, trusted):
    view = View.of(Image.new("RGB", (64, 64), "grey"), CPU)
    places = torch.stack(torch.meshgrid(*[torch.arange(64.0) - 32] * 2, indexing="xy"))
    offsets = torch.einsum("ij,jhw->ihw", torch.tensor(matrix) - torch.eye(2), places)[None]

    assert Track(view, view, offsets).trust[..., 24:40, 24:40].mean() == pytest.approx(trusted, abs=0.01)


def test_a_black_shape_on_transparency_is_followed():
    frames = [Image.new("RGBA", (96, 64)) for _ in range(2)]
    for frame, left in zip(frames, (30, 34), strict=True):
        frame.paste("black", (left, 20, left + 20, 40))

    assert tracked(frames).offsets[0, 0, 22:38, 36:52].mean() == pytest.approx(-4, abs=0.5)


def test_repeats_are_gathered_and_a_cut_is_told_from_a_fast_pan():
    frames = [*panning([60, 60, 60, 72]), *elsewhere([60, 62])]
    found = list(poses(zip(frames, [10, 20, 30, 40, 50, 60], strict=True), CPU))

    assert [pose.durations for pose in found] == [[10, 20, 30], [40], [50], [60]]
    assert [pose.back is None for pose in found] == [True, False, True, False]


@settings(max_examples=25)
@given(st.lists(st.sampled_from([None, 0, 0, 0, 2, 9, 9]), max_size=45))
def test_spans_keep_every_pose_in_order_and_read_only_a_little_ahead(moves):
    image = Image.new("RGB", (48, 48))
    view, read, kept = View.of(image, CPU), [], []

    def source():
        for number, move in enumerate([None, *moves]):
            read.append(number)
            yield Pose(
                image, [number], view, None if move is None else torch.full((1, 2, 48, 48), float(move))
            )

    for span in filter(None, spans(source())):
        assert len(read) - len(kept) <= LONGEST + SHORTEST
        kept += [pose.durations[0] for pose in span.poses]
        assert all(pose.back is not None for pose in span.poses[1:])
        assert len(span.poses) == 1 or not span.starts_shot
        assert span.last == (len(kept) == len(moves) + 1)
    assert kept == list(range(len(moves) + 1))


def test_a_blend_of_unlike_strokes_keeps_their_contrast():
    dice = torch.Generator().manual_seed(0)
    one, other = (coat(0.5 + 0.1 * torch.randn(1, 3, 200, 200, generator=dice)) for _ in range(2))

    assert one.mixed(other, torch.full((1, 1, 200, 200), 0.5)).pixels.std() == pytest.approx(0.1, rel=0.05)
    assert torch.allclose(one.mixed(other, torch.zeros(1, 1, 200, 200)).pixels, one.pixels, atol=1e-4)


def test_a_frame_between_takes_each_part_from_the_key_that_shows_it():
    frames = panning([60, 70, 80])
    photos = [torch.from_numpy(levels(frame)).permute(2, 0, 1)[None] / 255 for frame in frames]
    behind, ahead = tracked(frames[:2]), tracked(frames[:0:-1])
    dark = Key(behind.key, photos[0], coat(torch.full_like(photos[0], 0.2)), 0.2)
    light = Key(ahead.key, photos[2], coat(torch.full_like(photos[2], 0.8)), 0.2)
    pixels = inbetween((dark, behind), (light, ahead), photos[1], 0.5).pixels

    assert [float(pixels[..., left : left + 6].mean()) for left in (0, 45, 90)] == pytest.approx(
        [0.2, 0.5, 0.8], abs=0.04
    )
