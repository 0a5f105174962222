"""The `/preset` commands that save, show, edit and delete presets, and the Save preset button."""

from dataclasses import replace

from discord import Attachment, app_commands

from bot.chat.features.presets.saving import paint_swatch, preview_of, save_preset, swatch_of
from bot.chat.features.results import result
from bot.chat.intake.uploads import screened
from bot.chat.interactions import options
from bot.chat.interactions.answers import admit, open_submission, show, stay_private, think
from bot.chat.interactions.context import Interaction
from bot.chat.interactions.forms import filled_in, open_form, text_field
from bot.chat.interactions.options import (
    Brush,
    Name,
    Strength,
    choose_own_preset,
    choose_preset,
    read_weights,
)
from bot.chat.interactions.places import requester_of
from bot.chat.interactions.routing import on
from bot.chat.ui.cards import Action, Button, Card, Picture, custom_id
from bot.chat.ui.text import describe_preset, quote, style_line, style_words
from bot.errors import Refusal
from bot.storage.models import Job, Preset
from bot.studio.catalog import AnyPreset, asset, credit
from bot.studio.inputs import StyleSet, blend
from bot.studio.names import LONGEST_NAME, checked_name
from nst_engine.spec.requests import Encoded
from nst_engine.spec.settings import Area, Quality, given

PAGE, COLUMNS = 9, 3
WHICH = "Which preset"

group = app_commands.Group(name="preset", description="Keep styles of your own")


@group.command(description="Save one to five pictures as a style of your own")
@app_commands.describe(
    name="What to call it",
    style="A picture to take the style from",
    weights="How much of each picture, such as 2 1. By default they are equal",
    **options.BLEND_HELP,
)
@options.with_settings
async def save(
    interaction: Interaction,
    name: Name,
    style: Attachment,
    style2: Attachment | None = None,
    style3: Attachment | None = None,
    style4: Attachment | None = None,
    style5: Attachment | None = None,
    weights: str | None = None,
    strength: Strength | None = None,
    brush: Brush | None = None,
    colors: str | None = None,
    skin: str | None = None,
    quality: str | None = None,
) -> None:
    sources = [screened(each) for each in (style, style2, style3, style4, style5) if each]
    name, shares = checked_name(name), read_weights(weights, len(sources))
    submission = await open_submission(interaction, private=True)
    style_set = blend([await interaction.client.uploads.style_set(source) for source in sources], shares)
    settings = given(strength=strength, brush=brush, colors=colors, skin=skin, quality=quality)
    await save_preset(interaction, submission, name, replace(style_set, settings=settings))


@on(Action.SAVE)
async def ask_name(interaction: Interaction, job_id: int) -> None:
    job = await _savable(interaction, job_id)
    extras = {"classic": "the classic method", "background_weights": "its background", "crop": "its crop"}
    dropped = [words for name, words in extras.items() if job.settings.get(name)]
    if job.settings.get("area", Area.ALL) != Area.ALL:
        dropped.append("its area")
    but = f", but not {' or '.join(dropped)}" if dropped else ""
    field = text_field("name", "Name", f"It keeps the style and settings{but}", longest=LONGEST_NAME)
    await open_form(interaction, "Save as a preset", custom_id(Action.SAVED, job_id), field)


@on(Action.SAVED)
async def save_from_result(interaction: Interaction, job_id: int) -> None:
    job, name = await _savable(interaction, job_id), checked_name(filled_in(interaction).get("name", ""))
    submission = await open_submission(interaction, private=True)
    style_set = StyleSet.of(job)
    # A draft was a quick look at the style, and is no reason for all later pictures to be drafts.
    kept = {key: value for key, value in style_set.settings.items() if value != Quality.DRAFT}
    await save_preset(interaction, submission, name, replace(style_set, settings=kept))


async def _savable(interaction: Interaction, job_id: int) -> Job:
    job = await result(interaction, job_id)
    for borrowed in job.borrowed:
        if not borrowed.get("background"):  # A preset holds only the main style.
            await interaction.client.studio.gallery.check_copy(admit(interaction), borrowed["ref"])
    return job


@on(Action.REPLACE)
async def save_over(interaction: Interaction, preset_id: int) -> None:
    presets = interaction.client.studio.presets
    new = await presets.get(interaction.user.id, preset_id)
    submission = await open_submission(interaction, private=True, in_place=True)
    await interaction.client.takedowns.carry_out(await presets.replace(new))
    await paint_swatch(interaction, submission, new)


@on(Action.SPARE)
async def keep_the_old(interaction: Interaction, preset_id: int) -> None:
    await stay_private(interaction)
    if await interaction.client.studio.presets.drop_replacement(interaction.user.id, preset_id):
        await show(interaction, Card("Nothing was changed."))


@group.command(name="list", description="See your presets, and those shared in this server")
async def list_presets(interaction: Interaction) -> None:
    await think(interaction)
    await _show_page(interaction, 0)


@on(Action.PRESETS)
async def turn(interaction: Interaction, start: int) -> None:
    await stay_private(interaction)
    await _show_page(interaction, start)


async def _show_page(interaction: Interaction, start: int) -> None:
    studio, requester = interaction.client.studio, requester_of(interaction)
    own, default = (
        await studio.presets.of(requester.user_id),
        await studio.catalog.default_ref(requester.user_id),
    )
    shared = await studio.catalog.shared(requester)
    if not (listed := [*own, *(preset for preset in shared if preset.owner_id != requester.user_id)]):
        raise Refusal(
            "You have no presets yet. Make one with /preset save, or Save preset under a picture. "
            "/styles shows the built-in styles."
        )
    start = start if start < len(listed) else 0
    lines, cells, posted = [], [], await studio.gallery.shared_presets(requester.user_id)
    for index, preset in enumerate(listed[start : start + PAGE], start=start):
        mine = index < len(own)
        if index in (start, len(own)):
            lines.append("**Yours**" if mine else "**Shared in this server**")
        name = quote(preset.name) if mine else style_line([credit(preset)])
        if not requester.may_use(preset.labels):
            name = "An age-restricted preset"
        marks = {"default": credit(preset)["ref"] == default, "shared": preset.id in posted}
        facts = [f"{index + 1}. {name}", describe_preset(preset.settings), *filter(marks.get, marks)]
        lines.append(" · ".join(facts))
        hidden = preset.spoiler or not requester.may_see(preset.labels)
        cells.append((f"{index + 1}", None if hidden else await swatch_of(interaction, preset, "thumbnail")))
    steps = [Button("Previous", Action.PRESETS, (max(start - PAGE, 0),))] if start else []
    if start + PAGE < len(listed):
        steps.append(Button("Next", Action.PRESETS, (start + PAGE,)))
    sheet = Picture(
        "presets", await studio.imaging.grid(cells, COLUMNS), "A swatch of each preset, by number"
    )
    await show(interaction, Card("\n".join(lines), [sheet], [steps]))


@group.command(name="show", description="See one preset and its settings")
@app_commands.describe(name=WHICH)
@app_commands.autocomplete(name=options.suggest_presets)
async def show_preset(interaction: Interaction, name: str) -> None:
    studio, preset = interaction.client.studio, await choose_preset(interaction, name)
    await think(interaction)
    style_set = await studio.catalog.style_set(preset)
    pictures = []
    if requester_of(interaction).may_see(style_set.labels) and (file := await _preview(interaction, preset)):
        alt_text = f"The style of {style_words(style_set.credits)}, beside a photo painted in it"
        pictures = [Picture("preset", file, alt_text, style_set.labels.spoiler)]
    details = describe_preset(style_set.settings | {"weights": [style.weight for style in style_set.styles]})
    if await studio.catalog.default_ref(interaction.user.id) == credit(preset)["ref"]:
        details += " · your default"
    if not isinstance(preset, Preset):
        details = f"{preset.year} · {preset.movement} · {preset.medium}\n-# {details}"
    await show(interaction, Card(f"**{style_line(style_set.credits)}**\n-# {details}", pictures))


async def _preview(interaction: Interaction, preset: AnyPreset) -> Encoded | None:
    """Return a style beside what it does. Of another member's, only what they have posted is shown."""
    studio = interaction.client.studio
    if not isinstance(preset, Preset):
        return await asset(preset.preview)
    if preset.owner_id == interaction.user.id:
        swatch = await swatch_of(interaction, preset)
        return await preview_of(interaction, preset, swatch) if swatch else None
    post = await studio.catalog.post_of(requester_of(interaction), preset)
    data = await studio.files.find(post) if post else None
    return Encoded(data, str(post.extension)) if post and data else None


@group.command(description="Rename a preset, change its settings, or make it your default")
@app_commands.describe(
    name=WHICH, rename="A new name", default="Use it whenever you give /stylize only a photo"
)
@app_commands.autocomplete(name=options.suggest_presets)
@options.with_settings
async def edit(
    interaction: Interaction,
    name: str,
    rename: Name | None = None,
    strength: Strength | None = None,
    brush: Brush | None = None,
    colors: str | None = None,
    skin: str | None = None,
    quality: str | None = None,
    default: bool | None = None,
) -> None:
    studio, settings = (
        interaction.client.studio,
        given(strength=strength, brush=brush, colors=colors, skin=skin, quality=quality),
    )
    if not (settings or rename or default is not None):
        raise Refusal("Say what to change: `rename`, a setting, or `default`.")
    # Any preset can be a default, but only one's own can be changed.
    preset = await (choose_own_preset if settings or rename else choose_preset)(interaction, name)
    requester = requester_of(interaction)
    if isinstance(preset, Preset):
        requester.check_use(preset.labels)
    submission = await open_submission(interaction, private=True) if settings else None
    if not submission:
        await think(interaction)
    if isinstance(preset, Preset) and (settings or rename):
        preset = await studio.presets.edit(preset, rename, settings)
    if default is not None:
        await studio.catalog.set_default(requester, preset, default)
    if submission and isinstance(preset, Preset):
        await paint_swatch(interaction, submission, preset)
    else:
        news = {True: "is now your default", False: "is not your default", None: "has its new name"}[default]
        await show(interaction, Card(f"**{style_line([credit(preset)])}** {news}."))


@group.command(description="Delete one of your presets")
@app_commands.describe(name=WHICH)
@app_commands.autocomplete(name=options.suggest_own_presets)
async def delete(interaction: Interaction, name: str) -> None:
    preset = await choose_own_preset(interaction, name)
    await think(interaction)
    left = await interaction.client.takedowns.carry_out(
        await interaction.client.studio.presets.discard(preset)
    )
    await show(interaction, Card(f"Deleted {quote(preset.name)}. Pictures made with it stay.{left}"))
