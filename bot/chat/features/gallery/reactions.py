"""The buttons that like, report and remove a post."""

from contextlib import suppress

import discord

from bot.chat.delivery.editor import message_of
from bot.chat.features.gallery.posts import refresh
from bot.chat.interactions.answers import defer, show, tell_privately, think
from bot.chat.interactions.context import Interaction
from bot.chat.interactions.places import requester_of
from bot.chat.interactions.routing import on
from bot.chat.ui.cards import NEVER_MIND, Action, Button, Card, view_of
from bot.chat.ui.post_card import post_buttons, post_link, verdicts
from bot.storage.models import Post
from bot.studio.requester import Requester


@on(Action.LIKE)
async def like(interaction: Interaction, post_id: int) -> None:
    requester = _member(interaction)
    await defer(interaction)
    post, liked = await interaction.client.studio.gallery.like(requester, post_id)
    if interaction.message and interaction.message.id == post.message_id:
        await interaction.edit_original_response(view=view_of([post_buttons(post)]))
    else:
        await refresh(interaction.client, post)
        await tell_privately(
            interaction, f"{'Liked' if liked else 'Your like is taken back'}. Likes: {post.score}."
        )


@on(Action.REPORT)
async def report(interaction: Interaction, post_id: int) -> None:
    """Pass a report to the moderators. They, and the post's owner, are offered Remove instead."""
    gallery, requester = interaction.client.studio.gallery, requester_of(interaction)
    post = await gallery.get(requester, post_id)
    if requester.moderator or requester.user_id == post.owner_id:
        buttons = [Button("Remove", Action.REMOVE, (post.id,), "danger"), NEVER_MIND]
        return await show(interaction, Card(f"Take this down? {post_link(post)}", rows=[buttons]))
    _member(interaction)
    await think(interaction)
    text = "Thank you. The moderators have your report."
    if await gallery.report(requester, post) and not await _alert(interaction, post):
        text = f"Your report is noted, but I cannot reach the moderators. Please show one: {post_link(post)}"
    return await show(interaction, Card(text))


async def _alert(interaction: Interaction, post: Post) -> bool:
    """Tell the report channel, else a community's channel for moderators, else the server's owner."""
    client, guild = interaction.client, interaction.client.get_guild(post.guild_id or 0)
    what = "preset" if post.is_preset else "picture"
    text = f"<@{interaction.user.id}> reported a {what} by <@{post.owner_id}>: {post_link(post)}"
    channels = [client.studio.servers.rules(post.guild_id).report_channel]
    channels += [guild.public_updates_channel.id] if guild and guild.public_updates_channel else []
    for channel_id in filter(None, channels):
        with suppress(discord.HTTPException):
            await client.get_partial_messageable(channel_id).send(
                **message_of(Card(text, rows=[verdicts(post)]), new=True)
            )
            return True
    if guild and guild.owner_id:
        with suppress(discord.HTTPException):
            chat = await client.create_dm(discord.Object(guild.owner_id))
            await chat.send(
                f"{text}\nTo remove it, press Report under it. /setup can send these to a channel."
            )
            return True
    return False


@on(Action.REMOVE)
async def remove(interaction: Interaction, post_id: int) -> None:
    gallery, requester = interaction.client.studio.gallery, requester_of(interaction)
    await defer(interaction)
    post = await gallery.get(requester, post_id, to_show=False)
    left = await interaction.client.takedowns.carry_out(await gallery.remove(requester, post))
    await _conclude(interaction, post, f"Removed by <@{requester.user_id}>.{left}")


@on(Action.DISMISS)
async def dismiss(interaction: Interaction, post_id: int) -> None:
    gallery, requester = interaction.client.studio.gallery, requester_of(interaction)
    await defer(interaction)
    post = await gallery.get(requester, post_id, to_show=False)
    await gallery.dismiss(requester, post)
    await _conclude(interaction, post, f"<@{requester.user_id}> let it stay: {post_link(post)}")


async def _conclude(interaction: Interaction, post: Post, verdict: str) -> None:
    await show(
        interaction, Card(f"A {'preset' if post.is_preset else 'picture'} by <@{post.owner_id}>. {verdict}")
    )


def _member(interaction: Interaction) -> Requester:
    requester = requester_of(interaction)
    interaction.client.studio.servers.rules(requester.guild_id).check_member(requester)
    return requester
