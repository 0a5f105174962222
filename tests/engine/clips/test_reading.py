"""Reading animations and videos as people save them."""

import itertools
import struct
import sys
import zlib
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter, ImageOps

from nst_engine import ImageError
from nst_engine.clips.reading import Clip, as_clip, open_clip
from nst_engine.clips.stills import as_still, telling_index
from tests.engine.clips.files import animation, moving_square, panning, video
from tests.pictures import difference, levels, on_white, sample, saved

UNEVEN = [40, 300, 70, 120]


def images(clip, *size):
    return [frame.image for frame in clip.frames(*size)]


def worst(clip, frames):
    return max(map(difference, images(clip), frames, strict=True))


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG", "AVIF"])
def test_an_animation_keeps_its_frames_timing_and_transparency(kind):
    squares = moving_square(4)
    options = {"disposal": 2} if kind == "GIF" else {"quality": 95}

    opaque = open_clip(animation(panning(4), kind, UNEVEN, quality=95))
    clear = open_clip(animation(squares, kind, UNEVEN, **options))

    assert (list(opaque.durations), opaque.size, opaque.extension) == (UNEVEN, (64, 48), "webp")
    assert (opaque.transparent, clear.transparent) == (False, True)
    assert worst(opaque, panning(4)) < 5
    assert max(map(difference, map(on_white, images(clear)), map(on_white, squares), strict=True)) < 2


@pytest.mark.parametrize(
    ("kind", "options", "plays"),
    [
        ("GIF", {}, 1),
        ("GIF", {"loop": 0}, 0),
        ("GIF", {"loop": 2}, 3),
        ("WEBP", {"loop": 2}, 2),
        ("PNG", {"loop": 2}, 2),
        ("AVIF", {}, 0),
    ],
)
def test_it_plays_as_often_and_as_fast_as_in_a_browser(kind, options, plays):
    clip = open_clip(animation(panning(2), kind, [10, 20], **options))

    assert (clip.plays, clip.durations) == (plays, (100, 20))


def test_a_pngs_fallback_picture_is_not_one_of_its_frames():
    data = animation([Image.new("RGB", (64, 48)), *panning(2)], "PNG", default_image=True)

    assert worst(open_clip(data), panning(2)) == 0


@pytest.mark.parametrize("kind", ["WEBP", "AVIF"])
def test_an_animation_is_turned_upright(kind):
    exif = Image.Exif()
    exif[0x0112] = 6

    clip = open_clip(animation(panning(2), kind, exif=exif, quality=95))

    assert clip.size == (48, 64)
    assert worst(clip, [each.rotate(-90, expand=True) for each in panning(2)]) < 5


def test_every_frame_has_transparency_if_any_has():
    frames = [Image.new("RGBA", (64, 48), "blue"), Image.new("RGBA", (64, 48)), *moving_square(1)]

    clip = open_clip(animation(frames, "PNG"))

    assert [image.getchannel("A").getextrema() for image in images(clip, 32)] == [
        (255, 255),
        (0, 0),
        (0, 255),
    ]


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG", "AVIF", "JPEG"])
def test_a_still_is_not_a_clip_but_can_stand_in_for_one(kind):
    data = saved(sample((64, 48)), kind)

    assert open_clip(data) is None
    assert open_clip(data + b"end") is None
    assert as_still(data) is data
    assert [image.size for image in images(as_clip(data), 32)] == [(32, 24)]


@pytest.mark.parametrize(
    ("container", "codec", "pixels", "size"),
    [
        ("mp4", "libx264", "yuv420p", (64, 48)),
        ("mov", "libx265", "yuv420p10le", (64, 48)),
        ("webm", "libvpx-vp9", "yuv420p", (63, 47)),
    ],
)
def test_a_video_keeps_its_frames_and_uneven_timing(container, codec, pixels, size):
    clip = open_clip(video(panning(4, size), UNEVEN, container, codec, pixels))

    assert (list(clip.durations), clip.size, clip.extension, clip.sound) == (UNEVEN, size, "mp4", None)
    assert worst(clip, panning(4, size)) < 6


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_video_is_turned_upright(degrees, mirrored):
    clip = open_clip(video(panning(2), prepare=lambda track: track.set_display_rotation(degrees, mirrored)))

    turned = [each.rotate(degrees, expand=True) for each in panning(2)]
    assert clip.size == turned[0].size
    assert worst(clip, map(ImageOps.mirror, turned) if mirrored else turned) < 6


def test_pixels_that_are_not_square_are_stretched():
    def wide(track):
        track.cctx.sample_aspect_ratio = Fraction(3, 2)
        track.set_display_rotation(90)

    clip = open_clip(video(panning(2), prepare=wide))

    assert clip.size == clip.picture(1).size == (48, 96)


def test_what_was_trimmed_from_a_videos_start_stays_hidden():
    clip = open_clip(video(panning(5), start=-200))

    assert worst(clip, panning(5)[2:]) < 6


def test_a_transparent_webm_stays_transparent():
    clip = open_clip(video(moving_square(3), None, "webm", "libvpx-vp9", "yuva420p"))

    assert clip.extension == "webp"
    assert difference(clip.picture(2).getchannel("A"), moving_square(3)[2].getchannel("A")) < 2


@pytest.mark.parametrize(("transfer", "white"), [(18, 191), (16, 148)], ids=["HLG", "PQ"])
def test_hdr_is_tone_mapped_alike_in_every_frame(transfer, white):
    def hdr(track):
        track.cctx.color_primaries, track.cctx.color_trc = 9, transfer

    plain = Image.new("RGB", (64, 48), (white,) * 3)  # reference white
    glaring = plain.copy()
    glaring.paste("white", (0, 0, 32, 48))

    first, second = images(open_clip(video([plain, glaring], pixels="yuv420p10le", prepare=hdr)))

    assert levels(first)[24, 56] == pytest.approx(levels(second)[24, 56], abs=2)
    assert levels(first)[24, 56] == pytest.approx([225] * 3, abs=5)
    assert levels(second)[24, 8].min() >= 254


def test_a_phones_hdr_video_is_upright_and_has_its_sound(shared):
    clip = open_clip(shared / "samples/clips/phone-rotated.mp4")

    assert (clip.size, len(clip.durations), clip.sound.seconds) == ((1080, 1920), 58, 1.968)
    picture = levels(clip.picture(0, 64))
    assert picture[:12].mean() > 200 > picture[-12:].mean()  # The sky is at the top.


@given(st.lists(st.integers(1, 700), min_size=1, max_size=60), st.floats(0.001, 20), st.floats(0.5, 60))
def test_cutting_and_thinning_keep_each_frames_time(durations, seconds, fps):
    starts = list(itertools.accumulate(durations, initial=0))

    clip = Clip(None, range(len(durations)), tuple(durations)).limited(seconds, fps)

    assert clip.milliseconds == min(starts[-1], round(seconds * 1000))
    assert 1 <= len(clip.durations) <= clip.milliseconds * fps / 1000 + 1 + 0.7 * fps
    assert min(clip.durations) > 0
    assert list(itertools.accumulate(clip.durations))[:-1] == [starts[each] for each in clip.numbers[1:]]
    held = {each for each, start in enumerate(starts[:-1]) if start < clip.milliseconds - 20}
    assert {each for each in held if durations[each] > 1000 / fps} <= set(clip.numbers)


def test_thirty_frames_a_second_thin_evenly_to_fifteen():
    assert Clip(None, range(30), (33, 34, 33) * 10).limited(fps=15).numbers == list(range(0, 30, 2))


def test_the_telling_frame_is_the_first_unless_that_is_blank_or_blurred():
    frames = panning(8)
    opening = [Image.new("RGB", (64, 48)), frames[0].filter(ImageFilter.GaussianBlur(4))]

    assert telling_index(open_clip(animation(frames))) == 0
    assert telling_index(open_clip(animation(opening[::-1] + frames))) >= 2
    assert min(difference(as_still(video(opening + frames)), frame) for frame in frames[:4]) < 6


def test_a_video_without_pyav_says_what_it_needs_and_an_animation_works(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)

    with pytest.raises(ImageError, match="is a video, which needs Impasto's `phone` extra"):
        as_still(b"\0\0\0\x18ftypisom\0\0\0\0isomavc1")
    assert len(images(open_clip(animation(panning(3))))) == 3


def test_a_frame_past_the_limit_is_refused_from_its_header():
    data = bytearray(animation(panning(2), "PNG"))
    struct.pack_into("!II", data, 16, 7000, 7000)
    struct.pack_into("!I", data, 29, zlib.crc32(data[12:29]))

    with pytest.raises(ImageError, match="the limit for a clip is 36 megapixels"):
        open_clip(bytes(data))


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG", "AVIF", "mp4", "webm"])
def test_a_damaged_clip_is_refused_or_read_whole(kind):
    codec = {"mp4": "libx264", "webm": "libvpx"}.get(kind)
    data = video(panning(4), None, kind, codec) if codec else animation(panning(4), kind)
    random, refused = np.random.default_rng(0), 0

    for at in random.integers(16, len(data), 8).tolist():
        for damaged in (data[:at], data[:at] + random.bytes(8) + data[at + 8 :]):
            try:
                clip = as_clip(damaged)
                assert {image.size for image in images(clip)} == {clip.size}
            except ImageError:
                refused += 1

    assert refused
