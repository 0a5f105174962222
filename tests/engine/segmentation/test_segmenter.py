import statistics
from pathlib import Path

import pytest
import torch
from PIL import Image

from benchmarks.regions import labels, overlap
from nst_engine import SAMPLE_PHOTO
from nst_engine.errors import SetupError
from nst_engine.network.hub import FILE_NAME
from nst_engine.segmentation.dino import REPOSITORY
from nst_engine.segmentation.edges import at_full_size
from nst_engine.segmentation.head import MAPS
from nst_engine.segmentation.segmenter import Segmenter
from nst_engine.segmentation.weights import default_segmenter_weights

CPU = torch.device("cpu")
PORTRAIT = Path(__file__).parents[3] / "benchmarks/cases/portrait/content.png"
# Places in it, as shares of its width and height.
CHEEK, EYE, HAIR, SUIT, WALL = (0.45, 0.25), (0.453, 0.195), (0.5, 0.07), (0.3, 0.6), (0.8, 0.15)


@pytest.fixture(scope="module")
def segmenter():
    return Segmenter(default_segmenter_weights(), CPU)


def opened(path):
    with Image.open(path) as photo:
        return photo.convert("RGB")


def found_at(regions, x, y):
    height, width = regions.skin.shape[2:]
    return {name for name in MAPS if getattr(regions, name)[0, 0, int(y * height), int(x * width)] > 0.5}


def test_a_portrait_is_parted_into_its_regions(segmenter):
    regions = segmenter.regions(opened(PORTRAIT))
    assert regions.has_subject
    assert found_at(regions, *CHEEK) == {"subject", "skin", "faces"}
    assert found_at(regions, *EYE) >= {"faces", "eyes"}
    assert found_at(regions, *HAIR) == {"subject", "hair"}
    assert found_at(regions, *SUIT) == {"subject"}
    assert found_at(regions, *WALL) == set()


def test_a_small_person_is_found_with_her_face(segmenter):
    portrait = opened(PORTRAIT).resize((150, 150))
    photo = Image.new("RGB", (640, 480), (190, 180, 175))
    photo.paste(portrait, (400, 330))
    regions = segmenter.regions(photo)
    assert found_at(regions, (400 + 150 * CHEEK[0]) / 640, (330 + 150 * CHEEK[1]) / 480) >= {"skin", "faces"}
    assert regions.subject[..., :300].max() == 0


def test_coffee_and_wood_are_not_skin(segmenter):
    regions = segmenter.regions(opened(SAMPLE_PHOTO))
    assert found_at(regions, 0.5, 0.35) == {"subject"}
    assert found_at(regions, 0.92, 0.5) == set()
    assert regions.skin.max() < 0.5


@pytest.mark.parametrize(("size", "shape"), [((1600, 100), (32, 512)), ((2, 32), (512, 32))])
def test_a_skin_coloured_wall_of_any_shape_holds_nothing(segmenter, size, shape):
    regions = segmenter.regions(Image.new("RGB", size, (224, 172, 140)))
    assert not regions.has_subject
    for name in MAPS:
        region = getattr(regions, name)
        assert (region.shape, region.dtype) == ((1, 1, *shape), torch.float32)
        assert 0 <= region.min() <= region.max() < 0.5


def test_hidden_pixels_have_no_effect(segmenter):
    photo = opened(PORTRAIT).convert("RGBA")
    hidden = (0, photo.height * 3 // 4, *photo.size)
    results = []
    for colour in ((0, 0, 0, 0), (255, 0, 200, 0)):
        photo.paste(colour, hidden)
        results.append(segmenter.regions(photo))
    for name in MAPS:
        assert torch.equal(getattr(results[0], name), getattr(results[1], name))
    assert "skin" in found_at(results[0], *CHEEK)
    assert found_at(results[0], 0.4, 0.8) == set()


def test_another_file_is_refused(tmp_path):
    path = tmp_path / FILE_NAME
    with pytest.raises(SetupError, match="cannot be read"):
        Segmenter(path, CPU)
    path.write_bytes(b"something else")
    with pytest.raises(SetupError, match=REPOSITORY):
        Segmenter(path, CPU)


def test_subjects_overlap_with_peoples_own_masks(segmenter, shared):
    scores = []
    for path in (shared / "samples/subjects").glob("*.jpg"):
        photo = opened(path)
        subject = at_full_size(segmenter.regions(photo).subject, photo)
        scores.append(overlap(subject[0, 0], labels(path, photo.size)[0]))
    assert statistics.mean(scores) >= 0.85


def test_very_dark_skin_is_found_on_a_dark_ground(segmenter, shared):
    regions = segmenter.regions(opened(shared / "samples/portraits/dark-lowkey.jpg"))
    assert found_at(regions, 0.55, 0.55) >= {"subject", "skin", "faces"}
    assert found_at(regions, 0.95, 0.1) == set()


@pytest.mark.parametrize("name", ["landscape-hills", "night-neon-street"])
def test_a_scene_has_no_subject(segmenter, shared, name):
    regions = segmenter.regions(opened(shared / f"samples/photos/{name}.jpg"))
    assert not regions.has_subject
    assert regions.subject.max() == 0
