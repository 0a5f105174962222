"""The `/challenge` commands, and the buttons with which a member enters one."""

from dataclasses import replace

import discord
from discord import app_commands

from bot.chat.features.gallery.posts import publish_result
from bot.chat.features.photo_form import ask_for_photo, take_photo
from bot.chat.features.results import result
from bot.chat.interactions.answers import admit, show, stay_private, think
from bot.chat.interactions.context import Interaction
from bot.chat.interactions.options import choose_preset, preset_choices
from bot.chat.interactions.places import holders, reachable, requester_of
from bot.chat.interactions.routing import on
from bot.chat.ui import challenge_card as cards
from bot.chat.ui.cards import NEVER_MIND, Action, Button, Card, custom_id
from bot.chat.ui.post_card import counted, post_link
from bot.errors import Refusal
from bot.storage.models import Challenge
from bot.studio.challenges import LONGEST_THEME, MOST_DAYS, NOTE, USUAL_DAYS
from bot.studio.lending import NOBODY

group = app_commands.Group(
    name="challenge",
    description="A painting contest for this server",
    allowed_installs=app_commands.AppInstallationType(guild=True, user=False),
    allowed_contexts=app_commands.AppCommandContext(guild=True, dm_channel=False, private_channel=False),
)


async def _suggest_public_styles(interaction: Interaction, typed: str) -> list[app_commands.Choice[str]]:
    anyone = replace(requester_of(interaction), user_id=NOBODY)
    return preset_choices(interaction, await interaction.client.studio.catalog.suggest(anyone, typed))


@group.command(description="Start a challenge in this channel (for moderators)")
@app_commands.describe(
    theme="What to paint, such as: your pet in winter",
    style="The style that every entry is painted in. Without it, members choose",
    days=f"How long it runs. {USUAL_DAYS} by default",
)
@app_commands.autocomplete(style=_suggest_public_styles)
async def start(
    interaction: Interaction,
    theme: app_commands.Range[str, 1, LONGEST_THEME] | None = None,
    style: str | None = None,
    days: app_commands.Range[int, 1, MOST_DAYS] = USUAL_DAYS,
) -> None:
    studio, requester = interaction.client.studio, requester_of(interaction)
    preset = await choose_preset(interaction, style) if style else None
    challenge = await studio.challenges.plan(requester, theme, preset, days)
    rules = studio.servers.rules(requester.guild_id)
    rules.check_maker(requester, holders(interaction), rules.roles)  # A moderator need not be a painter.
    _check_can_post(interaction)
    await studio.challenges.start(requester, challenge, await think(interaction, private=False))
    try:
        await show(interaction, await cards.challenge_card(challenge, preset))
        await studio.challenges.mark_shown(challenge)
    finally:
        studio.challenges.changed.set()


def _check_can_post(interaction: Interaction) -> None:
    """Raise `Refusal` unless the bot can post here by itself, as it must when the challenge closes."""
    allowed, in_thread = interaction.app_permissions, isinstance(interaction.channel, discord.Thread)
    sends = allowed.send_messages_in_threads if in_thread else allowed.send_messages
    if not (reachable(interaction) and sends and allowed.attach_files and allowed.read_message_history):
        raise Refusal(
            "I could not post the entries and the winners here. "
            "Give me View Channel, Send Messages, Attach Files and Read Message History in this channel."
        )


@group.command(description="See this server's challenge, who is ahead, and your entry")
async def status(interaction: Interaction) -> None:
    await think(interaction)
    requester = requester_of(interaction)
    challenge = await interaction.client.studio.challenges.latest(requester)
    if not challenge:
        card = Card("No challenge is running. A moderator can begin one with /challenge start.")
    elif not requester.may_see(challenge.labels, challenge.channel_id):
        card = Card(f"The latest challenge is age-restricted. Ask in <#{challenge.channel_id}>.")
    else:
        card = await _status_card(interaction, challenge)
    await show(interaction, card)


async def _status_card(interaction: Interaction, challenge: Challenge) -> Card:
    challenges = interaction.client.studio.challenges
    style, leaders = await challenges.style_of(challenge), await challenges.leaders(challenge)
    if challenge.closed:
        last = cards.winners_card(challenge, style, leaders, None)
        return replace(last, text=f"No challenge is running. This was the last one:\n{last.text}")
    entries = counted(await challenges.count_entries(challenge), "entry", "entries")
    lines = [f"## {cards.title(challenge, style)}", *cards.terms(challenge, style)]
    lines += [f"{entries} so far. In the lead:" if leaders else "No entries yet.", *cards.ranking(leaders)]
    if own := await challenges.entry_of(challenge.id, interaction.user.id):
        lines.append(f"Your entry has {counted(own.score, 'like')}: {post_link(own)}")
    buttons = [cards.entries_button(challenge)]
    if challenge.channel_id == interaction.channel_id:
        buttons.insert(0, cards.enter_button(challenge))
    else:
        lines.append(f"Enter it here: {cards.card_link(challenge)}")
    return Card("\n".join(lines), rows=[buttons])


@group.command(description="Close the challenge now, and post its winners (for moderators)")
async def end(interaction: Interaction) -> None:
    await think(interaction)
    challenge = await interaction.client.studio.challenges.end(requester_of(interaction))
    await show(interaction, Card(f"The challenge has closed. The results go to <#{challenge.channel_id}>."))


@on(Action.ENTER)
async def ask_for_entry(interaction: Interaction, challenge_id: int) -> None:
    await interaction.client.studio.challenges.to_enter(admit(interaction), challenge_id)
    await ask_for_photo(interaction, "Enter the challenge", custom_id(Action.ENTER_SENT, challenge_id))


@on(Action.ENTER_SENT)
async def paint_entry(interaction: Interaction, challenge_id: int) -> None:
    studio = interaction.client.studio
    challenge = await studio.challenges.to_enter(admit(interaction), challenge_id)
    submission, photo = await take_photo(interaction)
    style = await studio.challenges.style_of(challenge)
    style_set = await studio.catalog.style_set(style) if style else None
    await studio.submitter.stylize(replace(submission, notes={NOTE: challenge.id}), photo, style_set)


@on(Action.ENTRY)
async def enter(interaction: Interaction, job_id: int, replacing: int) -> None:
    """Post a picture as an entry. A member who has one already is first asked about `replacing` it."""
    challenges, job = interaction.client.studio.challenges, await result(interaction, job_id)
    post = await challenges.entry_post(admit(interaction), job)
    await (stay_private if replacing else think)(interaction)
    earlier = await challenges.entry_of(post.challenge_id, post.owner_id)
    if earlier and earlier.job_id != job.id and earlier.id != replacing:
        text = (
            f"You have an entry already, with {counted(earlier.score, 'like')}: {post_link(earlier)}\n"
            "Replacing it takes it down, and the new one starts with no likes."
        )
        buttons = [Button("Replace my entry", Action.ENTRY, (job.id, earlier.id), "danger"), NEVER_MIND]
        await show(interaction, Card(text, rows=[buttons]))
    else:
        address = await publish_result(interaction, post, job, with_photo=False)
        await show(
            interaction, Card(f"You are in: {address}\n-# To withdraw, press Report under it, then Remove.")
        )
