"""The `/preset share` and `withdraw` commands, and the buttons under a shared preset."""

from discord import app_commands

from bot.chat.features.gallery.posts import gallery_channel_of, publish
from bot.chat.features.photo_form import ask_for_photo, take_photo
from bot.chat.features.presets.commands import WHICH, group
from bot.chat.features.presets.saving import preview_of, save_preset, swatch_of
from bot.chat.interactions.answers import admit, open_submission, show, think
from bot.chat.interactions.context import Interaction
from bot.chat.interactions.options import choose_own_preset, suggest_own_presets
from bot.chat.interactions.places import requester_of
from bot.chat.interactions.routing import on
from bot.chat.ui.cards import Action, Card, custom_id
from bot.chat.ui.text import quote
from bot.errors import Refusal
from bot.storage.models import Preset
from bot.studio.catalog import credit
from bot.studio.sharing import preset_post


@group.command(description="Show this server a preset's pictures, and let everyone paint with it")
@app_commands.describe(name=WHICH, allow_copies="Let members save a copy of their own, which they keep")
@app_commands.autocomplete(name=suggest_own_presets)
async def share(interaction: Interaction, name: str, allow_copies: bool = False) -> None:
    studio, preset = interaction.client.studio, await choose_own_preset(interaction, name)
    post = preset_post(admit(interaction), preset, gallery_channel_of(interaction), allow_copies)
    if not (swatch := await swatch_of(interaction, preset)):
        raise Refusal(
            "Its swatch is not painted yet. Wait for it, or set its strength with /preset edit to get one."
        )
    await show(interaction, Card(f"Sharing {quote(preset.name)}…"))
    preview = await preview_of(interaction, preset, swatch)
    if earlier := await studio.gallery.twin_of(post):
        await studio.gallery.amend(earlier, copyable=allow_copies)
    address = await publish(interaction, post, preview, preset.files[0])
    copies = "Members may save a copy." if allow_copies else "Nobody can save a copy."
    await show(interaction, Card(f"Shared: {address}\n{copies} /preset withdraw ends it."))


@group.command(description="Stop sharing a preset with this server, or in a direct message, with any")
@app_commands.describe(name=WHICH)
@app_commands.autocomplete(name=suggest_own_presets)
async def withdraw(interaction: Interaction, name: str) -> None:
    preset = await choose_own_preset(interaction, name)
    await think(interaction)
    client = interaction.client
    left = await client.takedowns.carry_out(
        await client.studio.gallery.withdraw(preset, interaction.guild_id)
    )
    await show(interaction, Card(f"Withdrew {quote(preset.name)}. Copies that were saved stay.{left}"))


@on(Action.TRY)
async def ask_photo(interaction: Interaction, post_id: int) -> None:
    await _shared(interaction, post_id)
    await ask_for_photo(interaction, "Try this style", custom_id(Action.TRIED, post_id))


@on(Action.TRIED)
async def try_style(interaction: Interaction, post_id: int) -> None:
    studio, preset = interaction.client.studio, await _shared(interaction, post_id)
    submission, photo = await take_photo(interaction)
    await studio.submitter.stylize(submission, photo, await studio.catalog.style_set(preset))


@on(Action.COPY)
async def copy(interaction: Interaction, post_id: int) -> None:
    studio, preset = interaction.client.studio, await _shared(interaction, post_id)
    if preset.owner_id == interaction.user.id:
        raise Refusal("That preset is yours already.")
    await studio.gallery.check_copy(requester_of(interaction), credit(preset)["ref"])
    submission = await open_submission(interaction, private=True)
    await save_preset(interaction, submission, preset.name, await studio.catalog.style_set(preset))


async def _shared(interaction: Interaction, post_id: int) -> Preset:
    studio = interaction.client.studio
    return await studio.presets.shared_by(await studio.gallery.get(admit(interaction), post_id))
