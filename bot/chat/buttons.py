"""The buttons on a job's card. All that a press needs is in the button's id, so it works after a restart."""

import re
from collections.abc import Sequence
from typing import Any, Self

import discord

from bot.chat.cards import Action

LABELS = {Action.CANCEL: "Cancel", Action.COLLECT: "Get result"}


class JobButton(
    discord.ui.DynamicItem[discord.ui.Button[discord.ui.View]],
    template=rf"job:(?P<action>{'|'.join(Action)}):(?P<job>[0-9]{{1,18}})",
):
    def __init__(self, action: Action, job_id: int) -> None:
        super().__init__(discord.ui.Button(label=LABELS[action], custom_id=f"job:{action}:{job_id}"))
        self.action = action
        self.job_id = job_id

    @classmethod
    async def from_custom_id(cls, interaction: discord.Interaction, item: Any, match: re.Match[str]) -> Self:
        return cls(Action(match["action"]), int(match["job"]))

    async def callback(self, interaction: discord.Interaction) -> None:
        """Passed on as an event, because discord.py runs no error handler for a dynamic item."""
        interaction.client.dispatch("job_button", interaction, self.action, self.job_id)


def buttons(actions: Sequence[Action], job_id: int) -> discord.ui.View | None:
    """A new view for each edit, stopped so that discord.py does not keep it.

    It would hold one for every message, and on dropping one can unregister `JobButton` for them all.
    """
    if not actions:
        return None
    view = discord.ui.View(timeout=None)
    for action in actions:
        view.add_item(JobButton(action, job_id))
    view.stop()
    return view
