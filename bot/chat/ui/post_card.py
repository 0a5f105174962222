"""How a shared picture, a challenge's entry or a shared preset looks in Discord."""

from bot.chat.ui.cards import Action, Button, Card, Picture
from bot.chat.ui.text import link, quote, style_line, style_words
from bot.storage.models import Post
from nst_engine.spec.requests import Encoded

PREVIEW_LAYOUT = 2, (512, 256)  # the columns and the cell of a grid of styles, each beside what it does


def post_card(post: Post, picture: Encoded | None) -> Card:
    maker = f"<@{post.owner_id}>"
    if post.is_preset:
        text = f"A preset to try, shared by {maker}: **{quote(post.credits[0]['name'])}**"
        alt_text = "A sample of the style"
    else:
        style = style_line(post.credits, own="their own style").replace(f"{maker}'s preset", "their preset")
        text = f"{'Challenge entry, made' if post.challenge_id else 'Made'} by {maker} with **{style}**"
        alt_text = "A picture in the style of"
    alt_text = f"{alt_text} {style_words(post.credits)}"
    return Card(
        text, [Picture("shared", picture, alt_text, post.spoiler)] if picture else [], [post_buttons(post)]
    )


def post_buttons(post: Post) -> list[Button]:
    own = (post.id,)
    if post.is_preset:
        buttons = [Button("Try this style", Action.TRY, own, "primary")]
        if post.copyable:
            buttons.append(Button("Save a copy", Action.COPY, own))
    else:
        buttons = [Button(f"Like · {post.score}" if post.score else "Like", Action.LIKE, own, "primary")]
        if post.settings:
            buttons.append(Button("Paint mine like this", Action.POST_MINE, own))
    if post.guild_id:
        buttons.append(Button("Report", Action.REPORT, own))
    return buttons


def verdicts(post: Post) -> list[Button]:
    """Return the buttons with which a moderator answers a report."""
    return [
        Button("Remove", Action.REMOVE, (post.id,), "danger"),
        Button("Let it stay", Action.DISMISS, (post.id,)),
    ]


def post_link(post: Post) -> str:
    return link(post.guild_id, post.channel_id, post.message_id)


def counted(number: int, one: str, many: str | None = None) -> str:
    """Put a number before its noun, as in "1 like" and "2 likes"."""
    return f"{number} {one if number == 1 else many or f'{one}s'}"
