"""Measure the segmenter's overlap with masks: python -m benchmarks.regions FOLDER...

Beside each NAME.jpg lies NAME-mask.png: white on the subject, and grey where it is unlabelled. NAME-skin.png,
NAME-hair.png, NAME-faces.png and NAME-eyes.png are measured too, where they exist.
"""

import argparse
import statistics
import time
from collections import defaultdict
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms.functional import pil_to_tensor

from nst_engine.segmentation.edges import at_full_size
from nst_engine.segmentation.head import MAPS
from nst_engine.segmentation.segmenter import Segmenter
from nst_engine.segmentation.weights import default_segmenter_weights


def labels(photo: Path, size: tuple[int, int]) -> Tensor:
    """Read the masks beside a photo, at a size: [maps, h, w], with 0.5 for what is unlabelled."""
    truth = torch.full((len(MAPS), size[1], size[0]), 0.5)
    for index, name in enumerate(MAPS):
        path = photo.with_name(f"{photo.stem}-{'mask' if name == 'subject' else name}.png")
        if path.exists():
            with Image.open(path) as mask:
                grey = pil_to_tensor(mask.convert("L").resize(size, Image.Resampling.NEAREST))[0]
            truth[index] = (grey / 127.5).round() / 2
    return truth


def overlap(found: Tensor, truth: Tensor) -> float:
    """Return the intersection over union of a map with a mask that is not empty, on its labelled pixels."""
    chosen, wanted = (found > 0.5) & (truth != 0.5), truth == 1
    return float((chosen & wanted).sum() / (chosen | wanted).sum())


def measure(segmenter: Segmenter, folder: Path) -> None:
    """Print each photo's overlaps, at its own size, and then their means."""
    scores, seconds = defaultdict(list), []
    for path in sorted(folder.glob("*.jpg")):
        photo = Image.open(path).convert("RGB")
        start = time.process_time()
        regions = segmenter.regions(photo)
        seconds.append(time.process_time() - start)
        line = path.stem if regions.has_subject else f"{path.stem}  (no subject)"
        for name, truth in zip(MAPS, labels(path, photo.size), strict=True):
            if (truth == 1).any():
                scores[name].append(overlap(at_full_size(getattr(regions, name), photo)[0, 0], truth))
                line += f"  {name} {scores[name][-1]:.3f}"
        print(line, flush=True)
    for name, values in scores.items():
        mean, median = statistics.mean(values), statistics.median(values)
        print(f"{folder.name}, {name}: mean {mean:.3f}, median {median:.3f}, of {len(values)} photos")
    if seconds:
        print(
            f"{folder.name}: {statistics.mean(seconds):.2f} core-seconds a photo, at most {max(seconds):.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the segmenter's overlap with masks.")
    parser.add_argument("folders", type=Path, nargs="+")
    arguments = parser.parse_args()
    segmenter = Segmenter(default_segmenter_weights(), torch.device("cpu"))
    for folder in arguments.folders:
        measure(segmenter, folder)


if __name__ == "__main__":
    main()
