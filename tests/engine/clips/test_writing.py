"""Writing clips, and fitting them into a number of bytes."""

import io
import sys
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

from nst_engine import ImageError, RequestError
from nst_engine.clips.fitting import fit_clip
from nst_engine.clips.reading import open_clip
from nst_engine.clips.writing import CLIP_FORMATS, open_writer, write_clip
from tests.engine.clips.files import PLACE, animation, heard, moving_square, noise, panning, video
from tests.pictures import difference, levels, on_white, opened

UNEVEN = [40, 300, 70, 120]
TINY = noise(12, (16, 16))


@pytest.fixture(params=CLIP_FORMATS)
def extension(request):
    if request.param == "mp4":
        pytest.importorskip("av")
    return request.param


def written(frames, extension, durations=None, **options):
    return write_clip(zip(frames, durations or [100] * len(frames), strict=True), extension, **options).data


def by_pillow(data):
    """Return an animation's frames and durations, as a reader other than ours sees them."""
    frames = [(each.convert("RGBA"), each.info["duration"]) for each in ImageSequence.Iterator(opened(data))]
    return [image for image, _ in frames], [duration for _, duration in frames]


def test_frames_and_timing_come_back(extension):
    clip = open_clip(written(panning(4), extension, UNEVEN))

    assert list(clip.durations) == UNEVEN
    assert max(map(difference, (frame.image for frame in clip.frames()), panning(4), strict=True)) < 6


@pytest.mark.parametrize("extension", ["webp", "gif"])
def test_a_transparent_frame_leaves_no_trail(extension):
    squares = moving_square(3)
    frames = [squares[0], squares[1], squares[1], Image.new("RGBA", (64, 48)), squares[2]]

    read, durations = by_pillow(written(frames, extension))

    assert durations == [100] * 5
    for image, frame in zip(read, frames, strict=True):
        assert difference(image.getchannel("A"), frame.getchannel("A")) == 0
        assert difference(on_white(image), on_white(frame)) < 1


@pytest.mark.parametrize("extension", ["webp", "gif"])
@pytest.mark.parametrize("plays", [0, 1, 3])
def test_it_plays_as_often(extension, plays):
    assert open_clip(written(TINY[:2], extension, plays=plays)).plays == plays


@pytest.mark.parametrize("extension", ["webp", "gif"])
def test_a_repeated_frame_stays_identical_and_takes_no_room(extension):
    first, second = panning(2)

    data = written([first, second, second], extension)

    read, _ = by_pillow(data)
    assert read[1].tobytes() == read[2].tobytes()
    assert len(data) - len(written([first, second], extension)) < 100


@given(st.sampled_from(["webp", "gif"]), st.lists(st.integers(1, 90), min_size=2, max_size=12))
def test_no_frame_is_so_brief_that_it_would_be_slowed_and_no_time_is_lost(extension, durations):
    _, read = by_pillow(written(TINY[: len(durations)], extension, durations))

    assert min(read) > 10
    assert -5 <= sum(read) - sum(durations) <= 25


def test_a_gif_takes_a_new_palette_at_a_cut():
    reds = panning(1)[0]
    blues = Image.merge("RGB", reds.split()[::-1])

    read, _ = by_pillow(written([reds, blues], "gif"))

    assert difference(read[1].convert("RGB"), blues) < 5


def test_an_mp4_has_even_sides_true_colours_and_its_index_first():
    pytest.importorskip("av")

    data = written([Image.new("RGB", (33, 17), (200, 40, 90))] * 2, "mp4")

    picture = open_clip(data).picture(1)
    assert picture.size == (34, 18)
    assert np.abs(levels(picture) - (200, 40, 90)).max() <= 3
    assert data.index(b"moov") < data.index(b"mdat")


@pytest.mark.parametrize(("container", "codec", "start"), [("mp4", "libx264", 0), ("webm", "libvpx", 200)])
def test_sound_stays_in_step_and_ends_with_the_frames_and_no_metadata_does(container, codec, start):
    source = video(panning(10), None, container, codec, beep_at=0.3 + start / 1000, start=start)
    clip = open_clip(source).limited(0.6)

    data = write_clip(clip.frames(), "mp4", sound=open_clip(source).sound).data

    assert heard(data) == pytest.approx((0.3, 0.6), abs=0.045)
    assert heard(data)[0] == pytest.approx(0.3, abs=0.01)
    assert PLACE.encode() in source and PLACE.encode() not in data
    with pytest.importorskip("av").open(io.BytesIO(data)) as file:
        assert set(file.metadata) == {"major_brand", "minor_version", "compatible_brands"}


def test_a_writer_holds_no_more_than_two_frames(extension):
    alive = []
    with open_writer(extension) as writer:
        for frame in TINY:
            writer.add(copy := frame.copy(), 100)
            alive.append(weakref.ref(copy))

        assert sum(each() is not None for each in alive) <= 2


def test_an_mp4_without_pyav_is_refused_before_any_frame(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)

    with pytest.raises(RequestError, match="`phone` extra"):
        open_writer("mp4")


def test_fitting_gives_up_pixels_before_frames_and_never_time(extension):
    clip = open_clip(animation(noise(8), "PNG", UNEVEN * 2, loop=2))
    whole = len(fit_clip(clip, extension, 10**7).data)

    for limit, keeps_frames in [(whole // 2, True), (whole // 7, False)]:
        data = fit_clip(clip, extension, limit).data

        fitted = open_clip(data)
        assert len(data) <= limit
        assert (fitted.milliseconds, fitted.durations == clip.durations) == (1060, keeps_frames)
        assert fitted.plays == (0 if extension == "mp4" else 2)
    with pytest.raises(ImageError, match="cannot be made small enough"):
        fit_clip(clip, extension, 50)
