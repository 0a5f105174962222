"""What every HTTP request goes through: reading, holds, tokens, the schema and planned failures."""

import json
import time

from aiohttp import web

from . import schema
from .errors import Refusal, Violation, reply
from .faults import Request


class Pipeline:
    def __init__(self, discord):
        self._discord = discord

    def endpoint(self, route, kind, handler):
        async def handle(http):
            try:
                request = await _read(http, kind)
            except ConnectionError:
                return web.Response(status=400)  # The bot died in mid-upload.
            hold = self._discord.planned_holds.take(request)
            if hold and not hold.applied:
                await hold.stall()
                if not hold.outlives_sender and (http.transport is None or http.transport.is_closing()):
                    return web.Response(status=400)
            response = self._respond(http, route, request, handler)
            if hold and hold.applied:
                await hold.stall()
            return response

        return handle

    async def unknown_route(self, http):
        self._discord.violations.append(f"unknown route: {http.method} {http.path}")
        return Refusal(404, 0, "404: Not Found").response()

    def _respond(self, http, route, request, handler):
        discord = self._discord
        request.at = time.monotonic()
        try:
            if request.kind != "download":
                self._authorise(http, request)
            if http.method in ("POST", "PUT", "PATCH"):
                schema.check(http.method, route, request.payload)
            headers = discord.buckets.spend(request)
            if failure := discord.planned_failures.take(request):
                raise failure
            result = handler(request)
        except Refusal as refusal:
            if isinstance(refusal, Violation):
                discord.violations.append(f"{http.method} {route}: {refusal}")
            if request.call and refusal.kills_token:
                request.call.refusal = refusal
            return refusal.response()
        if request.kind:
            discord.events.append((request.kind, request))
        if failure := discord.planned_false_alarms.take(request):
            request.call.misled = True
            return failure.response()
        return result if isinstance(result, web.Response) else reply(result, headers=headers)

    def _authorise(self, http, request):
        discord, path = self._discord, request.path
        token = path.get("webhook_token") or path.get("interaction_token")
        if token is None:
            if http.headers.get("Authorization") != f"Bot {discord.token}":
                raise Refusal(401, 0, "401: Unauthorized")
            return
        call = request.call = discord.calls.get(token)
        if call and call.refusal:
            raise Violation("reused a token it was told is dead", call.refusal.status, call.refusal.code)
        if call is None or request.at >= call.expires_at:
            raise Refusal(401, 50027, "Invalid Webhook Token")
        if "webhook_id" in path:
            if path["webhook_id"] != str(discord.application_id):
                raise Violation("the webhook id is not the application id", 404, 10015)
            if call.message is None:  # Asking is the only way to learn whether an answer arrived.
                kind = Refusal if http.method == "GET" else Violation
                raise kind(reason="used a token before the first answer", status=404, code=10015)


async def _read(http, kind):
    request = Request(kind, dict(http.match_info), query=dict(http.query))
    if http.content_type == "multipart/form-data":
        async for part in await http.multipart():
            data = bytes(await part.read())
            if part.name == "payload_json":
                request.payload = json.loads(data)
            else:
                request.uploads[part.name.removeprefix("files[").removesuffix("]")] = part.filename, data
    elif http.can_read_body:
        request.payload = await http.json()
    return request
