"""A sheet of drafts to choose from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from PIL import Image

from nst_engine.images.reading import ImageSource
from nst_engine.images.sheets import sheet
from nst_engine.images.writing import encode
from nst_engine.methods.painting.paint import paint_studied
from nst_engine.methods.painting.study import PhotoStudy
from nst_engine.methods.scene import read_scene
from nst_engine.optimize.stages import Resources
from nst_engine.optimize.steps import Rendering, Step, Steps, relay
from nst_engine.spec.requests import Draft, DraftsRequest, StylizeRequest
from nst_engine.spec.schedule import TIERS
from nst_engine.spec.settings import Quality, Settings

SIZE = TIERS[Quality.DRAFT].cpu_size
NARROWEST_CELL = 256  # leaves room for a caption


def drafts(request: DraftsRequest[ImageSource], resources: Resources) -> Steps[Rendering]:
    """Study the photo once, and paint it in each style alone. A preview is the sheet so far."""
    scene = read_scene(request.photo, request.mask, SIZE, request.settings, resources.segmenter)
    compositor, photo = scene.compositor, scene.compositor.photo
    study = PhotoStudy.of(resources.network, photo, scene.regions)
    cells = list(_requests(request, photo))
    labels = [f"{number}  {cell.styles[0].label}" for number, cell in enumerate(cells, start=1)]
    done: list[Image.Image] = []

    def page(pictures: Sequence[Image.Image]) -> Image.Image:
        captioned = zip(labels, [*pictures, *(None for _ in labels)], strict=False)
        return sheet(list(captioned), 2, (max(photo.width, NARROWEST_CELL), photo.height))

    def on_the_sheet(step: Step) -> Step:
        fraction, draw = (len(done) + step.fraction) / len(labels), step.preview
        return Step(fraction, (lambda: page([*done, draw()])) if draw else None)

    for cell in cells:
        own = replace(compositor, colors=cell.settings.colors)
        done.append((yield from relay(paint_studied(cell, resources, own, study), on_the_sheet)))
    extras = {f"draft{number}": encode(each, "png") for number, each in enumerate(done, 1)}
    return Rendering(page(done), extras, scene.regions.has_subject)


def _requests(
    request: DraftsRequest[ImageSource], photo: Image.Image
) -> Iterator[StylizeRequest[ImageSource]]:
    """Yield the request for each draft."""
    styles = iter(request.styles)
    for draft in request.drafts or [Draft() for _ in request.styles]:
        own = tuple(islice(styles, draft.pictures))
        settings = Settings.model_validate(
            {**dict(request.settings), **draft.settings, "quality": Quality.DRAFT}
        )
        yield StylizeRequest(photo, own if len(own) > 1 else (replace(own[0], weight=1),), settings)
