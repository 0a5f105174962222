"""The Discord client: its commands, its buttons, and what it does on logging in."""

import logging

import discord
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from bot.chat.answers import report
from bot.chat.buttons import JobButton
from bot.chat.cards import Action
from bot.chat.commands import Commands
from bot.chat.delivery import Delivery
from bot.chat.editor import Editor
from bot.chat.stylize import stylize_command
from bot.chat.uploads import Uploads
from bot.config import Config
from bot.errors import Refusal
from bot.imaging import Imaging
from bot.jobs.forecast import Forecast
from bot.jobs.queue import Queue
from bot.jobs.replies import Replies
from bot.storage.files import FileStore

log = logging.getLogger(__name__)

PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    embed_links=True,
    attach_files=True,
    read_message_history=True,
)


class Client(discord.Client):
    def __init__(
        self,
        config: Config,
        queue: Queue,
        replies: Replies,
        files: FileStore,
        forecast: Forecast,
        imaging: Imaging,
        uploads: Uploads,
    ) -> None:
        # discord.py has no public way to set these, which is why its minor version is pinned.
        Route.BASE = str(config.discord_api).rstrip("/")
        DiscordWebSocket.DEFAULT_GATEWAY = URL(str(config.discord_gateway))
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        super().__init__(
            intents=discord.Intents(guilds=True),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
        )
        self._queue = queue
        self._replies = replies
        self._synced = config.data_dir / "commands.sha256"
        self._delivery = Delivery(queue, replies, files, forecast, Editor(self, replies, imaging))
        self.commands = Commands(self)
        self.commands.add_command(stylize_command(queue, uploads))
        self.add_dynamic_items(JobButton)

    async def setup_hook(self) -> None:
        assert self.application_id
        invite = discord.utils.oauth_url(self.application_id, permissions=PERMISSIONS)
        log.info("Logged in as %s. Invite it to a server: %s", self.user, invite)
        await self.commands.sync_if_changed(self._synced)
        await self._delivery.start()

    async def close(self) -> None:
        await self._delivery.close()
        await super().close()

    async def on_job_button(self, interaction: discord.Interaction, action: Action, job_id: int) -> None:
        try:
            job = await self._queue.get(job_id)
            if not (job and interaction.message and job.reply.message_id == interaction.message.id):
                raise Refusal("That job is no longer stored here.")
            if job.owner_id != interaction.user.id:
                raise Refusal("Only the person who asked for this picture can use its buttons.")
            await interaction.response.defer()
            await self._replies.renew(job_id, interaction.token, interaction.expires_at.timestamp())
            if action is Action.CANCEL:
                await self._queue.cancel(job_id, interaction.user.id)
            self._delivery.follow(job_id)
        except Exception as error:
            await report(interaction, error)
