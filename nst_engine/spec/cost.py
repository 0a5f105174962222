"""How much work a request is, in plain steps: float32 autograd steps through VGG-16 at 512×384.

The figures are fitted to the CPU in docs/speed.md.
"""

import math

from nst_engine.spec.plans import (
    CLIP_SIZE,
    classic_plan,
    dream_enlarging_plan,
    dream_plan,
    inspection_plan,
    renewal_plan,
    texture_enlarging_plan,
    texture_plan,
)
from nst_engine.spec.requests import (
    ClipRequest,
    DraftsRequest,
    DreamRequest,
    EnlargeRequest,
    InspectRequest,
    Request,
    StylizeRequest,
    TextureRequest,
    styles_of,
)
from nst_engine.spec.schedule import CPU_TILE_SIDE, FINEST, TIERS, Stage, enlarging_plan, whole_plan
from nst_engine.spec.settings import Quality, View

PER_JOB = 0.08
SEGMENTING = 0.25  # for a photo that is painted in a style
PER_STEP = 0.003
PER_MEGAPIXEL = 1.3  # in a deep step
SEPARABLE = 0.55  # of that, for the default method, whose convolutions are split
SETUP_STEPS = 0.7  # of each stage, and again for each style
TILED = 1.25
PER_FRAME_MEGAPIXEL = 0.5  # for the flow and blending of a frame in a clip
USUAL_SPAN = 5  # frames to each key frame. A calm clip has more, and so costs less than is forecast.


def plain_steps(request: Request, aspect: float) -> float:
    """Return a request's cost.

    `aspect` is the photo's short side over its long one. An enlargement is taken to double the size.
    """
    size, styles = request.settings.size or FINEST, len(styles_of(request))
    match request:
        case ClipRequest():
            first, later = _clip_costs(request, aspect)
            return first + later * (request.frames - 1)
        case StylizeRequest(settings=settings) if settings.classic:
            plan = classic_plan(settings.classic, settings.quality, size)
            return _of(plan, aspect, styles, share=1)
        case StylizeRequest():
            plan = whole_plan(request.settings.quality, size, aspect, from_draft=bool(request.draft))
        case DraftsRequest():
            return SEGMENTING + (len(request.drafts) or styles) * _of(
                whole_plan(Quality.DRAFT, TIERS[Quality.DRAFT].cpu_size, aspect), aspect, 1
            )
        case EnlargeRequest():
            plan = enlarging_plan(request.settings.quality, size // 2, size)
        case TextureRequest() if request.picture:
            plan = texture_enlarging_plan(request.settings, size // 2)
        case DreamRequest() if request.picture:
            plan = dream_enlarging_plan(request.settings, size // 2)
        case TextureRequest():
            plan = texture_plan(request.settings)
        case DreamRequest():
            plan = dream_plan(request.settings)
        case InspectRequest(settings=settings):
            plan, aspect = inspection_plan(settings.view), aspect if settings.view is View.CONTENT else 1
    if isinstance(request, StylizeRequest | EnlargeRequest):
        return SEGMENTING + _of(plan, aspect, styles + len(request.background))
    return _of(plan, aspect, styles, share=1)


def frames_within(budget: float, request: ClipRequest, aspect: float) -> int:
    """Return how many of a clip's frames can be painted in `budget` plain steps, which may be none."""
    first, later = _clip_costs(request, aspect)
    return max(0, 1 + math.floor((budget - first) / later))


def _clip_costs(request: ClipRequest, aspect: float) -> tuple[float, float]:
    """Return the cost of a clip's first frame, and of each later one."""
    size, styles = request.settings.size or CLIP_SIZE, len(request.styles) + len(request.background)
    first = SEGMENTING + _of(whole_plan(request.settings.quality, size, aspect), aspect, styles)
    key = SEGMENTING + _of(renewal_plan(request.settings.quality, size, aspect), aspect, 0)
    return first, key / USUAL_SPAN + PER_FRAME_MEGAPIXEL * size**2 * aspect / 1e6


def _of(plan: list[Stage], aspect: float, styles: int, share: float = SEPARABLE) -> float:
    def step(stage: Stage) -> float:
        tiling = TILED if stage.size**2 * aspect > CPU_TILE_SIDE**2 else 1
        return PER_STEP + share * PER_MEGAPIXEL * stage.step_cost * aspect * tiling / 1e6

    return PER_JOB + sum(step(stage) * (stage.steps + SETUP_STEPS * (1 + styles)) for stage in plan)
