"""The image process's work on clips."""

import subprocess
import sys

import pytest
from PIL import Image

from bot.imaging import Imaging
from bot.imaging.worker.__main__ import weigh
from nst_engine import ImageError
from nst_engine.clips.reading import as_clip, open_clip
from nst_engine.clips.stills import as_still
from nst_engine.clips.writing import write_clip
from tests.engine.clips.files import PLACE, animation, heard, moving_square, noise, panning, video
from tests.pictures import difference, opened, sample, saved


@pytest.fixture(scope="module")
async def imaging():
    yield (imaging := Imaging())
    await imaging.close()


async def test_a_video_is_stored_upright_cut_and_thinned_with_its_sound_and_no_place(imaging):
    frames = [Image.new("RGB", (64, 48))] * 2 + panning(28)
    source = video(frames, [50] * 30, beep_at=0.3, prepare=lambda track: track.set_display_rotation(90))

    copy = await imaging.clean_clip(source, seconds=1, fps=10)

    clip = copy.clip
    assert (clip.width, clip.height, clip.frames, clip.seconds, clip.source_seconds) == (48, 64, 10, 1, 1.5)
    assert clip.is_video and clip.seconds < clip.source_seconds
    assert PLACE.encode() not in clip.file.data
    assert heard(clip.file.data) == pytest.approx((0.3, 1), abs=0.045)
    assert difference(opened(copy.file.data), as_still(clip.file.data)) < 6
    assert (await imaging.clean(source)).aspect == copy.aspect == 0.75
    assert await imaging.extension(clip.file.data) == "mp4"
    looped = (await imaging.clean_clip(source, 15, 15, as_animation=True)).clip
    assert (opened(looped.file.data).info["loop"], looped.is_video) == (0, False)
    assert looped.seconds == looped.source_seconds


async def test_a_small_animation_is_stored_exactly_without_its_metadata(imaging):
    exif = Image.Exif()
    exif[0x010F] = "SecretCamera"

    copy = await imaging.clean_clip(
        animation(moving_square(3), "PNG", [80, 500, 90], exif=exif, loop=4), 15, 15
    )

    stored = open_clip(copy.clip.file.data)
    assert (stored.durations, stored.plays) == ((80, 500, 90), 4)
    assert [frame.image.tobytes() for frame in stored.frames()] == [
        each.tobytes() for each in moving_square(3)
    ]
    assert b"SecretCamera" not in copy.clip.file.data + copy.file.data


async def test_a_still_has_no_clip(imaging):
    data = saved(sample((64, 48)))

    assert await imaging.clean_clip(data, 15, 15) == await imaging.clean(data)


def long_animation(count, side):
    """Return a WebP of this many 20 ms frames, each a small patch on a square canvas."""
    two = write_clip([(frame, 20) for frame in noise(2, (16, 16))], "webp", quality=0).data
    data = bytearray(two + two[two.index(b"ANMF") :] * (count // 2 - 1))
    data[4:8], data[24:30] = (len(data) - 8).to_bytes(4, "little"), (side - 1).to_bytes(3, "little") * 2
    return bytes(data)


async def test_too_many_frames_are_refused_but_a_long_clips_start_is_not(imaging):
    with pytest.raises(ImageError, match="4002 frames of 16×16: the limit is 4000 frames"):
        await imaging.clean_clip(long_animation(4002, 16), 100, 50)
    assert (await imaging.clean_clip(long_animation(4002, 16), 1, 15)).clip.frames == 15


async def test_too_many_pixels_are_refused_but_one_frame_of_them_is_not(imaging):
    with pytest.raises(ImageError, match=r"frames of 1200×1200: .* 1 billion pixels"):
        await imaging.clean_clip(long_animation(750, 1200), 15, 15)
    assert opened((await imaging.clean(long_animation(750, 1200))).file.data).size == (1200, 1200)


def test_a_clip_of_many_pixels_is_heavy():
    frames = [Image.new("L", (2000, 2000), level) for level in range(6)]

    assert weigh(animation(frames[:2], "PNG", compress_level=1)) == (True, False)
    assert weigh(animation(frames, "PNG", compress_level=1)) == (True, True)


def test_the_process_ends_at_the_cap_on_memory():
    program = """if True:
        import time
        from bot.imaging.worker.memory import memory_cap
        with memory_cap(100 * 2**20, lambda: print("over", flush=True)):
            time.sleep(0.1)
            print("within", flush=True)
            held = b"x" * 100 * 2**20
            time.sleep(60)
    """

    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert (done.stdout.split(), done.returncode) == (["within", "over"], 1)


async def test_a_video_shrinks_with_its_timing_and_sound(imaging):
    data = video(noise(8), [40, 210] * 4, beep_at=0.3)

    smaller, gif = await imaging.shrink(data, 20_000), await imaging.as_gif(data, 40_000)

    assert len(smaller.data) <= 20_000 < len(data) and len(gif.data) <= 40_000
    assert (smaller.extension, opened(gif.data).format) == ("mp4", "GIF")
    assert open_clip(smaller.data).durations == open_clip(gif.data).durations == (40, 210) * 4
    assert heard(smaller.data) == pytest.approx((0.3, 1), abs=0.045)


@pytest.mark.parametrize("count", [1, 10])
async def test_emoji_and_stickers_are_within_discords_limits(imaging, count):
    frames = noise(count, (160, 150))  # Nothing compresses worse.
    data = write_clip([(frame, 600) for frame in frames], "webp", quality=100).data

    emoji, sticker = await imaging.as_emoji(data), await imaging.as_sticker(data)

    assert len(emoji.data) <= 256 * 1024 and max(opened(emoji.data).size) <= 128
    assert len(sticker.data) <= 512 * 1024
    assert (opened(sticker.data).format, opened(sticker.data).size) == ("PNG", (320, 320))
    assert as_clip(sticker.data).picture(-1).getchannel("A").getbbox() == (0, 10, 320, 310)
    if count > 1:
        assert (open_clip(emoji.data).milliseconds, open_clip(sticker.data).milliseconds) == (6000, 5000)


async def test_a_clip_is_shown_beside_its_original_in_step_and_as_one_frame_in_a_grid(imaging):
    originals = panning(4, (96, 96))
    result = write_clip([(originals[0], 200), (originals[2], 200)], "webp").data
    photo = animation(originals, "PNG", [150, 50, 150, 50])

    pair = open_clip((await imaging.showcase(result, photo)).data)

    assert pair.durations == (200, 200)
    assert difference(pair.picture(1).crop((0, 0, 96, 96)), originals[2]) < 6
    assert (await imaging.showcase(result, None)).data == result
    page = await imaging.grid([("1", video(originals))], 1, (96, 96))
    assert difference(opened(page.data).crop((0, 0, 96, 96)), originals[0]) < 8
