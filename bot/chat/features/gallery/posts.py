"""Sends a post's message to the right channel, once, and keeps it up to date."""

import asyncio
from contextlib import suppress

import discord

from bot.chat.delivery.editor import (
    CHANNEL_SIZE_LIMIT,
    NO_PICTURES,
    POST_TO_COME,
    UNKNOWN_MESSAGE,
    PictureRefused,
)
from bot.chat.interactions.answers import tell_privately
from bot.chat.interactions.context import Interaction, StudioClient
from bot.chat.interactions.places import cached_labels, reachable, requester_of
from bot.chat.ui.cards import view_of
from bot.chat.ui.post_card import post_buttons, post_card
from bot.chat.ui.text import link
from bot.errors import Refusal
from bot.storage.labels import Labels
from bot.storage.models import HoldsFile, Job, Post
from bot.studio.gallery import DELETED_MEANWHILE
from bot.studio.sharing import PostChannel
from nst_engine.spec.requests import Encoded


def gallery_channel_of(interaction: Interaction) -> PostChannel | None:
    """Return the channel that this server has set aside for posts, if any."""
    if not (channel_id := interaction.client.studio.servers.rules(interaction.guild_id).gallery_channel):
        return None
    adult, spoiler = cached_labels(interaction.client, channel_id)
    return PostChannel(channel_id, Labels(spoiler, bool(adult)))


async def publish_result(interaction: Interaction, post: Post, job: Job, with_photo: bool) -> str:
    """Publish a post of a job's picture or clip, and return its link."""
    picture = await showcase_of(interaction, job, with_photo)
    return await publish(interaction, post, picture, job.outputs["picture"], job.outputs.get("thumbnail"))


async def showcase_of(interaction: Interaction, job: Job, with_photo: bool) -> Encoded:
    """Return a job's result as it would be posted."""
    studio = interaction.client.studio
    original = job.inputs.get("clip") or job.inputs.get("photo")
    photo = await studio.files.get(original) if with_photo and original else None
    return await studio.imaging.showcase(await studio.files.get(job.outputs["picture"]), photo)


async def publish(
    interaction: Interaction,
    post: Post,
    picture: Encoded,
    source: HoldsFile,
    thumbnail: HoldsFile | None = None,
) -> str:
    """Store and send a post, once however often it is asked for, and return its link.

    `source` is a file of the job or the preset that it shows. The interaction must have a message of its
    own already, or a follow-up would only fill that in.
    """
    client, gallery = interaction.client, interaction.client.studio.gallery
    async with client.posting.setdefault((post.job_id, post.preset_id), asyncio.Lock()):
        earlier = await gallery.twin_of(post)
        if earlier and await _stands(client, earlier, picture):
            return link(earlier.guild_id, earlier.channel_id, earlier.message_id)
        if earlier and (left := await client.takedowns.carry_out(await gallery.discard(earlier))):
            await tell_privately(interaction, f"This replaces your earlier post.{left}")
        if post.channel_id == interaction.channel_id and not reachable(interaction):
            post.token = interaction.token
        await gallery.add(requester_of(interaction), post, picture, source, thumbnail)
        try:
            await _send(interaction, post, picture)
            replaced = await gallery.finish(post)
        except Exception as error:
            await client.takedowns.carry_out(await gallery.abandon(post, isinstance(error, Refusal)))
            raise
        if left := await client.takedowns.carry_out(replaced):
            await tell_privately(interaction, f"This replaces your earlier entry.{left}")
    return link(post.guild_id, post.channel_id, post.message_id)


async def _stands(client: StudioClient, earlier: Post, picture: Encoded) -> bool:
    """Return whether an earlier post still has its message, and shows what is now to be shown."""
    stored = await client.studio.files.find(earlier)
    same = stored and (earlier.is_preset or earlier.challenge_id or stored == picture.data)
    return bool(same and earlier.message_id and not earlier.sending and await refresh(client, earlier))


async def _send(interaction: Interaction, post: Post, picture: Encoded) -> None:
    """Send a bare message, store its id, and only then upload the picture into it.

    So deleting can always take that message down, even after a kill, and a slow upload has nowhere to land.
    """
    editor, gallery = interaction.client.editor, interaction.client.studio.gallery
    deleted = Refusal(DELETED_MEANWHILE)
    closed = Refusal(f"I cannot post in <#{post.channel_id}>. An admin can allow it, or change /setup.")
    try:
        message: discord.Message
        if post.token:
            message = await interaction.followup.send(POST_TO_COME, wait=True)
        else:
            message = await editor.begin_post(post.channel_id, post.id)
        if not await gallery.amend(post, message_id=message.id):
            raise deleted
        if message.flags.ephemeral:
            raise Refusal("This server does not let you post in public through your own apps.")
        await editor.put(message.edit, post_card(post, picture), CHANNEL_SIZE_LIMIT)
    except (discord.Forbidden, discord.NotFound) as error:
        raise (deleted if error.code == UNKNOWN_MESSAGE else closed) from None
    except PictureRefused as error:
        raise closed if str(error) == NO_PICTURES else error from None


async def refresh(client: StudioClient, post: Post) -> bool:
    """Bring a post's buttons up to date. If its message is gone, delete the post and return False."""
    if post.message_id:
        message = client.get_partial_messageable(post.channel_id).get_partial_message(post.message_id)
        with suppress(discord.HTTPException):
            try:
                await message.edit(view=view_of([post_buttons(post)]))
            except discord.NotFound:
                await client.takedowns.carry_out(await client.studio.gallery.discard(post))
                return False
    return True
