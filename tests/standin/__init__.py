"""A stand-in for Discord on loopback, which an unmodified discord.py bot can connect to.

It follows Discord's documentation and has not been compared with the live service.
"""

from .messages import File, Role
from .server import Discord
from .users import Upload

__all__ = ["Discord", "File", "Role", "Upload"]
