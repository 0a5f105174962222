"""The paintings and the sample photo that ship with the engine. assets/CREDITS.md gives their sources."""

import os
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from nst_engine.errors import ImageError
from nst_engine.spec.calibration import UNCALIBRATED, Calibration
from nst_engine.spec.requests import Style, StylizeRequest
from nst_engine.spec.search import CLOSE, NEAR, Entry, listed, nearest, resolve, search
from nst_engine.spec.settings import Quality, Settings

ASSETS = Path(__file__).parent.parent / "assets"
SAMPLE_PHOTO = ASSETS / "sample.png"
SAMPLE_ASPECT = 2 / 3
STYLES_SHEET = ASSETS / "styles.jpg"  # one photo in each painting's style


@dataclass(frozen=True)
class BuiltInStyle:
    """A painting that ships with the engine, as assets/paintings.toml lists it."""

    name: str  # what scripts and stored jobs call it, so it never changes
    file: str
    title: str  # the one name that is shown
    artist: str
    year: str
    movement: str
    medium: str  # the four drafts on a sheet differ in this
    keywords: Sequence[str] = field(hash=False)
    full_title: str = ""
    strength: int = UNCALIBRATED.strength  # See `Calibration` for these two.
    brush: float = UNCALIBRATED.brush
    muddy: bool = False  # It dulls most photos or mottles skin, so it is the last to be offered.
    favour: float = 0  # This is added to how well it suits a photo, which is from -1 to 1.

    @property
    def path(self) -> Path:
        return ASSETS / "paintings" / self.file

    @property
    def preview(self) -> Path:
        """The picture of this painting beside a photo in its style."""
        return ASSETS / "previews" / f"{self.name}.webp"

    @property
    def label(self) -> str:
        return f"{self.title}, by {self.artist}"

    @property
    def entry(self) -> Entry:
        """The names and tags by which a search finds it."""
        # Whoever types "cubist" or "impressionist" means the movement.
        follower = self.movement.replace("ism", "ist")
        tags = (self.artist, self.movement, follower, self.medium, *self.keywords)
        return Entry((self.name, self.title, self.label, self.full_title), tags)


PRESETS = tuple(
    BuiltInStyle(name, **facts)
    for name, facts in tomllib.loads((ASSETS / "paintings.toml").read_text("utf-8")).items()
)
BY_NAME = {preset.name: preset for preset in PRESETS}
DEFAULT_PRESET = PRESETS[0]


def _place_in_lists(preset: BuiltInStyle) -> tuple[bool, int]:
    """Return a key by which the media take turns, with the muddy styles last."""
    earlier = PRESETS[: PRESETS.index(preset)]
    return preset.muddy, sum(each.medium == preset.medium and not each.muddy for each in earlier)


ENTRIES = {preset: preset.entry for preset in sorted(PRESETS, key=_place_in_lists)}


def trial_request(quality: Quality, size: int) -> StylizeRequest:
    """Return the request by which an engine is warmed up and timed: the sample, in the default style."""
    styles = (Style(DEFAULT_PRESET.path.read_bytes()),)
    return StylizeRequest(SAMPLE_PHOTO.read_bytes(), styles, Settings(quality=quality, size=size))


def calibration_of(image: object) -> Calibration:
    """Return the calibration of a style's picture, which only a built-in painting's own file has.

    The file is known by its bytes, so its calibration follows it into blends, presets and stored jobs.
    """
    if isinstance(image, str | os.PathLike):
        path = Path(image)
        image = path.read_bytes() if path.stat().st_size in _file_sizes().values() else None
    if isinstance(image, bytes):
        for preset, size in _file_sizes().items():
            if size == len(image) and preset.path.read_bytes() == image:
                return Calibration(preset.strength, preset.brush)
    return UNCALIBRATED


@cache
def _file_sizes() -> dict[BuiltInStyle, int]:
    return {preset: preset.path.stat().st_size for preset in PRESETS}


def search_presets(text: str) -> list[BuiltInStyle]:
    """Return the presets that fit `text`, such as `kiss`, `cubism` or `van gough`."""
    return search(text, ENTRIES)


def style_file(style: str) -> Path:
    """Return the file at this path, or else the one built-in painting that these words fit."""
    if Path(style).is_file():
        return Path(style)
    # A mistyped path such as wave.jpg must not quietly become a preset.
    is_path = re.search(r"[/\\]|\.\w+$", style)
    fitting = [] if is_path else resolve(style, ENTRIES)
    if len(fitting) == 1:
        return fitting[0].path
    if fitting:
        raise ImageError(f"fits several styles. Choose {listed([each.name for each in fitting])}", style)
    advice = advice_on_miss(Path(style).stem, CLOSE) if is_path else advice_on_miss(style)
    raise ImageError(f"is neither a file nor a built-in style. {advice}", style)


def advice_on_miss(text: str, least: float = NEAR) -> str:
    """Return what to tell someone whose words fit no built-in style, without its last full stop."""
    near = [preset.name for preset in nearest(text, ENTRIES, least)]
    guess = f"Did you mean {listed(near)}? " if near else ""
    return f"{guess}`impasto styles` lists them all, and any picture file can be the style"


def weighted_style(text: str) -> tuple[Path, float]:
    """Return a `style_file`, with an optional `:weight` after it."""
    style, colon, weight = text.rpartition(":")
    if colon and not Path(text).is_file():
        with suppress(ValueError):
            number = float(weight)
            return style_file(style), number
    return style_file(text), 1.0
