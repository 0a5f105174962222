"""The lists of posts that `/gallery` can show."""

import time
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import Select, false, select, true

from bot.jobs.limits import DAY
from bot.storage.models import Post, Report
from bot.studio.catalog import visible_to
from bot.studio.requester import Requester


class GalleryView(StrEnum):
    """Which posts are listed, and in what order. The values are in buttons' ids."""

    WEEK = "week"
    MONTH = "month"
    TOP = "top"
    NEW = "new"
    PRESETS = "presets"
    REPORTED = "reported"


DAYS = {GalleryView.WEEK: 7, GalleryView.MONTH: 30}


@dataclass(frozen=True)
class Shelf:
    """A view of a server's posts. Its pictures can be narrowed to one style's, or one challenge's."""

    view: GalleryView
    style: str = ""  # a ref
    challenge_id: int = 0

    @property
    def holds_pictures(self) -> bool:
        return self.view not in (GalleryView.PRESETS, GalleryView.REPORTED)

    def select(self, requester: Requester) -> Select[Any]:
        """Select the posts that this member may see here, in order."""
        if self.view is GalleryView.REPORTED:
            reported = Post.id.in_(select(Report.post_id).where(~Report.dismissed))
            return select(Post).where(Post.guild_id == requester.guild_id, reported).order_by(Post.id.desc())
        kind = Post.is_preset == (false() if self.holds_pictures else true())
        query = select(Post).where(visible_to(requester), kind)
        if self.holds_pictures and self.style:
            query = query.where(Post.style == self.style)
        if self.challenge_id:
            query = query.where(Post.challenge_id == self.challenge_id)
        if self.view in DAYS:
            query = query.where(Post.created_at > time.time() - DAYS[self.view] * DAY)
        if self.view is not GalleryView.NEW:
            query = query.order_by(Post.score.desc())
        return query.order_by(Post.id.desc())
