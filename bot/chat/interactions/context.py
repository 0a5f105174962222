"""The client, through which a command or a button reaches the studio and the shared services."""

import asyncio
from weakref import WeakValueDictionary

import discord

from bot.chat.delivery.editor import Editor
from bot.chat.delivery.job_messages import Delivery
from bot.chat.delivery.placeholders import Placeholders
from bot.chat.delivery.takedowns import Takedowns
from bot.chat.intake.uploads import Uploads
from bot.chat.interactions.arrival import GatewayWatch
from bot.config import Config
from bot.storage import folder
from bot.studio.assembly import Studio

type Interaction = discord.Interaction[StudioClient]


class StudioClient(discord.Client):
    """A Discord client that holds the studio and the services that features share, but no commands."""

    def __init__(self, config: Config, studio: Studio, uploads: Uploads) -> None:
        super().__init__(
            intents=discord.Intents(guilds=True, guild_messages=True),  # to hear of deleted posts
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
        )
        self.config = config
        self.studio = studio
        self.uploads = uploads
        self.editor = Editor(self, studio.replies, studio.imaging)
        self.delivery = Delivery(studio, self.editor)
        self.placeholders = Placeholders(self, studio, config.data_dir / folder.PLACEHOLDERS)
        self.takedowns = Takedowns(studio.deleter, self.editor)
        self.gateway = GatewayWatch(self)
        self.posting = WeakValueDictionary[object, asyncio.Lock]()  # by what is being shared
