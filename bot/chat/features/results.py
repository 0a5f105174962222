"""The buttons on a job's card that stop it, go on from it, or delete it."""

from bot.chat.features.history import queue_card
from bot.chat.interactions.answers import acknowledge, defer, show, stay_private, tell_privately, think
from bot.chat.interactions.arrival import token_expiry
from bot.chat.interactions.context import Interaction
from bot.chat.interactions.forms import chosen
from bot.chat.interactions.routing import on
from bot.chat.ui.cards import Action, Button, Card, Picture, Rows, view_of
from bot.chat.ui.job_card import result_buttons, result_stem
from bot.chat.ui.wording import wording
from bot.errors import Refusal
from bot.jobs.kinds import ARTWORKS, PAINTINGS, Kind
from bot.storage.models import ACTIVE, Job, State, Takedown
from bot.studio.changes import Change, changes_for
from bot.studio.submitter import Submission
from bot.studio.uses import USE_BYTES, made_for


async def result(
    interaction: Interaction,
    job_id: int,
    kinds: tuple[Kind, ...] = PAINTINGS,
    states: tuple[State, ...] = (State.DONE,),
) -> Job:
    """Return the presser's own finished job, or raise `Refusal`."""
    studio = interaction.client.studio
    job = await studio.queue.get(job_id)
    job = studio.history.check_own(interaction.user.id, None if _is_older(interaction, job) else job)
    if job.state not in states or job.kind not in kinds:
        raise Refusal("That button does nothing for this picture.")
    return job


async def go_on_from(interaction: Interaction, job: Job) -> Submission:
    """Acknowledge a job made from this one."""
    return await acknowledge(interaction, private=goes_on_in_private(interaction, job))


def goes_on_in_private(interaction: Interaction, job: Job) -> bool:
    """Return whether a job made by this press is private: if this one is, or was brought back in private."""
    return job.private or not _on_own_card(interaction, job)


def _is_older(interaction: Interaction, job: Job | None) -> bool:
    """Return whether the pressed message is older than the job, whose id release 0.2 then reused."""
    return bool(job and interaction.message and interaction.message.id < job.reply.message_id)


def _on_own_card(interaction: Interaction, job: Job) -> bool:
    return bool(interaction.message and interaction.message.id == job.reply.message_id)


@on(Action.CANCEL)
async def cancel(interaction: Interaction, job_id: int) -> None:
    studio = interaction.client.studio
    job = await studio.history.own(interaction.user.id, job_id)
    on_its_card = await _renew(interaction, job)
    await studio.queue.cancel(job_id, interaction.user.id)
    interaction.client.delivery.follow(job_id)
    if not on_its_card:
        await show(interaction, await queue_card(interaction))


@on(Action.COLLECT)
async def collect(interaction: Interaction, job_id: int) -> None:
    await _renew(interaction, await interaction.client.studio.history.own(interaction.user.id, job_id))
    interaction.client.delivery.follow(job_id)


async def _renew(interaction: Interaction, job: Job) -> bool:
    """Defer a press, and return whether it was on the job's own message, for which it brings a token."""
    replies = interaction.client.studio.replies
    if not _on_own_card(interaction, job):
        await stay_private(interaction)
        return False
    await defer(interaction)
    if job.state not in ACTIVE:  # They are looking at it.
        await replies.mark_mentioned(job.id)
    await replies.renew(job.id, interaction.token, token_expiry(interaction))
    return True


@on(Action.PICK)
async def pick(interaction: Interaction, job_id: int, number: int) -> None:
    sheet = await result(interaction, job_id, (Kind.DRAFTS,))
    await interaction.client.studio.submitter.pick(await go_on_from(interaction, sheet), sheet, number)


@on(Action.MORE)
async def more(interaction: Interaction, job_id: int) -> None:
    sheet = await result(interaction, job_id, (Kind.DRAFTS,))
    await interaction.client.studio.submitter.more_drafts(await go_on_from(interaction, sheet), sheet)


@on(Action.VARY)
async def vary(interaction: Interaction, job_id: int) -> None:
    job = await result(interaction, job_id, ARTWORKS)
    await interaction.client.studio.submitter.vary(await go_on_from(interaction, job), job)


@on(Action.ENLARGE)
async def enlarge(interaction: Interaction, job_id: int) -> None:
    job = await result(interaction, job_id, ARTWORKS)
    await interaction.client.studio.submitter.enlarge(await go_on_from(interaction, job), job)


@on(Action.CHANGE)
async def change(interaction: Interaction, job_id: int) -> None:
    job, wanted = await result(interaction, job_id), chosen(interaction)
    if wanted not in changes_for(job):
        raise Refusal("That would not change this picture.")
    await interaction.client.studio.submitter.change(await go_on_from(interaction, job), job, Change(wanted))


@on(Action.DEEPER)
async def go_deeper(interaction: Interaction, job_id: int) -> None:
    job = await result(interaction, job_id, (Kind.DREAM,))
    await interaction.client.studio.submitter.go_deeper(await go_on_from(interaction, job), job)


@on(Action.WHOLE)
async def paint_whole(interaction: Interaction, job_id: int) -> None:
    job = await result(interaction, job_id, (Kind.DRAFTS, *PAINTINGS), (State.FAILED,))
    await interaction.client.studio.submitter.paint_whole(await go_on_from(interaction, job), job)


@on(Action.CONVERT)
async def as_gif(interaction: Interaction, job_id: int) -> None:
    """Send a clip as a GIF, in private, so that no public copy outlasts its Delete button."""
    studio, job = interaction.client.studio, await result(interaction, job_id, (Kind.CLIP,))
    await think(interaction)
    clip, limit = await studio.files.get(job.outputs["picture"]), interaction.filesize_limit
    if use := job.settings.get("use"):
        clip, limit = (await made_for(use, clip, studio.imaging)).data, min(limit, USE_BYTES[use])
    gif = Picture(
        result_stem(job), await studio.imaging.as_gif(clip, limit), wording(job).alt_text, job.spoiler
    )
    await result(interaction, job_id)  # It may have been deleted meanwhile.
    await show(interaction, Card("Here it is as a GIF, to save or send on.", [gif]))


@on(Action.DELETE)
async def ask_to_delete(interaction: Interaction, job_id: int) -> None:
    await _deletable(interaction, job_id)
    buttons = [
        Button("Delete for good", Action.DELETED, (job_id,), "danger"),
        Button("Keep", Action.KEEP, (job_id,)),
    ]
    await interaction.response.edit_message(view=view_of([buttons]))


@on(Action.KEEP)
async def keep(interaction: Interaction, job_id: int) -> None:
    job = await _deletable(interaction, job_id)
    rows: Rows = result_buttons(job) if job else [[Button("Delete", Action.DELETE, (job_id,))]]
    await interaction.response.edit_message(view=view_of(rows))


@on(Action.DELETED)
async def delete(interaction: Interaction, job_id: int) -> None:
    """Delete the job, its posts, this message, and its first message if that is another."""
    client, message = interaction.client, interaction.message
    await _deletable(interaction, job_id)
    await defer(interaction)
    assert message
    pressed = Takedown(
        guild_id=interaction.guild_id,
        channel_id=interaction.channel_id,
        message_id=message.id,
        token=interaction.token,
        token_expires_at=token_expiry(interaction),
        needs_token=message.flags.ephemeral,
    )
    meant = None if _is_older(interaction, await client.studio.queue.get(job_id)) else job_id
    takedowns = await client.studio.deleter.picture(interaction.user.id, meant, pressed)
    # The pressed message goes last, so that its going means that the rest has.
    left = await client.takedowns.carry_out([each for each in takedowns if each is not pressed])
    if left := left + await client.takedowns.carry_out([pressed]):
        await tell_privately(interaction, f"It is no longer stored.{left}")


async def _deletable(interaction: Interaction, job_id: int) -> Job | None:
    """Return the job to delete. Once that has expired, whoever asked can still delete its message."""
    studio, asked = (
        interaction.client.studio,
        interaction.message and interaction.message.interaction_metadata,
    )
    job = await studio.queue.get(job_id)
    job = None if _is_older(interaction, job) else job
    if not job and asked and asked.user.id == interaction.user.id:
        return None
    job = studio.history.check_own(interaction.user.id, job)
    if job.state in ACTIVE:
        raise Refusal("That job has not ended. Cancel it first.")
    return job


@on(Action.NEVER_MIND)
async def never_mind(interaction: Interaction) -> None:
    await stay_private(interaction)
    await show(interaction, Card("Nothing was changed."))
