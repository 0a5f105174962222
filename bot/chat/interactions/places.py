"""Reading who asked, and in what sort of channel, from an interaction."""

import discord

from bot.chat.interactions.arrival import OBFUSCATED, SPOILER, arrival_of
from bot.chat.interactions.context import Interaction, StudioClient
from bot.studio.requester import Requester


def requester_of(interaction: Interaction) -> Requester:
    """Return the member who asked, with the labels of the channel that they asked in."""
    assert interaction.channel_id
    permissions, arrival = interaction.permissions, arrival_of(interaction)
    # A thread has its parent's labels. Any other channel is described in full by the interaction.
    if isinstance(interaction.channel, discord.Thread):
        adult, spoiler = cached_labels(interaction.client, interaction.channel.parent_id)
    else:
        adult, spoiler = cached_labels(interaction.client, interaction.channel_id)
        adult = bool(adult or arrival.channel.get("nsfw"))
    return Requester(
        interaction.user.id,
        interaction.guild_id,
        interaction.channel_id,
        adult=adult,
        spoiler=spoiler or bool((arrival.channel.get("flags") or 0) & SPOILER),
        alone=interaction.context.dm_channel,
        moderator=bool(interaction.guild_id) and (permissions.manage_messages or permissions.manage_guild),
        asked_at=arrival.counter,
    )


def cached_labels(client: StudioClient, channel_id: int) -> tuple[bool | None, bool]:
    """Return whether a channel is age-restricted, or None if the bot cannot view it, and if a spoiler."""
    channel, flags = client.get_channel(channel_id), client.gateway.flags.get(channel_id, 0)
    if not channel or flags & OBFUSCATED:
        return None, False
    return bool(getattr(channel, "nsfw", False)), bool(flags & SPOILER)


def holders(interaction: Interaction) -> set[int]:
    """Return the ids of the channel, a thread's parent, and the category."""
    parent_id = getattr(interaction.channel, "parent_id", None)
    outermost = getattr(interaction.channel, "parent", None) if parent_id else interaction.channel
    return set(filter(None, (interaction.channel_id, parent_id, getattr(outermost, "category_id", None))))


def roles_of(interaction: Interaction) -> set[int]:
    """Return the ids of a member's roles, with @everyone. `Member.roles` leaves out any not cached."""
    return {*getattr(interaction.user, "_roles", ()), interaction.guild_id or 0}


def reachable(interaction: Interaction) -> bool:
    """Return whether the bot can act in this channel without the interaction's token."""
    in_server = interaction.is_guild_integration() and interaction.app_permissions.view_channel
    return interaction.context.dm_channel or in_server
