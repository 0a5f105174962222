"""The `/gallery` command, which shows a server's posts as a grid, and any one of them in full."""

from collections.abc import Sequence
from dataclasses import replace

from discord import app_commands

from bot.chat.interactions.answers import show, stay_private, think
from bot.chat.interactions.context import Interaction
from bot.chat.interactions.forms import chosen
from bot.chat.interactions.options import choose_preset, suggest_presets
from bot.chat.interactions.places import requester_of
from bot.chat.interactions.routing import on
from bot.chat.ui.cards import Action, Button, Card, Menu, Picture
from bot.chat.ui.post_card import PREVIEW_LAYOUT, counted, post_buttons, post_card, post_link, verdicts
from bot.chat.ui.text import quote, style_name
from bot.storage.models import Post, split_credits
from bot.studio.catalog import credit
from bot.studio.shelves import GalleryView, Shelf
from nst_engine.spec.requests import Encoded

COLUMNS, PAGE = 3, 6
CELL = (256, 256)  # px. It is square, since many pictures are upright selfies.
TITLES = {
    GalleryView.WEEK: "Top this week",
    GalleryView.MONTH: "Top this month",
    GalleryView.TOP: "Top of all time",
    GalleryView.NEW: "Newest pictures",
    GalleryView.PRESETS: "Most used presets",
    GalleryView.REPORTED: "Reported",
}
COLON = "="  # stands for a ref's colon in a button's id, whose parts are split at colons


@app_commands.command(description="See the pictures and presets that this server has shared")
@app_commands.describe(view="What to show", style="Show only pictures in this style")
@app_commands.choices(
    view=[app_commands.Choice(name=title, value=view.value) for view, title in TITLES.items()]
)
@app_commands.autocomplete(style=suggest_presets)
@app_commands.allowed_contexts(guilds=True, dms=False, private_channels=False)
async def gallery(
    interaction: Interaction, view: str = GalleryView.TOP.value, style: str | None = None
) -> None:
    ref = credit(await choose_preset(interaction, style))["ref"] if style else ""
    await think(interaction)
    await _show_page(interaction, Shelf(GalleryView(view), ref), 0)


@on(Action.GRID)
async def turn(
    interaction: Interaction, view: GalleryView, style: str, challenge_id: int, start: int
) -> None:
    """Turn a private page, or open one from a challenge's public card."""
    if interaction.message and interaction.message.flags.ephemeral:
        await stay_private(interaction)
    else:
        await think(interaction)
    await _show_page(interaction, _shelf(view, style, challenge_id), start)


@on(Action.GALLERY)
async def turn_released(interaction: Interaction, view: GalleryView, start: int) -> None:
    """Answer a button from when the gallery showed one post at a time."""
    await turn(interaction, view, "", 0, start)


@on(Action.GRID_MENU)
async def change_view(interaction: Interaction, style: str) -> None:
    await turn(interaction, GalleryView(chosen(interaction)), style, 0, 0)


@on(Action.LOOK)
async def look(
    interaction: Interaction, post_id: int, view: GalleryView, style: str, challenge_id: int, start: int
) -> None:
    await stay_private(interaction)
    post = await interaction.client.studio.gallery.get(requester_of(interaction), post_id)
    back = Button("Back", Action.GRID, (view, style, challenge_id, start))
    await show(interaction, replace(await _in_full(interaction, post), rows=[post_buttons(post), [back]]))


async def _show_page(interaction: Interaction, shelf: Shelf, start: int) -> None:
    requester = requester_of(interaction)
    size = 1 if shelf.view is GalleryView.REPORTED else PAGE  # Each report needs a proper look.
    found = await interaction.client.studio.gallery.page(requester, shelf, start, size + 1)
    posts, address = found[:size], (shelf.view, shelf.style.replace(":", COLON), shelf.challenge_id)
    if not posts:
        card = Card(f"There are none here. {_hint(shelf)}")
    elif shelf.view is GalleryView.REPORTED:
        card = replace(await _in_full(interaction, posts[0]), rows=[verdicts(posts[0])])
    else:
        card = await _grid(interaction, posts, (*address, start))
    steps = [Button("Previous", Action.GRID, (*address, max(start - size, 0)))] if start else []
    if len(found) > size:
        steps.append(Button("Next", Action.GRID, (*address, start + size)))
    rows = [*card.rows, steps]
    if not shelf.challenge_id:
        views = {view.value: title for view, title in TITLES.items()}
        if not requester.moderator:
            del views[GalleryView.REPORTED]
        rows.append(Menu(Action.GRID_MENU, (address[1],), views, shelf.view))
    heading = await _heading(interaction, shelf) + (f" · page {start // size + 1}" if steps else "")
    await show(interaction, replace(card, text=f"{heading}\n{card.text}", rows=rows))


async def _grid(interaction: Interaction, posts: Sequence[Post], page: tuple[object, ...]) -> Card:
    studio = interaction.client.studio
    lines, cells, buttons = [], list[tuple[str, bytes | None]](), []
    for number, post in enumerate(posts, start=1):
        lines.append(f"{number}. {_summary(post)}")
        thumbnail = None if post.spoiler else await studio.gallery.thumbnail(post)
        note = "spoiler" if post.spoiler else "" if thumbnail else "file missing"
        cells.append((f"{number}  {note}", thumbnail))
        buttons.append(Button(str(number), Action.LOOK, (post.id, *page), "primary"))
    lines.append(f"-# Press a number to see it in full, and {'try' if posts[0].is_preset else 'like'} it.")
    layout = PREVIEW_LAYOUT if posts[0].is_preset else (COLUMNS, CELL)
    sheet = Picture("gallery", await studio.imaging.grid(cells, *layout), "Small copies of these, by number")
    return Card("\n".join(lines), [sheet], [buttons[:COLUMNS], buttons[COLUMNS:]])


async def _in_full(interaction: Interaction, post: Post) -> Card:
    if not requester_of(interaction).may_see(post.labels, post.channel_id):
        card = Card("It is age-restricted.")
    elif data := await interaction.client.studio.files.find(post):
        card = post_card(post, Encoded(data, str(post.extension)))
    else:
        card = Card(f"{post_card(post, None).text}\nIts picture is no longer on the host's disk.")
    return replace(card, text=f"{card.text}\n{post_link(post)}")


async def _heading(interaction: Interaction, shelf: Shelf) -> str:
    if shelf.challenge_id:
        return "**The challenge's entries**, newest first"
    if not (shelf.style and shelf.holds_pictures):
        return f"**{TITLES[shelf.view]}**"
    style = await interaction.client.studio.catalog.reaches(requester_of(interaction), shelf.style)
    return f"**{TITLES[shelf.view]}** in {style_name(credit(style)) if style else 'one style'}"


def _summary(post: Post) -> str:
    """Describe a post in one short line, of which six fit in a message whatever the styles' names."""
    (first, *others), _ = split_credits(post.credits)
    if post.is_preset:
        return f"{quote(first['name'])} · <@{post.owner_id}> · {counted(post.score, 'use')}"
    style = quote(first["name"]) if "owner_id" in first else first.get("name", "their own style")
    return f"<@{post.owner_id}> · {'a blend' if others else style} · {counted(post.score, 'like')}"


def _hint(shelf: Shelf) -> str:
    if shelf.view is GalleryView.PRESETS:
        return "Add one with /preset share."
    return "Press Share under a picture." if shelf.holds_pictures and not shelf.challenge_id else ""


def _shelf(view: GalleryView, style: str, challenge_id: int) -> Shelf:
    return Shelf(view, style.replace(COLON, ":"), challenge_id)
