"""The websocket that the bot logs in to and gets interactions from."""

import asyncio
import contextlib
import itertools
import secrets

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

    @property
    def connected(self):
        return self._socket is not None and not self._socket.closed

    async def dispatch(self, event, data):
        assert self.connected, "No bot is connected"
        await self._send(self._socket, event, data)

    async def serve(self, request):
        socket = web.WebSocketResponse()
        with contextlib.suppress(ConnectionError):
            await socket.prepare(request)
            await socket.send_json({"op": HELLO, "d": {"heartbeat_interval": 41250}})
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    await self._receive(socket, frame.json())
        if self._socket is socket:
            self._socket = None
        return socket

    async def _receive(self, socket, frame):
        if frame["op"] == HEARTBEAT:
            await asyncio.sleep(0.05)  # discord.py takes an instant answer for one a whole interval late.
            await socket.send_json({"op": HEARTBEAT_ACK})
        elif frame["op"] == RESUME:
            await socket.send_json({"op": INVALID_SESSION, "d": False})
        elif frame["op"] == IDENTIFY:
            await self._identify(socket, frame["d"])

    async def _identify(self, socket, data):
        discord = self._discord
        discord.logins += 1
        if data["token"] != discord.token:
            await socket.close(code=4004, message=b"Authentication failed.")
        elif data["intents"] & PRIVILEGED:
            await socket.close(code=4014, message=b"Disallowed intent(s).")
        else:
            ready = {
                "v": 10,
                "user": discord.bot,
                "guilds": [{"id": str(discord.guild_id), "unavailable": True}],
                "session_id": secrets.token_hex(16),
                "resume_gateway_url": discord.gateway_url,
                "application": {"id": str(discord.application_id), "flags": 0},
            }
            await self._send(socket, "READY", ready)
            await self._send(socket, "GUILD_CREATE", payloads.guild(discord))
            self._socket = socket
            discord.changed.notify()

    async def _send(self, socket, event, data):
        await socket.send_json({"op": DISPATCH, "t": event, "s": next(self._sequence), "d": data})
