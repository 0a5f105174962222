"""The Share button: a look at what will become public, and then the post."""

from dataclasses import replace

from bot.chat.features.gallery.posts import gallery_channel_of, publish_result, showcase_of
from bot.chat.features.results import result
from bot.chat.interactions.answers import admit, show, stay_private, think
from bot.chat.interactions.context import Interaction
from bot.chat.interactions.routing import on
from bot.chat.ui.cards import NEVER_MIND, Action, Button, Card
from bot.chat.ui.post_card import post_card
from bot.jobs.kinds import ARTWORKS
from bot.storage.models import Job, Post
from bot.studio.sharing import leaves_some_out, picture_post


@on(Action.SHARE)
async def share(interaction: Interaction, job_id: int) -> None:
    job, post = await _planned(interaction, job_id)
    await think(interaction)
    await _preview(interaction, job, post, with_photo=not leaves_some_out(job))


@on(Action.REFRAME)
async def reframe(interaction: Interaction, job_id: int, with_photo: bool) -> None:
    job, post = await _planned(interaction, job_id)
    await stay_private(interaction)
    await _preview(interaction, job, post, with_photo)


@on(Action.POST)
async def post_it(interaction: Interaction, job_id: int, with_photo: bool, channel_id: int) -> None:
    job, post = await _planned(interaction, job_id)
    await stay_private(interaction)
    if post.channel_id != channel_id:  # The admins have moved the gallery since the member looked.
        await _preview(interaction, job, post, with_photo)
    else:
        address = await publish_result(interaction, post, job, with_photo)
        await show(interaction, Card(f"Shared: {address}"))


async def _planned(interaction: Interaction, job_id: int) -> tuple[Job, Post]:
    job = await result(interaction, job_id, ARTWORKS)
    catalog = interaction.client.studio.catalog
    return job, await picture_post(catalog, admit(interaction), job, gallery_channel_of(interaction))


async def _preview(interaction: Interaction, job: Job, post: Post, with_photo: bool) -> None:
    card = post_card(post, await showcase_of(interaction, job, with_photo))
    places = f"<#{post.channel_id}>" + (" and this server's /gallery" if post.guild_id else "")
    buttons = [Button("Post it", Action.POST, (job.id, with_photo, post.channel_id), "primary"), NEVER_MIND]
    if "photo" in job.inputs:
        label = "Hide my original" if with_photo else "Show my original"
        buttons.insert(1, Button(label, Action.REFRAME, (job.id, not with_photo)))
    await show(
        interaction,
        replace(card, text=f"This is what will be public, in {places}:\n{card.text}", rows=[buttons]),
    )
