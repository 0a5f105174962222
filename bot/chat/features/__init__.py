"""The commands and buttons, by feature. Importing a module here registers its buttons."""

from typing import Any

from discord import app_commands

from bot.chat.features import challenge, help, history, host, mydata, results, setup, styles
from bot.chat.features.gallery import browsing, mine, reactions, sharing
from bot.chat.features.painting import menus, methods, stylize, tweak
from bot.chat.features.presets import commands, publishing

__all__ = ["COMMANDS", "mine", "publishing", "reactions", "results", "sharing", "tweak"]

COMMANDS: list[app_commands.Command[Any, ..., Any] | app_commands.Group | app_commands.ContextMenu] = [
    stylize.stylize,
    menus.stylize_message,
    menus.stylize_avatar,
    methods.texture,
    methods.dream,
    methods.inspect,
    styles.styles,
    commands.group,
    browsing.gallery,
    challenge.group,
    history.history,
    history.queue,
    mydata.group,
    setup.setup,
    host.group,
    help.help_command,
]
