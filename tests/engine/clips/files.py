"""Making small animations and videos in tests, with other writers than ours."""

import io
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from tests.pictures import sample, saved

PLACE = "+48.8220+002.3500/"


def panning(count, size=(64, 48)):
    """Return frames that slide across the sample photo, so that no two are alike."""
    photo = sample((size[0] + 4 * count, size[1]))
    return [photo.crop((4 * number, 0, 4 * number + size[0], size[1])) for number in range(count)]


def moving_square(count, size=(64, 48)):
    """Return frames of a red square that moves over a clear ground."""
    frames = [Image.new("RGBA", size) for _ in range(count)]
    for number, frame in enumerate(frames):
        frame.paste("red", (12 * number, 8, 12 * number + 16, 24))
    return frames


def animation(frames, kind="GIF", duration=100, **options):
    return saved(frames[0], kind, save_all=True, append_images=frames[1:], duration=duration, **options)


def video(
    frames,
    durations=None,
    container="mp4",
    codec="libx264",
    pixels="yuv420p",
    beep_at=None,
    prepare=None,
    start=0,
):
    """Return a video that says where it was made. Its sound, if any, is silent until `beep_at` seconds."""
    av = pytest.importorskip("av")
    durations, file = durations or [100] * len(frames), io.BytesIO()
    with av.open(file, "w", container) as output:
        output.metadata["location"] = output.metadata["title"] = PLACE
        options = {"libx265": {"x265-params": "log-level=none"}, "libx264": {"bf": "0"}}.get(codec, {})
        options |= {} if codec == "png" else {"crf": "10"}
        track = output.add_stream(codec, options=options, time_base=Fraction(1, 1000))
        track.cctx.width, track.cctx.height, track.cctx.pix_fmt = *frames[0].size, pixels
        if prepare:
            prepare(track)
        if beep_at is not None:
            sound = output.add_stream("libopus" if container == "webm" else "aac", 48_000, layout="mono")
        starts = np.cumsum([start, *durations]).tolist()
        packets = []
        for image, time in zip(frames, starts, strict=False):
            frame = av.VideoFrame.from_ndarray(np.asarray(image.convert("RGBA")), "rgba")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            packets += track.encode(frame)
        for packet in packets + track.encode():
            packet.duration = durations[starts.index(packet.pts)]
            output.mux(packet)
        if beep_at is not None:
            times = np.arange(48 * starts[-1]) / 48_000
            wave = (np.sin(times * 2765) * (times >= beep_at) / 2).astype(np.float32)
            block = av.AudioFrame.from_ndarray(wave[None], "flt", "mono")
            block.pts, block.sample_rate, block.time_base = 0, 48_000, Fraction(1, 48_000)
            output.mux(sound.encode(block) + sound.encode())
    return file.getvalue()


def heard(data):
    """Return when a video's sound first gets loud, and when it ends, in seconds."""
    with pytest.importorskip("av").open(io.BytesIO(data)) as container:
        blocks = list(container.decode(audio=0))
    wave = np.concatenate([block.to_ndarray()[0] for block in blocks])
    return tuple(blocks[0].time + at / 48_000 for at in (np.argmax(np.abs(wave) > 0.1), len(wave)))


def noise(count, size=(96, 96)):
    levels = np.random.default_rng(0).integers(0, 256, (count, size[1], size[0], 3), np.uint8)
    return [Image.fromarray(each) for each in levels]
