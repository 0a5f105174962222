"""Puts the bot together and runs it until it is told to stop."""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager

from yarl import URL

from bot import tls
from bot.chat.gateway.client import Client, ShardedClient
from bot.chat.gateway.connection import NeedsShards, log_in, stay_connected
from bot.chat.intake.uploads import Uploads
from bot.config import Config
from bot.engines.choice import fleet_for
from bot.imaging import Imaging
from bot.jobs.limits import Limits
from bot.monitor import monitoring
from bot.storage import folder
from bot.storage.database import open_database
from bot.storage.files import FileStore
from bot.studio.assembly import Studio
from bot.waiting import first_of, growing_pauses

log = logging.getLogger(__name__)

TIME_TO_STOP = 9.5  # seconds
LONGEST_PAUSE = 300.0


async def serve(config: Config, token: str) -> None:
    """Run the bot until Ctrl-C or SIGTERM. Raises `StartupError` if it cannot run."""
    client_type: type[Client] = Client
    with folder.claimed(config.data_dir), stop_requests() as stop:
        for pause in growing_pauses(LONGEST_PAUSE):
            try:
                await _serve(config, token, client_type, stop)
                return
            except NeedsShards:
                log.info("Discord asks for more shards. Starting again with as many as it advises.")
                client_type = ShardedClient
                await first_of(asyncio.sleep(pause), stop.wait())
            if stop.is_set():
                return


async def _serve(config: Config, token: str, client_type: type[Client], stop: asyncio.Event) -> None:
    fleet = fleet_for(config)
    async with AsyncExitStack() as stack:
        database = await stack.enter_async_context(open_database(config.data_dir / folder.DATABASE))
        imaging = Imaging()
        stack.push_async_callback(imaging.close)
        await imaging.start()
        studio = Studio(
            database,
            FileStore(config.data_dir / folder.FILES, database),
            fleet,
            imaging,
            Limits(config.keep_days, config.member_megabytes),
            config.data_dir / folder.PAUSED,
        )
        await studio.servers.load()
        session = await stack.enter_async_context(tls.session())
        origins = (URL(str(config.discord_api)).origin(), config.avatar_origin)
        client = client_type(config, studio, Uploads(session, imaging, origins, config.clip_seconds))
        await stack.enter_async_context(client)
        if config.metrics_port:
            await stack.enter_async_context(
                monitoring(config.metrics_host, config.metrics_port, studio, client.is_connected)
            )

        async def run() -> None:
            await log_in(client, token)
            log.info("Data is kept in %s.", config.data_dir)
            await first_of(
                stay_connected(client),
                studio.dispatcher.run(),
                client.placeholders.keep_clear(),
                client.announcer.run(),
            )

        await first_of(run(), studio.history.keep_tidy(), _stop_when_told(client, stop))


@contextmanager
def stop_requests() -> Iterator[asyncio.Event]:
    """Yield an event that Ctrl-C or SIGTERM sets. The loop's own signal handlers do not exist on Windows."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    earlier = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


async def _stop_when_told(client: Client, stop: asyncio.Event) -> None:
    await stop.wait()
    log.info("Stopping. Unfinished jobs will go on at the next start.")
    # Closing can hang on a dead network. Being cut short is as safe as a kill.
    deadline = threading.Timer(TIME_TO_STOP, os._exit, [0])
    deadline.daemon = True
    deadline.start()
    await client.commands.finish()
