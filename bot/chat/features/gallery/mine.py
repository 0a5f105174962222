"""The Paint mine like this button, under a shared picture or a public result."""

from bot.chat.features.photo_form import ask_for_photo, take_photo
from bot.chat.interactions.answers import admit
from bot.chat.interactions.context import Interaction
from bot.chat.interactions.routing import on
from bot.chat.ui.cards import Action, custom_id
from bot.errors import Refusal
from bot.studio.lending import Loan, borrow

TITLE = "Paint mine like this"
NOT_LENT = "That picture's style is its owner's own. /styles shows those that anyone can use."


@on(Action.MINE)
async def ask_under_result(interaction: Interaction, job_id: int) -> None:
    await _loan_of_result(interaction, job_id)
    await ask_for_photo(interaction, TITLE, custom_id(Action.MINE_SENT, job_id))


@on(Action.MINE_SENT)
async def paint_like_result(interaction: Interaction, job_id: int) -> None:
    await _paint(interaction, await _loan_of_result(interaction, job_id))


@on(Action.POST_MINE)
async def ask_under_post(interaction: Interaction, post_id: int) -> None:
    await _loan_of_post(interaction, post_id)
    await ask_for_photo(interaction, TITLE, custom_id(Action.POST_MINE_SENT, post_id))


@on(Action.POST_MINE_SENT)
async def paint_like_post(interaction: Interaction, post_id: int) -> None:
    await _paint(interaction, await _loan_of_post(interaction, post_id))


async def _paint(interaction: Interaction, loan: Loan) -> None:
    submission, photo = await take_photo(interaction)
    submitter = interaction.client.studio.submitter
    await submitter.stylize(submission, photo, loan.style_set, loan.background, **loan.settings)


async def _loan_of_result(interaction: Interaction, job_id: int) -> Loan:
    studio, requester = interaction.client.studio, admit(interaction)
    job = await studio.queue.get(job_id)
    in_sight = job and interaction.message and interaction.message.id == job.reply.message_id
    if not job or not (in_sight or job.owner_id == requester.user_id):
        raise Refusal("That picture was deleted or has expired, and its settings with it. Try /styles.")
    if not job.settings.get("lendable"):
        raise Refusal(NOT_LENT)
    return await borrow(studio.catalog, requester, job.credits, job.settings)


async def _loan_of_post(interaction: Interaction, post_id: int) -> Loan:
    studio, requester = interaction.client.studio, admit(interaction)
    post = await studio.gallery.get(requester, post_id)
    if not post.settings:
        raise Refusal(NOT_LENT)
    return await borrow(studio.catalog, requester, post.credits, post.settings)
