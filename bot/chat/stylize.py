"""The `/stylize` command."""

import asyncio
from typing import Any

import discord
from discord import Attachment, app_commands

from bot.chat.answers import acknowledge
from bot.chat.styles import choose_preset, read_weights, style_label, suggest_presets
from bot.chat.uploads import Uploads, screen
from bot.jobs.kinds import STYLIZE, stylize_job
from bot.jobs.queue import Queue
from bot.storage.models import Job
from nst_engine.presets import DEFAULT_PRESET
from nst_engine.requests import Style, StylizeRequest
from nst_engine.settings import (
    BRUSH,
    DEFAULTS,
    MASK_HELP,
    SEED,
    STRENGTH,
    Colors,
    Quality,
    Settings,
    help_text,
)

ANOTHER_STYLE = "Another picture to blend into the style"


def stylize_command(queue: Queue, uploads: Uploads) -> app_commands.Command[Any, ..., None]:
    @app_commands.command(description="Repaint a photo in the style of a painting")
    @app_commands.describe(
        image="The photo to repaint",
        preset=f"A built-in painting to take the style from. By default, {DEFAULT_PRESET.title}",
        style="A picture of your own to take the style from. With a preset too, they are blended",
        private="Show the picture only to you",
        mask=MASK_HELP,
        preset2="Another built-in painting to blend into the style",
        weights="How much of each style, presets first, such as 2 1. By default they are equal",
        **{f"style{number}": ANOTHER_STYLE for number in (2, 3, 4, 5)},
        **{setting: help_text(setting) for setting in ("strength", "brush", "colors", "quality", "seed")},
    )
    @app_commands.choices(
        colors=[app_commands.Choice(name=each.value, value=each.value) for each in Colors],
        quality=[app_commands.Choice(name=each.value, value=each.value) for each in Quality],
    )
    @app_commands.autocomplete(preset=suggest_presets, preset2=suggest_presets)
    async def stylize(
        interaction: discord.Interaction,
        image: Attachment,
        preset: str | None = None,
        style: Attachment | None = None,
        strength: app_commands.Range[int, STRENGTH.low, STRENGTH.high] = DEFAULTS.strength,
        brush: app_commands.Range[float, BRUSH.low, BRUSH.high] = DEFAULTS.brush,
        colors: str = DEFAULTS.colors.value,
        quality: str = DEFAULTS.quality.value,
        private: bool = False,
        seed: app_commands.Range[int, SEED.low, SEED.high] = DEFAULTS.seed,
        mask: Attachment | None = None,
        preset2: str | None = None,
        style2: Attachment | None = None,
        style3: Attachment | None = None,
        style4: Attachment | None = None,
        style5: Attachment | None = None,
        weights: str | None = None,
    ) -> None:
        own = [each for each in (style, style2, style3, style4, style5) if each]
        attachments = [image, *own, *([mask] if mask else [])]
        for attachment in attachments:
            screen(attachment)
        presets = [choose_preset(text) for text in (preset, preset2) if text] or [DEFAULT_PRESET] * (not own)
        blend = read_weights(weights, len(presets) + len(own))
        settings = Settings(
            strength=strength, brush=brush, colors=Colors(colors), quality=Quality(quality), seed=seed
        )

        reply, private = await acknowledge(interaction, private)
        await queue.check_room(interaction.user.id)
        photo = await uploads.fetch(image)
        paintings = [await asyncio.to_thread(each.path.read_bytes) for each in presets]
        paintings += [await uploads.fetch(each) for each in own]
        masking = await uploads.fetch(mask, shaped_like=photo) if mask else None
        stored, inputs = stylize_job(
            StylizeRequest(photo, tuple(map(Style, paintings, blend)), settings, mask=masking)
        )
        job = Job(
            kind=STYLIZE,
            settings=stored,
            style_label=style_label(presets, len(own)),
            owner_id=interaction.user.id,
            private=private,
            spoiler=any(attachment.is_spoiler() for attachment in attachments),
            reply=reply,
        )
        await queue.submit(job, inputs)

    return stylize
