"""The `impasto paint` command, which repaints a photo, a clip, or a folder of photos."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from bot.cli import options
from bot.cli.contents import clip_in, extension_of, still_of
from bot.cli.failure import fail, failing_plainly
from bot.cli.files import Files
from bot.cli.folder import paint_folder
from bot.cli.recipe import Recipe
from bot.cli.render import EngineFlags, Renderer, render
from nst_engine.errors import EngineError
from nst_engine.spec.built_in import ASSETS, DEFAULT_PRESET
from nst_engine.spec.requests import Request
from nst_engine.spec.settings import (
    DEFAULTS,
    Classic,
    Init,
    Optimizer,
    Pooling,
    Settings,
    given,
    help_text,
    painting_settings,
)

OUTPUT_HELP = (
    "A .png, .jpg or .webp file for a picture; a .webp, .gif or .mp4 for a clip; a folder for a folder. "
    "By default, a new one here"
)

_classic = partial(options.flag, Classic, prefix="With --classic. ")


def paint(
    photo: Annotated[
        Path, typer.Argument(help="A picture, an animation, a video, a folder of photos, or 'sample'")
    ],
    styles: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STYLE]...", help=options.STYLES_HELP, show_default=DEFAULT_PRESET.name),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help=OUTPUT_HELP)] = None,
    still: Annotated[bool, typer.Option("--still", help="Paint only one frame of a clip")] = False,
    folder_format: Annotated[
        Literal["png", "jpg", "webp"] | None,
        typer.Option("--format", help="The format of a folder's paintings  [default: png]"),
    ] = None,
    strength: options.Strength = DEFAULTS.strength,
    brush: options.Brush = DEFAULTS.brush,
    colors: options.ColorSource = DEFAULTS.colors,
    skin: options.SkinChoice = DEFAULTS.skin,
    area: options.AreaChoice = DEFAULTS.area,
    background: options.Background = None,
    crop: options.CropChoice = None,
    mask: options.Mask = None,
    seed: options.Seed = DEFAULTS.seed,
    quality: options.QualityTier = DEFAULTS.quality,
    size: options.Size = None,
    timelapse: Annotated[
        Path | None, typer.Option(help="A .webp or .gif file in which to show the picture forming")
    ] = None,
    classic: Annotated[bool, typer.Option("--classic", help=help_text("classic"))] = False,
    alpha: Annotated[float | None, _classic("alpha")] = None,
    beta: Annotated[float | None, _classic("beta")] = None,
    content_layer: Annotated[str | None, _classic("content_layer")] = None,
    style_layers: Annotated[str | None, _classic("style_layers")] = None,
    steps: Annotated[int | None, _classic("steps")] = None,
    pooling: Annotated[Pooling | None, _classic("pooling")] = None,
    init: Annotated[Init | None, _classic("init")] = None,
    optimizer: Annotated[Optimizer | None, _classic("optimizer")] = None,
    device: options.DeviceName = None,
    network: options.NetworkName = None,
    weights: options.Weights = None,
    as_json: options.AsJson = False,
) -> None:
    """Repaint a photo, a clip or a folder of photos in the style of a painting, without Discord."""
    with failing_plainly():
        chosen = given(strength=strength, brush=brush, colors=colors, quality=quality, seed=seed, size=size)
        chosen |= given(skin=skin, area=area, crop=crop)
        chosen |= given(alpha=alpha, beta=beta, content_layer=content_layer, style_layers=style_layers)
        chosen |= given(steps=steps, pooling=pooling, init=init, optimizer=optimizer)
        settings = painting_settings(timelapse, classic, **chosen)
        names, flags, files = styles or [DEFAULT_PRESET.name], EngineFlags(device, network, weights), Files()
        if photo.is_dir() and timelapse:
            fail("--timelapse is for one photo, not a folder.")
        if folder_format and not photo.is_dir():
            fail("--format is for a folder. One picture's format is the ending of its name, after -o.")
        data = None if photo.is_dir() else files.contents(photo)

        advice = _folder_advice(photo, names)
        try:
            blend = files.styles(names)
        except EngineError as error:
            fail(f"{error} {advice}".strip())
        paintings = files.read[-len(names) :]
        roles = f"Styles: {', '.join(map(_label, paintings))}\n{advice}".strip()
        stem = f"{photo.resolve().name if data is None else files.read[0].stem}-{paintings[0].stem}"
        masking = files.image(mask) if mask else None
        second = files.styles([background]) if background else ()
        still = still or _implies_still(settings, extension_of(output))
        recipe = Recipe(blend, settings, masking, second, still)

        if data is None:
            paint_folder(
                photo, output or Path(stem), folder_format or "png", recipe, Renderer(flags), as_json, roles
            )
            return
        request: Request
        if not still and (clip := clip_in(photo, data)):
            output, extension = files.clip_output(output, stem, recipe.clip_extension(clip))
            request = recipe.for_clip(data, extension)
            subject = f"Clip: {photo} ({len(clip.durations)} frames)"
        else:
            picture = still_of(photo, data)
            output, extension = files.output(output, stem)
            request = recipe.for_photo(picture, extension)
            subject = f"Photo: {photo}" if picture is data else f"Photo: one frame of {photo}"
        if timelapse:
            files.check_writable(timelapse)
        render(request, output, flags, as_json, timelapse, f"{subject}\n{roles}")


def _implies_still(settings: Settings, extension: str) -> bool:
    """Return whether to paint one frame of a clip even without `--still`.

    A PNG or a JPEG holds only one, and the classic method and a timelapse work on only one. Asking for
    those with a GIF or an MP4 is a mistake, which the clip's request reports.
    """
    if extension in ("gif", "mp4"):
        return False
    return extension in ("png", "jpg", "jpeg") or bool(settings.classic or settings.timelapse)


def _label(painting: Path) -> str:
    return painting.stem if painting.parent.is_relative_to(ASSETS) else str(painting)


def _folder_advice(photo: Path, styles: list[str]) -> str:
    """Point to the folder form if a shell seems to have expanded `holiday/*` into a photo and styles."""
    beside = any(Path(name).exists() and Path(name).parent == photo.parent for name in styles)
    if not (photo.is_file() and beside and len(styles) > 1):
        return ""
    return f"To paint every photo in a folder, name the folder: impasto paint {photo.parent} STYLE -o FOLDER"
