"""What members have made public: posts, their likes, and reports of them."""

import time
from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, select, true, update

from bot.errors import Refusal
from bot.storage.database import Database
from bot.storage.files import FileStore, check_sources
from bot.storage.models import Challenge, HoldsFile, Like, Post, PostThumbnail, Preset, Report, Takedown
from bot.studio.catalog import id_in, visible_to
from bot.studio.challenges import check_open
from bot.studio.deleting import Deleter, takedown_of
from bot.studio.requester import Erasures, Requester
from bot.studio.servers import check_moderator
from bot.studio.shelves import GalleryView, Shelf
from nst_engine.spec.requests import Encoded

GONE = "That has been taken down, or belongs somewhere else."
DELETED_MEANWHILE = "It was deleted or taken down while it was being posted."


class Gallery:
    """Stores posts, with their likes and reports."""

    def __init__(self, database: Database, files: FileStore, deleter: Deleter, erasures: Erasures) -> None:
        self._deleter = deleter
        self._erasures = erasures
        self._database = database
        self._files = files

    async def get(self, requester: Requester, post_id: int, to_show: bool = True) -> Post:
        """Return one of this server's posts, or outside servers, of this chat's."""
        place = visible_to(requester) if to_show else Post.guild_id == requester.guild_id
        if not requester.guild_id:
            place = Post.channel_id == requester.channel_id
        if not (found := await self.where(Post.id == post_id, place)):
            raise Refusal(GONE)
        return found[0]

    async def where(self, *conditions: ColumnElement[bool]) -> Sequence[Post]:
        async with self._database.read() as session:
            return (await session.scalars(select(Post).where(*conditions))).all()

    async def twin_of(self, post: Post) -> Post | None:
        """Find an earlier post of the same thing in the same place. An entry is no twin of a share."""
        same = Post.preset_id == post.preset_id if post.is_preset else Post.job_id == post.job_id
        place = Post.guild_id == post.guild_id if post.guild_id else Post.channel_id == post.channel_id
        return next(iter(await self.where(same, place, Post.challenge_id == post.challenge_id)), None)

    async def shared_presets(self, owner_id: int) -> set[int | None]:
        return {
            post.preset_id
            for post in await self.where(Post.owner_id == owner_id, Post.preset_id.is_not(None))
        }

    async def page(self, requester: Requester, shelf: Shelf, start: int, count: int) -> Sequence[Post]:
        """Return `count` of a shelf's posts, from the one at `start`."""
        if shelf.view is GalleryView.REPORTED:
            check_moderator(requester)
        async with self._database.read() as session:
            return (await session.scalars(shelf.select(requester).offset(start).limit(count))).all()

    async def thumbnail(self, post: Post) -> bytes | None:
        """Return a post's thumbnail, or its picture if it has none, or None if the file is missing."""
        async with self._database.read() as session:
            row = await session.get(PostThumbnail, post.id)
        return await self._files.find(row or post)

    async def add(
        self,
        requester: Requester,
        post: Post,
        picture: Encoded,
        source: HoldsFile,
        thumbnail: HoldsFile | None = None,
    ) -> None:
        """Store a post as `sending`. `source` and `thumbnail` are files of its job or preset."""
        post.created_at, post.sending = time.time(), True
        async with self._files.holding([(post, picture)]), self._database.write() as session:
            self._erasures.check(requester)
            await check_sources(session, [source])
            if post.challenge_id:
                check_open(await session.get(Challenge, post.challenge_id))
            session.add(post)
            if thumbnail:
                await session.flush()
                same_file = {name: getattr(thumbnail, name) for name in ("digest", "size", "extension")}
                session.add(PostThumbnail(post_id=post.id, **same_file))

    async def finish(self, post: Post) -> Sequence[Takedown]:
        """Record that a post is sent. An entry replaces its owner's last one, which stands until now."""
        async with self._deleter.transaction() as deletion:
            if not (stored := await deletion.session.get(Post, post.id)):
                raise Refusal(DELETED_MEANWHILE)
            if post.challenge_id:
                check_open(await deletion.session.get(Challenge, post.challenge_id))
                own = Post.challenge_id == post.challenge_id, Post.owner_id == post.owner_id
                await deletion.posts(*own, ~Post.sending)
            stored.sending, stored.token = False, None
        post.sending, post.token = False, None
        return deletion.takedowns

    async def amend(self, post: Post, **values: object) -> bool:
        """Change a post, and return whether it still exists."""
        async with self._database.write() as session:
            changed = update(Post).where(Post.id == post.id).values(**values).returning(Post.id)
            exists = bool(await session.scalar(changed))
        for name, value in values.items():
            setattr(post, name, value)
        return exists

    async def check_copy(self, requester: Requester, ref: str) -> None:
        """Raise `Refusal` unless another member's preset is shared here with copies allowed."""
        if not await self.where(visible_to(requester), Post.preset_id == id_in(ref), Post.copyable == true()):
            raise Refusal("That style is another member's preset, and they do not allow copies of it here.")

    async def like(self, requester: Requester, post_id: int) -> tuple[Post, bool]:
        """Like a post, or take the like back. Returns whether the member now likes it."""
        await self.get(requester, post_id)
        async with self._database.write() as session:
            self._erasures.check(requester)
            if not (post := await session.get(Post, post_id)) or post.is_preset:
                raise Refusal(GONE)
            if post.owner_id == requester.user_id:
                raise Refusal("That is your own picture. Only other members' likes count.")
            challenge = await session.get(Challenge, post.challenge_id) if post.challenge_id else None
            if challenge and challenge.is_over and not challenge.closed:
                raise Refusal("The challenge has just ended, and its likes are being counted.")
            if earlier := await session.get(Like, (post_id, requester.user_id)):
                await session.delete(earlier)
            else:
                session.add(Like(post_id=post_id, user_id=requester.user_id))
            post.score += -1 if earlier else 1
        return post, not earlier

    async def report(self, requester: Requester, post: Post) -> bool:
        """Store a report, and return whether to tell the moderators: once, until they dismiss them."""
        async with self._database.write() as session:
            self._erasures.check(requester)
            if not await session.get(Post, post.id):
                raise Refusal(GONE)
            reports = (await session.scalars(select(Report).where(Report.post_id == post.id))).all()
            if any(report.user_id == requester.user_id for report in reports):
                return False
            session.add(Report(post_id=post.id, user_id=requester.user_id))
        return all(report.dismissed for report in reports)

    async def dismiss(self, requester: Requester, post: Post) -> None:
        check_moderator(requester)
        async with self._database.write() as session:
            await session.execute(update(Report).where(Report.post_id == post.id).values(dismissed=True))

    async def remove(self, requester: Requester, post: Post) -> Sequence[Takedown]:
        if post.owner_id != requester.user_id:
            check_moderator(requester)
        return await self.discard(post)

    async def discard(self, post: Post) -> Sequence[Takedown]:
        return await self._deleter.posts(Post.id == post.id)

    async def discard_shown_in(self, message_ids: Collection[int]) -> Sequence[Takedown]:
        """Delete the posts, if there are any, whose messages someone has deleted in Discord."""
        if not await self.where(shown := Post.message_id.in_(message_ids)):
            return []
        return await self._deleter.posts(shown)

    async def abandon(self, post: Post, refused: bool) -> Sequence[Takedown]:
        """Delete a post that could not be finished, and its message even if its row has gone already.

        If Discord `refused` it, there is no message but one whose id is known.
        """
        async with self._deleter.transaction() as deletion:
            await deletion.rows_of_posts(Post.id == post.id)
            deletion.removed.digests.add(post.digest)
            if post.message_id or not (refused or post.token):
                deletion.take_down(takedown_of(post))
        return deletion.takedowns

    async def withdraw(self, preset: Preset, guild_id: int | None) -> Sequence[Takedown]:
        """Delete a preset's posts in one server, or in all."""
        place = Post.guild_id == guild_id if guild_id else true()
        if not await self.where(Post.preset_id == preset.id, place):
            raise Refusal(t"{preset.name:name} is not shared here.")
        return await self._deleter.posts(Post.preset_id == preset.id, place)
