"""Fits the bases by which a CPU splits VGG-16's convolutions: `python -m benchmarks.fit_bases`.

Each is the leading principal directions of what a layer's three kernel columns give, over the built-in
paintings and the photos of the benchmark cases.
"""

import torch
from safetensors.torch import save_file
from torch.nn import functional

from benchmarks.engine import CASES
from nst_engine import PRESETS, load_image
from nst_engine.hardware.device import PLAIN_CPU
from nst_engine.network.canvas import Canvas
from nst_engine.network.separable import BASES, by_column
from nst_engine.network.vgg import VGG
from nst_engine.network.weights import load_convolutions
from nst_engine.spec.layers import Network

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
SIZE = 192
PHOTO_SIZES = (96, 128, 192, 256)  # There are few photos, so each counts several times.


@torch.inference_mode()
def main() -> None:
    convolutions = load_convolutions(Network.VGG16)
    network, grams = VGG(Network.VGG16, convolutions, PLAIN_CPU), dict.fromkeys(RANKS, torch.zeros(()))
    pictures = [(preset.path, SIZE) for preset in PRESETS]
    pictures += [(case / "content.png", size) for case in CASES for size in PHOTO_SIZES]
    for path, size in pictures:
        trace = list(network.forward(Canvas.of(load_image(path, size), size, PLAIN_CPU.place).pixels, RANKS))
        for before, found, (weight, _) in zip(trace, trace[1:], convolutions[1:], strict=False):
            inputs = found.maxima[0] if found.maxima else before.maps
            columns = functional.conv2d(inputs, by_column(weight), stride=(1, 3))[0].flatten(1)
            gram = columns @ columns.T
            grams[found.name] = grams[found.name] + gram / gram.trace()
    fitted, generator = dict[str, torch.Tensor](), torch.Generator().manual_seed(0)
    for (layer, rank), (_, bias) in zip(RANKS.items(), convolutions[1:], strict=False):
        values, vectors = torch.linalg.eigh(grams[layer])
        # A rotation gives each channel about the same range, so that one scale fits them all into bytes.
        rotation = torch.linalg.qr(torch.randn(rank, rank, generator=generator)).Q
        fitted |= {f"{layer}.basis": (vectors[:, -rank:] @ rotation).half(), f"{layer}.bias": bias}
        print(f"{layer} keeps {values[-rank:].sum() / values.sum():.1%} of its energy")
    save_file(fitted, BASES)


if __name__ == "__main__":
    main()
