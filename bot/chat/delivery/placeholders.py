"""Answers any "thinking…" that a command left behind, even if the bot was killed before storing its job.

Each placeholder has a note on the disk, from before it is shown until its command has ended well. A note is
a small file and not a row, so that an acknowledgement never waits for the database. Its first word is the
interaction's token, and any others are the ids of further messages that were sent to hold jobs.
"""

import asyncio
import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import discord

from bot.chat.delivery.editor import ORIGINAL, delete_by_token, is_final, webhook_of
from bot.studio.assembly import Studio
from bot.studio.deleting import TOKEN_LIFE

log = logging.getLogger(__name__)

APOLOGY = "The bot was interrupted before it could take this in. Please send it again."
TAKING_ALL = "Putting them in line…"
TOOK_SOME = "The bot was interrupted. Please choose Stylize again for any picture that is not in line."
INTERVAL = 10.0  # seconds


async def is_still_thinking(studio: Studio, message: discord.Message) -> bool:
    """Return whether a message shows "thinking…", with no job or challenge that is going to fill it in."""
    return message.flags.loading and not (
        await studio.history.shown_in(message.id) or await studio.challenges.has_card(message.id)
    )


class Placeholders:
    """Keeps the notes, and apologizes for each command that left one behind."""

    def __init__(self, client: discord.Client, studio: Studio, folder: Path) -> None:
        self._client = client
        self._studio = studio
        self._folder = folder
        self._attended: set[int] = set()
        self._found_at: dict[Path, float] = {}  # Discord's clock is in a note's name, and ours may be wrong.

    def note(self, interaction: discord.Interaction[Any]) -> None:
        """Keep a note for as long as the current task runs, or beyond that after `abandon`."""
        path, task = self._folder / str(interaction.id), asyncio.current_task()
        assert task
        with suppress(OSError):  # With a full disk, the command is about to be refused anyway.
            self._folder.mkdir(exist_ok=True)
            path.write_text(interaction.token)
        self._attended.add(interaction.id)

        def forget(_: object) -> None:
            if interaction.id in self._attended and not task.cancelled():
                with suppress(OSError):
                    path.unlink()
            self._attended.discard(interaction.id)

        task.add_done_callback(forget)

    def note_follow_up(self, interaction: discord.Interaction[Any], message_id: int) -> None:
        """Add a further message to an interaction's note, so that it is deleted if it never gets a job."""
        with suppress(OSError), (self._folder / str(interaction.id)).open("a") as file:
            file.write(f" {message_id}")

    def abandon(self, interaction: discord.Interaction[Any]) -> None:
        """Leave the note to `keep_clear`, since its command could not say how it ended."""
        self._attended.discard(interaction.id)

    async def keep_clear(self) -> None:
        """Answer the commands of notes that were left behind. Call it once logged in."""
        while True:
            left = [path for path in self._folder.glob("[0-9]*") if int(path.name) not in self._attended]
            await asyncio.gather(*map(self._clear, left))
            await asyncio.sleep(INTERVAL)

    async def _clear(self, note: Path) -> None:
        age = time.monotonic() - self._found_at.setdefault(note, time.monotonic())
        try:
            if age < TOKEN_LIFE and (words := note.read_text().split()):
                try:
                    await self._apologize(*words)
                except discord.HTTPException as error:
                    if not is_final(error):
                        raise
            note.unlink(missing_ok=True)
            del self._found_at[note]
        except Exception as error:  # None is worth stopping the bot for.
            log.warning("An interrupted command could not be answered yet: %r", error)

    async def _apologize(self, token: str, *follow_ups: str) -> None:
        webhook = webhook_of(self._client, token)
        for message_id in map(int, follow_ups):
            if not await self._studio.history.shown_in(message_id):
                await delete_by_token(webhook, message_id)
        if await self._studio.replies.holds(token):
            return
        message = await webhook.fetch_message(ORIGINAL)
        if message.content == TAKING_ALL:
            await webhook.edit_message(ORIGINAL, content=TOOK_SOME)
        elif await is_still_thinking(self._studio, message):
            await webhook.edit_message(ORIGINAL, content=APOLOGY)
