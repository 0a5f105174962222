"""Finding the pictures and clips in a message's JSON."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import discord
from yarl import URL

from bot.chat.intake.sources import MEDIA_PROXY, Sort, Source
from bot.config import DISCORD_CDN

EMOJI = re.compile(r"<a?:\w{1,32}:[0-9]{13,20}>")
ATTACHMENT_PATH = re.compile(r"/(?:ephemeral-)?attachments/[0-9]+/[0-9]+/")
ATTACHMENT_LINK = re.compile(rf"https?://[-\w.:]+{ATTACHMENT_PATH.pattern}[-\w.~%?=&+]+", re.ASCII)
STICKER_EXTENSIONS = {1: "png", 2: "png", 3: "json", 4: "gif"}  # by format: PNG, APNG, Lottie and GIF

type Message = Mapping[str, Any]


def pictures_in(message: Message, is_on_discord: Callable[[Source], object]) -> list[Source]:
    """Return a message's pictures, with those of any that it forwards, each once.

    Emoji count only where there is nothing else, since beside a picture they are a comment on it. If nothing
    can be painted, this returns what comes nearest, so that the member can be told what is wrong with it.
    """
    parts = [message, *(snapshot["message"] for snapshot in message.get("message_snapshots") or ())]
    shown = [source for part in parts for source in _shown(part)]
    linked = [source for part in parts for source in _links(part) if is_on_discord(source)]
    emoji = [source for part in parts for source in _emoji(part)]
    usable = [source for source in shown + linked if is_on_discord(source) and source.sort is not Sort.LOTTIE]
    files = [Source.of(attachment) for part in parts for attachment in part.get("attachments") or ()]
    return _each_once(usable or emoji) or (shown + files)[:1]


def _each_once(sources: list[Source]) -> list[Source]:
    """Drop repeats, such as a link and its embed. If any is a spoiler, so is the one that stays."""
    kept: dict[str, Source] = {}
    for source in sources:
        attachment = ATTACHMENT_PATH.search(source.urls[0])  # Its host and its signature may differ.
        key = attachment[0] if attachment else source.urls[0]
        kept[key] = _hidden_if(source.spoiler, kept.get(key, source))
    return list(kept.values())


def _shown(message: Message) -> Iterator[Source]:
    attachments = map(Source.of, message.get("attachments") or ())
    yield from (source for source in attachments if source.seems_a_picture)
    yield from map(_sticker, message.get("sticker_items") or ())
    for embed in message.get("embeds") or ():
        if source := _in_embed(embed):
            yield _hidden_if(_has_spoiler(message), source)
    yield from _in_components(message.get("components") or [], hidden=False)


def _in_embed(embed: Mapping[str, Any]) -> Source | None:
    """Return an embed's video if Discord has a copy, as it has of the GIF picker's, or else its picture."""
    video = embed.get("video") or {}
    if video.get("url") and video.get("proxy_url"):
        return replace(Source.of(video), sort=Sort.GIFV if embed.get("type") == "gifv" else Sort.FILE)
    pictures = (embed.get(part) or {} for part in ("image", "thumbnail"))
    return next((Source.of(picture) for picture in pictures if picture.get("url")), None)


def _in_components(node: Any, hidden: bool) -> Iterator[Source]:
    """Yield the pictures in nested components, any of which can be a spoiler."""
    if isinstance(node, list):
        for child in node:
            yield from _in_components(child, hidden)
    elif isinstance(node, dict):
        hidden = hidden or bool(node.get("spoiler"))
        for key, child in node.items():
            if key not in ("media", "file"):
                yield from _in_components(child, hidden)
            elif (source := Source.of(child)).seems_a_picture or (key == "media" and not source.content_type):
                yield _hidden_if(hidden, source)


def _sticker(item: Mapping[str, Any]) -> Source:
    extension, origin = STICKER_EXTENSIONS.get(item["format_type"], "png"), URL(discord.Asset.BASE)
    if extension == "gif" and origin == DISCORD_CDN:  # The CDN has every other format.
        origin = MEDIA_PROXY
    url = origin / "stickers" / f"{int(item['id'])}.{extension}"
    return Source((str(url),), item["name"], sort=Sort.LOTTIE if extension == "json" else Sort.STICKER)


def _emoji(message: Message) -> Iterator[Source]:
    for emoji in map(discord.PartialEmoji.from_str, EMOJI.findall(message.get("content") or "")):
        yield Source((emoji.url,), f":{emoji.name}:", spoiler=_has_spoiler(message), sort=Sort.EMOJI)


def _links(message: Message) -> Iterator[Source]:
    for link in ATTACHMENT_LINK.findall(message.get("content") or ""):
        with suppress(ValueError):  # A member typed it, so it may be no URL at all.
            if (source := Source.of({"url": link})).seems_a_picture:
                yield _hidden_if(_has_spoiler(message), replace(source, sort=Sort.LINK))


def _has_spoiler(message: Message) -> bool:
    return "||" in (message.get("content") or "")


def _hidden_if(hidden: bool, source: Source) -> Source:
    return replace(source, spoiler=source.spoiler or hidden)
