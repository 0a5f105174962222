"""Neural style transfer by optimizing pixels against VGG Gram matrices.

    import nst_engine
    nst_engine.stylize("photo.jpg", "starry-night").save("painting.png")

Importing this package loads neither torch nor Pillow. The names that need them load them on first use.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from nst_engine.errors import Cancelled, EngineError, ImageError, RenderError, RequestError, SetupError
from nst_engine.spec.built_in import PRESETS, SAMPLE_PHOTO
from nst_engine.spec.requests import (
    ClipRequest,
    DraftsRequest,
    DreamRequest,
    EnlargeRequest,
    InspectRequest,
    Progress,
    Result,
    Style,
    StylizeRequest,
    TextureRequest,
)
from nst_engine.spec.settings import (
    Area,
    Classic,
    ClipSettings,
    Colors,
    Crop,
    DreamSettings,
    InspectSettings,
    Quality,
    Settings,
    Skin,
    TextureSettings,
)

if TYPE_CHECKING:
    from nst_engine.api import animate, dream, enlarge, inspect, stylize, texture
    from nst_engine.engine import Engine
    from nst_engine.images.reading import load_image
    from nst_engine.methods.clip.outputs import Animation

__all__ = [
    "PRESETS",
    "SAMPLE_PHOTO",
    "Animation",
    "Area",
    "Cancelled",
    "Classic",
    "ClipRequest",
    "ClipSettings",
    "Colors",
    "Crop",
    "DraftsRequest",
    "DreamRequest",
    "DreamSettings",
    "Engine",
    "EngineError",
    "EnlargeRequest",
    "ImageError",
    "InspectRequest",
    "InspectSettings",
    "Progress",
    "Quality",
    "RenderError",
    "RequestError",
    "Result",
    "Settings",
    "SetupError",
    "Skin",
    "Style",
    "StylizeRequest",
    "TextureRequest",
    "TextureSettings",
    "animate",
    "dream",
    "enlarge",
    "inspect",
    "load_image",
    "stylize",
    "texture",
]

# Read when torch loads. By default its threads spin for milliseconds while they wait for each other, and
# one other busy program then slows a render tenfold. Spinning this briefly costs about 3% when idle.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")

_ON_FIRST_USE = {"Animation": "methods.clip.outputs", "Engine": "engine", "load_image": "images.reading"}
_ON_FIRST_USE |= dict.fromkeys(("stylize", "animate", "enlarge", "texture", "dream", "inspect"), "api")


def __getattr__(name: str) -> object:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)
