"""How much work a request is, in plain steps: float32 autograd steps through VGG-16 at 512×384.

The figures are fitted to the CPU in docs/speed.md. Nothing here imports torch.
"""

from nst_engine.requests import DraftsRequest, EnlargeRequest, Request
from nst_engine.schedule import FINEST, TIERS, Stage, enlarging_plan, whole_plan
from nst_engine.settings import Quality

PER_JOB = 0.12
PER_STEP = 0.005
PER_MEGAPIXEL = 1.3  # in a deep step
SETUP_STEPS = 0.7  # of each stage, and again for each style
TILED = 1.25
TILED_FROM = 640**2


def plain_steps(request: Request, aspect: float) -> float:
    """`aspect` is the photo's short side over its long one. An enlargement is taken to double the size."""
    quality, size, styles = request.settings.quality, request.settings.size or FINEST, len(request.styles)
    if isinstance(request, DraftsRequest):
        return styles * _of(whole_plan(Quality.DRAFT, TIERS[Quality.DRAFT].cpu_size, aspect), aspect, 1)
    if isinstance(request, EnlargeRequest):
        return _of(enlarging_plan(quality, size // 2, size), aspect, styles)
    return _of(whole_plan(quality, size, aspect, from_draft=bool(request.draft)), aspect, styles)


def _of(plan: list[Stage], aspect: float, styles: int) -> float:
    def step(stage: Stage) -> float:
        tiling = TILED if stage.size**2 * aspect > TILED_FROM else 1
        return PER_STEP + PER_MEGAPIXEL * stage.step_cost * aspect * tiling / 1e6

    return PER_JOB + sum(step(stage) * (stage.steps + SETUP_STEPS * (1 + styles)) for stage in plan)
