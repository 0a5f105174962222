"""The commands that make pictures. Most run in this process, on one engine."""

import io
import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms
from typer.testing import CliRunner

import nst_engine
from bot.cli import app
from bot.cli.files import write
from bot.cli.folder import output_stems
from nst_engine.clips.reading import open_clip
from nst_engine.engine import Engine
from tests.engine.clips.files import animation, heard, panning, video
from tests.host import IMPASTO, clean_environment
from tests.pictures import difference, left_half_white, sample

SMALL = "--size 64 --quality draft"
QUICK = "--size 64 --classic --steps 1"  # where it does not matter how the picture looks


@cache
def one_engine(weights):
    return Engine("cpu", weights)


@pytest.fixture
def loads(monkeypatch, weights):
    """Have the commands and the Python functions share an engine, and list what each command asks for."""
    asked = []
    monkeypatch.setattr("nst_engine.api._shared_engine", lambda *_: one_engine(weights))
    monkeypatch.setattr("nst_engine.engine.Engine", lambda *how: asked.append(how) or one_engine(weights))
    return asked


@pytest.fixture
def paint(tmp_path, monkeypatch):
    sample((300, 200)).save(tmp_path / "photo.jpg")
    (tmp_path / "notes.png").write_text("Dear diary,")
    (tmp_path / "clip.gif").write_bytes(animation(panning(3), duration=[50, 200, 80], loop=1))
    monkeypatch.chdir(tmp_path)
    for name in os.environ.keys() - clean_environment().keys():
        monkeypatch.delenv(name)

    def paint(arguments, subcommand="paint"):
        done = CliRunner().invoke(app, [subcommand, *arguments.split()], catch_exceptions=False)
        return SimpleNamespace(returncode=done.exit_code, stdout=done.stdout, stderr=done.stderr)

    return paint


def in_a_process(arguments, **settings):
    command = [*IMPASTO, "paint", *arguments.split()]
    return subprocess.run(command, env=clean_environment(**settings), capture_output=True, text=True)


def test_json_describes_the_picture_that_was_written(paint, tmp_path, weights):
    done = in_a_process("photo.jpg great-wave -o out.JPG --size 100 --quality draft --device cpu --json")

    facts = json.loads(done.stdout)
    picture = Image.open(tmp_path / "out.JPG")
    assert (facts["width"], facts["height"]) == picture.size == (100, 67)
    assert picture.format == "JPEG"
    assert "sRGB" in ImageCms.getProfileDescription(io.BytesIO(picture.info["icc_profile"]))
    assert facts["seconds"] > 0
    assert 10**8 < facts["peak_memory_bytes"] < 10**10
    assert facts["device"].startswith("cpu")
    assert "100%" in done.stderr


def test_every_control_reaches_the_engine_in_both_commands(paint, tmp_path, loads):
    left_half_white((150, 100)).save(tmp_path / "mask.png")
    flags = "poppies:3 photo.jpg --strength 70 --brush 1.5 --colors photo --mask mask.png"
    flags += " --quality draft --device cpu"

    paint(f"photo.jpg {flags} --seed 9 --size 90 -o small.png")
    paint(f"small.png {flags} --photo photo.jpg --size 200", "enlarge")

    photo, styles = tmp_path / "photo.jpg", ["poppies:3", tmp_path / "photo.jpg"]
    same = {
        "strength": 70,
        "brush": 1.5,
        "colors": "photo",
        "mask": tmp_path / "mask.png",
        "quality": "draft",
    }
    small = nst_engine.stylize(photo, styles, seed=9, size=90, **same)
    large = nst_engine.enlarge(small, styles, photo=photo, size=200, **same)
    assert difference(Image.open(tmp_path / "small.png"), small) == 0
    assert difference(Image.open(tmp_path / "small-large.png"), large) == 0


def test_an_earlier_picture_is_not_overwritten(paint, tmp_path, loads):
    (tmp_path / "sample-photo.png").write_text("earlier")

    done = paint(f"sample photo.jpg {QUICK}")

    assert "Wrote sample-photo-2.png" in done.stdout
    assert "FOLDER" not in done.stderr
    assert Image.open(tmp_path / "sample-photo-2.png").size == (64, 43)
    assert (tmp_path / "sample-photo.png").read_text() == "earlier"


def test_running_out_of_room_leaves_the_existing_output(paint, tmp_path, loads, monkeypatch):
    resource = pytest.importorskip("resource", reason="needs a limit on a file's size")
    (tmp_path / "out.png").write_text("earlier")

    def write_with_little_room(path, data):
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (512, usual[1]))
        try:
            write(path, data)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)

    monkeypatch.setattr("bot.cli.render.write", write_with_little_room)
    done = paint(f"photo.jpg {QUICK} -o out.png")

    assert done.returncode == 1
    assert "out.png: File too large" in done.stderr
    assert (tmp_path / "out.png").read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.jpg poppies", "missing.jpg: No such file"),
        ("photo.jpg mona-lisa", "mona-lisa is neither a file nor a built-in style"),
        ("photo.jpg great-wave.jpg", "Did you mean great-wave?"),
        ("photo.jpg poppies out.png", "nor a built-in style. `impasto styles` lists them all"),
        ("photo.jpg notes.png", "notes.png is not an image"),
        ("photo.jpg poppies --mask photo.jpg", "A mask must be white where to paint"),
        ("photo.jpg poppies:0", "cannot all be 0"),
        ("photo.jpg poppies -o out.txt", "must end in one of"),
        ("photo.jpg poppies -o nowhere/out.png", "cannot be written"),
        ("photo.jpg poppies -o photo.jpg", "is one of the inputs"),
        ("photo.jpg --classic --content-layer conv4_2", "Choose from: relu1_1,"),
        ("photo.jpg --classic --style-layers relu1_1:0", "--style-layers: the weights cannot all be 0"),
        ("photo.jpg --timelapse out.webp -o out.webp", "two of the outputs"),
        ("clip.gif -o out.avi", "must end in one of: .webp, .gif, .mp4"),
        ("clip.gif --classic -o out.gif", "paint a still instead"),
        ("photo.jpg -o out.mp4", "must end in one of: .png"),
        ("photo.jpg --format jpg", "--format is for a folder"),
        (". -o .", "holds the photos"),
        (". -o out.png", "names a file"),
        (". --timelapse out.webp", "not a folder"),
    ],
)
def test_a_mistake_gets_one_line(paint, arguments, cause):
    done = paint(arguments)

    assert (done.returncode, done.stdout) == (1, "")
    (line,) = done.stderr.splitlines()
    assert cause in line


def test_without_weights_nothing_is_painted(paint, tmp_path):
    done = in_a_process(
        "photo.jpg poppies -o out.png", HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "empty")
    )

    assert done.returncode == 1
    assert "weights could not be downloaded" in done.stderr
    assert not (tmp_path / "out.png").exists()


def test_every_classic_flag_reaches_the_engine(paint, tmp_path, loads):
    chosen = {"alpha": 2, "beta": 5e5, "content_layer": "relu2_2", "style_layers": "relu1_1:2,relu2_1:1"}
    chosen |= {"steps": 5, "pooling": "max", "init": "photo", "optimizer": "descent", "size": 64}
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in chosen.items())

    paint(f"photo.jpg poppies --classic {flags} --device cpu --network vgg16 --timelapse film.gif -o out.png")

    same = nst_engine.stylize(tmp_path / "photo.jpg", "poppies", classic=True, **chosen)
    assert difference(Image.open(tmp_path / "out.png"), same) == 0
    assert Image.open(tmp_path / "film.gif").n_frames > 3
    assert loads[0][:3] == ("cpu", None, "vgg16")


@pytest.mark.parametrize(
    ("command", "arguments", "expected"),
    [
        ("texture", "poppies --size 80 --aspect 1:2 --tileable --steps 2", "poppies-texture.png (40x80)"),
        ("dream", "photo.jpg --size 90 --layer relu2_1 --channel 3 --steps 2", "photo-dream.png (90x60)"),
        ("inspect", "strip.png --size 1000", "strip-features.png (543x1000)"),
    ],
)
def test_the_other_methods_write_their_pictures(paint, tmp_path, loads, command, arguments, expected):
    sample((256, 16)).save(tmp_path / "strip.png")

    assert f"Wrote {expected}" in paint(arguments, command).stdout
    assert (tmp_path / expected.split()[0]).is_file()


def test_it_says_which_file_is_the_photo_and_points_to_the_folder_form(paint, tmp_path, loads):
    (tmp_path / "holiday").mkdir()
    for name in "abcdefg":
        sample((64, 48)).save(tmp_path / f"holiday/{name}.jpg")

    few = paint(f"holiday/a.jpg holiday/b.jpg great-wave {QUICK}")
    many = paint(" ".join(f"holiday/{name}.jpg" for name in "abcdefg"))

    assert "Photo: holiday/a.jpg\nStyles: holiday/b.jpg, great-wave\n" in few.stderr
    assert (few.returncode, many.returncode) == (0, 1)
    for done in few, many:
        assert "impasto paint holiday STYLE -o FOLDER" in done.stderr


def test_a_folder_is_painted_once_on_one_engine_past_its_bad_files(paint, tmp_path, loads):
    (folder := tmp_path / "holiday").mkdir()
    for name in ("a.jpg", "a.png", "[b].jpg"):
        sample((64, 32)).save(folder / name)
    (folder / "cut.jpg").write_bytes((folder / "a.jpg").read_bytes()[:700])
    (folder / "._a.jpg").write_text("a Mac's note")
    (folder / "notes.txt").write_text("Dear diary,")

    first = paint(f"holiday great-wave -o new/out {QUICK} --json")
    painted = {path.name: path.stat().st_mtime_ns for path in (tmp_path / "new/out").iterdir()}
    (folder / "cut.jpg").unlink()
    second = paint(f"holiday great-wave -o new/out {QUICK}")

    assert painted.keys() == {"a.jpg.png", "a.png.png", "[b].png"}
    assert {Path(json.loads(line)["output"]).name for line in first.stdout.splitlines()} == painted.keys()
    assert "cut.jpg is cut short" in first.stderr and "3 painted, 1 failed, 1 passed over" in first.stderr
    assert (first.returncode, second.returncode, len(loads)) == (1, 0, 1)
    assert "3 already done" in second.stdout
    assert painted == {path.name: path.stat().st_mtime_ns for path in (tmp_path / "new/out").iterdir()}
    assert Image.open(tmp_path / "new/out/[b].png").info["srgb"] == 0


@given(st.sets(st.sampled_from(["a", "a.jpg", "a.png", "a.jpg.png", "a.jpg.png.gif", "A.jpg", "b.jpg"])))
def test_no_two_photos_of_a_folder_get_the_same_name(names):
    assert len(set(output_stems([Path(name) for name in names]))) == len(names)


def test_an_animation_comes_back_moving_with_its_timing(paint, tmp_path, loads):
    done = paint(f"clip.gif great-wave {SMALL} --json")

    facts = json.loads(done.stdout)
    clip = open_clip(tmp_path / "clip-great-wave.webp")
    assert (clip.durations, clip.plays) == ((50, 200, 80), 2)
    assert (facts["width"], facts["height"], facts["frames"]) == (*clip.size, 3) == (64, 48, 3)
    assert "Frame 3 of 3" in done.stderr


def test_a_video_comes_back_with_its_sound_or_as_one_frame(paint, tmp_path, loads):
    (tmp_path / "film.mov").write_bytes(video(panning(1) * 2, [300, 300], "mov", beep_at=0.2))

    paint(f"film.mov great-wave {SMALL}")
    still = paint(f"film.mov great-wave {SMALL} --still")

    assert heard((tmp_path / "film-great-wave.mp4").read_bytes()) == pytest.approx((0.2, 0.6), abs=0.045)
    assert "Photo: one frame of film.mov" in still.stderr
    assert Image.open(tmp_path / "film-great-wave.png").size == (64, 48)


@pytest.mark.parametrize("flags", ["-o out.jpg", "--still -o out.webp", "--classic --steps 1"])
def test_one_frame_of_an_animation_can_be_asked_for(paint, monkeypatch, flags):
    requests = []
    monkeypatch.setattr(sys.modules["bot.cli.paint"], "render", lambda request, *_: requests.append(request))

    paint(f"clip.gif {flags}")

    assert difference(nst_engine.load_image(requests[0].photo), panning(3)[0]) < 5
