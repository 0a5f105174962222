"""What a right-click finds in a message. Nothing is fetched."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.chat.intake.finding import pictures_in
from bot.chat.intake.sources import Sort
from bot.chat.intake.uploads import Uploads

CDN, ID = "https://cdn.discordapp.com", 123456789012345678
LINK = f"{CDN}/attachments/1/2/cat.png?ex=1&is=2&hm=3&"
PROXIED = "https://images-ext-1.discordapp.net/external/a/https/gifs.example/cat"
FILE = {"url": f"{CDN}/attachments/1/3/dog.mov", "filename": "dog.mov"}
address_of = Uploads(None, None, []).address_of


@pytest.fixture(autouse=True)
def _real_addresses(monkeypatch):
    monkeypatch.setattr("discord.Asset.BASE", CDN)


def found(**message):
    return [(str(address_of(each)), each.sort) for each in pictures_in(message, address_of)]


def embed(kind, *parts):
    return {"type": kind} | {
        part: {"url": f"https://gifs.example/{part}", "proxy_url": f"{PROXIED}.{part}"} for part in parts
    }


@pytest.mark.parametrize(
    ("number", "address", "sort"),
    [
        (1, f"{CDN}/stickers/{ID}.png", Sort.STICKER),
        (2, f"{CDN}/stickers/{ID}.png", Sort.STICKER),
        (3, f"{CDN}/stickers/{ID}.json", Sort.LOTTIE),
        (4, f"https://media.discordapp.net/stickers/{ID}.gif", Sort.STICKER),
    ],
)
def test_each_format_of_sticker_has_its_address(number, address, sort):
    assert found(sticker_items=[{"id": str(ID), "name": "hi", "format_type": number}]) == [(address, sort)]


def test_emoji_count_once_each_and_only_where_there_is_no_other_picture():
    content = f"<:one:{ID}> <a:two:{ID + 1}> <:one:{ID}> :three:"

    assert found(content=content) == [
        (f"{CDN}/emojis/{ID}.png", Sort.EMOJI),
        (f"{CDN}/emojis/{ID + 1}.webp?animated=true", Sort.EMOJI),
    ]
    assert found(content=content, attachments=[FILE]) == [(FILE["url"], Sort.FILE)]


def test_the_gif_pickers_embed_gives_its_video_and_a_players_embed_its_picture():
    player = embed("video", "thumbnail") | {"video": {"url": "https://player.example/embed"}}

    assert found(embeds=[embed("gifv", "thumbnail", "video")]) == [(f"{PROXIED}.video", Sort.GIFV)]
    assert found(embeds=[player]) == [(f"{PROXIED}.thumbnail", Sort.FILE)]


def test_a_link_is_one_picture_with_its_embed_which_has_the_fresher_signature():
    fresh = LINK.replace("ex=1", "ex=9")

    assert found(content=f"see <{LINK}>") == [(LINK, Sort.LINK)]
    assert found(content=LINK, embeds=[{"thumbnail": {"url": fresh}}]) == [(fresh, Sort.FILE)]
    assert pictures_in({"content": f"||{LINK}||"}, address_of)[0].spoiler


def test_pictures_from_two_sites_are_two_even_if_their_names_are_the_same():
    copies = [{"url": f"https://{site}.example/image.png", "proxy_url": f"{PROXIED}{site}"} for site in "ab"]

    assert len(found(embeds=[{"image": copy} for copy in copies])) == 2


PIECES = [
    "https://",
    "cdn.discordapp.com",
    ".example",
    "@",
    ":",
    "[",
    "\\",
    "/attachments/1/2/",
    "a.png",
    "%",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=6), st.text(max_size=4))
def test_no_text_leads_anywhere_but_to_discord(host, name):
    content = f"https://{''.join(host)}/attachments/1/2/{name}.png"

    assert {address_of(each).host for each in pictures_in({"content": content}, address_of)} <= {
        "cdn.discordapp.com"
    }
