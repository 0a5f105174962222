"""Keeps what discord.py drops from the gateway's events: channels' flags, and an interaction's channel."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import discord

from bot.studio.deleting import TOKEN_LIFE

OBFUSCATED, SPOILER = 1 << 17, 1 << 21  # flags of a channel
ARRIVAL = "arrival"  # our own key in an interaction's data


@dataclass(frozen=True)
class Arrival:
    """When an interaction reached the bot, and its channel as Discord described it then."""

    channel: Mapping[str, Any]
    at: float = field(default_factory=time.time)
    counter: float = field(default_factory=time.perf_counter)  # for ordering, since it never goes back


def arrival_of(interaction: discord.Interaction[Any]) -> Arrival:
    data: Any = interaction.data
    arrival: Arrival = data[ARRIVAL]
    return arrival


def token_expiry(interaction: discord.Interaction[Any]) -> float:
    """Return when an interaction's token dies by the host's clock, which may not agree with Discord's."""
    return arrival_of(interaction).at + TOKEN_LIFE


def clock_error(interaction: discord.Interaction[Any]) -> float:
    """Return the seconds by which the host's clock is ahead of Discord's."""
    return arrival_of(interaction).at - interaction.created_at.timestamp()


class GatewayWatch:
    """Reads a client's events before discord.py does. That has no public hook, so its version is pinned."""

    def __init__(self, client: discord.Client) -> None:
        self.flags: dict[int, int] = {}  # by channel, for those with either flag
        readers: dict[str, Callable[[Any], None]] = {
            "INTERACTION_CREATE": self._read_interaction,
            "GUILD_CREATE": self._read_server,
            "CHANNEL_CREATE": self._read_channel,
            "CHANNEL_UPDATE": self._read_channel,
        }
        parsers = client._connection.parsers
        for event, reader in readers.items():
            parsers[event] = _in_turn(reader, parsers[event])
        # These come with the intent that tells of deleted messages, and are dropped unread.
        parsers["MESSAGE_CREATE"] = parsers["MESSAGE_UPDATE"] = lambda _: None

    def _read_interaction(self, event: Any) -> None:
        event["data"][ARRIVAL] = Arrival(event.get("channel") or {})

    def _read_server(self, event: Any) -> None:
        for channel in event.get("channels", ()):
            self._read_channel(channel)

    def _read_channel(self, channel: Any) -> None:
        self.flags.pop(int(channel["id"]), None)
        if flags := (channel.get("flags") or 0) & (OBFUSCATED | SPOILER):
            self.flags[int(channel["id"])] = flags


def _in_turn(first: Callable[[Any], None], second: Callable[[Any], None]) -> Callable[[Any], None]:
    def both(event: Any) -> None:
        first(event)
        second(event)

    return both
