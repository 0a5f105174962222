"""What each REST route does. A handler either takes effect in full or raises a Refusal."""

from . import limits, payloads
from .calls import ACKNOWLEDGE, ANSWERS, FORM, REPLY, SUGGEST, THINK, UPDATE
from .errors import Refusal, Violation
from .forms import Form
from .messages import File, Message, Version


class Rest:
    def __init__(self, discord):
        self._discord = discord

    def routes(self):
        """List each route's method, path as the OpenAPI spec writes it, kind of event, and handler."""
        discord = self._discord
        commands = "/applications/{application_id}/commands"
        webhook = "/webhooks/{webhook_id}/{webhook_token}"
        channel = "/channels/{channel_id}/messages"
        return [
            ("GET", "/users/@me", None, lambda _: discord.bot),
            ("GET", "/oauth2/applications/@me", None, lambda _: payloads.application(discord)),
            ("GET", "/gateway/bot", None, lambda _: payloads.gateway(discord)),
            ("POST", "/users/@me/channels", None, self.open_dm),
            ("GET", commands, None, lambda _: discord.commands),
            ("PUT", commands, None, self.sync),
            ("POST", "/interactions/{interaction_id}/{interaction_token}/callback", "callback", self.answer),
            ("POST", webhook, "followup", self.follow_up),
            ("GET", webhook + "/messages/{message_id}", None, self.fetch),
            ("PATCH", webhook + "/messages/{message_id}", "edit", self.edit),
            ("DELETE", webhook + "/messages/{message_id}", "delete", self.delete),
            ("POST", channel, "channel_send", self.send),
            ("GET", channel, None, self.history),
            ("GET", channel + "/{message_id}", None, self.fetch),
            ("PATCH", channel + "/{message_id}", "channel_edit", self.edit),
            ("DELETE", channel + "/{message_id}", "delete", self.delete),
        ]

    def open_dm(self, request):
        return payloads.channel(self._discord, self._discord.dm_with(str(request.payload["recipient_id"])))

    def sync(self, request):
        discord = self._discord
        limits.check_commands(request.payload)
        discord.commands = [payloads.command(discord, definition) for definition in request.payload]
        discord.syncs += 1
        discord.changed.notify()
        return discord.commands

    def answer(self, request):
        call = request.call
        kind, data = request.payload["type"], request.payload.get("data") or {}
        seconds = request.at - call.sent_at
        if call.response_type is not None:
            raise (Refusal if call.misled else Violation)(reason="answered twice", status=400, code=40060)
        if seconds > self._discord.deadline:
            raise Violation(f"late first answer, after {seconds:.2f} s", 404, 10062)
        limits.require(
            kind in ANSWERS[call.kind], f"type {kind} cannot answer a type {call.kind} interaction"
        )

        if kind == SUGGEST:
            limits.check_choices(data["choices"])
            call.choices = data["choices"]
        elif kind == FORM:
            call.form = Form(data)
        elif kind == THINK:
            call.message = self._post(call, data, Version(thinking=True))
        elif kind == REPLY:
            call.message = self._post(call, data, self._compose(call.user.channel, data, request.uploads))
        elif kind in (ACKNOWLEDGE, UPDATE):
            if kind == UPDATE:
                self._revise(_existing(call.clicked), data, request.uploads)
            call.message = call.clicked
        call.ack_seconds, call.response_type = seconds, kind
        call.changed.notify()
        return self._receipt(call) if request.query.get("with_response") in ("1", "true") else None

    def follow_up(self, request):
        call = request.call
        limits.require(call.user.channel.has_bot or len(call.followups) < 5, "too many follow-ups")
        if call.message.thinking and not call.message.deleted:
            return self._revise(call.message, request.payload, request.uploads)
        version = self._compose(call.user.channel, request.payload, request.uploads)
        call.followups.append(self._post(call, request.payload, version))
        call.changed.notify()
        return payloads.message(self._discord, call.followups[-1])

    def send(self, request):
        channel, payload = self._channel(request), request.payload
        if not channel.permissions.send_messages:
            raise Refusal(403, 50013, "Missing Permissions")
        if channel.closed_dms:
            raise Refusal(403, 50007, "Cannot send messages to this user")
        if channel.locked:
            raise Refusal(403, 160005, "Thread is locked")
        channel.wake()
        nonce = str(payload.get("nonce") or "")
        limits.size("nonce", nonce, 25)
        if not (nonce and payload.get("enforce_nonce") and nonce in self._discord.nonces):
            self._discord.nonces[nonce] = Message(
                channel, self._compose(channel, payload, request.uploads), payload=payload
            )
        return payloads.message(self._discord, self._discord.nonces[nonce])

    def history(self, request):
        channel, after = self._channel(request), int(request.query.get("after", 0))
        found = [each for each in channel.messages if each.id > after and not (each.private or each.deleted)]
        shown = (
            found[: int(request.query.get("limit", 50))] if channel.permissions.read_message_history else []
        )
        return [payloads.message(self._discord, each) for each in reversed(shown)]

    def fetch(self, request):
        return payloads.message(self._discord, self._message(request))

    def edit(self, request):
        return self._revise(self._message(request), request.payload, request.uploads)

    def delete(self, request):
        self._message(request).delete()

    def _channel(self, request):
        channel = self._discord.channels.get(request.path["channel_id"])
        if channel is None:
            raise Refusal(404, 10003, "Unknown Channel")
        if not (channel.has_bot and channel.permissions.view_channel):
            raise Refusal(403, 50001, "Missing Access")
        return channel

    def _message(self, request):
        wanted, call = request.path["message_id"], request.call
        if call is None:
            reachable = [message for message in self._channel(request).messages if not message.private]
        elif wanted == "@original":
            return _existing(call.message)
        else:
            reachable = [call.message, *call.followups]
        return _existing(next((message for message in reachable if str(message.id) == wanted), None))

    def _post(self, call, payload, version):
        private = (payload.get("flags") or 0) & payloads.EPHEMERAL
        return Message(
            call.user.channel, version, call.user.id if private else None, call.user.account, payload
        )

    def _revise(self, message, payload, uploads):
        if message.channel.archived:
            raise Refusal(400, 50083, "Thread is archived")
        message.update(self._compose(message.channel, payload, uploads, message.current))
        return payloads.message(self._discord, message)

    def _compose(self, channel, payload, uploads, old=None):
        """Return what a message becomes. Fields that the payload leaves out keep their old value."""
        old, allowed = old or Version(), channel.permissions
        if (uploads and not allowed.attach_files) or (payload.get("embeds") and not allowed.embed_links):
            raise Refusal(403, 50013, "Missing Permissions")
        if any(len(data) > self._discord.upload_limit for _, data in uploads.values()):
            raise Refusal(413, 40005, "Request entity too large")
        version = Version(
            content=payload.get("content", old.content) or "",
            embeds=tuple(payload.get("embeds", old.embeds) or ()),
            rows=tuple(payload.get("components", old.rows) or ()),
            uploads=tuple(self._files(payload, uploads, old)),
        )
        limits.check_message(version)
        self._discord.violations.extend(limits.blemishes(version, payload))
        return version

    def _files(self, payload, uploads, old):
        kept = {file.attachment["id"]: file for file in old.files}
        for entry in payload.get("attachments", [{"id": id} for id in (*kept, *uploads)]) or []:
            id = str(entry["id"])
            if id in kept:
                yield kept[id]
                continue
            limits.require(id in uploads, f"attachment {id} is neither on the message nor uploaded")
            name, data = uploads[id]
            name, description = entry.get("filename") or name, entry.get("description")
            attachment = self._discord.cdn.publish(name, data) | {"description": description}
            yield File(name, data, description, attachment)

    def _receipt(self, call):
        interaction, resource = {"id": str(call.id), "type": call.kind}, {"type": call.response_type}
        if call.message:
            interaction["response_message_id"] = str(call.message.id)
            interaction["response_message_loading"] = call.message.thinking
            interaction["response_message_ephemeral"] = call.message.private
            if call.response_type != ACKNOWLEDGE:
                resource["message"] = payloads.message(self._discord, call.message)
        return {"interaction": interaction, "resource": resource}


def _existing(message):
    if message is None or message.deleted:
        raise Refusal(404, 10008, "Unknown Message")
    return message
