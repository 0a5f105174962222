"""The JSON that Discord sends."""

import copy

from discord.utils import snowflake_time

from .clock import snowflake
from .messages import NORMAL_PERMISSIONS, embed_pictures

EPHEMERAL, LOADING = 1 << 6, 1 << 7
OBFUSCATED, SPOILER_CHANNEL = 1 << 17, 1 << 21


def user(id, name, bot=False):
    return {"id": str(id), "username": name, "discriminator": "0", "avatar": None, "bot": bot}


def member(account, roles=(), permissions=NORMAL_PERMISSIONS):
    return {
        "user": account,
        "roles": [str(role.id) for role in roles],
        "flags": 0,
        "joined_at": snowflake_time(int(account["id"])).isoformat(),
        "permissions": str(permissions.value),
    }


def application(discord):
    return {
        "id": str(discord.application_id),
        "name": discord.bot["username"],
        "description": "",
        "icon": None,
        "bot_public": False,
        "bot_require_code_grant": False,
        "owner": discord.user("owner").account,
        "verify_key": "",
        "flags": 0,
    }


def gateway(discord):
    limit = {"total": 1000, "remaining": 999, "reset_after": 0, "max_concurrency": 1}
    return {"url": discord.gateway_url, "shards": discord.gateway.shards, "session_start_limit": limit}


def channel(discord, place):
    if place.recipient:
        return {"id": str(place.id), "type": 1, "recipients": [place.recipient]}
    common = {"id": str(place.id), "guild_id": str(place.guild_id), "name": "art"}
    common["flags"] = SPOILER_CHANNEL if place.spoiler else 0
    if not place.parent:
        return common | {"type": 0, "position": 0, "nsfw": place.nsfw}
    metadata = {
        "archived": False,
        "auto_archive_duration": 60,
        "archive_timestamp": snowflake_time(place.id).isoformat(),
    }
    counts = {"message_count": 0, "member_count": 1, "owner_id": "1"}
    return common | counts | {"type": 11, "parent_id": str(place.parent.id), "thread_metadata": metadata}


def gateway_channel(discord, place):
    """A channel outside an interaction. Of one that the bot cannot view, only its id, type and place hold."""
    hidden = {"name": "___hidden___", "nsfw": False, "flags": OBFUSCATED}
    return channel(discord, place) | ({} if place.permissions.view_channel else hidden)


def role(id, name="painters"):
    return {
        "id": str(id),
        "name": name,
        "permissions": str(NORMAL_PERMISSIONS.value),
        "colors": {"primary_color": 0},
    }


def guild(discord):
    places = [
        place
        for place in discord.channels.values()
        if place.guild_id == discord.guild_id and not place.parent
    ]
    return {
        "id": str(discord.guild_id),
        "name": "Studio",
        "unavailable": False,
        "member_count": 1,
        "roles": [role(discord.guild_id, "@everyone")],
        "owner_id": discord.user("owner").account["id"],
        "members": [member(discord.bot)],
        "channels": [gateway_channel(discord, place) for place in places],
    }


def message(discord, posted):
    version = posted.current
    urls = {f"attachment://{file.name}": file.attachment["url"] for file in version.files}
    embeds = copy.deepcopy(list(version.embeds))
    for embed in embeds:
        for holder, key in embed_pictures(embed):
            holder[key] = urls.get(holder[key], holder[key])
    metadata = {"id": str(posted.id), "type": 2, "user": posted.asker, "authorizing_integration_owners": {}}
    asked = {"interaction_metadata": metadata} if posted.asker else {}
    return (
        {
            "id": str(posted.id),
            "channel_id": str(posted.channel.id),
            "type": 0,
            "author": discord.bot,
            "timestamp": snowflake_time(posted.id).isoformat(),
            "flags": (EPHEMERAL if posted.private else 0) | (LOADING if version.thinking else 0),
            "content": version.content,
            "embeds": embeds,
            "components": list(version.rows),
            "attachments": [
                file.attachment for file in version.files if file.name not in version.embedded_names
            ],
            "mentions": [],
            "mention_roles": [],
        }
        | asked
        | posted.written
    )


def interaction(discord, call, data):
    place = call.user.channel
    common = {
        "id": str(call.id),
        "application_id": str(discord.application_id),
        "type": call.kind,
        "token": call.token,
        "version": 1,
        "data": data,
        "channel_id": str(place.id),
        "channel": channel(discord, place),
        "app_permissions": str(place.permissions.value),
        "attachment_size_limit": discord.advertised_limit,
        "locale": "en-US",
    }
    if place.recipient:
        return common | {
            "context": 1,
            "user": call.user.account,
            "authorizing_integration_owners": {"0": "0"},
        }
    return common | {
        "context": 0,
        "member": member(call.user.account, call.user.roles, call.user.permissions),
        "guild_id": str(place.guild_id),
        "guild": {"id": str(place.guild_id), "locale": "en-US", "features": []},
        "authorizing_integration_owners": (
            {"0": str(place.guild_id)} if place.has_bot else {"1": call.user.account["id"]}
        ),
    }


def command(discord, definition):
    """A definition as Discord stores it: ids and defaults added, empty and false option fields dropped."""

    def trimmed(node):
        kept = {key: value for key, value in node.items() if value is not False and value not in (None, [])}
        if "options" in kept:
            kept["options"] = [trimmed(option) for option in kept["options"]]
        return kept

    ids = {known["name"]: known["id"] for known in discord.commands}
    permissions = definition.get("default_member_permissions")
    return {
        "type": 1,
        "description": "",
        "contexts": None,
        "integration_types": [0],
        "nsfw": False,
        **trimmed(definition),
        "id": ids.get(definition["name"], str(snowflake())),
        "application_id": str(discord.application_id),
        "version": str(snowflake()),
        "dm_permission": definition.get("dm_permission") is not False,
        "default_member_permissions": None if permissions is None else str(permissions),
    }
