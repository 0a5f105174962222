"""The `/styles` command, which shows the styles in pages of pictures, and tries one on a member's photo."""

from itertools import batched

from discord import app_commands

from bot.chat.features.photo_form import ask_for_photo, take_photo
from bot.chat.interactions.answers import admit, show, stay_private, think
from bot.chat.interactions.context import Interaction
from bot.chat.interactions.options import advice_on_miss
from bot.chat.interactions.places import requester_of
from bot.chat.interactions.routing import on
from bot.chat.ui.cards import Action, Button, Card, Picture, custom_id
from bot.chat.ui.post_card import PREVIEW_LAYOUT
from bot.chat.ui.text import quote, style_line, style_words
from bot.errors import Refusal
from bot.storage.models import Credit, Post
from bot.studio.catalog import asset, credit
from nst_engine.spec.built_in import BY_NAME, BuiltInStyle

PAGE = 6
LONGEST_SEARCH = 40  # It has to fit in a button's id.


@app_commands.command(description="See every style, and try one on your photo")
@app_commands.describe(search="A title, artist, movement or medium, such as monet or watercolour")
async def styles(interaction: Interaction, search: app_commands.Range[str, 1, LONGEST_SEARCH] = "") -> None:
    await think(interaction)
    await _show_page(interaction, 0, search.replace(":", " ").strip())


@on(Action.STYLES)
async def turn(interaction: Interaction, start: int, words: str) -> None:
    await stay_private(interaction)
    await _show_page(interaction, start, words)


@on(Action.TRY_STYLE)
async def ask_photo(interaction: Interaction, name: str) -> None:
    admit(interaction)
    await ask_for_photo(interaction, f"Try {_painting(name).title}", custom_id(Action.TRIED_STYLE, name))


@on(Action.TRIED_STYLE)
async def try_style(interaction: Interaction, name: str) -> None:
    studio, painting = interaction.client.studio, _painting(name)
    submission, photo = await take_photo(interaction)
    await studio.submitter.stylize(submission, photo, await studio.catalog.style_set(painting))


async def _show_page(interaction: Interaction, start: int, words: str) -> None:
    studio = interaction.client.studio
    if not (found := await studio.catalog.browse(requester_of(interaction), words)):
        raise Refusal(await advice_on_miss(interaction, words))
    start = start if start < len(found) else 0
    page = dict(enumerate(found[start : start + PAGE], start=start + 1))
    title = f"Styles that fit {quote(words)}" if words else "Styles"
    lines = [
        f"**{title}** · {start + 1} to {max(page)} of {len(found)}" if len(found) > PAGE else f"**{title}**",
        *(f"{number}. {_described(style)}" for number, style in page.items()),
        "-# Press a number to try that style on your photo. Only you will see it.",
    ]
    cells = [
        (f"{number}  {_credits(style)[0]['name']}", await _preview(interaction, style))
        for number, style in page.items()
    ]
    names = "; ".join(style_words(_credits(style)) for style in page.values())
    grid = await studio.imaging.grid(cells, *PREVIEW_LAYOUT)
    picture = Picture("styles", grid, f"Each style beside a photo painted in it: {names}")
    tries = [_try_button(number, style) for number, style in page.items()]
    steps = [Button("Previous", Action.STYLES, (max(start - PAGE, 0), words))] if start else []
    if start + PAGE < len(found):
        steps.append(Button("Next", Action.STYLES, (start + PAGE, words)))
    await show(interaction, Card("\n".join(lines), [picture], [*batched(tries, 3, strict=False), steps]))


def _credits(style: Post | BuiltInStyle) -> list[Credit]:
    return style.credits if isinstance(style, Post) else [credit(style)]


def _described(style: Post | BuiltInStyle) -> str:
    line = style_line(_credits(style))
    return line if isinstance(style, Post) else f"{line} · {style.medium}"


async def _preview(interaction: Interaction, style: Post | BuiltInStyle) -> bytes | None:
    """Return a style's picture. A preset's is the one in its post, which its owner chose to make public."""
    if isinstance(style, BuiltInStyle):
        return (await asset(style.preview)).data
    hidden = style.spoiler or not requester_of(interaction).may_see(style.labels, style.channel_id)
    return None if hidden else await interaction.client.studio.files.find(style)


def _try_button(number: int, style: Post | BuiltInStyle) -> Button:
    if isinstance(style, Post):
        return Button(f"Try {number}", Action.TRY, (style.id,), "primary")
    return Button(f"Try {number}", Action.TRY_STYLE, (style.name,), "primary")


def _painting(name: str) -> BuiltInStyle:
    if name not in BY_NAME:
        raise Refusal("That button does nothing here.")
    return BY_NAME[name]
