"""The kinds of job. Each turns a row's settings and named input files into a request for the engine."""

from collections.abc import Callable, Mapping
from typing import Any

from nst_engine.requests import StylizeRequest
from nst_engine.settings import Settings

STYLIZE = "stylize"


def _stylize(settings: Mapping[str, Any], inputs: Mapping[str, bytes]) -> StylizeRequest:
    return StylizeRequest(inputs["photo"], inputs["style"], Settings(**settings))


REQUEST_BUILDERS: dict[str, Callable[[Mapping[str, Any], Mapping[str, bytes]], StylizeRequest]] = {
    STYLIZE: _stylize
}
