"""The segmenter, which says where a photo's subject, skin, hair, faces and eyes are."""

import math
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor

from nst_engine.hardware.recent import Recent, fingerprint
from nst_engine.segmentation.dino import PATCH, Dino
from nst_engine.segmentation.edges import snap, visible
from nst_engine.segmentation.head import FITTED, MAPS, Head

SIDE = 512  # The long side of the maps.
PATCHES = 680  # For the whole photo.
CLOSER_PATCHES = 480  # For a second look at a small subject.
SMALL = 0.4  # A subject whose frame is under this share of the photo gets that look.
MARGIN = 0.12  # Round that frame, as a share of its long side.
REMEMBERED = 8  # photos
STRAY = 0.1  # A piece of the subject that weighs under this share of the heaviest is dropped.
LENIENCE = 2.0  # Added to the logit of skin, on the subject.
LEAST_SUBJECT = 0.003  # The share of the photo that must surely be subject.


@dataclass(frozen=True)
class Regions:
    """What is in a photo. Each map is float32 [1, 1, h, w] in 0 to 1, on the CPU, and 0 on hidden pixels."""

    subject: Tensor  # People, animals or a main object. It is all 0 where there is no clear subject.
    skin: Tensor  # People's only.
    hair: Tensor  # People's only, with beards.
    faces: Tensor  # People's and animals'.
    eyes: Tensor
    has_subject: bool


def patch_grid(size: tuple[int, int], patches: int) -> tuple[int, int]:
    """Return the width and height at which a photo keeps its shape and has about so many whole patches."""
    rows = min(max(round(math.sqrt(patches * size[1] / size[0])), 1), patches)
    return round(patches / rows) * PATCH, rows * PATCH


class Segmenter:
    """Finds the regions of photos, with DINOv2's weights from a file."""

    def __init__(self, weights: Path, place: torch.device) -> None:
        self._dino = Dino(weights, place)
        self._head = Head().eval().to(place)
        self._head.load_state_dict(load_file(FITTED))
        self._recent = Recent[Regions](REMEMBERED)

    def regions(self, photo: Image.Image) -> Regions:
        """Find the regions of an RGB or RGBA photo. Those of the last few are kept, for its next picture."""
        return self._recent.get(fingerprint(photo), lambda: self._find(photo))

    @torch.no_grad()
    def _find(self, photo: Image.Image) -> Regions:
        width, height = (max(1, round(side * SIDE / max(photo.size))) for side in photo.size)
        colours, opacity = visible(photo, (width, height))
        logits = self._logits(photo, colours, PATCHES)
        _drop_strays(logits[:, :1])
        has_subject = bool(((logits[:, :1] > 2) * opacity).sum() > LEAST_SUBJECT * opacity.sum())
        if has_subject:
            self._look_closer(photo, colours, logits)
            _drop_strays(logits[:, :1])
        _favour_skin(logits)
        maps = dict(zip(MAPS, _firm(logits).mul(opacity > 0).chunk(len(MAPS), 1), strict=True))
        if not has_subject:
            maps["subject"].zero_()
        return Regions(**maps, has_subject=has_subject)

    def _logits(self, photo: Image.Image, colours: Tensor, patches: int) -> Tensor:
        """Return every map's logits, at the size of `colours`. The work is done on the device."""
        seen, _ = visible(photo, patch_grid(photo.size, patches))
        logits, _ = self._head(self._dino.features(seen))
        return snap(logits, colours.to(logits.device), math.sqrt(colours[0, 0].numel() / patches)).cpu()

    def _look_closer(self, photo: Image.Image, colours: Tensor, logits: Tensor) -> None:
        """Amend the logits round a small subject, whose limbs and face are thinner than a patch."""
        height, width = logits.shape[2:]
        rows, columns = (logits[0, 0] > 0).nonzero().T
        top, bottom, left, right = (
            int(rows.min()),
            int(rows.max()) + 1,
            int(columns.min()),
            int(columns.max()) + 1,
        )
        margin = round(MARGIN * max(bottom - top, right - left)) + 8
        top, bottom = max(top - margin, 0), min(bottom + margin, height)
        left, right = max(left - margin, 0), min(right + margin, width)
        if (bottom - top) * (right - left) > SMALL * height * width:
            return
        across, down = photo.width / width, photo.height / height
        box = (left * across, top * down, right * across, bottom * down)
        crop = photo.resize(patch_grid((right - left, bottom - top), CLOSER_PATCHES), box=box)
        closer = self._logits(crop, colours[:, :, top:bottom, left:right], CLOSER_PATCHES)
        logits[:, :, top:bottom, left:right].lerp_(closer, 0.7)


def _drop_strays(subject: Tensor) -> None:
    """Clear the subject's logits on islands that are small or doubtful beside its main piece."""
    evidence = F.avg_pool2d(subject.clamp(0, 6), 6, ceil_mode=True)
    land = evidence > 0
    # Each island takes the highest number on it, and its shore does too, which holds its soft edge.
    islands = torch.arange(1.0, land.numel() + 1).view_as(land) * land
    while not torch.equal((shores := F.max_pool2d(islands, 3, 1, 1)) * land, islands):
        islands = shores * land
    weights = torch.bincount(islands.long().flatten(), evidence.flatten())
    stray = weights[shores.long()] <= STRAY * weights.max()
    subject.masked_fill_(F.interpolate(stray.float(), subject.shape[2:]) > 0, -6)


def _favour_skin(logits: Tensor) -> None:
    """Settle doubts for skin, as skin that is missed looks worse than a collar that is taken for skin."""
    subject, skin, hair, faces, _ = logits.chunk(len(MAPS), 1)
    skin += LENIENCE * subject.sigmoid() * (-hair).sigmoid()
    # A face that is largely skin is a person's, so the rest of it is skin too, unless it is hair.
    face, bare = (
        F.avg_pool2d((part > 0).float(), 8, ceil_mode=True) for part in (faces, faces.minimum(skin))
    )
    share = F.avg_pool2d(bare, 17, 1, 8) / F.avg_pool2d(face, 17, 1, 8).clamp(min=1e-6)
    human = F.interpolate((share - 0.3) * 20, skin.shape[2:], mode="bilinear")
    skin.clamp_(min=faces.minimum(human).minimum(3 - hair))


def _firm(logits: Tensor) -> Tensor:
    """Turn logits into maps that are exactly 0 or 1 where they are sure."""
    return (logits / 6 + 0.5).clamp(0, 1)
