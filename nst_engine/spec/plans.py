"""The stages of each method."""

from dataclasses import replace

from nst_engine.errors import RequestError
from nst_engine.spec.layers import Network
from nst_engine.spec.schedule import (
    FINEST,
    SLACK,
    TIERS,
    Stage,
    doubled,
    enlarging_plan,
    painted_size,
    whole_plan,
)
from nst_engine.spec.settings import (
    AnySettings,
    Classic,
    Depth,
    DreamSettings,
    Quality,
    Settings,
    TextureSettings,
    View,
)

BLOCKS = Network.VGG19.block_outputs  # As a stage's `top`, each stands for the whole of its block.

CLIP_SIZE = 384  # the default long side on a CPU
# The most work for a key frame of up to that size, in megapixels of deep steps. A larger one gets more.
RENEWAL_WORK = {Quality.DRAFT: 0.4, Quality.STANDARD: 1.4, Quality.BEST: 5.0}
RENEWAL_SHARE = 0.7  # the most that it takes of a photo's steps
TOUCH_UP_SHARE = 0.5  # of a renewal's steps
FEWEST_STEPS = 3  # L-BFGS spends its first on learning how far to go.

CLASSIC_STEPS = {Quality.DRAFT: 60, Quality.STANDARD: 200, Quality.BEST: 1000}

TEXTURE_STAGES = (  # for a square of `FINEST`, at standard quality
    Stage(128, 50, BLOCKS[4]),
    Stage(181, 24, BLOCKS[4]),
    Stage(256, 14, BLOCKS[4]),
    Stage(362, 8, BLOCKS[2]),
    Stage(512, 10, BLOCKS[1]),
)
TEXTURE_EFFORT = {Quality.DRAFT: 0.4, Quality.STANDARD: 1, Quality.BEST: 3.5}

DREAM_LAYERS = {Depth.STROKES: "relu3_1", Depth.PATTERNS: "relu4_1", Depth.CREATURES: "relu5_2"}
OCTAVE = 1.4
DREAM_STEPS = 7  # at the last octave. Each one before it takes `OCTAVE` times as many.
DREAM_ENLARGING_STEPS = 5
SMALLEST_OCTAVE = 32

# One in each block. In the last two it is the first, since the deconvnet turns to noise beyond that.
INSPECTED = ("relu1_2", "relu2_2", "relu3_2", "relu4_1", "relu5_1")
PATCHES = 9
REBUILT_SIZE = 256
REBUILDING_STEPS = (30, 40, 60, 80, 80)


def check_layers(settings: AnySettings, network: Network) -> None:
    """Raise `RequestError`, with the choices, for a layer or a channel that the network lacks."""
    match settings:
        case Settings(classic=Classic() as classic):
            network.up_to([classic.content_layer, *classic.style_layers])
        case TextureSettings(layers=dict(layers)):
            network.up_to(layers)
        case DreamSettings():
            layer = network.layer(dream_layer(settings))
            if (settings.channel or 0) >= layer.outputs:
                raise RequestError(f"The channels of {layer.name} go from 0 to {layer.outputs - 1}.")


def classic_plan(classic: Classic, quality: Quality, size: int) -> list[Stage]:
    top = max(classic.content_layer, *classic.style_layers)
    return [Stage(size, classic.steps or CLASSIC_STEPS[quality], top)]


def clip_size(on_gpu: bool) -> int:
    """Return the default long side of a clip."""
    return FINEST if on_gpu else CLIP_SIZE


def renewal_plan(quality: Quality, size: int, aspect: float) -> list[Stage]:
    """Plan a clip's key frame that has much new ground to cover. It is a photo's plan with fewer steps."""
    plan = whole_plan(quality, size, aspect)
    work = sum(stage.step_cost * stage.steps for stage in plan) * aspect / 1e6
    return _thinned(plan, min(RENEWAL_SHARE, RENEWAL_WORK[quality] * max(1, size / CLIP_SIZE) ** 2 / work))


def touch_up_plan(quality: Quality, size: int, aspect: float) -> list[Stage]:
    """Plan a key frame that keeps its large forms, and so can do without the stage that lays those out."""
    plan = _thinned(renewal_plan(quality, size, aspect), TOUCH_UP_SHARE)
    return plan[1:] if sum(not stage.enlarges for stage in plan) > 2 else plan


def _thinned(plan: list[Stage], share: float) -> list[Stage]:
    return [replace(stage, steps=max(FEWEST_STEPS, round(stage.steps * share))) for stage in plan]


def texture_plan(settings: TextureSettings) -> list[Stage]:
    size = settings.size or TIERS[settings.quality].cpu_size
    painted, effort = painted_size(size), TEXTURE_EFFORT[settings.quality]
    *coarse, last = (replace(stage, steps=round(stage.steps * effort)) for stage in TEXTURE_STAGES)
    plan = [stage for stage in coarse if stage.size * SLACK < painted]
    plan.append(replace([*coarse, last][len(plan)], size=painted))
    if settings.quality is Quality.BEST:
        plan = [replace(stage, top=BLOCKS[-1]) for stage in plan]
    if painted < size:
        plan += [replace(stage, top=last.top) for stage in enlarging_plan(settings.quality, painted, size)]
    if settings.layers:  # Layers that were asked for count at every size.
        plan = [replace(stage, top=max(settings.layers)) for stage in plan]
    return _in_all(plan, settings.steps)


def texture_enlarging_plan(settings: TextureSettings, start: int) -> list[Stage]:
    """Plan the stages that take a finished texture from the size `start` to that of `settings`."""
    top = max(settings.layers) if settings.layers else TEXTURE_STAGES[-1].top
    stages = enlarging_plan(settings.quality, start, settings.size or doubled(start))
    return [replace(stage, top=top) for stage in stages]


def dream_layer(settings: DreamSettings) -> str:
    return settings.layer or DREAM_LAYERS[settings.depth]


def dream_plan(settings: DreamSettings) -> list[Stage]:
    size, layer = settings.size or FINEST, dream_layer(settings)
    scales = [OCTAVE**fall for fall in reversed(range(settings.octaves))]
    plan = [Stage(round(size / scale), round(DREAM_STEPS * scale), layer) for scale in scales]
    return _in_all([stage for stage in plan if stage.size >= SMALLEST_OCTAVE], settings.steps)


def dream_enlarging_plan(settings: DreamSettings, start: int) -> list[Stage]:
    """Plan the one further octave that takes a finished dream from the size `start` to that of `settings`."""
    return [Stage(settings.size or doubled(start), DREAM_ENLARGING_STEPS, dream_layer(settings))]


def inspection_plan(view: View) -> list[Stage]:
    """Return a stage for each depth. For features, a step is a patch, and one more stage finds them."""
    if view is View.FEATURES:
        crops = [Stage(3 * Network.VGG16.reach([layer]), PATCHES, layer) for layer in INSPECTED]
        return [Stage(FINEST, 1, INSPECTED[-1]), *crops]
    return [Stage(REBUILT_SIZE, steps, top) for steps, top in zip(REBUILDING_STEPS, INSPECTED, strict=True)]


def _in_all(plan: list[Stage], steps: int | None) -> list[Stage]:
    """Return the plan with about this many steps, shared out as before."""
    share = steps / sum(stage.steps for stage in plan) if steps else 1
    return [replace(stage, steps=max(1, round(stage.steps * share))) for stage in plan]
