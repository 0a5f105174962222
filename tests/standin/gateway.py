"""The websocket that the bot logs in to and gets interactions from."""

import asyncio
import collections
import contextlib
import itertools
import secrets
import time

from aiohttp import WSMsgType, web
from discord import Intents

from . import payloads

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 9, 10, 11
PRIVILEGED = Intents(members=True, presences=True, message_content=True).value


class Gateway:
    def __init__(self, discord):
        self._discord = discord
        self._sequence = itertools.count(1)
        self._socket = None
        self._session = None
        self._sent = collections.deque(maxlen=200)
        self.heartbeat_interval = 41.25  # seconds
        self.heartbeats = []
        self.resumes = 0
        self.intents = Intents.none()
        self.shards = 1  # how many it demands

    @property
    def connected(self):
        return self._socket is not None and not self._socket.closed

    async def dispatch(self, event, data):
        assert self.connected, "No bot is connected"
        await self._send(self._socket, event, data)

    async def drop(self, resumable=True):
        self._session = self._session if resumable else None
        socket, self._socket = self._socket, None
        await socket.close(code=4000, message=b"Unknown error.")

    async def _resume(self, socket, last_seen):
        """Send the events that the bot missed, and the last that it saw, as Discord now and then does."""
        for event in [event for event in self._sent if event["s"] >= last_seen and event["t"] != "READY"]:
            await socket.send_json(event)
        await self._send(socket, "RESUMED", {})
        self._socket, self.resumes = socket, self.resumes + 1
        self._discord.changed.notify()

    async def serve(self, request):
        socket = web.WebSocketResponse()
        with contextlib.suppress(ConnectionError):
            await socket.prepare(request)
            await socket.send_json(
                {"op": HELLO, "d": {"heartbeat_interval": round(self.heartbeat_interval * 1000)}}
            )
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    await self._receive(socket, frame.json())
        if self._socket is socket:
            self._socket = None
        return socket

    async def _receive(self, socket, frame):
        if frame["op"] == HEARTBEAT:
            self.heartbeats.append(time.monotonic())
            await asyncio.sleep(0.05)  # discord.py takes an instant answer for one a whole interval late.
            await socket.send_json({"op": HEARTBEAT_ACK})
        elif frame["op"] == RESUME and frame["d"]["session_id"] == self._session:
            await self._resume(socket, frame["d"]["seq"])
        elif frame["op"] == RESUME:
            await socket.send_json({"op": INVALID_SESSION, "d": False})
        elif frame["op"] == IDENTIFY:
            await self._identify(socket, frame["d"])

    async def _identify(self, socket, data):
        discord = self._discord
        discord.logins += 1
        shard, count = data.get("shard", (0, 1))
        has_server = (discord.guild_id >> 22) % count == shard
        if data["token"] != discord.token:
            await socket.close(code=4004, message=b"Authentication failed.")
        elif count < self.shards:
            await socket.close(code=4011, message=b"Sharding required.")
        elif data["intents"] & PRIVILEGED:
            await socket.close(code=4014, message=b"Disallowed intent(s).")
        else:
            self._session, self.intents = secrets.token_hex(16), Intents(data["intents"])
            ready = {
                "v": 10,
                "user": discord.bot,
                "guilds": [{"id": str(discord.guild_id), "unavailable": True}] if has_server else [],
                "shard": [shard, count],
                "session_id": self._session,
                "resume_gateway_url": discord.gateway_url,
                "application": {"id": str(discord.application_id), "flags": 0},
            }
            await self._send(socket, "READY", ready)
            if has_server:
                await self._send(socket, "GUILD_CREATE", payloads.guild(discord))
                self._socket = socket
            discord.changed.notify()

    async def _send(self, socket, event, data):
        self._sent.append({"op": DISPATCH, "t": event, "s": next(self._sequence), "d": data})
        await socket.send_json(self._sent[-1])
