"""What `impasto paint` does to a photo, a clip, or each file of a folder."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from nst_engine.spec.requests import ClipRequest, Style, StylizeRequest
from nst_engine.spec.settings import Area, ClipSettings, Settings

if TYPE_CHECKING:
    from nst_engine.clips.reading import Clip


@dataclass(frozen=True)
class Recipe:
    """A recipe holds all of a request but its photo. With `still`, one frame of a clip is painted."""

    styles: tuple[Style, ...]
    settings: Settings
    mask: bytes | None
    background: tuple[Style, ...]
    still: bool

    def for_photo(self, photo: bytes, extension: str) -> StylizeRequest:
        return StylizeRequest(
            photo, self.styles, self.settings, extension, self.mask, background=self.background
        )

    def for_clip(self, clip: bytes, extension: str) -> ClipRequest:
        settings = ClipSettings(**dict(self.settings))
        return ClipRequest(clip, self.styles, settings, extension, self.mask, background=self.background)

    def clip_extension(self, clip: Clip) -> str:
        """Return the format that suits a clip painted like this. An MP4 could not hold a cutout."""
        return "webp" if self.settings.area is Area.CUTOUT else clip.extension
