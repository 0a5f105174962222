"""The `/history` and `/queue` commands, which list a member's past and unfinished jobs."""

import discord
from discord import app_commands

from bot.chat.interactions.answers import show, stay_private, think
from bot.chat.interactions.context import Interaction
from bot.chat.interactions.places import requester_of
from bot.chat.interactions.routing import on
from bot.chat.ui.cards import Action, Button, Card, Picture
from bot.chat.ui.job_card import outcome_card, standing
from bot.chat.ui.text import figures_of
from bot.chat.ui.wording import title
from bot.errors import Refusal
from bot.storage.models import ACTIVE, Job, State
from bot.studio.requester import Requester

COLUMNS = 3
LONGEST_TITLE = 105
STATES = {
    State.QUEUED: "in line",
    State.RUNNING: "painting",
    State.FAILED: "failed",
    State.CANCELLED: "cancelled",
}


@app_commands.command(description="Look back through your pictures, in private")
async def history(interaction: Interaction) -> None:
    await think(interaction)
    await show(interaction, await history_card(interaction))


@on(Action.HISTORY)
async def turn(interaction: Interaction, edge: int, older: bool) -> None:
    await stay_private(interaction)
    await show(interaction, await history_card(interaction, edge, older))


async def history_card(interaction: Interaction, edge: int = 0, older: bool = True) -> Card:
    studio, requester = interaction.client.studio, requester_of(interaction)
    page = await studio.history.page(requester.user_id, edge, older)
    if not page.jobs:
        return Card("You have no pictures yet. Make one with /stylize.")
    lines, cells, buttons = [], [], []
    for number, job in enumerate(page.jobs, start=1):
        note, thumbnail = await _note_and_thumbnail(interaction, job)
        missed = job.state is State.DONE and not (job.reply.delivered_at or job.reply.pending)
        asked = discord.utils.snowflake_time(job.reply.message_id)  # The host's clock may be wrong.
        facts = [
            _brief(requester, job),
            note,
            missed and "not delivered",
            discord.utils.format_dt(asked, "R"),
        ]
        lines.append(f"{number}. " + " · ".join(str(fact) for fact in facts if fact))
        if job.state is State.DONE:
            lines.append("-# " + " · ".join(figures_of(job)).capitalize())
        cells.append((f"{number}  {note}", thumbnail))
        if job.state not in ACTIVE:
            buttons.append(Button(str(number), Action.OPEN, (job.id,), "primary"))
    steps = [Button("Newer", Action.HISTORY, (page.jobs[0].id, False))] if page.has_newer else []
    if page.has_older:
        steps.append(Button("Older", Action.HISTORY, (page.jobs[-1].id, True)))
    lines.append(
        f"-# Press a number to bring that one back. Pictures are kept {studio.limits.keep_days} days."
    )
    sheet = Picture(
        "history", await studio.imaging.grid(cells, COLUMNS), "Small copies of these pictures, by number"
    )
    return Card("\n".join(lines), [sheet], [buttons[:COLUMNS], buttons[COLUMNS:], steps])


async def _note_and_thumbnail(interaction: Interaction, job: Job) -> tuple[str, bytes | None]:
    """Return a job's thumbnail, or else the reason why it has none to show."""
    if job.state in STATES:
        return STATES[job.state], None
    if not requester_of(interaction).may_see(job.labels, job.reply.channel_id):
        return "age-restricted", None
    if job.spoiler:
        return "spoiler", None
    row = job.outputs.get("thumbnail")
    thumbnail = await interaction.client.studio.files.find(row)
    return "file missing" if row and not thumbnail else "", thumbnail


@on(Action.OPEN)
async def bring_back(interaction: Interaction, job_id: int) -> None:
    studio = interaction.client.studio
    job = await studio.history.own(interaction.user.id, job_id)
    if not requester_of(interaction).may_see(job.labels, job.reply.channel_id):
        raise Refusal(
            "That was made in an age-restricted channel. Open it in one, or in a direct message with me."
        )
    if job.state in ACTIVE:
        raise Refusal("That one has not ended. See /queue.")
    await think(interaction)
    await show(interaction, await outcome_card(job, studio.files))


@app_commands.command(description="See your pictures in line, and how long they will take")
async def queue(interaction: Interaction) -> None:
    await show(interaction, await queue_card(interaction))


async def queue_card(interaction: Interaction) -> Card:
    line = await interaction.client.studio.forecast.line()
    own = dict(enumerate((entry for entry in line if entry[0].owner_id == interaction.user.id), start=1))
    requester = requester_of(interaction)
    lines = [
        f"{number}. {_brief(requester, job)}\n-# {standing(outlook)}"
        for number, (job, outlook) in own.items()
    ]
    buttons = [Button(f"Cancel {number}", Action.CANCEL, (job.id,)) for number, (job, _) in own.items()]
    text = "\n".join([*(lines or ["You have nothing in line."]), f"Pictures in the whole line: {len(line)}."])
    return Card(text, rows=[buttons[:5], buttons[5:]])


def _brief(requester: Requester, job: Job) -> str:
    """Return a job's title, short enough for ten to fit in a message. It can name a preset."""
    if not requester.may_use(job.labels):
        return "**A picture**"
    name = title(job)
    return name if len(name) <= LONGEST_TITLE else f"**A blend of {len(job.credits)} styles**"
