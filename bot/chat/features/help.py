"""The `/help` command, which explains the bot on one screen."""

import asyncio

from discord import app_commands

from bot.chat.interactions.answers import show, think
from bot.chat.interactions.context import Interaction
from bot.chat.ui.cards import Card, Picture
from nst_engine.spec.built_in import STYLES_SHEET
from nst_engine.spec.requests import Encoded

TEXT = """**Impasto repaints your photo, GIF or video in the style of a painting.**
Type **/stylize** and add a photo. You get four drafts: press a number to finish one. \
Then open **Change it…** under the picture for more.
Or hold or right-click a message with a picture, sticker or emoji, and choose Apps, then **Stylize**.
With `private`, only you see the result. With `style`, any picture can be the painting.

**/styles** shows every style, and tries one on your photo
**/preset** keeps styles of your own
**/gallery** shows what this server has shared, and **/challenge status** its contest
**/texture** grows a pattern, **/dream** makes a photo hallucinate, and **/inspect** shows what the AI notices
**/history** brings back your pictures, and **/queue** shows those in line
**/mydata** exports or deletes your data
-# Photos and pictures are kept {days} days. Presets and shared pictures stay until deleted.{policy}"""


@app_commands.command(name="help", description="How to use Impasto")
async def help_command(interaction: Interaction) -> None:
    config = interaction.client.config
    await think(interaction)
    policy = f" [Privacy policy](<{config.privacy_url}>)" if config.privacy_url else ""
    sheet = Encoded(await asyncio.to_thread(STYLES_SHEET.read_bytes), "jpg")
    picture = Picture("styles", sheet, "One photo in each built-in style")
    await show(interaction, Card(TEXT.format(days=config.keep_days, policy=policy), [picture]))
