"""Whole clips through the real networks, at a small size."""

from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from nst_engine import ClipRequest, ClipSettings, ImageError, Style, StylizeRequest
from nst_engine.clips.reading import open_clip
from nst_engine.clips.writing import write_clip
from nst_engine.methods.clip.flow import flow
from nst_engine.optimize.stages import StageRunner
from nst_engine.optimize.steps import complete
from nst_engine.spec.built_in import style_file
from nst_engine.spec.cost import frames_within, plain_steps
from tests.engine.methods.clip.scenes import SIZE, as_file, distance, elsewhere, jump, levels, panning

QUICK = {"size": SIZE[0], "quality": "draft"}
STYLES = (Style(style_file("starry-night").read_bytes()),)
PORTRAIT = "benchmarks/cases/portrait/content.png"


@pytest.fixture(autouse=True)
def coarse_segmenter(monkeypatch, engine):
    """Let the segmenter look at fewer patches, since it would take most of the time at this size."""
    monkeypatch.setattr("nst_engine.segmentation.segmenter.PATCHES", 96)
    monkeypatch.setattr("nst_engine.segmentation.segmenter.SMALL", 0)


def test_paint_moves_with_a_pan_covers_new_ground_and_closes_the_loop(api):
    lefts = [60, 68, 76, 84, 92, 100, 92, 84, 76, 68]
    source = panning(lefts)
    painted = api.animate(as_file(source), "starry-night", **QUICK).frames
    alone = api.stylize(source[5], "starry-night", **QUICK)

    around = zip(pairwise([*painted, painted[0]]), pairwise([*lefts, lefts[0]]), strict=True)
    jumps = [jump(*pair, after - before) for pair, (before, after) in around]
    assert max(jumps) < jump(painted[4], alone, 8) / 2
    assert jumps[-1] < 1.2 * max(jumps[:-1])
    new = (SIZE[0] - 40, 0, *SIZE)
    assert distance(painted[5].crop(new), source[5].crop(new)) > 0.7 * distance(
        alone.crop(new), source[5].crop(new)
    )


def test_a_fade_to_black_ends_black(api):
    (frame,) = panning([60])
    source = [frame.point(lambda level, light=light: level * light) for light in (1, 0.9, 0.15, 0)]

    painted = api.animate(as_file(source), "poppies", **QUICK).frames

    assert distance(painted[1], source[1]) > 30
    assert levels(painted[1]).mean() > levels(painted[2]).mean() > levels(painted[3]).max() == 0


def test_a_cut_starts_anew_and_a_file_keeps_its_timing(engine, api):
    source, seen = [*panning([60]), *elsewhere([60, 62])], []
    settings = ClipSettings(max_seconds=0.24, **QUICK)
    request = ClipRequest(as_file(source, [50, 190, 70], loop=3), STYLES, settings)
    result = engine.render(request, seen.append, previews=True)

    clip = open_clip(result.picture.data)
    assert (clip.durations, clip.plays, clip.size) == ((50, 190), 3, SIZE)
    assert (result.length.frames, result.length.seconds, result.length.whole) == (2, 0.24, False)
    alone = api.stylize(source[1], "starry-night", **QUICK)
    assert distance(clip.picture(1), alone) < distance(clip.picture(0), alone) / 3
    assert [each.fraction for each in seen] == sorted(each.fraction for each in seen)
    assert sorted({each.frame for each in seen}) == [0, 1, 2]
    assert any(each.preview for each in seen) and "thumbnail" in result.extras


def test_a_repeated_frame_costs_nothing(api, monkeypatch, tmp_path):
    stages, flows, run = [], [], StageRunner.run
    monkeypatch.setattr(StageRunner, "run", lambda *given, **named: stages.append(1) or run(*given, **named))
    monkeypatch.setattr("nst_engine.methods.clip.spans.flow", lambda *views: flows.append(1) or flow(*views))
    painted = api.animate(write_clip([(panning([60])[0], 40)] * 30, "webp", quality=100).data, **QUICK)

    assert (len(stages), len(flows)) == (1, 0)
    assert painted.durations == [40] * 30
    assert len({frame.tobytes() for frame in painted.frames}) == 1
    painted.save(tmp_path / "still.GIF")
    assert Image.open(tmp_path / "still.GIF").format == "GIF"


def test_transparency_a_mask_and_the_colours_hold_in_every_frame(api):
    source = [Image.new("RGBA", SIZE) for _ in range(4)]
    for number, frame in enumerate(source[1:]):  # The first is wholly clear.
        frame.paste(panning([60])[0].crop((10, 10, 80, 54)), (8 + 3 * number, 10))
    mask = Image.new("L", SIZE)
    mask.paste(255, (48, 0, *SIZE))
    painted = api.animate(as_file(source), mask=mask, colors="photo", **QUICK).frames

    assert [each.getchannel("A").tobytes() for each in painted] == [
        each.getchannel("A").tobytes() for each in source
    ]
    for before, after in zip(source[1:], painted[1:], strict=True):
        change = (levels(after) - levels(before))[10:54]
        assert not change[:, 16:44].any()
        assert np.abs(change[:, 52:76]).mean() > 5
        assert np.median(np.ptp(change[:, 52:76], axis=2)) == 0


def test_a_cropped_cutout_follows_a_person_and_keeps_their_skin(api, request):
    portrait = Image.open(request.config.rootpath / PORTRAIT).convert("RGB")
    portrait.thumbnail((128, 128))
    source = [portrait.crop((left, 0, left + portrait.width - 8, portrait.height)) for left in (0, 4, 8)]
    painted = api.animate(
        as_file(source, loop=1), area="cutout", crop="square", size=64, quality="draft"
    ).frames

    assert {(each.size, each.mode) for each in painted} == {((64, 64), "RGBA")}
    shapes = [np.asarray(each.getchannel("A")) > 127 for each in painted]
    assert all(0.2 < shape.mean() < 0.85 for shape in shapes)
    middles = [shape[:24].nonzero()[1].mean() for shape in shapes]
    assert middles[0] > middles[1] + 1 > middles[2] + 2
    for picture, shape in zip(painted, shapes, strict=True):
        red, _, blue = levels(picture)[:24][shape[:24]].mean(0)
        assert red > blue + 15  # The painting is blue.


def test_a_clip_with_no_subject_is_refused_an_area(api):
    with pytest.raises(ImageError, match="no clear subject"):
        api.animate(as_file([Image.new("RGB", SIZE, shade) for shade in ("grey", "white")]), area="subject")


def test_a_clip_goes_on_from_a_draft_as_a_photo_does(engine):
    source, (draft,) = panning([60, 62]), elsewhere([60])
    settings = ClipSettings(max_seconds=0.05, skin="style", **QUICK)
    (painted,) = complete(engine.animate(ClipRequest(as_file(source), STYLES, settings, draft=draft))).frames
    still = complete(engine.draw(StylizeRequest(source[0], STYLES, settings, draft=draft))).picture

    assert distance(painted, still) < 10


@pytest.mark.parametrize("budget", [1, 10, 33.3, 500])
def test_as_many_frames_are_accepted_as_a_budget_pays_for(budget):
    def cost(frames):
        return plain_steps(ClipRequest(b"", STYLES, frames=frames), 0.75)

    frames = frames_within(budget, ClipRequest(b"", STYLES), 0.75)
    assert cost(frames + 1) > budget
    assert not frames or cost(frames) <= budget
