"""Saves a preset for any command or button, and paints and fetches its swatch."""

from bot.chat.interactions.answers import show
from bot.chat.interactions.context import Interaction
from bot.chat.ui.cards import Action, Button, Card
from bot.chat.ui.text import quote
from bot.errors import Refusal
from bot.jobs.queue import AlreadyInLine
from bot.storage.models import Preset
from bot.studio.inputs import StyleSet
from bot.studio.submitter import Submission
from nst_engine.spec.requests import Encoded


async def save_preset(
    interaction: Interaction, submission: Submission, name: str, style_set: StyleSet
) -> None:
    """Save a preset and paint its swatch. If its name is taken, ask first."""
    preset = await interaction.client.studio.presets.save(submission.requester, name, style_set)
    if preset.key:
        return await paint_swatch(interaction, submission, preset)
    text = f"You already have a preset called {quote(preset.name)}. Replace it? If it is shared, that ends."
    buttons = [
        Button("Replace it", Action.REPLACE, (preset.id,), "danger"),
        Button("Keep the old one", Action.SPARE, (preset.id,)),
    ]
    return await show(interaction, Card(text, rows=[buttons]))


async def paint_swatch(interaction: Interaction, submission: Submission, preset: Preset) -> None:
    studio = interaction.client.studio
    try:
        job_id = await studio.submitter.swatch(submission, await studio.catalog.style_set(preset))
    except AlreadyInLine:  # by the first of two presses, in this very message
        return
    except Refusal as refusal:
        await studio.presets.get(preset.owner_id, preset.id)  # If it has been deleted, that is the news.
        raise Refusal(t"{preset.name:name} is saved, but has no new swatch. " + refusal.message) from None
    await studio.presets.set_swatch(preset, job_id)


async def swatch_of(interaction: Interaction, preset: Preset, size: str = "picture") -> bytes | None:
    """Return the `picture` or the `thumbnail` of a preset's swatch, if it is painted and on the disk."""
    studio = interaction.client.studio
    job = await studio.queue.get(preset.swatch_id) if preset.swatch_id else None
    return await studio.files.find(job.outputs.get(size)) if job else None


async def preview_of(interaction: Interaction, preset: Preset, swatch: bytes) -> Encoded:
    """Return a preset's pictures beside its swatch. Only its owner may ask for this."""
    studio = interaction.client.studio
    return await studio.imaging.preview(swatch, *[await studio.files.get(file) for file in preset.files])
