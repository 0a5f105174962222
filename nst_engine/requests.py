"""What goes into the engine and what comes out. Nothing here imports torch."""

from dataclasses import dataclass, field

from nst_engine.settings import DEFAULTS, Settings


@dataclass(frozen=True)
class StylizeRequest:
    """Repaint `photo` in the manner of `style`. Both are the bytes of image files."""

    photo: bytes = field(repr=False)
    style: bytes = field(repr=False)
    settings: Settings = DEFAULTS
    format: str = "png"


@dataclass(frozen=True)
class Encoded:
    """An image file held in memory."""

    data: bytes = field(repr=False)
    extension: str


@dataclass(frozen=True)
class Progress:
    """`fraction` is the share of the arithmetic done so far, so it grows about evenly with time."""

    fraction: float
    preview: Encoded | None = None


@dataclass(frozen=True)
class Result:
    """`seconds` runs from the request's bytes to the encoded picture."""

    picture: Encoded
    width: int
    height: int
    seconds: float
