"""The Discord client: its commands, its buttons, and what it does on logging in."""

import asyncio
import hashlib
import json
import logging
from contextlib import suppress
from typing import Any

import discord
from discord import app_commands
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from bot.chat.answers import report
from bot.chat.buttons import JobButton
from bot.chat.cards import Action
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
STOP_GRACE = 8.0  # seconds; Docker allows ten


class Commands(app_commands.CommandTree):
    def __init__(self, client: discord.Client) -> None:
        super().__init__(client)
        self.running: set[asyncio.Task[Any]] = set()

    async def interaction_check(self, interaction: discord.Interaction) -> bool:
        if task := asyncio.current_task():
            self.running.add(task)
            task.add_done_callback(self.running.discard)
        return True

    async def on_error(self, interaction: discord.Interaction, error: app_commands.AppCommandError) -> None:
        await report(interaction, error.__cause__ or error)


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
        self._commands = Commands(self)
        self._commands.add_command(stylize_command(queue, uploads))
        self.add_dynamic_items(JobButton)

    async def setup_hook(self) -> None:
        assert self.application_id
        invite = discord.utils.oauth_url(self.application_id, permissions=PERMISSIONS)
        log.info("Logged in as %s. Invite it to a server: %s", self.user, invite)
        await self._sync_if_changed()
        await self._delivery.start()

    async def finish_commands(self) -> None:
        """Give commands that have been acknowledged the time to store their jobs."""
        with suppress(TimeoutError):
            async with asyncio.timeout(STOP_GRACE):
                while self._commands.running:
                    await asyncio.wait(self._commands.running)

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

    async def _sync_if_changed(self) -> None:
        """Discord limits how often commands may be created."""
        definitions = [command.to_dict(self._commands) for command in self._commands.get_commands()]
        fingerprint = hashlib.sha256(json.dumps([Route.BASE, self.application_id, definitions]).encode())
        if not (self._synced.exists() and self._synced.read_text() == fingerprint.hexdigest()):
            await self._commands.sync()
            self._synced.write_text(fingerprint.hexdigest())
