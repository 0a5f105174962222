"""The kinds of job: how each one's request is kept as a row's settings and named input files."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from nst_engine.requests import DraftsRequest, EnlargeRequest, Request, Style, StylizeRequest
from nst_engine.settings import Settings


class Kind(StrEnum):
    STYLIZE = "stylize"
    DRAFTS = "drafts"
    ENLARGE = "enlarge"
    SWATCH = "swatch"


REQUEST_TYPES: dict[str, type[Request]] = {
    Kind.STYLIZE: StylizeRequest,
    Kind.DRAFTS: DraftsRequest,
    Kind.ENLARGE: EnlargeRequest,
    Kind.SWATCH: StylizeRequest,
}


def pack(request: Request) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The settings and input files to store."""
    settings = request.settings.model_dump(mode="json")
    settings["weights"] = [style.weight for style in request.styles]
    settings["labels"] = [style.label for style in request.styles]
    inputs = {f"style{number}": style.image for number, style in enumerate(request.styles, start=1)}
    return settings, inputs | {
        name: value for name, value in vars(request).items() if isinstance(value, bytes)
    }


def unpack(kind: str, stored: Mapping[str, Any], inputs: Mapping[str, bytes]) -> Request:
    settings, files = dict(stored), dict[str, Any](inputs)
    described = enumerate(zip(settings.pop("weights"), settings.pop("labels"), strict=True), start=1)
    styles = tuple(Style(files.pop(f"style{number}"), *rest) for number, rest in described)
    return REQUEST_TYPES[kind](styles=styles, settings=Settings(**settings), **files)
