"""The kinds of job: how each one's request is kept as a row's settings and named input files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, get_type_hints

from bot.storage.files import File
from bot.storage.models import Job
from nst_engine.spec.requests import (
    ClipRequest,
    Draft,
    DraftsRequest,
    DreamRequest,
    EnlargeRequest,
    InspectRequest,
    Request,
    Style,
    StylizeRequest,
    TextureRequest,
)
from nst_engine.spec.settings import AnySettings, Area, Init, Skin


class Kind(StrEnum):
    """What a job makes. The values are stored."""

    STYLIZE = "stylize"
    DRAFTS = "drafts"
    ENLARGE = "enlarge"
    CLIP = "clip"
    SWATCH = "swatch"
    TEXTURE = "texture"
    DREAM = "dream"
    INSPECT = "inspect"


PAINTINGS = (Kind.STYLIZE, Kind.ENLARGE, Kind.CLIP)
ARTWORKS = (*PAINTINGS, Kind.TEXTURE, Kind.DREAM)  # These can be varied and shared.

REQUEST_TYPES: dict[str, type[Request]] = {
    Kind.STYLIZE: StylizeRequest,
    Kind.DRAFTS: DraftsRequest,
    Kind.ENLARGE: EnlargeRequest,
    Kind.CLIP: ClipRequest,
    Kind.SWATCH: StylizeRequest,
    Kind.TEXTURE: TextureRequest,
    Kind.DREAM: DreamRequest,
    Kind.INSPECT: InspectRequest,
}


# The inputs that are another job's result. They go when that job does, once this one has ended.
STARTING_POINTS = ("picture", "draft")
STYLE_ROLES = ("style", "background")  # With a number from 1, these name a job's style files.
# What a row's `settings` hold beside the engine's.
ANNOTATIONS = (
    "weights",
    "labels",
    "background_weights",
    "seen",  # the styles of a sheet, and of those before it
    "drafts",  # the fields of each `Draft` on a sheet
    "photo_labels",  # a sheet's labels without those of its presets
    "draft_labels",  # the labels of each draft's own style
    "photo_aspect",  # the shape of a cropped job's photo
    "has_subject",  # whether the engine found one. It is missing if the engine did not look.
    "lendable",  # Other members can see the picture, and may paint with its style.
    "notes",  # A feature's own marks, which pass to each job that is made from this one.
    "clip",  # the facts of the clip that the photo is a frame of
    "frames",  # how many of those are painted
    "length",  # and how many seconds
    "deeper",  # The dream zoomed into another.
    "one_frame",  # The member sent a clip, but asked for what only a still can have.
    "use",  # "emoji" or "sticker", if the picture is to be sent as one
)


@dataclass(frozen=True)
class StyleFile:
    """A style picture, with its weight in a blend and its caption on a sheet of drafts."""

    file: File
    weight: float = 1.0
    label: str = ""


def pack(
    settings: AnySettings,
    styles: Sequence[StyleFile] = (),
    background: Sequence[StyleFile] = (),
    **files: File | None,
) -> tuple[dict[str, Any], dict[str, File]]:
    """Return the settings and inputs to store. `files` are named as the fields of the job's request."""
    stored = settings.model_dump(mode="json")
    if styles:
        stored["weights"] = [style.weight for style in styles]
        stored["labels"] = [style.label for style in styles]
    if background:
        stored["background_weights"] = [style.weight for style in background]
    names = (*_styles_in(stored), *_background_in(stored))
    inputs = {name: style.file for name, style in zip(names, (*styles, *background), strict=True)}
    return stored, inputs | {name: file for name, file in files.items() if file}


def unpack(kind: str, stored: Mapping[str, Any], inputs: Mapping[str, bytes]) -> Request:
    """Return the request that a row's settings and the bytes of its inputs stand for."""
    settings, fields = settings_in(kind, stored), dict[str, Any](inputs)
    if styles := _styles_in(stored):
        fields["styles"] = tuple(Style(fields.pop(name), *rest) for name, rest in styles.items())
    background = tuple(Style(fields.pop(name), weight) for name, weight in _background_in(stored).items())
    if background and kind != Kind.DRAFTS:  # A sheet only holds it for the draft that is picked.
        fields["background"] = background
    if "drafts" in stored:
        fields["drafts"] = tuple(Draft(**each) for each in stored["drafts"])
    if kind == Kind.ENLARGE and "skin" not in stored:  # Release 0.2 or 0.1 painted it, and kept no skin.
        settings = settings.model_copy(update={"skin": Skin.STYLE})
    if kind == Kind.CLIP:  # Its photo is one of its frames, for drafts and for sharing.
        del fields["photo"]
        fields |= {"format": format_of(stored), "frames": stored["frames"]}
    else:
        fields.pop("clip", None)
    if kind == Kind.DREAM:
        # A deeper dream has left its photo behind, so its enlargement takes no detail from that.
        if "picture" in fields and stored.get("deeper"):
            fields["photo"] = fields["picture"]
    elif "draft" in fields and settings.classic:
        # The classic method can start only from its photo, so that is the draft, which is cropped already.
        fields["photo"] = fields.pop("draft")
        classic = settings.classic.model_copy(update={"init": Init.PHOTO})
        settings = settings.model_copy(update={"classic": classic, "crop": None})
    return REQUEST_TYPES[kind](settings=settings, **fields)


def format_of(stored: Mapping[str, Any]) -> str:
    """Return a painted clip's format. A video stays one, unless it is cut out: MP4 has no transparency."""
    return "mp4" if stored["clip"]["is_video"] and stored["area"] != Area.CUTOUT else "webp"


def settings_in(kind: str, stored: Mapping[str, Any]) -> Any:
    """Return the engine's settings for this kind of job, from a row's."""
    model = get_type_hints(REQUEST_TYPES[kind])["settings"]
    return model(**{name: value for name, value in stored.items() if name not in ANNOTATIONS})


def styles_in(job: Job) -> tuple[StyleFile, ...]:
    return tuple(StyleFile(job.inputs[name], *rest) for name, rest in _styles_in(job.settings).items())


def background_in(job: Job) -> tuple[StyleFile, ...]:
    return tuple(StyleFile(job.inputs[name], weight) for name, weight in _background_in(job.settings).items())


def _background_in(stored: Mapping[str, Any]) -> dict[str, float]:
    weights = stored.get("background_weights", ())
    return {f"background{number}": weight for number, weight in enumerate(weights, start=1)}


def _styles_in(stored: Mapping[str, Any]) -> dict[str, tuple[float, str]]:
    described = zip(stored.get("weights", ()), stored.get("labels", ()), strict=True)
    return {f"style{number}": each for number, each in enumerate(described, start=1)}
