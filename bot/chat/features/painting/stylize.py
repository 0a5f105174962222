"""The `/stylize` command, which repaints a photo in a painting's style."""

from typing import Literal

from discord import Attachment, app_commands

from bot.chat.intake.uploads import screened
from bot.chat.interactions import options
from bot.chat.interactions.answers import acknowledge
from bot.chat.interactions.context import Interaction
from bot.chat.interactions.options import Brush, Seed, Strength, choose_preset, read_weights, suggest_presets
from bot.studio.inputs import blend
from nst_engine.spec.settings import (
    BACKGROUND_HELP,
    MASK_HELP,
    Classic,
    Settings,
    check_background,
    given,
    help_text,
)


@app_commands.command(description="Repaint a photo or a clip in the style of a painting")
@app_commands.describe(
    image="The photo, GIF or short video to repaint",
    preset="A painting or a saved style. Leave it out to choose from four drafts",
    style="A picture of your own to take the style from. With a preset too, they are blended",
    private=options.PRIVATE_HELP,
    still="Paint one frame of a GIF or a video, and not all of it",
    seed=help_text("seed"),
    method="modern is the usual. classic is the original method of 2015, and much slower",
    timelapse=help_text("timelapse"),
    background=BACKGROUND_HELP,
    mask=MASK_HELP,
    preset2="Another preset to blend into the style",
    weights="How much of each style, presets first, such as 2 1. By default they are equal",
    **options.BLEND_HELP,
)
@app_commands.autocomplete(preset=suggest_presets, preset2=suggest_presets, background=suggest_presets)
@options.described_by(Settings, "area", "crop")
@options.with_settings
async def stylize(
    interaction: Interaction,
    image: Attachment,
    preset: str | None = None,
    style: Attachment | None = None,
    strength: Strength | None = None,
    brush: Brush | None = None,
    colors: str | None = None,
    skin: str | None = None,
    quality: str | None = None,
    private: bool = False,
    area: str | None = None,
    background: str | None = None,
    crop: str | None = None,
    still: bool = False,
    method: Literal["modern", "classic"] = "modern",
    timelapse: bool | None = None,
    seed: Seed | None = None,
    mask: Attachment | None = None,
    preset2: str | None = None,
    style2: Attachment | None = None,
    style3: Attachment | None = None,
    style4: Attachment | None = None,
    style5: Attachment | None = None,
    weights: str | None = None,
) -> None:
    studio, uploads = interaction.client.studio, interaction.client.uploads
    subject, masking = screened(image), screened(mask) if mask else None
    own = [screened(each) for each in (style, style2, style3, style4, style5) if each]
    presets = [await choose_preset(interaction, text) for text in (preset, preset2) if text]
    shares = read_weights(weights, len(presets) + len(own))
    behind = await choose_preset(interaction, background) if background else None
    settings = given(strength=strength, brush=brush, colors=colors, skin=skin, quality=quality)
    settings |= given(area=area, crop=crop, seed=seed)
    if method == "classic":
        settings["classic"] = Classic()
    if timelapse or (timelapse is None and method == "classic"):
        settings["timelapse"] = "webp"
    check_background(Settings(**settings), bool(behind))

    submission = await acknowledge(interaction, private)
    photo = await (uploads.photo if still else uploads.photo_or_clip)(subject, masking)
    style_sets = [await studio.catalog.style_set(each) for each in presets] + [
        await uploads.style_set(each) for each in own
    ]
    await studio.submitter.stylize(
        submission,
        photo,
        blend(style_sets, shares) if style_sets else None,
        await studio.catalog.style_set(behind) if behind else None,
        **settings,
    )
