"""The commands, a module for each feature. Importing one also registers its buttons."""

from typing import Any

from discord import app_commands

from bot.chat.features import (
    gallery,
    help,
    history,
    host,
    menus,
    methods,
    mydata,
    presets,
    publishing,
    results,
    setup,
    sharing,
    stylize,
    tweak,
)

__all__ = ["COMMANDS", "publishing", "results", "sharing", "tweak"]

COMMANDS: list[app_commands.Command[Any, ..., Any] | app_commands.Group | app_commands.ContextMenu] = [
    stylize.stylize,
    menus.stylize_message,
    menus.stylize_avatar,
    methods.texture,
    methods.dream,
    methods.inspect,
    presets.group,
    gallery.gallery,
    history.history,
    history.queue,
    mydata.group,
    setup.setup,
    host.group,
    help.help_command,
]
