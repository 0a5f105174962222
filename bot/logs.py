"""The log of the bot and its child processes."""

import logging
import re
from contextlib import AbstractContextManager
from contextvars import ContextVar

# An interaction's token is part of its URLs, and the bot's is in its headers. Network errors quote both,
# and discord.py's debug lines quote whole payloads.
_TOKEN = re.compile(r"""(/(?:webhooks|interactions)/\d+/|token['"]: ?['"])[^/?\s'"]+""")
_JOB = ContextVar[int | None]("job", default=None)


def about_job(job_id: int) -> AbstractContextManager[object]:
    """Return a block in which whatever is logged, by any library, carries the job's id."""
    return _JOB.set(job_id)


class RedactingFormatter(logging.Formatter):
    """Formats a line with its job's id, and without any token."""

    def __init__(self, bot_token: str | None) -> None:
        super().__init__("%(asctime)s %(levelname)s %(job)s%(message)s", "%Y-%m-%d %H:%M:%S")
        self._bot_token = bot_token

    def format(self, record: logging.LogRecord) -> str:
        record.job = f"Job {_JOB.get()}: " if _JOB.get() else ""
        line = _TOKEN.sub(r"\1[token]", super().format(record))
        return line.replace(self._bot_token, "[token]") if self._bot_token else line


def _without_traceback(record: logging.LogRecord) -> bool:
    """Shorten to one line the traceback that discord.py logs each time that it fails to reconnect."""
    if record.exc_info and str(record.msg).startswith("Attempting a reconnect"):
        record.msg, record.args = f"{record.getMessage()}: {record.exc_info[1]}", ()
        record.exc_info = None
    return True


def _not_a_members_message(record: logging.LogRecord) -> bool:
    """Leave out discord.py's debug copy of what members write, which the bot receives but does not read."""
    events = (each.get("t") for each in record.args or () if isinstance(each, dict))
    return not any(event in ("MESSAGE_CREATE", "MESSAGE_UPDATE") for event in events)


def start_logging(bot_token: str | None = None, level: str = "info") -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter(bot_token))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("bot").setLevel(level.upper())
    if level == "debug":  # Not the database's libraries: their lines hold every value that is stored.
        logging.getLogger("discord").setLevel(logging.DEBUG)
    logging.getLogger("discord.client").addFilter(_without_traceback)
    logging.getLogger("discord.gateway").addFilter(_not_a_members_message)
