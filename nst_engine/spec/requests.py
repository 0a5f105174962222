"""What goes into the engine and what comes out.

A request's pictures are the bytes of files. Within one process they may be any `Source` that `load_image`
reads, such as a path or a Pillow image.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nst_engine.spec.settings import (
    DEFAULTS,
    ClipSettings,
    DreamSettings,
    InspectSettings,
    Settings,
    TextureSettings,
    check_background,
)


@dataclass(frozen=True)
class Style[Source = bytes]:
    """A painting, with its weight in a blend and its caption on a sheet of drafts."""

    image: Source = field(repr=False)
    weight: float = 1.0
    label: str = ""


@dataclass(frozen=True)
class StylizeRequest[Source = bytes]:
    """A request to repaint `photo` in the manner of `styles`, wherever `mask` is white."""

    photo: Source = field(repr=False)
    styles: tuple[Style[Source], ...]
    settings: Settings = DEFAULTS
    format: str = "png"
    mask: Source | None = field(default=None, repr=False)
    draft: Source | None = field(default=None, repr=False)  # a picture to go on from
    background: tuple[Style[Source], ...] = ()  # a second style, for everything but the subject

    def __post_init__(self) -> None:
        check_background(self.settings, bool(self.background))


@dataclass(frozen=True)
class ClipRequest[Source = bytes]:
    """A request to repaint every frame of `clip`, an animation or a video. The rest is as for a photo."""

    clip: Source = field(repr=False)
    styles: tuple[Style[Source], ...]
    settings: ClipSettings = field(default_factory=ClipSettings)
    format: str = "webp"  # or gif or mp4
    mask: Source | None = field(default=None, repr=False)
    draft: Source | None = field(default=None, repr=False)  # a picture of the clip's telling frame
    background: tuple[Style[Source], ...] = ()
    frames: int = 1  # how many the caller expects to be painted. Only the forecast of its cost uses this.

    def __post_init__(self) -> None:
        check_background(self.settings, bool(self.background))


@dataclass(frozen=True)
class Draft:
    """One picture on a sheet: how many of the request's styles it blends, and any settings of its own."""

    pictures: int = 1
    settings: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class DraftsRequest[Source = bytes]:
    """A draft of `photo` in each of `styles` alone, or as `drafts` group them, on a numbered sheet."""

    photo: Source = field(repr=False)
    styles: tuple[Style[Source], ...]
    settings: Settings = DEFAULTS
    format: str = "png"
    mask: Source | None = field(default=None, repr=False)
    drafts: tuple[Draft, ...] = ()


@dataclass(frozen=True)
class EnlargeRequest[Source = bytes]:
    """A request to go on from a finished `picture` to `settings.size`.

    The rest is what that was painted from.
    """

    picture: Source = field(repr=False)
    styles: tuple[Style[Source], ...]
    settings: Settings = DEFAULTS
    format: str = "png"
    mask: Source | None = field(default=None, repr=False)
    photo: Source | None = field(default=None, repr=False)
    background: tuple[Style[Source], ...] = ()


@dataclass(frozen=True)
class TextureRequest[Source = bytes]:
    """A request for more of what `styles` show, grown from noise."""

    styles: tuple[Style[Source], ...]
    settings: TextureSettings = field(default_factory=TextureSettings)
    format: str = "png"
    picture: Source | None = field(default=None, repr=False)  # a finished one, to enlarge to `settings.size`


@dataclass(frozen=True)
class DreamRequest[Source = bytes]:
    """A request to bring out in `photo` whatever the network half sees there."""

    photo: Source = field(repr=False)
    settings: DreamSettings = field(default_factory=DreamSettings)
    format: str = "png"
    picture: Source | None = field(default=None, repr=False)  # a finished one, to enlarge to `settings.size`
    draft: Source | None = field(default=None, repr=False)  # a finished dream to zoom into, for `photo`


@dataclass(frozen=True)
class InspectRequest[Source = bytes]:
    """A labelled sheet of what the network sees in `photo`."""

    photo: Source = field(repr=False)
    settings: InspectSettings = field(default_factory=InspectSettings)
    format: str = "png"


type RequestOf[Source] = (
    StylizeRequest[Source]
    | ClipRequest[Source]
    | DraftsRequest[Source]
    | EnlargeRequest[Source]
    | TextureRequest[Source]
    | DreamRequest[Source]
    | InspectRequest[Source]
)
type Request = RequestOf[bytes]


def weighted[Source](styles: Sequence[Style[Source]]) -> list[tuple[Source, float]]:
    """Return each style's picture with its weight."""
    return [(style.image, style.weight) for style in styles]


def styles_of(request: Request) -> tuple[Style, ...]:
    return getattr(request, "styles", ())


@dataclass(frozen=True)
class Encoded:
    """An image file held in memory."""

    data: bytes = field(repr=False)
    extension: str


@dataclass(frozen=True)
class Progress:
    """How far a render has come.

    `fraction` is the share of the arithmetic done so far, so it grows about evenly with time.
    """

    fraction: float
    preview: Encoded | None = None
    frame: int = 0  # how many of a clip's frames are done
    frames: int = 0  # how many it has. Both are 0 for a picture.


@dataclass(frozen=True)
class Length:
    """How long a painted clip is. It is not `whole` if `max_seconds` left some of the source out."""

    frames: int
    seconds: float
    whole: bool


@dataclass(frozen=True)
class Result:
    """A finished picture or clip. `seconds` runs from the request's bytes to the encoded file."""

    picture: Encoded
    width: int
    height: int
    seconds: float
    extras: Mapping[str, Encoded]  # `timelapse`, a `thumbnail` with previews, and `draft1` and so on
    length: Length | None = None  # of a clip
    has_subject: bool | None = None  # whether the photo has a clear subject, if that was looked for
