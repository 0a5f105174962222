"""Puts the bot together and runs it until it is told to stop."""

import asyncio
import logging
import os
import signal
import threading
from contextlib import AsyncExitStack, suppress

import aiohttp
import discord
from yarl import URL

from bot.chat.client import Client
from bot.chat.uploads import Uploads
from bot.config import Config
from bot.engines.local import LocalEngine
from bot.errors import StartupError
from bot.imaging import Imaging
from bot.jobs.limits import Limits
from bot.storage import folder
from bot.storage.database import open_database
from bot.storage.files import FileStore
from bot.studio.assembly import Studio
from bot.waiting import first_of, growing_pauses

log = logging.getLogger(__name__)

REFUSED = (
    "Discord refused the token. Reset it on the Bot page of the developer portal, and set DISCORD_TOKEN."
)
BAD_TOKEN = 4004  # a gateway close code
TIME_TO_STOP = 9.5  # seconds
LONGEST_PAUSE = 300.0  # seconds between tries at logging in


async def serve(config: Config, token: str) -> None:
    async with AsyncExitStack() as stack:
        stack.enter_context(folder.claimed(config.data_dir))
        database = await stack.enter_async_context(open_database(config.data_dir / folder.DATABASE))
        imaging = Imaging()
        stack.push_async_callback(imaging.close)
        await imaging.start()
        studio = Studio(
            database,
            FileStore(config.data_dir / folder.FILES, database),
            [LocalEngine(name, config.weights, config.network) for name in config.device_names],
            imaging,
            Limits(config.keep_days, config.member_megabytes),
        )
        await studio.servers.load()
        session = await stack.enter_async_context(aiohttp.ClientSession())
        origins = (URL(str(config.discord_api)).origin(), config.avatar_origin)
        client = Client(config, studio, Uploads(session, imaging, origins))
        await stack.enter_async_context(client)

        async def run() -> None:
            await _log_in(client, token)
            log.info("Data is kept in %s.", config.data_dir)
            await first_of(_stay_connected(client), studio.dispatcher.run(), client.placeholders.keep_clear())

        await first_of(run(), studio.history.keep_tidy(), _told_to_stop(client))


async def _log_in(client: Client, token: str) -> None:
    """A host's network often comes up after the bot does, so only a refused token is final."""
    pauses = growing_pauses(LONGEST_PAUSE)
    while True:
        try:
            return await client.login(token)
        except discord.LoginFailure as error:
            raise StartupError(REFUSED) from error
        # The last two are how discord.py trips over a web page, such as a hotel's, in place of JSON.
        except (aiohttp.ClientError, OSError, discord.HTTPException, TypeError, KeyError) as error:
            pause = next(pauses)
            log.warning("Discord cannot be reached. Trying again in %.0f s. %s", pause, error)
            await client.http.close()
            client.http.connector = discord.utils.MISSING  # Closing the session closed that too.
            await asyncio.sleep(pause)


async def _stay_connected(client: Client) -> None:
    pauses = growing_pauses(LONGEST_PAUSE)
    while not client.is_closed():
        try:
            await client.connect()
        except discord.ConnectionClosed as error:
            closed = f"Discord closed the connection for good, with code {error.code}."
            raise StartupError(REFUSED if error.code == BAD_TOKEN else closed) from error
        except AttributeError:
            # discord.py reconnects by itself, but trips if the connection that failed was its first.
            if client.ws is not None:
                raise
            log.warning("Discord's gateway cannot be reached. Trying again.")
            await asyncio.sleep(next(pauses))


async def _told_to_stop(client: Client) -> None:
    stop = asyncio.Event()
    with suppress(NotImplementedError):  # On Windows, Ctrl-C cancels the main task instead.
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await stop.wait()
    log.info("Stopping. Unfinished jobs will go on at the next start.")
    # Closing can hang on a dead network. Being cut short is as safe as a kill.
    deadline = threading.Timer(TIME_TO_STOP, os._exit, [0])
    deadline.daemon = True
    deadline.start()
    await client.commands.finish()
