"""The kinds of job: how each one's request is kept as a row's settings and named input files."""

from collections.abc import Callable, Mapping
from typing import Any

from nst_engine.requests import Style, StylizeRequest
from nst_engine.settings import Settings

STYLIZE = "stylize"


def stylize_job(request: StylizeRequest) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The settings and input files to store."""
    settings = request.settings.model_dump(mode="json") | {
        "weights": [style.weight for style in request.styles]
    }
    inputs = {f"style{number}": style.image for number, style in enumerate(request.styles, start=1)}
    return settings, inputs | {"photo": request.photo} | ({"mask": request.mask} if request.mask else {})


def _stylize(stored: Mapping[str, Any], inputs: Mapping[str, bytes]) -> StylizeRequest:
    settings = dict(stored)
    weights = enumerate(settings.pop("weights"), start=1)
    styles = tuple(Style(inputs[f"style{number}"], weight) for number, weight in weights)
    return StylizeRequest(inputs["photo"], styles, Settings(**settings), mask=inputs.get("mask"))


REQUEST_BUILDERS: dict[str, Callable[[Mapping[str, Any], Mapping[str, bytes]], StylizeRequest]] = {
    STYLIZE: _stylize
}
