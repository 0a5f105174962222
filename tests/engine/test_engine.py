import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import save_file

import nst_engine
from nst_engine import Cancelled, Engine, ImageError, Quality, RenderError, Settings, Style, StylizeRequest
from nst_engine.network.vgg import VGG
from nst_engine.spec.built_in import style_file
from nst_engine.spec.layers import Network
from nst_engine.spec.schedule import coarse_shape, painting_plan
from tests.engine.calls import paint
from tests.pictures import difference, half_hidden, layout, levels, opened, sample, saved, with_location

PAINTING = style_file("starry-night")
STARRY = [(PAINTING, 1)]
QUICK = Settings(quality=Quality.DRAFT, size=96)


def test_stylize_gives_the_photos_layout_in_the_paintings_colours(weights, capfd):
    picture = nst_engine.stylize(nst_engine.SAMPLE_PHOTO, "starry-night", size=181, weights=weights)

    assert (picture.size, picture.mode) == ((181, 121), "RGB")
    assert np.corrcoef(layout(picture), layout(sample(picture.size)))[0, 1] > 0.4
    assert levels(picture).mean((0, 1)) == pytest.approx(levels(Image.open(PAINTING)).mean((0, 1)), abs=12)
    assert capfd.readouterr() == ("", "")


def test_transparency_is_kept_and_hidden_pixels_change_nothing(engine):
    red, green = (
        paint(
            engine,
            half_hidden(sample((96, 64)), colour),
            [(half_hidden(Image.open(PAINTING), colour), 1)],
            QUICK,
        )
        for colour in ((255, 0, 0), (0, 255, 0))
    )

    assert red.getchannel("A").tobytes() == half_hidden(sample((96, 64)), (0, 0, 0)).getchannel("A").tobytes()
    assert difference(red, green) == 0


@pytest.mark.parametrize("extension", ["png", "jpg", "webp"])
def test_no_metadata_reaches_a_result_or_a_preview(engine, extension):
    upload, reports = with_location(sample()), []
    assert b"SecretCamera" in upload

    result = engine.render(
        StylizeRequest(upload, (Style(upload),), QUICK, extension), reports.append, previews=True
    )

    previews = [report.preview for report in reports if report.preview]
    assert previews
    for file in (result.picture, *previews):
        assert b"SecretCamera" not in file.data
        assert not opened(file.data).getexif()


def test_progress_rises_from_nothing_to_everything(engine):
    reports = []
    paint(engine, sample(), STARRY, Settings(quality=Quality.DRAFT, size=181), on_progress=reports.append)

    fractions = [report.fraction for report in reports]
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert max(np.diff(fractions)) < 0.1


def test_raising_from_the_callback_stops_the_render(engine):
    def stop(progress):
        if progress.fraction > 0.2:
            raise Cancelled

    with pytest.raises(Cancelled):
        paint(engine, sample(), STARRY, QUICK, on_progress=stop)


@pytest.mark.parametrize(
    ("photo", "style", "size"),
    [
        (sample((320, 20)), PAINTING, (96, 6)),
        (sample((17, 16)), sample((16, 256)), (96, 90)),
        (sample().convert("L"), Image.open(PAINTING).convert("1"), (96, 64)),
        (Image.new("RGB", (64, 64), "white"), PAINTING, (96, 96)),
        (sample(), Image.new("RGB", (64, 64), "navy"), (96, 64)),
        (sample((850, 272)), Image.open(PAINTING).resize((20, 16)), (96, 31)),
    ],
    ids=["strip", "tiny", "grey", "blank photo", "blank style", "tiny style"],
)
def test_awkward_pictures_finish_with_the_right_shape_and_are_not_flat(engine, photo, style, size):
    picture = paint(engine, photo, [(style, 1)], QUICK)

    assert picture.size == size
    assert levels(picture).std((0, 1)).max() > 10


@pytest.mark.parametrize(
    ("size", "reason"), [((1, 1), "too small"), ((4000, 12), "too small"), ((4000, 16), "too narrow")]
)
def test_a_speck_or_a_sliver_is_refused(engine, size, reason):
    with pytest.raises(ImageError, match=f"^The photo is {reason} at {size[0]}×{size[1]}"):
        paint(engine, Image.new("RGB", size), STARRY, QUICK)


def test_an_error_says_which_picture_is_bad(engine):
    with pytest.raises(ImageError, match=r"^The style is not an image"):
        engine.render(StylizeRequest(saved(sample()), (Style(b"junk"),), QUICK))


def test_weights_that_are_not_finite_are_refused(convolutions, tmp_path):
    tensors = {}
    for layer, (weight, bias) in zip(Network.VGG16.layers, convolutions, strict=True):
        tensors |= {f"{layer.key}.weight": weight, f"{layer.key}.bias": bias}
    tensors["features.19.bias"] = torch.full((512,), torch.nan)
    save_file(tensors, tmp_path / "broken.safetensors")

    with pytest.raises(nst_engine.SetupError, match="not finite"):
        Engine(weights=tmp_path / "broken.safetensors")


def test_running_out_of_memory_is_tried_again_in_smaller_tiles(engine, monkeypatch, caplog):
    settings = Settings(size=128, classic={"steps": 3, "content_layer": "relu2_1", "style_layers": "relu1_1"})
    expected, forward = paint(engine, sample(), STARRY, settings), VGG.forward

    def cramped(self, image, names):
        return torch.empty(2**58) if image.shape[3] > 100 else forward(self, image, names)

    monkeypatch.setattr(VGG, "forward", cramped)

    assert difference(paint(engine, sample(), STARRY, settings), expected) < 2
    assert "tiles of 96 px" in caplog.text


def test_running_out_of_memory_even_so_gives_an_error_that_says_so(engine, monkeypatch):
    monkeypatch.setattr(VGG, "backward", lambda *_: torch.empty(2**58))

    with pytest.raises(RenderError, match="ran out of memory"):
        paint(engine, sample(), STARRY, QUICK)


def test_a_paused_render_holds_no_torch_mode_and_leaves_its_pauses_out_of_its_seconds(engine, monkeypatch):
    now = [0.0]
    monkeypatch.setattr("nst_engine.engine.time", SimpleNamespace(perf_counter=lambda: now[0]))
    backward = VGG.backward

    def one_second(*arguments):
        now[0] += 1
        return backward(*arguments)

    def wait_an_hour(_):
        assert not torch.is_inference_mode_enabled()
        now[0] += 3600

    monkeypatch.setattr(VGG, "backward", one_second)
    settings = Settings(size=64, classic={"steps": 3})

    assert engine.render(StylizeRequest(sample(), (Style(PAINTING),), settings), wait_an_hour).seconds == 3


@given(quality=st.sampled_from([Quality.STANDARD, Quality.BEST]), size=st.integers(64, 614))
def test_the_stages_climb_gently_to_the_full_size(quality, size):
    sizes = np.array([stage.size for stage in painting_plan(quality, size, 0.75)])

    assert sizes[0] < 153
    assert sizes[-1] == size
    assert all(1 <= ratio <= 2.4 for ratio in sizes[1:] / sizes[:-1])


@given(width=st.integers(64, 4000), height=st.integers(64, 4000))
def test_a_coarse_stage_stretches_a_photo_only_a_little(width, height):
    across, down = coarse_shape((width, height), 4096)

    assert max(across, down) == 4096
    assert 1 / 1.08 < across / down / (width / height) < 1.08


def test_requests_and_results_import_without_torch():
    code = "import sys, nst_engine; nst_engine.Result; nst_engine.load_image; print('torch' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
