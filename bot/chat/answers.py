"""First answers to interactions, and the one place that turns an error into a reply."""

import logging

import discord

from bot.errors import Refusal
from bot.storage.models import Reply

log = logging.getLogger(__name__)

ANSWERED_LATE_OR_TWICE = {10062, 40060}
PUBLIC_PLACEHOLDER = "public placeholder"  # a key of `Interaction.extras`


async def acknowledge(interaction: discord.Interaction, private: bool) -> tuple[Reply, bool]:
    """Show "thinking…". Returns that message, and whether it is private, which Discord may impose."""
    permissions = interaction.app_permissions
    if not permissions.attach_files:
        raise Refusal("I cannot post pictures here. An admin can give me Attach Files in this channel.")
    answer = await interaction.response.defer(thinking=True, ephemeral=private)
    assert answer and interaction.channel_id
    private = private or answer.is_ephemeral()
    interaction.extras[PUBLIC_PLACEHOLDER] = not private
    in_channel = interaction.context.dm_channel or (
        interaction.is_guild_integration() and permissions.view_channel
    )
    reply = Reply(
        guild_id=interaction.guild_id,
        channel_id=interaction.channel_id,
        message_id=answer.message_id or (await interaction.original_response()).id,
        token=interaction.token,
        token_expires_at=interaction.expires_at.timestamp(),
        size_limit=interaction.filesize_limit,
        needs_token=private or not in_channel,
    )
    return reply, private


async def report(interaction: discord.Interaction, error: BaseException) -> None:
    """Tell the user, and nobody else, what went wrong."""
    if isinstance(error, discord.HTTPException) and error.code in ANSWERED_LATE_OR_TWICE:
        log.warning("Discord no longer took an answer to an interaction (%d).", error.code)
        return
    if isinstance(error, Refusal):
        text = str(error)
    else:
        log.error("An interaction failed.", exc_info=error)
        text = "Something went wrong on the bot's side, and its host can see what. Please try again."
    try:
        await _tell_privately(interaction, text)
    except discord.HTTPException as failure:
        log.warning("A user could not be told of an error: %s", failure)


async def _tell_privately(interaction: discord.Interaction, text: str) -> None:
    if not interaction.response.is_done():
        await interaction.response.send_message(text, ephemeral=True)
    elif interaction.type is discord.InteractionType.component:
        await interaction.followup.send(text, ephemeral=True)
    elif interaction.extras.get(PUBLIC_PLACEHOLDER):
        # A follow-up to an untouched placeholder would only fill it in, in public.
        await interaction.edit_original_response(content="That did not work.")
        await interaction.followup.send(text, ephemeral=True)
        await interaction.delete_original_response()
    else:
        await interaction.edit_original_response(content=text)
