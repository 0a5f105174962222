"""Turning the segmenter's maps into the parts of people that are kept."""

from torch import Tensor
from torch.nn import functional

from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.network.canvas import luma, resize_map
from nst_engine.optimize.windows import Windows

SEAMS = 11  # Gaps between skin and hair up to this many pixels count as hair.
RIM = 0.4  # Where their map is under this, people are not kept.
BROAD = 0.03  # of the long side. Skin that fills a window of this deviation can carry strokes.
TONE_BLUR = 0.012  # of the long side: the standard deviation of the window in which a tone is measured
LINES = (0.025, 0.06)  # A face's detail under the first is texture, and over the second is a feature.
LINE_SHARE = 0.6  # how much of the care for eyes those get
FOREIGN_HUE = (0.18, 0.26)  # how far in chromaticity from the skin's mean a pixel is surely skin, or not
SHOWS_THROUGH = (0.05, 0.2)  # how much nearer in colour to the background than to the hair such a pixel is


def people_maps(photo: Tensor, study: PhotoStudy) -> tuple[Tensor, Tensor, Tensor]:
    """Return maps of the skin, of the hair beside it, and of the features of faces within it."""
    skin = _without_clothes(study.skin, resize_map(photo, study.skin), study.faces)
    people = (skin + study.hair).clamp(max=1)
    people = people.maximum(_closed(people, SEAMS) * study.subject)
    # Their soft edge is partly the photo's background, which would show as a halo if it were kept.
    people = ((people - RIM) / (1 - RIM)).clamp(min=0)
    skin = skin.minimum(people)
    features = study.eyes.maximum(LINE_SHARE * _lines(photo, skin) * study.faces)
    return skin, _without_background(people - skin, photo, study.subject), features * skin


def _without_clothes(skin: Tensor, photo: Tensor, faces: Tensor) -> Tensor:
    """Take out of a map of skin what is far from its hue, such as the edge of a sleeve. Faces stay whole."""
    hues, (least, most) = (photo + 0.1) / (photo + 0.1).sum(1, keepdim=True), FOREIGN_HUE
    usual = (hues * skin).sum((2, 3), keepdim=True) / (skin.sum() + 1e-6)
    foreign = ((hues - usual).square().sum(1, keepdim=True).sqrt() - least) / (most - least)
    return skin * (1 - foreign.clamp(0, 1) * (1 - faces))


def _without_background(hair: Tensor, photo: Tensor, subject: Tensor) -> Tensor:
    """Take out of a map of hair the background that shows between its strands, and would be a halo."""
    windows = Windows(photo, BROAD)

    def distance(part: Tensor) -> Tensor:
        colour = resize_map(windows.means(photo * part) / (windows.means(part) + 1e-6), photo)
        return (photo - colour).square().mean(1, keepdim=True).sqrt()

    background, (least, most) = resize_map(1 - subject, photo), SHOWS_THROUGH
    nearer = distance(resize_map(hair, photo)) - distance(background)
    beside = (resize_map(windows.means(background), photo) * 20).clamp(max=1)
    return hair * (1 - resize_map(((nearer - least) / (most - least)).clamp(0, 1) * beside, hair))


def _lines(photo: Tensor, like: Tensor) -> Tensor:
    """Return a map of where the photo differs sharply from its surroundings, in dark skin as in pale."""
    light = luma(photo).sqrt()
    detail = (light - resize_map(Windows(light, TONE_BLUR).means(light), light)).abs()
    faint, clear = LINES
    return resize_map(functional.max_pool2d(((detail - faint) / (clear - faint)).clamp(0, 1), 3, 1, 1), like)


def _closed(region: Tensor, gap: int) -> Tensor:
    """Fill a map's holes and cracks that are narrower than `gap`, by a morphological closing."""
    return shrunk(-shrunk(-region, gap), gap)


def shrunk(region: Tensor, side: int) -> Tensor:
    """Erode a map with a square of this side."""
    for window in ((side, 1), (1, side)):
        region = -functional.max_pool2d(-region, window, 1, [each // 2 for each in window])
    return region
