"""A sheet of drafts to choose from."""

from collections.abc import Sequence
from dataclasses import replace

from PIL import Image

from nst_engine.images.reading import ImageSource
from nst_engine.images.sheets import sheet
from nst_engine.images.writing import encode
from nst_engine.methods.painting.paint import paint_studied
from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.methods.scene import read_scene
from nst_engine.optimize.stages import Resources
from nst_engine.optimize.steps import Rendering, Step, Steps, relay
from nst_engine.spec.requests import DraftsRequest, StylizeRequest
from nst_engine.spec.schedule import TIERS
from nst_engine.spec.settings import Quality

SIZE = TIERS[Quality.DRAFT].cpu_size
NARROWEST_CELL = 256  # leaves room for a caption


def drafts(request: DraftsRequest[ImageSource], resources: Resources) -> Steps[Rendering]:
    """Study the photo once, and paint it in each style alone. A preview is the sheet so far."""
    scene = read_scene(request.photo, request.mask, SIZE, request.settings, resources.segmenter)
    compositor, photo = scene.compositor, scene.compositor.photo
    study = PhotoStudy.of(resources.network, photo, scene.regions)
    settings = request.settings.model_copy(update={"quality": Quality.DRAFT})
    labels = [f"{number}  {style.label}" for number, style in enumerate(request.styles, start=1)]
    done: list[Image.Image] = []

    def page(pictures: Sequence[Image.Image]) -> Image.Image:
        cells = zip(labels, [*pictures, *(None for _ in labels)], strict=False)
        return sheet(list(cells), 2, (max(photo.width, NARROWEST_CELL), photo.height))

    def on_the_sheet(step: Step) -> Step:
        fraction, draw = (len(done) + step.fraction) / len(labels), step.preview
        return Step(fraction, (lambda: page([*done, draw()])) if draw else None)

    for style in request.styles:
        one = StylizeRequest[ImageSource](photo, (replace(style, weight=1),), settings)
        done.append((yield from relay(paint_studied(one, resources, compositor, study), on_the_sheet)))
    extras = {f"draft{number}": encode(each, "png") for number, each in enumerate(done, 1)}
    return Rendering(page(done), extras, scene.regions.has_subject)
