"""What a person can do in Discord's client. A step that the client would not allow is an AssertionError."""

import mimetypes
import re
from dataclasses import dataclass, field

from . import payloads
from .calls import AUTOCOMPLETE, CLICK, COMMAND, SUBMIT, Call
from .messages import Channel, Message, Role, Version

SUBCOMMAND_TYPES = (1, 2)
SPOILER = 1 << 3
GUESS = object()


@dataclass
class Upload:
    filename: str
    data: bytes = field(repr=False)
    content_type: str | None = GUESS
    size: int | None = None
    width: int | None = None
    height: int | None = None
    spoiler: bool = False
    url: str | None = None
    gone: bool = False

    def publish(self, cdn):
        guessed = mimetypes.guess_type(self.filename)[0]
        details = {
            "content_type": guessed if self.content_type is GUESS else self.content_type,
            "size": len(self.data) if self.size is None else self.size,
            "width": self.width,
            "height": self.height,
            "flags": SPOILER if self.spoiler else None,
            "url": self.url,
            "proxy_url": self.url,
            "ephemeral": True,
        }
        attachment = cdn.publish(self.filename, None if self.gone else self.data)
        return attachment | {key: value for key, value in details.items() if value is not None}


class User:
    def __init__(self, discord, account, channel, roles, permissions):
        self.roles = roles
        self.permissions = permissions
        self._discord = discord
        self.account = account
        self.id = int(account["id"])
        self.channel = channel

    async def slash(self, name, /, **values):
        """Run a command, such as "stylize" or "preset save", and return once the bot has answered."""
        data, options, declared = self._command(name, values)
        missing = [key for key, option in declared.items() if option.get("required") and key not in values]
        assert not missing, f"/{name} requires {missing}"
        for key, value in values.items():
            _check_value(declared[key], value)
            if not isinstance(value, str | int | float):
                kind, entry = self._resolved(value)
                value = entry["id"]
                data.setdefault("resolved", {}).setdefault(kind, {})[value] = entry
            options.append({"name": key, "type": declared[key]["type"], "value": value})
        return await self._interact(Call(COMMAND, self), data)

    async def autocomplete(self, name, /, **values):
        """Return the suggestions for the last option given."""
        data, options, declared = self._command(name, values)
        options += [{"name": key, "type": declared[key]["type"], "value": values[key]} for key in values]
        focused = options[-1]
        assert declared[focused["name"]].get("autocomplete"), f"{focused['name']} has no autocomplete"
        focused["focused"] = True
        return (await self._interact(Call(AUTOCOMPLETE, self), data)).choices

    async def click(self, message, label=None, *, custom_id=None):
        assert message in self.sees(), f"{self.account['username']} cannot see {message!r}"
        self.channel.wake()
        shown = payloads.message(self._discord, message)
        enabled = {
            button["custom_id"]: button.get("label")
            for button in message.current.components
            if button["type"] == 2 and "custom_id" in button and not button.get("disabled")
        }
        if custom_id is None:
            custom_id = next((id for id, text in enabled.items() if text == label), None)
            assert custom_id, f"{message!r} has no enabled {label!r} button"
        elif custom_id not in enabled:
            # discord.py ignores a click on a dynamic item that the interaction's message lacks.
            stale = {"type": 2, "style": 2, "label": "Stale", "custom_id": custom_id}
            shown["components"] = [{"type": 1, "components": [stale]}]
        data = {"component_type": 2, "custom_id": custom_id}
        return await self._interact(Call(CLICK, self, clicked=message), data, message=shown)

    async def choose(self, message, label):
        """Pick the first option, in any of a message's menus, whose label starts with this."""
        assert message in self.sees(), f"{self.account['username']} cannot see {message!r}"
        found = [
            {"component_type": 3, "custom_id": menu["custom_id"], "values": [option["value"]]}
            for menu in message.current.menus
            for option in menu["options"]
            if option["label"].startswith(label)
        ]
        assert found, f"no menu of {message!r} offers {label!r}"
        shown = payloads.message(self._discord, message)
        return await self._interact(Call(CLICK, self, clicked=message), found[0], message=shown)

    async def submit(self, call, /, **values):
        """Fill in the form that `call` opened, leaving the other fields as they are."""
        assert call.form, f"no form was opened: {call.message!r}"
        data, shown = (
            call.form.filled_in(values, self._discord.cdn),
            payloads.message(self._discord, call.clicked),
        )
        return await self._interact(Call(SUBMIT, self, clicked=call.clicked), data, message=shown)

    async def right_click(self, target, name):
        """Run a command from a message's or a user's menu."""
        command, (kind, entry) = _named(self._discord.commands, name), self._resolved(target)
        assert command["type"] == {"users": 2, "messages": 3}[kind], f"{name} is not offered on that"
        self._check_offered(command)
        data = {key: command[key] for key in ("id", "name", "type")}
        data |= {"target_id": entry["id"], "resolved": {kind: {entry["id"]: entry}}}
        return await self._interact(Call(COMMAND, self), data)

    def post(self, *uploads, **fields):
        """Write a message. `fields` are as in Discord's JSON."""
        message = Message(self.channel, Version())
        attachments = [upload.publish(self._discord.cdn) for upload in uploads]
        message.written = {"author": self.account, "attachments": attachments} | fields
        return message

    def follow_link(self, text):
        channel_id, message_id = re.search(r"discord\.com/channels/[^/]+/(\d+)/(\d+)", text).groups()
        return next(
            each for each in self._discord.channels[channel_id].messages if each.id == int(message_id)
        )

    def set_avatar(self, data):
        self.account["avatar"] = "0" * 32
        self._discord.avatars[self.account["id"]] = data

    def _resolved(self, thing):
        match thing:
            case Upload():
                return "attachments", thing.publish(self._discord.cdn)
            case User():
                return "users", thing.account
            case Message():
                return "messages", payloads.message(self._discord, thing)
            case Role():
                return "roles", payloads.role(thing.id)
        return "channels", payloads.channel(self._discord, thing) | {
            "permissions": str(self.permissions.value)
        }

    def _check_offered(self, command):
        context, install = (1 if self.channel.recipient else 0), (0 if self.channel.has_bot else 1)
        offered = context in (command["contexts"] or (0, 1)) and install in command["integration_types"]
        assert offered, f"{command['name']} is not offered here"

    def sees(self):
        messages = self.channel.messages
        return [message for message in messages if not message.deleted and message.viewer in (None, self.id)]

    def delete(self, message):
        assert message in self.sees(), f"{self.account['username']} cannot see {message!r}"
        message.delete()

    def _command(self, name, values):
        """Return the interaction's data, the list in it that takes the values, and the declared options."""
        first, *rest = name.split()
        node = _named(self._discord.commands, first)
        self._check_offered(node)
        options = []
        data = {"id": node["id"], "name": first, "type": 1, "options": options}
        for word in rest:
            node = _named(node.get("options", []), word)
            options.append({"name": word, "type": node["type"], "options": []})
            options = options[0]["options"]
        declared = {option["name"]: option for option in node.get("options", [])}
        bare_group = any(option["type"] in SUBCOMMAND_TYPES for option in declared.values())
        assert not bare_group, f"/{name} needs a subcommand"
        assert values.keys() <= declared.keys(), f"/{name} has no option {values.keys() - declared.keys()}"
        return data, options, declared

    async def _interact(self, call, data, **extra):
        discord = self._discord
        discord.calls[call.token], call.login = call, discord.logins
        call.payload = payloads.interaction(discord, call, data) | extra
        await discord.gateway.dispatch("INTERACTION_CREATE", call.payload)
        await call.changed.until(
            lambda: call.response_type,
            discord.deadline,
            lambda: f"the application did not respond. Violations: {discord.violations}",
        )
        return call


OPTION_TYPES = {
    3: (str,),
    4: (int,),
    5: (bool,),
    6: (User,),
    7: (Channel,),
    8: (Role,),
    10: (int, float),
    11: (Upload,),
}


def _named(definitions, name):
    found = next((definition for definition in definitions if definition["name"] == name), None)
    assert found, f"There is no command {name!r}"
    return found


def _check_value(option, value):
    complaint = f"{option['name']} does not take {value!r}"
    assert type(value) in OPTION_TYPES[option["type"]], complaint
    if "choices" in option:
        assert value in [choice["value"] for choice in option["choices"]], complaint
    if isinstance(value, str):
        assert option.get("min_length", 1) <= len(value) <= option.get("max_length", 6000), complaint
    elif isinstance(value, int | float):
        assert option.get("min_value", -(2**53)) <= value <= option.get("max_value", 2**53), complaint
