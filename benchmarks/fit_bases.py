"""Fits the bases by which a CPU splits VGG-16's convolutions: `python -m benchmarks.fit_bases`.

Each starts as the leading principal directions of what a layer's three kernel columns give. All are then
distilled together, so that the split network's features come near the whole one's. The data are crops of
the built-in paintings, and of the photos of the benchmark cases.
"""

import random
from collections.abc import Iterator

import torch
import typer
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from benchmarks.engine import CASES
from nst_engine import PRESETS, load_image
from nst_engine.hardware.device import PLAIN_CPU
from nst_engine.methods.painting.target import STYLE_LAYERS
from nst_engine.network.canvas import Canvas
from nst_engine.network.separable import BASES, by_column, pair
from nst_engine.network.vgg import VGG, Convolutions
from nst_engine.network.weights import load_convolutions
from nst_engine.spec.layers import Network
from nst_engine.spec.schedule import DEEP

RANKS = {  # Multiples of 16 fill a CPU's vectors.
    "relu1_2": 32,
    "relu2_1": 32,
    "relu2_2": 48,
    "relu3_1": 64,
    "relu3_2": 96,
    "relu3_3": 96,
    "relu4_1": 128,
    "relu4_2": 192,
}
PAINTING_SIZES, PHOTO_SIZES = (160, 320), (128, 200, 320, 512)
CROP = 64
LEARNING_RATE = 5e-4

type Bases = dict[str, tuple[Tensor, Tensor]]


def batches() -> Iterator[Tensor]:
    """Yield two crops of paintings and two of photos. The photos are few, so their colours are shuffled."""
    sources = (
        [(preset.path, PAINTING_SIZES) for preset in PRESETS],
        [(case / "content.png", PHOTO_SIZES) for case in CASES],
    )
    paintings, photos = (
        [
            Canvas.of(load_image(path, size), size, PLAIN_CPU.place).pixels
            for path, sizes in kind
            for size in sizes
        ]
        for kind in sources
    )
    paintings, chance = [each for each in paintings if min(each.shape[2:]) >= CROP], random.Random(0)

    def crop(picture: Tensor) -> Tensor:
        top, left = (chance.randrange(side - CROP + 1) for side in picture.shape[2:])
        return picture[..., top : top + CROP, left : left + CROP].flip(chance.choice([(), (3,)]))

    while True:
        first, second, third, fourth = map(crop, chance.choices(paintings, k=2) + chance.choices(photos, k=2))
        yield torch.cat([first, second, third, fourth[:, chance.sample(range(3), 3)]])


def principal_bases(network: VGG, convolutions: Convolutions, data: Iterator[Tensor]) -> Bases:
    grams, bases = dict.fromkeys(RANKS, torch.zeros(())), {}
    for _ in range(100):
        trace = list(network.forward(next(data), RANKS))
        for before, found, (weight, _) in zip(trace, trace[1:], convolutions[1:], strict=False):
            inputs = found.maxima[0] if found.maxima else before.maps
            columns = functional.conv2d(inputs, by_column(weight), stride=(1, 3)).transpose(0, 1).flatten(1)
            gram = columns @ columns.T
            grams[found.name] = grams[found.name] + gram / gram.trace()
    for layer, rank in RANKS.items():
        # A rotation gives each channel about the same range, so that one scale fits them all into bytes.
        basis = torch.linalg.eigh(grams[layer])[1][:, -rank:] @ torch.linalg.qr(torch.randn(rank, rank)).Q
        bases[layer] = basis.clone().requires_grad_(), basis.clone().requires_grad_()
    return bases


def error(network: VGG, convolutions: Convolutions, bases: Bases, batch: Tensor) -> Tensor:
    """Return the split network's relative squared error, summed over the layers that the loss reads."""
    first, *rest = network.forward(batch, RANKS)
    maps, total = first.maps, torch.zeros(())
    for found, (weight, bias) in zip(rest, convolutions[1:], strict=False):
        down, across = pair(weight, *bases[found.name])
        maps = functional.conv2d(
            functional.max_pool2d(maps, 2) if found.maxima else maps, down, padding=(1, 0)
        )
        maps = functional.conv2d(maps, across, bias, padding=(0, 1)).relu()
        if found.name in (*STYLE_LAYERS, DEEP):
            total = (
                total
                + ((maps - found.maps).square().mean((1, 2, 3)) / found.maps.square().mean((1, 2, 3))).mean()
            )
    return total


def main(steps: int = 3500) -> None:
    torch.manual_seed(0)
    convolutions, data = load_convolutions(Network.VGG16), batches()
    network = VGG(Network.VGG16, convolutions, PLAIN_CPU)
    bases = principal_bases(network, convolutions, data)
    optimizer = torch.optim.Adam([basis for both in bases.values() for basis in both])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        optimizer.zero_grad()
        loss = error(network, convolutions, bases, next(data))
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
        if not step % 250:
            print(f"Step {step}: {loss.item():.3f}", flush=True)
    fitted: dict[str, Tensor] = {}
    for (layer, (down, across)), (_, bias) in zip(bases.items(), convolutions[1:], strict=False):
        fitted |= {f"{layer}.down": down.half(), f"{layer}.across": across.half(), f"{layer}.bias": bias}
    save_file({name: tensor.detach().contiguous() for name, tensor in fitted.items()}, BASES)


if __name__ == "__main__":
    typer.run(main)
