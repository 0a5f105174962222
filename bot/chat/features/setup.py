"""The `/setup` command, with which a server's admins set its rules."""

from typing import Any, Literal

import discord
from discord import ChannelType, app_commands
from discord.app_commands import AppCommandChannel

from bot.chat.interactions.answers import show, think
from bot.chat.interactions.context import Interaction
from bot.chat.ui.cards import Card
from bot.chat.ui.text import mentions
from bot.errors import Refusal
from bot.studio.servers import Rules

MINUTES_IN_A_DAY = 24 * 60
TO_POST = discord.Permissions(view_channel=True, send_messages=True, attach_files=True)


class ChannelOption(app_commands.Transformer):
    """An option that names a channel. Unlike discord.py's own, it takes one that is not cached."""

    def __init__(self, *kinds: ChannelType) -> None:
        self._kinds = kinds

    @property
    def type(self) -> discord.AppCommandOptionType:
        return discord.AppCommandOptionType.channel

    @property
    def channel_types(self) -> list[ChannelType]:
        return [ChannelType.text, ChannelType.news, *self._kinds]

    async def transform(self, interaction: discord.Interaction, value: Any, /) -> Any:
        return value


TextChannel = app_commands.Transform[AppCommandChannel, ChannelOption()]
Place = app_commands.Transform[
    AppCommandChannel, ChannelOption(ChannelType.forum, ChannelType.voice, ChannelType.category)
]


@app_commands.command(description="See or change how Impasto works in this server")
@app_commands.describe(
    allow_channel="Add a channel or category to those where it paints. With none, it paints in all",
    disallow_channel="Take one off that list",
    allow_role="Add a role to those that it paints for. With none, it paints for everyone",
    disallow_role="Take one off that list",
    gallery_channel="Where shared pictures and presets are posted",
    report_channel="Where reports of them go. Choose one that only moderators see",
    daily_budget="Minutes of painting time for each member each day. 0 is no limit",
    block="Stop a member from painting, sharing, liking, reporting and winning challenges here",
    unblock="Let them again",
    reset="Put one setting back to its default",
)
@app_commands.default_permissions(manage_guild=True)
@app_commands.allowed_installs(guilds=True, users=False)
@app_commands.allowed_contexts(guilds=True, dms=False, private_channels=False)
async def setup(
    interaction: Interaction,
    allow_channel: Place | None = None,
    disallow_channel: Place | None = None,
    allow_role: discord.Role | None = None,
    disallow_role: discord.Role | None = None,
    gallery_channel: TextChannel | None = None,
    report_channel: TextChannel | None = None,
    daily_budget: app_commands.Range[int, 0, MINUTES_IN_A_DAY] | None = None,
    block: discord.User | None = None,
    unblock: discord.User | None = None,
    reset: Literal["channels", "roles", "blocked", "gallery_channel", "report_channel"] | None = None,
) -> None:
    # A server can open the command to others in its own settings, so the default permission is not enough.
    if not (interaction.guild_id and interaction.permissions.manage_guild):
        raise Refusal("Only members with Manage Server can use /setup.")
    await think(interaction)
    servers = interaction.client.studio.servers
    old = servers.rules(interaction.guild_id)
    old = old.model_copy(update={reset: getattr(Rules(), reset)}) if reset else old
    changes: dict[str, Any] = {
        "channels": _edited(old.channels, allow_channel, disallow_channel),
        "roles": _edited(old.roles, allow_role, disallow_role),
        "blocked": _edited(old.blocked, block, unblock),
        "gallery_channel": gallery_channel.id if gallery_channel else old.gallery_channel,
        "report_channel": report_channel.id if report_channel else old.report_channel,
        "daily_minutes": old.daily_minutes if daily_budget is None else daily_budget,
    }
    rules = Rules(**changes)
    await servers.change(interaction.guild_id, rules)
    client = interaction.client
    left = await client.takedowns.carry_out(await client.studio.challenges.disqualify(interaction.guild_id))
    closed = [
        f"I cannot post in {channel.mention} yet. Give me View Channel, Send Messages and Attach Files there."
        for channel in filter(None, (gallery_channel, report_channel))
        if (known := channel.resolve()) and not known.permissions_for(known.guild.me) >= TO_POST
    ]
    await show(interaction, Card("\n".join([*_summary(rules), *closed, left]).strip()))


def _edited(
    ids: frozenset[int], added: discord.abc.Snowflake | None, taken: discord.abc.Snowflake | None
) -> frozenset[int]:
    return ids.union([added.id] if added else []).difference([taken.id] if taken else [])


def _summary(rules: Rules) -> list[str]:
    gallery, reports = (
        f"<#{each}>" if each else None for each in (rules.gallery_channel, rules.report_channel)
    )
    return [
        f"**Channels**: {mentions('#', rules.channels) or 'all'}",
        f"**Roles**: {mentions('@&', rules.roles) or 'everyone'}",
        f"**Gallery channel**: {gallery or 'none, so members share where they are'}",
        f"**Report channel**: {reports or 'none, so the community updates channel, or else the owner'}",
        f"**Daily budget**: {f'{rules.daily_minutes} min each' if rules.daily_minutes else 'no limit'}",
        f"**Blocked**: {mentions('@', rules.blocked) or 'nobody'}",
        "-# Change these with /setup's options. Moderators find reports in /gallery too.",
    ]
