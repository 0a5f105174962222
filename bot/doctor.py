"""Checks of all that a host has to get right. Each failure says how to mend it."""

import asyncio
import os
import shutil
import sqlite3
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import discord

from bot import tls
from bot.chat.gateway.client import invite_link, point_at
from bot.chat.gateway.connection import REFUSED, UNREACHED
from bot.config import Config
from bot.engines import EngineHandle, EngineLost, Order
from bot.engines.local import LocalFleet
from bot.engines.ray.fleet import RayFleet
from bot.errors import StartupError
from bot.jobs.speed import Speed
from bot.storage.database import check_release, read_only
from bot.storage.files import RESERVE
from bot.storage.folder import DATABASE, PAUSED, is_claimed
from nst_engine.errors import EngineError
from nst_engine.spec.built_in import trial_request
from nst_engine.spec.settings import Quality

DISCORD_PATIENCE = 20.0  # seconds


@dataclass(frozen=True)
class Finding:
    """The outcome of one check."""

    topic: str
    fine: bool
    text: str


async def examine(config: Config, tiers: Sequence[Quality]) -> AsyncIterator[Finding]:
    """Run every check. Nothing changes but the cache of weights, so the bot may be running."""
    yield await _token(config)
    yield _database(config)
    yield _disk(config)
    if (config.data_dir / PAUSED).exists():
        yield Finding("Engine", False, "Painting is paused. Use /host resume in Discord.")
    async for finding in _cluster(config, tiers) if config.ray_address else _devices(config, tiers):
        yield finding


async def _token(config: Config) -> Finding:
    if not config.token:
        return Finding("Token", False, "DISCORD_TOKEN is not set. The `serve` command says how to get one.")
    point_at(config)
    try:
        async with (
            discord.Client(intents=discord.Intents.none(), connector=tls.connector()) as client,
            asyncio.timeout(DISCORD_PATIENCE),
        ):
            await client.login(config.token.get_secret_value())
    except discord.LoginFailure:
        return Finding("Token", False, REFUSED)
    except UNREACHED as error:  # Its text could hold the token.
        advice = "Check the network, and IMPASTO_DISCORD_API if you have set it."
        unreached = f"Discord cannot be reached ({type(error).__name__}). {advice}"
        return Finding("Token", False, tls.certificate_fault(error) or unreached)
    assert client.application
    if client.application.interactions_endpoint_url:
        advice = "Empty it on the General Information page of the developer portal."
        return Finding(
            "Token", False, f"Commands go to the Interactions Endpoint URL, not to Impasto. {advice}"
        )
    return Finding("Token", True, f"It is {client.user}. Invite it: {invite_link(client.application.id)}")


def _database(config: Config) -> Finding:
    path = config.data_dir / DATABASE
    if not os.path.exists(path):  # noqa: PTH110 (pathlib's raises for a folder that is closed to us)
        return Finding("Database", True, f"There is none yet. The first start makes {path}.")
    try:
        check_release(path)
        with read_only(path) as connection:
            (verdict,), *_ = connection.execute("PRAGMA quick_check").fetchall()
    except StartupError as error:
        return Finding("Database", False, str(error))
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        return Finding(
            "Database", False, f"{path} cannot be read ({verdict}). Check its owner, or restore a backup."
        )
    return Finding("Database", True, f"{path} is sound.")


def _disk(config: Config) -> Finding:
    folder = next(path for path in (config.data_dir, *config.data_dir.parents) if os.path.exists(path))  # noqa: PTH110
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        return Finding(
            "Disk", False, f"{folder} cannot be written. Change its owner, or set IMPASTO_DATA_DIR."
        )
    free = shutil.disk_usage(folder).free
    if free < RESERVE:
        advice = "Make room, lower IMPASTO_KEEP_DAYS, or set IMPASTO_DATA_DIR."
        return Finding("Disk", False, f"Only {free >> 20} MB is free, so jobs are refused. {advice}")
    return Finding("Disk", True, f"{free / 2**30:.1f} GB is free for {config.data_dir}.")


async def _devices(config: Config, tiers: Sequence[Quality]) -> AsyncIterator[Finding]:
    fleet = LocalFleet(config.device_names, config.weights, config.network, config.segmenter_weights)
    for number, engine in enumerate(fleet.engines):  # Starting the first adds one for each further card.
        async for finding in _engine(engine, config, () if number else tiers):
            yield finding
    if fleet.idle_gpu:
        yield Finding("GPU", False, fleet.idle_gpu)


async def _cluster(config: Config, tiers: Sequence[Quality]) -> AsyncIterator[Finding]:
    try:
        fleet = RayFleet(str(config.ray_address), config.network)
    except StartupError as error:
        yield Finding("Cluster", False, str(error))
        return
    reports = asyncio.Queue[Sequence[EngineHandle]]()
    running = asyncio.create_task(fleet.run(reports.put_nowait))
    try:
        if not (engines := await reports.get()):
            advice = "Check `ray status` on this machine, and that its Ray token is the head's."
            yield Finding("Cluster", False, f"{fleet.trouble}. {fleet.cause} {advice}")
            return
        yield Finding("Cluster", True, f"It has room for {len(engines)} engines.")
        if is_claimed(config.data_dir):
            yield Finding("Time", True, "Not measured, since the running bot holds every engine.")
            return
        async for finding in _engine(engines[0], config, tiers):
            yield finding
    finally:
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running


async def _engine(engine: EngineHandle, config: Config, tiers: Sequence[Quality]) -> AsyncIterator[Finding]:
    """Start an engine, and time each tier on it at the size that the bot would choose."""
    speed = Speed()
    try:
        ready = await engine.start()
        yield Finding("Weights", True, f"{config.network.label} and DINOv2 are loaded.")
        yield Finding("Device", True, ready.device)
        speed.started(ready.pace)
        for tier in tiers:
            size = speed.size(tier)
            order = Order(0, trial_request(tier, size))
            result = await engine.render(order, lambda _: None, asyncio.Event())
            yield Finding("Time", True, f"{tier} takes {result.seconds:.1f} s at {size} px.")
    except EngineError as error:
        yield Finding("Engine", False, str(error))
    except EngineLost as error:
        needs = "It needs about 2 GB of memory, a free device, and a PyTorch that loads."
        yield Finding("Engine", False, f"It was lost: {error}. {needs}")
    finally:
        await engine.close()
