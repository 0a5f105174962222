"""What a clip's frames have in common: their size, their crop and their mask."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from PIL import Image, ImageStat
from torch import Tensor

from nst_engine.clips.reading import Clip, Frame
from nst_engine.images.compositing import Compositor
from nst_engine.images.inputs import load_mask
from nst_engine.images.reading import ImageSource
from nst_engine.images.resizing import fit, resize
from nst_engine.methods.scene import LARGEST_UNCROPPED, require_subject, with_area
from nst_engine.optimize.steps import Step, Steps
from nst_engine.segmentation.edges import snap, visible
from nst_engine.segmentation.framing import square_around
from nst_engine.segmentation.segmenter import SIDE, Regions, Segmenter
from nst_engine.spec.requests import ClipRequest
from nst_engine.spec.settings import Area, Settings

SAMPLES = 5  # frames, spread over the clip, in which its subject is sought
CONFIDENCE = 14  # the range of logits that a map of the subject stands for
REACH = 0.03  # of the long side: about how far colour can move its edge
FADED = 0.5  # A frame with under this share of the telling frame's contrast is fading,
FAINT = 20  # unless its levels still deviate by this much.
JUDGED_SIZE = 32


@dataclass(frozen=True)
class Framing:
    """Reads a clip's frames at their final size and crop, and finishes them once they are painted."""

    clip: Clip
    settings: Settings
    size: int  # the long side
    fading: float  # the contrast under which the paint fades with the picture
    square: tuple[int, int, int] | None = None  # the crop's left, top and side, in a frame `SIDE` long
    mask: Image.Image | None = None

    def frames(self) -> Iterator[Frame]:
        for image, milliseconds in self.clip.frames(self._uncropped_size):
            yield Frame(self._cropped(image), milliseconds)

    def masked(self, source: ImageSource | None) -> Framing:
        """Return this framing with a mask, which is shaped like a frame before its crop."""
        mask = load_mask(source, self.clip.picture(0, self._uncropped_size)) if source is not None else None
        return replace(self, mask=mask and self._cropped(mask))

    def finish(self, frame: Image.Image, painted: Image.Image, subject: Tensor) -> Image.Image:
        """Lay a painted picture over its frame. `subject` is a map of that."""
        mask, contrast = self.mask, _contrast(frame)
        if contrast < self.fading:  # Or a fade to black would be a fade to the painting's texture.
            painted = Image.blend(frame.convert("RGB"), resize(painted, frame.size), contrast / self.fading)
        if self.settings.area is not Area.ALL:
            frame, mask = with_area(frame, mask, _outlined(subject, frame), self.settings.area)
        return Compositor(frame, mask, self.settings.colors).finish(painted)

    @property
    def _uncropped_size(self) -> int:
        return min(round(self.size * SIDE / self.square[2]), LARGEST_UNCROPPED) if self.square else self.size

    def _cropped(self, image: Image.Image) -> Image.Image:
        if not self.square:
            return image
        (left, top, side), (width, height) = self.square, fit(self.clip.size, SIDE)
        across, down = image.width / width, image.height / height
        right, bottom = min((left + side) * across, image.width), min((top + side) * down, image.height)
        return image.resize(
            (self.size, self.size), Image.Resampling.LANCZOS, (left * across, top * down, right, bottom)
        )


def frame_clip(
    clip: Clip, request: ClipRequest[ImageSource], size: int, telling: int, segmenter: Segmenter
) -> Steps[Framing]:
    """Settle a clip's framing. A crop stays still, around all the places where the subject is seen.

    `telling` is the index of the frame that stands for the clip.

    Raises `ImageError` if the request needs a subject, and the clip shows none.
    """
    settings, seen = request.settings, None
    needs_subject = settings.area is not Area.ALL or bool(request.background)
    if needs_subject or settings.crop:
        samples = {(len(clip.durations) - 1) * each // (SAMPLES - 1) for each in range(SAMPLES)}
        for number, frame in enumerate(clip.frames(SIDE)):
            yield Step(0.0)
            if number in samples:
                seen = _either(seen, segmenter.regions(frame.image))
                if seen.has_subject and not settings.crop:
                    break
    if seen and needs_subject:
        require_subject(seen)
    fading = min(FAINT, FADED * _contrast(clip.picture(telling, JUDGED_SIZE)))
    square = square_around(seen) if seen and settings.crop else None
    return Framing(clip, settings, size, fading, square).masked(request.mask)


def _contrast(frame: Image.Image) -> float:
    """Return the standard deviation of the band that varies most, which may be the opacity."""
    return max(ImageStat.Stat(resize(frame, (JUDGED_SIZE, JUDGED_SIZE)).convert("RGBA")).stddev)


def _outlined(subject: Tensor, frame: Image.Image) -> Tensor:
    """Move a blended map's edges onto the frame's, and make it firm, or a swinging limb would be a ghost."""
    colours, _ = visible(frame, (subject.shape[3], subject.shape[2]))
    logits = snap((subject.cpu() - 0.5) * CONFIDENCE, colours, REACH * max(subject.shape))
    return (logits / 6 + 0.5).clamp_(0, 1)


def _either(some: Regions | None, others: Regions) -> Regions:
    """Return the subject and the faces of two frames together."""
    if some is None:
        return others
    subject, faces = some.subject.maximum(others.subject), some.faces.maximum(others.faces)
    return replace(some, subject=subject, faces=faces, has_subject=some.has_subject or others.has_subject)
