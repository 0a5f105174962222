"""The set of slash commands: registering them, reporting their errors, and letting them finish."""

import asyncio
import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import discord
from discord import app_commands
from discord.http import Route

from bot.chat.answers import report
from bot.errors import Refusal

# Seconds. Docker allows ten in all.
TIME_TO_FINISH = 5.0
TIME_TO_APOLOGIZE = 3.0


class Commands(app_commands.CommandTree):
    def __init__(self, client: discord.Client) -> None:
        super().__init__(client)
        self._running: dict[asyncio.Task[Any], discord.Interaction] = {}

    async def interaction_check(self, interaction: discord.Interaction) -> bool:
        if task := asyncio.current_task():
            self._running[task] = interaction
            task.add_done_callback(self._running.pop)
        return True

    async def on_error(self, interaction: discord.Interaction, error: app_commands.AppCommandError) -> None:
        await report(interaction, error.__cause__ or error)

    async def sync_if_changed(self, record: Path) -> None:
        """Discord limits how often commands may be created."""
        definitions = [command.to_dict(self) for command in self.get_commands()]
        described = json.dumps([Route.BASE, self.client.application_id, definitions])
        fingerprint = hashlib.sha256(described.encode()).hexdigest()
        if not (record.exists() and record.read_text() == fingerprint):
            await self.sync()
            record.write_text(fingerprint)

    async def finish(self) -> None:
        """Before stopping, let commands store their jobs. Leave nobody looking at "thinking…"."""
        with suppress(TimeoutError):
            async with asyncio.timeout(TIME_TO_FINISH):
                while self._running:
                    await asyncio.wait(self._running)
        refusal = Refusal("The bot had to stop before it could take your picture. Please send it again.")
        apologies = [
            report(interaction, refusal) for task, interaction in self._running.items() if task.cancel()
        ]
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*apologies, return_exceptions=True), TIME_TO_APOLOGIZE)
