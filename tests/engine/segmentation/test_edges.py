import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from torchvision.transforms.functional import to_tensor

from nst_engine.segmentation.edges import at_full_size, snap, visible

SIDES = st.integers(1, 700)


def disc(size):
    mask = Image.new("L", (size, size))
    ImageDraw.Draw(mask).circle((size / 2, size / 2), size / 3, fill=255)
    photo = Image.new("RGB", mask.size, (20, 24, 30))
    photo.paste((70, 45, 35), mask=mask)
    return mask, photo


def test_an_enlarged_map_has_the_photos_own_edge():
    mask, photo = disc(1024)
    small, truth = mask.resize((128, 128), Image.Resampling.BOX), to_tensor(mask)
    blurred = (to_tensor(small.resize(mask.size, Image.Resampling.BILINEAR)) - truth).abs().sum()
    assert (at_full_size(to_tensor(small)[None], photo) - truth).abs().sum() < blurred / 4


def test_a_coarse_guess_moves_to_the_photos_edge():
    mask, photo = disc(256)
    truth = to_tensor(mask)[0] > 0.5
    guess = to_tensor(
        mask.resize((32, 32), Image.Resampling.BOX).transform((32, 32), 0, (1, 0, 0.3, 0, 1, 0), 2)
    )
    logits = (guess[None] - 0.5) * 6
    plain = torch.nn.functional.interpolate(logits, (256, 256), mode="bicubic")
    snapped = snap(logits, visible(photo, photo.size)[0], 16)
    assert ((snapped > 0) != truth).sum() < ((plain > 0) != truth).sum() / 2


@settings(max_examples=15, deadline=None, derandomize=True)
@given(SIDES, SIDES, st.sampled_from([0.0, 1.0]), st.randoms(use_true_random=True))
def test_a_full_or_empty_map_stays_so_at_any_size(width, height, value, chance):
    photo = Image.frombytes("RGB", (width, height), chance.randbytes(3 * width * height))
    full = at_full_size(torch.full((1, 1, 24, 32), value), photo)
    torch.testing.assert_close(full, torch.full((1, 1, height, width), value))


def test_snapping_stays_on_the_device():
    logits, colours = torch.empty(1, 5, 6, 8, device="meta"), torch.empty(1, 3, 48, 64, device="meta")

    assert snap(logits, colours, 16).shape == (1, 5, 48, 64)
