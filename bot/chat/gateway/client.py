"""The Discord client: its commands, its buttons, and what it does on logging in."""

import logging

import discord
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from bot.chat.delivery.announcer import Announcer
from bot.chat.features import COMMANDS
from bot.chat.gateway.commands import Commands
from bot.chat.intake.uploads import Uploads
from bot.chat.interactions.answers import report
from bot.chat.interactions.context import Interaction, StudioClient
from bot.chat.interactions.routing import route
from bot.config import Config
from bot.jobs.supervisor import persist
from bot.storage import folder
from bot.studio.assembly import Studio

log = logging.getLogger(__name__)

PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    embed_links=True,
    attach_files=True,
    read_message_history=True,
)


def point_at(config: Config) -> None:
    """Point discord.py at the configured addresses. It has no public way, so its version is pinned."""
    Route.BASE = str(config.discord_api).rstrip("/")
    DiscordWebSocket.DEFAULT_GATEWAY = URL(str(config.discord_gateway))
    discord.Asset.BASE = str(config.avatar_origin)
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False


def invite_link(application_id: int) -> str:
    return discord.utils.oauth_url(application_id, permissions=PERMISSIONS)


class Client(StudioClient):
    """The running bot, which hands each interaction to its feature."""

    def __init__(self, config: Config, studio: Studio, uploads: Uploads) -> None:
        point_at(config)
        super().__init__(config, studio, uploads)
        self.announcer = Announcer(self, studio, self.editor)
        self.commands = Commands(self)
        for command in COMMANDS:
            self.commands.add_command(command)

    async def setup_hook(self) -> None:
        assert self.application_id
        log.info("Logged in as %s. Invite it to a server: %s", self.user, invite_link(self.application_id))
        await self.commands.sync_if_changed(self.config.data_dir / folder.COMMANDS)
        await self.takedowns.start(self.announcer.redraw)
        await self.delivery.start()

    def is_connected(self) -> bool:
        return self.is_ready() and self.ws is not None and self.ws.open

    async def close(self) -> None:
        await self.delivery.close()
        await self.takedowns.close()
        await super().close()

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._discard_posts({event.message_id})

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._discard_posts(event.message_ids)

    async def _discard_posts(self, message_ids: set[int]) -> None:
        """Take the posts in deleted messages out of the gallery, and out of any winners' picture."""
        takedowns = await persist(self.studio.gallery.discard_shown_in, message_ids)
        await self.takedowns.carry_out(takedowns)

    async def on_interaction(self, interaction: Interaction) -> None:
        if interaction.type in (discord.InteractionType.component, discord.InteractionType.modal_submit):
            try:
                if await self.commands.interaction_check(interaction):
                    await route(interaction)
            except Exception as error:
                await report(interaction, error)


class ShardedClient(Client, discord.AutoShardedClient):
    """The client, over several gateway connections."""

    async def setup_hook(self) -> None:
        self.shard_count, *_ = await self.http.get_bot_gateway()
        await super().setup_hook()

    def is_connected(self) -> bool:
        return self.is_ready() and not any(shard.is_closed() for shard in self.shards.values())
