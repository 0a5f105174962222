"""One interaction: its token, its first answer and its follow-ups."""

import secrets
import time

from .clock import Signal, snowflake

COMMAND, CLICK, AUTOCOMPLETE, SUBMIT = 2, 3, 4, 5
REPLY, THINK, ACKNOWLEDGE, UPDATE, SUGGEST, FORM = 4, 5, 6, 7, 8, 9
ANSWERS = {
    COMMAND: {REPLY, THINK, FORM},
    CLICK: {REPLY, THINK, ACKNOWLEDGE, UPDATE, FORM},
    AUTOCOMPLETE: {SUGGEST},
    SUBMIT: {REPLY, THINK, ACKNOWLEDGE, UPDATE},
}
TOKEN_LIFE = 15 * 60


class Call:
    def __init__(self, kind, user, clicked=None):
        self.id = snowflake()
        self.token = secrets.token_urlsafe(48)
        self.kind = kind
        self.user = user
        self.clicked = clicked
        self.sent_at = time.monotonic()
        self.expires_at = self.sent_at + TOKEN_LIFE
        self.refusal = None  # The reply that told the bot this token is dead.
        self.misled = False  # The bot was told that something failed which had not.
        self.payload = self.login = None
        self.ack_seconds = None
        self.response_type = None
        self.message = None
        self.choices = None
        self.form = None
        self.followups = []
        self.changed = Signal()

    async def followup(self, timeout=60):
        await self.changed.until(
            lambda: self.followups, timeout, lambda: f"there is no follow-up to {self.message!r}"
        )
        return self.followups[0]
