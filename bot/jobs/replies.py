"""The stored record of how far each job's message has been delivered."""

import time
from collections.abc import Sequence

from sqlalchemy import ColumnElement, select, true, update

from bot.storage.database import Database
from bot.storage.models import Reply

_PENDING = Reply.pending == true()  # This form uses the index.


class Replies:
    """Stores how far each job's message has been delivered."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def pending(self) -> Sequence[int]:
        """Return the jobs whose messages have yet to show how they ended."""
        query = select(Reply.job_id).where(_PENDING)
        async with self._database.read() as session:
            return (await session.scalars(query)).all()

    async def renew(self, job_id: int, token: str, expires_at: float) -> None:
        """Store a new token, with which the message can be brought up to date whatever happened before."""
        await self._update(Reply.job_id == job_id, token=token, token_expires_at=expires_at, pending=True)

    async def mark_mentioned(self, job_id: int) -> None:
        await self._update(Reply.job_id == job_id, mentioned=True)

    async def holds(self, token: str) -> bool:
        async with self._database.read() as session:
            return bool(await session.scalar(select(Reply.job_id).where(_PENDING, Reply.token == token)))

    async def erase_dead_tokens(self) -> None:
        await self._update(
            _PENDING & (Reply.token_expires_at < time.time()) & Reply.token.is_not(None), token=None
        )

    async def drop_token(self, reply: Reply) -> None:
        await self._update(_unchanged(reply), token=None)

    async def close(self, reply: Reply, delivered: bool) -> None:
        """Stop updating this message. If the outcome was not delivered, it is kept for `renew`."""
        delivered_at = reply.delivered_at or (time.time() if delivered else None)
        await self._update(_unchanged(reply), token=None, pending=False, delivered_at=delivered_at)

    async def _update(self, condition: ColumnElement[bool], **values: object) -> None:
        async with self._database.write() as session:
            await session.execute(update(Reply).where(condition).values(**values))


def _unchanged(reply: Reply) -> ColumnElement[bool]:
    """Match this row, unless a button press has brought a new token since it was read."""
    return (Reply.job_id == reply.job_id) & (Reply.token.is_(None) | (Reply.token == reply.token))
