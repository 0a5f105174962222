"""The `/stylize` command."""

import asyncio
from typing import Any

import discord
from discord import app_commands

from bot.chat.answers import acknowledge
from bot.chat.text import quote
from bot.chat.uploads import Uploads, screen
from bot.errors import Refusal
from bot.jobs.kinds import STYLIZE
from bot.jobs.queue import Queue
from bot.storage.models import Job
from nst_engine.presets import DEFAULT_PRESET, Preset, find_preset, search_presets
from nst_engine.settings import DEFAULTS, STRENGTH, Quality, Settings, help_text

MAX_SUGGESTIONS = 25


def stylize_command(queue: Queue, uploads: Uploads) -> app_commands.Command[Any, ..., None]:
    @app_commands.command(description="Repaint a photo in the style of a painting")
    @app_commands.describe(
        image="The photo to repaint",
        preset=f"A built-in painting to take the style from. By default, {DEFAULT_PRESET.title}",
        style="A picture of your own to take the style from, in place of a preset",
        strength=help_text("strength"),
        quality=help_text("quality"),
        private="Show the picture only to you",
    )
    @app_commands.choices(quality=[app_commands.Choice(name=q.value, value=q.value) for q in Quality])
    @app_commands.autocomplete(preset=_suggest_presets)
    async def stylize(
        interaction: discord.Interaction,
        image: discord.Attachment,
        preset: str | None = None,
        style: discord.Attachment | None = None,
        strength: app_commands.Range[int, STRENGTH.low, STRENGTH.high] = DEFAULTS.strength,
        quality: str = DEFAULTS.quality.value,
        private: bool = False,
    ) -> None:
        attachments = {"photo": image, "style": style} if style else {"photo": image}
        for attachment in attachments.values():
            screen(attachment)
        chosen = _choose_preset(preset, has_style=style is not None)
        settings = Settings(strength=strength, quality=Quality(quality))

        reply, private = await acknowledge(interaction, private)
        await queue.check_room(interaction.user.id)
        inputs = {name: await uploads.fetch(attachment) for name, attachment in attachments.items()}
        if chosen:
            inputs["style"] = await asyncio.to_thread(chosen.path.read_bytes)
        job = Job(
            kind=STYLIZE,
            settings=settings.model_dump(mode="json"),
            style_label=chosen.label if chosen else None,
            owner_id=interaction.user.id,
            private=private,
            spoiler=any(attachment.is_spoiler() for attachment in attachments.values()),
            reply=reply,
        )
        await queue.submit(job, inputs)

    return stylize


def _choose_preset(text: str | None, has_style: bool) -> Preset | None:
    if has_style and text:
        raise Refusal("Give either `preset` or `style`, not both.")
    if not text:
        return None if has_style else DEFAULT_PRESET
    if preset := find_preset(text):
        return preset
    raise Refusal(f"No single preset matches {quote(text)}. Pick one from the list as you type.")


async def _suggest_presets(_: discord.Interaction, typed: str) -> list[app_commands.Choice[str]]:
    return [app_commands.Choice(name=p.label, value=p.name) for p in search_presets(typed)[:MAX_SUGGESTIONS]]
