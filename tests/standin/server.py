"""The stand-in as a test holds it."""

import asyncio
import secrets

from aiohttp import web
from discord import Permissions

from . import payloads, schema
from .buckets import Buckets
from .cdn import Cdn
from .clock import Signal, snowflake
from .errors import Refusal
from .faults import Hold, Plan
from .gateway import Gateway
from .messages import NORMAL_PERMISSIONS, Channel
from .pipeline import Pipeline
from .rest import Rest
from .users import User

API = "/api/v10"


class Discord:
    """One application, whose bot is in one server. Use as an async context manager."""

    def __init__(self):
        self.token = secrets.token_urlsafe(48)
        self.application_id = snowflake()
        self.guild_id = snowflake()
        self.bot = payloads.user(self.application_id, "Impasto", bot=True)

        self.deadline = 3.0
        self.upload_limit = self.advertised_limit = 10 * 2**20

        self.outages = {}  # path -> how many more requests for it get a 503
        self.web_pages = {}  # the same, for a captive portal's page
        self.logins = self.syncs = 0
        self.commands = []
        self.violations = []
        self.events = []  # (kind, Request) for each request that took effect.

        self.calls = {}
        self.nonces = {}  # the messages that were sent with one
        self.avatars = {}  # user id -> bytes
        self.channels = {}
        self.channel = self.add_channel()
        self.planned_failures, self.planned_holds = Plan(), Plan()
        self.planned_false_alarms, self.buckets = Plan(), Buckets()
        self.changed = Signal()
        self.cdn, self.gateway = Cdn(self), Gateway(self)
        self._accounts = {}
        self._dms = {}

    async def __aenter__(self):
        schema.spec()  # Loaded now, so that no request waits for it.
        pipeline = Pipeline(self)

        @web.middleware
        async def outage(request, handler):
            if self.outages.get(request.path):
                self.outages[request.path] -= 1
                raise web.HTTPServiceUnavailable
            if self.web_pages.get(request.path):
                self.web_pages[request.path] -= 1
                return web.Response(text="<h1>Welcome to our Wi-Fi</h1>", content_type="text/html")
            return await handler(request)

        app = web.Application(client_max_size=2**30, middlewares=[outage])
        for method, route, kind, handler in Rest(self).routes():
            app.router.add_route(method, API + route, pipeline.endpoint(route, kind, handler))
        files = "/attachments/{channel_id}/{attachment_id}/{filename}"
        app.router.add_get(files, pipeline.endpoint(files, "download", self.cdn.download))
        avatars = "/avatars/{user_id}/{filename}"
        app.router.add_get(avatars, pipeline.endpoint(avatars, "download", self.cdn.avatar))
        for route in ("/emojis/{filename}", "/stickers/{filename}"):
            app.router.add_get(route, pipeline.endpoint(route, "download", self.cdn.expression))
        app.router.add_get("/gateway", self.gateway.serve)
        app.router.add_route("*", "/{anything:.*}", pipeline.unknown_route)

        # Shutdown cancels held requests and open sockets after this timeout.
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        port = self._runner.addresses[0][1]
        self.origin = f"http://127.0.0.1:{port}"
        self.api_url = self.origin + API
        self.gateway_url = f"ws://127.0.0.1:{port}/gateway"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def until_ready(self, timeout=30):
        await asyncio.sleep(0.02)  # Lets the loop notice a bot that has just been killed.
        await self.changed.until(
            lambda: self.gateway.connected and self.commands,
            timeout,
            lambda: (
                f"no bot is ready: {self.logins} logins, {self.syncs} syncs, violations {self.violations}"
            ),
        )

    def add_channel(self, permissions=NORMAL_PERMISSIONS, recipient=None, has_bot=True, **traits):
        """Add a channel that the bot hears of only in interactions. `guild_id` names another server."""
        channel = Channel(
            permissions, recipient, has_bot, **{"guild_id": None if recipient else self.guild_id} | traits
        )
        self.channels[str(channel.id)] = channel
        return channel

    async def create_channel(self, **traits):
        """Add a channel, and tell the bot of it."""
        channel = self.add_channel(**traits)
        await self.gateway.dispatch("CHANNEL_CREATE", payloads.gateway_channel(self, channel))
        return channel

    async def update_channel(self, channel, **traits):
        vars(channel).update(traits)
        await self.gateway.dispatch("CHANNEL_UPDATE", payloads.gateway_channel(self, channel))

    def user(self, name, *, dm=False, channel=None, roles=(), **permissions):
        """Return a member. The same name is the same person in any channel, until `forget_users`."""
        account = self._accounts.get(name) or self._accounts.setdefault(
            name, payloads.user(snowflake(), name)
        )
        allowed = NORMAL_PERMISSIONS | Permissions(**permissions)
        return User(
            self, account, self.dm_with(account["id"]) if dm else channel or self.channel, roles, allowed
        )

    def dm_with(self, user_id):
        if user_id not in self._dms:
            account = next(account for account in self._accounts.values() if account["id"] == user_id)
            self._dms[user_id] = self.add_channel(recipient=account)
        return self._dms[user_id]

    def forget_nonces(self):
        """Let every nonce lapse, as Discord does after a few minutes."""
        self.nonces.clear()

    def forget_users(self):
        self._accounts = {"owner": self.user("owner").account}

    async def move_server(self):
        """Have the bot join a new server, where new channels will be."""
        self.guild_id = snowflake()
        self.channel = self.add_channel()
        await self.gateway.dispatch("GUILD_CREATE", payloads.guild(self))

    def expire_tokens(self):
        for call in self.calls.values():
            call.expires_at = call.sent_at

    def fail(self, kind, status=500, code=0, times=1, when=None):
        """Turn down the next matching requests, without their taking effect."""
        for _ in range(times):
            self.planned_failures.add(kind, when, Refusal(status, code, "Planned failure"))

    def false_alarm(self, kind, when=None):
        """Let the next matching request with a token take effect, but answer it with a 502."""
        self.planned_false_alarms.add(kind, when, Refusal(502, 0, "Bad Gateway"))

    def hold(self, kind, when=None, applied=False, outlives_sender=False):
        """Leave the next matching request unanswered until released, before or after it takes effect."""
        hold = Hold(applied, outlives_sender)
        self.planned_holds.add(kind, when, hold)
        return hold

    async def repeat(self, call):
        call.misled |= call.login != self.logins  # A bot that has restarted cannot know that it answered.
        await self.gateway.dispatch("INTERACTION_CREATE", call.payload)

    async def delete_messages(self, *messages):
        """Delete messages in one channel, and tell the bot. `User.delete` is one that it does not hear of."""
        for message in messages:
            message.delete()
        if self.gateway.intents.guild_messages:
            channel, ids = messages[0].channel, [str(message.id) for message in messages]
            place = {"guild_id": str(channel.guild_id), "channel_id": str(channel.id)}
            if len(ids) > 1:
                await self.gateway.dispatch("MESSAGE_DELETE_BULK", place | {"ids": ids})
            else:
                await self.gateway.dispatch("MESSAGE_DELETE", place | {"id": ids[0]})

    def delete_channel(self, channel):
        del self.channels[str(channel.id)]
        for message in channel.messages:
            message.delete()
