"""The Tweak button, whose private panel paints a picture again with other settings."""

from collections.abc import Mapping
from dataclasses import replace

from bot.chat.features.results import go_on_from, goes_on_in_private, result
from bot.chat.interactions.answers import acknowledge, admit, check_private, show
from bot.chat.interactions.context import Interaction
from bot.chat.interactions.forms import choice_field, chosen, filled_in, held_in_menus, open_form, text_field
from bot.chat.interactions.options import preset_label
from bot.chat.interactions.places import requester_of
from bot.chat.interactions.routing import on
from bot.chat.ui.cards import Action, Card, custom_id, view_of
from bot.chat.ui.tweak_panel import NONE, NUMBERS, SAME, Tweaks, page_in, tweak_panel
from bot.errors import Refusal
from bot.storage.models import Job, State
from bot.studio.catalog import credit
from bot.studio.inputs import StyleSet
from nst_engine.spec.built_in import PRESETS
from nst_engine.spec.settings import BRUSH, STRENGTH, Quality, Settings, help_text

RANGES = (
    f"Strength is a whole number from {STRENGTH.low} to {STRENGTH.high}, "
    f"and brush a number from {BRUSH.low:g} to {BRUSH.high:g}. Please try again."
)


@on(Action.TWEAK)
async def open_panel(interaction: Interaction, job_id: int) -> None:
    job = await _tweakable(interaction, job_id)
    tweaks = Tweaks(Settings(**StyleSet.of(job).settings))
    await show(interaction, await _panel(interaction, job, goes_on_in_private(interaction, job), tweaks))


@on(Action.CHOOSE)
async def choose(interaction: Interaction, job_id: int, private: bool, numbers: str, menu: str) -> None:
    value = chosen(interaction)
    page = page_in(value)
    job, tweaks = await _on_panel(interaction, job_id, numbers, {} if page else {menu: value})
    await _redraw(interaction, job, private, tweaks, page)


@on(Action.ADJUST)
async def open_numbers(interaction: Interaction, job_id: int, private: bool, numbers: str) -> None:
    _, tweaks = await _on_panel(interaction, job_id, numbers)
    now, qualities = tweaks.settings, {each.value: each.value for each in Quality}
    await open_form(
        interaction,
        "Strength, brush and quality",
        custom_id(Action.ADJUSTED, job_id, private, numbers),
        text_field("strength", "Strength", help_text("strength"), now.strength),
        text_field("brush", "Brush", help_text("brush"), f"{now.brush:.4g}"),
        choice_field("quality", "Quality", help_text("quality"), qualities, now.quality),
    )


@on(Action.ADJUSTED)
async def take_numbers(interaction: Interaction, job_id: int, private: bool, numbers: str) -> None:
    job, tweaks = await _on_panel(interaction, job_id, numbers)
    await _redraw(interaction, job, private, _with_form(interaction, tweaks, *NUMBERS))


@on(Action.PAINT)
async def paint(interaction: Interaction, job_id: int, private: bool, numbers: str) -> None:
    job, tweaks = await _on_panel(interaction, job_id, numbers)
    style_set = await _style_set(interaction, job, tweaks)
    submission = await acknowledge(interaction, private or job.private)
    await interaction.client.studio.submitter.tweak(submission, job, style_set, **tweaks.changes)


@on(Action.TWEAKED)
async def paint_from_form(interaction: Interaction, job_id: int) -> None:
    """Paint from the form that Tweak opened in release 0.2, which may still be on a member's screen."""
    job = await _tweakable(interaction, job_id)
    tweaks = Tweaks(Settings(**StyleSet.of(job).settings), filled_in(interaction).get("preset", SAME))
    tweaks = _with_form(interaction, tweaks, *NUMBERS, "colors")
    style_set = await _style_set(interaction, job, tweaks)
    submission = await go_on_from(interaction, job)
    await interaction.client.studio.submitter.tweak(submission, job, style_set, **tweaks.changes)


async def _tweakable(interaction: Interaction, job_id: int) -> Job:
    return await result(interaction, job_id, states=(State.DONE, State.FAILED))


async def _on_panel(
    interaction: Interaction, job_id: int, numbers: str, choice: Mapping[str, str] = {}
) -> tuple[Job, Tweaks]:
    """Return the pressed panel's job, and what the panel holds with any new `choice` in a menu."""
    job = await _tweakable(interaction, job_id)
    check_private(interaction)
    try:
        return job, Tweaks.read(StyleSet.of(job).settings, numbers, {**held_in_menus(interaction), **choice})
    except ValueError:
        raise Refusal("That button does nothing here.") from None


def _with_form(interaction: Interaction, tweaks: Tweaks, *names: str) -> Tweaks:
    form = filled_in(interaction)
    # Many phones' number pads have a decimal comma.
    typed = {name: form[name].strip(" %").replace(",", ".") for name in names if name in form}
    try:
        return replace(tweaks, settings=Settings.model_validate(tweaks.changes | typed))
    except ValueError:
        raise Refusal(RANGES) from None


async def _panel(interaction: Interaction, job: Job, private: bool, tweaks: Tweaks, page: int = 0) -> Card:
    offered = await interaction.client.studio.catalog.suggest(admit(interaction), "")
    labels = {credit(each)["ref"]: preset_label(interaction.user, each) for each in (*offered, *PRESETS)}
    return tweak_panel(job, private, tweaks, labels, page)


async def _redraw(interaction: Interaction, job: Job, private: bool, tweaks: Tweaks, page: int = 0) -> None:
    """Answer with the changed panel itself. After a deferral, a quick second choice would undo this one."""
    card = await _panel(interaction, job, private, tweaks, page)
    await interaction.response.edit_message(content=card.text, view=view_of(card.rows))


async def _style_set(interaction: Interaction, job: Job, tweaks: Tweaks) -> StyleSet:
    catalog, same = interaction.client.studio.catalog, StyleSet.of(job)

    async def named(ref: str) -> StyleSet:
        if not (preset := await catalog.reaches(requester_of(interaction), ref)):
            raise Refusal("That preset has been deleted or withdrawn. Choose another.")
        return await catalog.style_set(preset)

    main = same if tweaks.style == SAME else await named(tweaks.style)
    kept = {SAME: same.background, NONE: None}
    background = kept[tweaks.background] if tweaks.background in kept else await named(tweaks.background)
    return replace(main, background=background)
