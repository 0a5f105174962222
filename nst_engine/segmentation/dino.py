"""DINOv2's small vision transformer (Oquab et al. 2023), which describes each patch of a photo."""

import math
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

from nst_engine.errors import SetupError
from nst_engine.network.hub import FILE_NAME, has_hash
from nst_engine.network.vgg import IMAGENET_MEAN, IMAGENET_STD

REPOSITORY = "facebook/dinov2-small"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"

PATCH = 14
WIDTH = 384
HEADS = 6
BLOCKS = 12
TAPPED = (2, 5, 8, 11)  # Early blocks know colours and edges, and late ones know things.
CHANNELS = len(TAPPED) * WIDTH + HEADS + 1


class Dino:
    """The transformer's forward pass, on the hub's own file."""

    def __init__(self, weights: Path, place: torch.device) -> None:
        try:
            whole = has_hash(SHA256, weights)
        except OSError as error:
            raise SetupError(f"{weights} cannot be read ({error.strerror}).") from error
        if not whole:
            raise SetupError(f"{weights} is damaged, or is not {FILE_NAME} of {REPOSITORY}.")
        tensors = load_file(weights)
        # Resampled for each photo on the CPU, so that every device gets the same positions.
        self._positions = tensors.pop("embeddings.position_embeddings")
        self._tensors = {name: tensor.to(place) for name, tensor in tensors.items()}
        self._place = place

    @torch.no_grad()
    def features(self, photo: Tensor) -> Tensor:
        """Describe each patch: [1, 3, 14 * rows, 14 * columns] in 0 to 1 gives [1, CHANNELS, rows, columns].

        The last channels say how much each head of the class token attends to the patch, and how alike the
        two are. They point at the main object, whatever its kind.
        """
        rows, columns = photo.shape[2] // PATCH, photo.shape[3] // PATCH
        tokens = self._embed(photo.to(self._place), rows, columns)  # [1, 1 + patches, WIDTH]
        tapped = []
        for block in range(BLOCKS):
            name = f"encoder.layer.{block}"
            normal = self._norm(f"{name}.norm1", tokens)
            query, key, value = (
                self._linear(f"{name}.attention.attention.{part}", normal)
                .view(1, -1, HEADS, WIDTH // HEADS)
                .transpose(1, 2)
                for part in ("query", "key", "value")
            )
            mixed = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
            mixed = self._linear(f"{name}.attention.output.dense", mixed)
            tokens = tokens.addcmul(mixed, self._tensors[f"{name}.layer_scale1.lambda1"])
            hidden = F.gelu(self._linear(f"{name}.mlp.fc1", self._norm(f"{name}.norm2", tokens)))
            hidden = self._linear(f"{name}.mlp.fc2", hidden)
            tokens = tokens.addcmul(hidden, self._tensors[f"{name}.layer_scale2.lambda1"])
            if block in TAPPED:
                tapped.append(self._norm("layernorm", tokens)[0, 1:])
        scores = (key[0, :, 1:] * query[0, :, :1]).sum(2).T / math.sqrt(WIDTH / HEADS)  # [patches, HEADS]
        attention = scores.log_softmax(0) + math.log(rows * columns)
        likeness = F.cosine_similarity(tapped[-1], self._norm("layernorm", tokens[0, :1]))
        return torch.cat([*tapped, attention, likeness[:, None]], 1).T.reshape(1, CHANNELS, rows, columns)

    def _embed(self, photo: Tensor, rows: int, columns: int) -> Tensor:
        mean, deviation = (photo.new_tensor(each)[:, None, None] for each in (IMAGENET_MEAN, IMAGENET_STD))
        normal = (photo - mean) / deviation
        patches = F.conv2d(normal, *self._pair("embeddings.patch_embeddings.projection"), stride=PATCH)
        tokens = torch.cat([self._tensors["embeddings.cls_token"], patches.flatten(2).mT], 1)
        side = math.isqrt(self._positions.shape[1] - 1)
        grid = self._positions[:, 1:].mT.reshape(1, WIDTH, side, side)
        grid = F.interpolate(grid, (rows, columns), mode="bicubic")
        return tokens + torch.cat([self._positions[:, :1], grid.flatten(2).mT], 1).to(self._place)

    def _linear(self, name: str, tokens: Tensor) -> Tensor:
        return F.linear(tokens, *self._pair(name))

    def _norm(self, name: str, tokens: Tensor) -> Tensor:
        return F.layer_norm(tokens, (WIDTH,), *self._pair(name), eps=1e-6)

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]
