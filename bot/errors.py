"""Errors whose messages are written for the person who will read them."""


class Refusal(Exception):
    """A member's request cannot be met. The message tells them why."""


class StartupError(Exception):
    """The bot cannot run. The message tells the host what to do."""
