"""Where a picture or a clip can be downloaded from."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from yarl import URL

MEDIA_PROXY = URL("https://media.discordapp.net")
SPOILER_FLAG = 1 << 3
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".webm")
PICTURE_SUFFIXES = (
    *(".png", ".apng", ".jpg", ".jpeg", ".webp", ".gif"),
    *(".heic", ".heif", ".jxl", ".avif", ".tif", ".tiff", ".bmp"),
)


class Sort(StrEnum):
    """What a file is in Discord. Each is one letter, since a button's id may hold ten."""

    FILE = "f"
    LINK = "l"  # to an attachment, as a member pasted it
    GIFV = "g"  # a video that the GIF picker plays as if it were a GIF
    EMOJI = "e"
    STICKER = "s"
    LOTTIE = "v"  # a sticker that is a vector animation


@dataclass(frozen=True)
class Source:
    """A file on Discord. Apart from `urls`, it has only what Discord says, which may be missing or wrong."""

    urls: tuple[str, ...]  # the same picture at each
    filename: str
    size: int | None = None
    content_type: str = ""
    width: int | None = None
    height: int | None = None
    spoiler: bool = False
    sort: Sort = Sort.FILE

    @classmethod
    def of(cls, media: Mapping[str, Any]) -> Self:
        """Read the JSON of an attachment, an embed's picture or a component's."""
        name = media.get("filename") or URL(media["url"]).name or "picture"
        flagged = "filename" in media and (media.get("flags") or 0) & SPOILER_FLAG
        return cls(
            tuple(filter(None, (media["url"], media.get("proxy_url")))),
            name,
            media.get("size"),
            (media.get("content_type") or "").partition(";")[0],
            media.get("width"),
            media.get("height"),
            bool(media.get("spoiler") or flagged or name.startswith("SPOILER_")),
        )

    @property
    def seems_a_video(self) -> bool:
        return self.content_type.startswith("video/") or self.filename.lower().endswith(VIDEO_SUFFIXES)

    @property
    def seems_a_picture(self) -> bool:
        """Whether its type or its name is that of a picture or a clip."""
        named = self.filename.lower().endswith(PICTURE_SUFFIXES)
        return self.content_type.startswith("image/") or named or self.seems_a_video
