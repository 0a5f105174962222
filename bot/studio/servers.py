"""What each server's admins allow."""

from collections.abc import Collection

from pydantic import BaseModel, ConfigDict
from sqlalchemy import select

from bot.errors import Refusal
from bot.storage.database import Database
from bot.storage.models import Server
from bot.studio.requester import Requester


class Rules(BaseModel):
    """One server's settings. The defaults allow everyone everything, everywhere."""

    model_config = ConfigDict(frozen=True)

    channels: frozenset[int] = frozenset()
    roles: frozenset[int] = frozenset()
    blocked: frozenset[int] = frozenset()
    gallery_channel: int | None = None
    report_channel: int | None = None
    daily_minutes: int = 0  # of the engine's time, for each member

    def check_member(self, requester: Requester) -> None:
        if requester.user_id in self.blocked:
            raise Refusal("This server's admins have blocked you from using Impasto here.")

    def check_maker(self, requester: Requester, channels: Collection[int], roles: Collection[int]) -> None:
        """Raise `Refusal` unless the member may paint here. `channels` are theirs and those that hold it."""
        self.check_member(requester)
        # Without the gallery channel, the buttons under a shared preset would not work.
        if self.channels and {*self.channels, self.gallery_channel}.isdisjoint(channels):
            raise Refusal(t"In this server, Impasto paints only in {self.channels:channels}.")
        if self.roles and self.roles.isdisjoint(roles):
            raise Refusal(t"In this server, Impasto paints only for {self.roles:roles}.")


def check_moderator(requester: Requester) -> None:
    if not requester.moderator:
        raise Refusal("Only this server's moderators can do that.")


class Servers:
    """Every server's rules, held in memory because a request is checked before it is acknowledged."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._rules: dict[int | None, Rules] = {}

    async def load(self) -> None:
        async with self._database.read() as session:
            self._rules = {row.id: Rules(**row.rules) for row in await session.scalars(select(Server))}

    def rules(self, guild_id: int | None) -> Rules:
        return self._rules.get(guild_id) or Rules()

    def blocking(self, user_id: int) -> list[int | None]:
        return [guild_id for guild_id, rules in self._rules.items() if user_id in rules.blocked]

    async def change(self, guild_id: int, rules: Rules) -> None:
        async with self._database.write() as session:
            await session.merge(Server(id=guild_id, rules=rules.model_dump(mode="json")))
        self._rules[guild_id] = rules
