"""Moving a map's edges onto the photo's, with the fast guided filter (He and Sun 2015)."""

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

CELLS = 4  # Along each side of a patch, on the grid where colours are fitted.
RADIUS = 4  # Of the window that they are fitted in, in those cells.
PULL = 12.0  # How far colour can move a logit, from one extreme to the other.
ROUNDS = 2
BAND = 64  # Rows that are enlarged at a time.


def visible(photo: Image.Image, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Return a resized photo's colours on grey [1, 3, h, w] and its opacity [1, 1, h, w], in 0 to 1."""
    # Pillow weights each colour by its opacity as it resizes, so hidden pixels leave no trace.
    pixels = (
        torch.from_numpy(np.array(photo.resize(size, Image.Resampling.BICUBIC).convert("RGBA"))).permute(
            2, 0, 1
        )[None]
        / 255
    )
    colours, opacity = pixels[:, :3], pixels[:, 3:]
    return (colours - 0.5) * opacity + 0.5, opacity


def snap(logits: Tensor, colours: Tensor, patch: float) -> Tensor:
    """Bring coarse logits to the size of `colours`, and let colour settle the doubtful pixels.

    `patch` is the side of one of the transformer's patches, in pixels of `colours`.
    """
    size = colours.shape[2:]
    prior = F.interpolate(logits, size, mode="bicubic")
    guide = _guide(colours)
    coarse = [max(1, round(side * CELLS / patch)) for side in size]
    small = _shrink(guide, coarse)
    logits = prior
    for _ in range(ROUNDS):
        model = _colour_model(small, _shrink(logits.sigmoid(), coarse), RADIUS, 2e-4)
        fitted = _apply(F.interpolate(model, size, mode="bilinear"), guide)
        logits = prior + PULL * (fitted.clamp(0, 1) - 0.5)
    return logits


def at_full_size(region: Tensor, photo: Image.Image) -> Tensor:
    """Bring a map [1, 1, h, w] to the photo's own size, on the CPU, with its edges on the photo's.

    It works in bands of rows, to spare memory.
    """
    region = region.cpu()
    if photo.width <= region.shape[3]:
        return _shrink(region, [photo.height, photo.width]).clamp(0, 1)
    colours, _ = visible(photo, (region.shape[3], region.shape[2]))
    model = _colour_model(_guide(colours), region, 1, 1e-3)
    model = F.interpolate(model, (model.shape[2], photo.width), mode="bilinear")
    rows = ((torch.arange(photo.height) + 0.5) * model.shape[2] / photo.height - 0.5).clamp(min=0)
    full = torch.empty(1, 1, photo.height, photo.width)
    for top in range(0, photo.height, BAND):
        at = rows[top : top + BAND]
        above, below = at.long(), (at.long() + 1).clamp(max=model.shape[2] - 1)
        band = photo.crop((0, top, photo.width, top + len(at)))
        colours, opacity = visible(band, band.size)
        fitted = _apply(model[:, :, above].lerp(model[:, :, below], at.frac()[:, None]), _guide(colours))
        # The filter leaves a faint haze beside each edge, which would show round a cut-out.
        full[:, :, top : top + BAND] = ((fitted - 0.5) * 1.5 + 0.5).clamp(0, 1) * (opacity > 0)
    return full


def _guide(colours: Tensor) -> Tensor:
    """Stretch the shadows, so that dark skin parts from a dark ground."""
    return (colours + 0.02).sqrt()


def _shrink(maps: Tensor, size: list[int]) -> Tensor:
    return F.interpolate(maps, size, mode="bilinear", antialias=True)


def _mean(maps: Tensor, radius: int) -> Tensor:
    side = 2 * radius + 1
    maps = F.avg_pool2d(maps, (side, 1), 1, (radius, 0), count_include_pad=False)
    return F.avg_pool2d(maps, (1, side), 1, (0, radius), count_include_pad=False)


def _colour_model(guide: Tensor, maps: Tensor, radius: int, ridge: float) -> Tensor:
    """Fit each map, round each pixel, as three slopes on colour and an offset: [maps, 4, h, w]."""
    maps = maps.transpose(0, 1)
    colour, level = _mean(guide, radius), _mean(maps, radius)
    spread = _mean(guide * guide.transpose(0, 1), radius) - colour * colour.transpose(0, 1)
    spread += ridge * torch.eye(3, device=guide.device)[:, :, None, None]
    together = _mean(guide * maps, radius) - colour * level
    # The inverse of each 3 × 3 matrix, by cross products of its rows.
    adjugate = torch.linalg.cross(spread.roll(-1, 0), spread.roll(-2, 0), dim=1)
    slopes = (adjugate * together[:, None]).sum(2) / (adjugate[0] * spread[0]).sum(0)
    return _mean(torch.cat([slopes, level - (slopes * colour).sum(1, keepdim=True)], 1), radius)


def _apply(model: Tensor, guide: Tensor) -> Tensor:
    return ((model[:, :3] * guide).sum(1) + model[:, 3])[None]
