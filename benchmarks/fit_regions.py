"""Fit the segmenter's head to a folder of labelled photos: python -m benchmarks.fit_regions FOLDER

Beside each NAME.jpg lie NAME-mask.png for its subject, and NAME-skin.png, NAME-hair.png, NAME-faces.png and
NAME-eyes.png. Grey, or a missing file, means unlabelled. nst_engine/assets/REGIONS.md lists the data behind
the shipped head. Features are kept in FOLDER/features, so only the first run is slow.
"""

import argparse
import random
from pathlib import Path

import torch
import torch.nn.functional as F
from PIL import Image, ImageEnhance, ImageFilter
from safetensors.torch import load_file, save_file
from torch import Tensor

from benchmarks.regions import labels
from nst_engine.segmentation.dino import Dino
from nst_engine.segmentation.edges import visible
from nst_engine.segmentation.head import CELLS, FITTED, MAPS, Head
from nst_engine.segmentation.segmenter import patch_grid
from nst_engine.segmentation.weights import default_segmenter_weights

type Box = tuple[int, int, int, int]
type Example = tuple[Tensor, Tensor, Tensor]  # Features, targets, and the weight of each target.

BATCH = 4


def framing(photo: Image.Image, region: Tensor, margin: float, chance: random.Random) -> Box:
    """Choose a box round a region, with margins of up to so many times its size. No region gives any box."""
    width, height = photo.size
    if not region.any():
        x, y = chance.randrange(width // 3), chance.randrange(height // 3)
        return x, y, x + width * 2 // 3, y + height * 2 // 3
    rows, columns = region.nonzero().T
    left, top, right, bottom = int(columns.min()), int(rows.min()), int(columns.max()), int(rows.max())
    reach = max(right - left, bottom - top, 48) * margin
    a, b, c, d = (round(chance.uniform(0.15, 1) * reach) for _ in range(4))
    return max(left - a, 0), max(top - b, 0), min(right + c, width), min(bottom + d, height)


def relit(photo: Image.Image, skin: Tensor, chance: random.Random) -> Image.Image:
    """Vary the light and the colour, and often darken the skin, as the data has too little dark skin."""
    if chance.random() < 0.5:
        where = Image.fromarray(skin.byte().numpy() * 255).filter(ImageFilter.GaussianBlur(1.5))
        gains = [chance.uniform(0.35, 0.65) * tint for tint in (1, 0.92, 0.88)]
        darker = photo.point([round(255 * gain * (v / 255) ** 1.4) for gain in gains for v in range(256)])
        photo = Image.composite(darker, photo, where)
    photo = ImageEnhance.Color(photo).enhance(chance.choice([0, 0.5, 0.8, 1, 1, 1, 1.3]))
    gamma, gains = chance.uniform(0.7, 1.6), [chance.uniform(0.8, 1) for _ in range(3)]
    return photo.point([round(255 * gain * (v / 255) ** gamma) for gain in gains for v in range(256)])


def silhouetted(photo: Image.Image, subject: Tensor, chance: random.Random) -> Image.Image:
    """Crush all but the subject's highlights to black, and often put it on a plain ground."""
    floor = chance.randint(70, 150)
    crushed = ImageEnhance.Color(photo).enhance(chance.random() / 2).point(lambda v: max(v - floor, 0) * 0.8)
    if chance.random() < 0.6:
        photo = Image.new("RGB", photo.size, tuple(chance.randint(20, 255) for _ in range(3)))
    return Image.composite(crushed, photo, Image.fromarray(subject.numpy()))


def example(dino: Dino, path: Path, view: int) -> Example:
    """Make a view of a photo: 0 is all of it, 1 frames its subject, 2 its faces, and 3 is a silhouette."""
    photo = Image.open(path).convert("RGB")
    truth = labels(path, photo.size)
    cached = path.parent / "features" / f"{path.stem}-{view}.safetensors"
    if not cached.exists():
        chance = random.Random(cached.stem)
        box = (0, 0, *photo.size)
        if view == 3:
            photo = silhouetted(photo, truth[MAPS.index("subject")] == 1, chance)
        elif view:
            region, margin = truth[MAPS.index("subject")] == 1, 0.25
            if view == 2:
                region, margin = truth[MAPS.index("faces")] == 1, 1.1
            box = framing(photo, region, margin, chance)
            photo = relit(photo, truth[MAPS.index("skin")] == 1, chance).crop(box)
        if view == 1:
            photo = photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        patches = chance.randint(380, 520) if view else chance.randint(520, 720)
        features = dino.features(visible(photo, patch_grid(photo.size, patches))[0])
        cached.parent.mkdir(exist_ok=True)
        save_file({"features": features.half().contiguous(), "box": torch.tensor(box)}, cached)
    stored = load_file(cached)
    left, top, right, bottom = stored["box"].tolist()
    truth = truth[None, :, top:bottom, left:right]
    if view == 1:
        truth = truth.flip(3)
    size = [CELLS * side for side in stored["features"].shape[2:]]
    known = F.interpolate((truth != 0.5).float(), size, mode="area")
    targets = F.interpolate((truth == 1).float(), size, mode="area") / known.clamp(min=1e-6)
    return stored["features"], targets, known


def views(path: Path) -> list[int]:
    """List the views that a photo has something to show in."""
    with Image.open(path) as photo:
        truth = labels(path, photo.size)
    found = [0]
    if (truth[MAPS.index("subject")] == 1).any():
        found.append(1)
    if (truth[MAPS.index("faces")] == 1).sum() > 1200:
        found.append(2)
        if (truth[MAPS.index("subject")] == 1).float().mean() > 0.27:
            found.append(3)
    return found


def loss(logits: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    """Add cross-entropy to a soft Jaccard distance, by which a small region counts like a large one."""
    entropy = F.binary_cross_entropy_with_logits(logits, targets, known)
    guess = logits.sigmoid()
    both = (guess * targets * known).sum((2, 3))
    either = ((guess + targets) * known).sum((2, 3)) - both
    return 4 * entropy + (1 - (both + 2) / (either + 2)).mean()


def fit(examples: list[Example], epochs: int) -> Head:
    """Fit a new head, with the same result for the same examples."""
    torch.manual_seed(0)
    head = Head()
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    steps = epochs * len(range(0, len(examples), BATCH))
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=steps, pct_start=0.1)
    for epoch in range(epochs):
        total = 0.0
        for batch in torch.split(torch.randperm(len(examples)), BATCH):
            for index in batch:
                features, targets, known = examples[index]
                logits, guess = head(features.float())
                error = loss(logits, targets, known)
                error += 0.4 * loss(guess, F.avg_pool2d(targets, CELLS), F.avg_pool2d(known, CELLS))
                torch.autograd.backward(error)
                total += error.item()
            torch.nn.utils.clip_grad_norm_(head.parameters(), 2.0)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        print(f"epoch {epoch + 1}: loss {total / len(examples):.3f}", flush=True)
    return head.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the segmenter's head to labelled photos.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=7)
    parser.add_argument("--output", type=Path, default=FITTED)
    arguments = parser.parse_args()
    dino = Dino(default_segmenter_weights(), torch.device("cpu"))
    photos = sorted(arguments.folder.glob("*.jpg"))
    examples = [example(dino, path, view) for path in photos for view in views(path)]
    print(f"{len(examples)} views of {len(photos)} photos")
    head = fit(examples, arguments.epochs)
    save_file({name: tensor.half() for name, tensor in head.state_dict().items()}, arguments.output)


if __name__ == "__main__":
    main()
