"""The database's tables. A change here needs a migration. Times are seconds since the Unix epoch."""

import time
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, TypedDict

from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    Enum,
    ForeignKey,
    Index,
    MetaData,
    UniqueConstraint,
    false,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from bot.storage.labels import Labels


class Base(DeclarativeBase):
    type_annotation_map = {float: Double}  # noqa: RUF012
    # SQLite alters a table by rebuilding it, for which Alembic needs every constraint to have a name.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )


def _lasting_id(table: str) -> Mapped[int]:
    """Declare an id that is never used twice, even after a restore, since old buttons still hold it.

    It is the milliseconds since 2025, or the next number if the clock has gone back.
    """
    now = "CAST((julianday('now') - julianday('2025-01-01')) * 86400000 AS INTEGER)"
    following = f"(SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = '{table}')"
    return mapped_column(primary_key=True, default=text(f"max({now}, {following})"))


class Labelled:
    """A row with labels. Only a job stores a home: a preset goes wherever its owner does."""

    spoiler: Mapped[bool]
    adult: Mapped[bool]

    @property
    def labels(self) -> Labels:
        return Labels(self.spoiler, self.adult, self.home_id if isinstance(self, Job) else None)

    @labels.setter
    def labels(self, labels: Labels) -> None:
        self.spoiler, self.adult = labels.spoiler, labels.adult
        if isinstance(self, Job):
            self.home_id = labels.home_id


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.QUEUED, State.RUNNING)


class Credit(TypedDict, total=False):
    """Where one of a picture's styles came from, as it was then. An uploaded style has no fields."""

    name: str
    ref: str  # see `bot.studio.catalog`
    artist: str  # of a built-in painting
    owner_id: int  # of a member's preset
    pictures: int  # how many of a job's styles it stands for, if not one
    background: bool  # it is the background's style, and comes after the others


def split_credits(credits: Sequence[Credit]) -> tuple[list[Credit], list[Credit]]:
    """Return the credits of a picture's main style, and those of its background's."""
    main = [credit for credit in credits if not credit.get("background")]
    return main, list(credits[len(main) :])


def is_borrowed(credit: Credit, user_id: int) -> bool:
    """Return whether the credit is for another member's preset."""
    return credit.get("owner_id", user_id) != user_id


class Job(Labelled, Base):
    """One request to the engine. Whether its owner has seen the outcome is a fact of its `reply`."""

    __tablename__ = "jobs"
    __table_args__ = (Index("ix_jobs_state", "state", "turn"), {"sqlite_autoincrement": True})

    id: Mapped[int] = _lasting_id("jobs")
    kind: Mapped[str]
    settings: Mapped[dict[str, Any]] = mapped_column(JSON)
    credits: Mapped[list[Credit]] = mapped_column(JSON)
    aspect: Mapped[float]  # the picture's short side over its long one
    owner_id: Mapped[int] = mapped_column(BigInteger, index=True)
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id", ondelete="SET NULL"), index=True)
    private: Mapped[bool]
    home_id: Mapped[int | None] = mapped_column(BigInteger)
    state: Mapped[State] = mapped_column(
        Enum(State, native_enum=False, length=16, values_callable=lambda _: [s.value for s in State])
    )
    cost: Mapped[float]  # in plain steps
    expected: Mapped[float]  # seconds of the engine's time, as forecast when it was queued
    turn: Mapped[float]  # the lowest goes first
    passes: Mapped[bool]  # a long job gives way to it
    crashes: Mapped[int] = mapped_column(default=0)  # engines that died while rendering it
    error: Mapped[str | None]
    seconds: Mapped[float | None]  # of the engine's time
    created_at: Mapped[float]
    finished_at: Mapped[float | None] = mapped_column(index=True)

    files: Mapped[list[JobFile]] = relationship(lazy="raise", cascade="all, delete-orphan")
    reply: Mapped[Reply] = relationship(lazy="raise", cascade="all, delete-orphan")

    @property
    def inputs(self) -> dict[str, JobFile]:
        return {file.name: file for file in self.files if not file.is_output}

    @property
    def outputs(self) -> dict[str, JobFile]:
        return {file.name: file for file in self.files if file.is_output}

    @property
    def borrowed(self) -> list[Credit]:
        """The presets of other members that it was painted with."""
        return [credit for credit in self.credits if is_borrowed(credit, self.owner_id)]


class HoldsFile:
    """A row that refers to a file, which stays on the disk for as long as any row does."""

    digest: Mapped[str] = mapped_column(index=True)
    size: Mapped[int]  # in bytes
    extension: Mapped[str | None]  # None for an upload that release 0.2 kept as sent, with its metadata


class JobFile(HoldsFile, Base):
    """One of a job's inputs or outputs."""

    __tablename__ = "job_files"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    is_output: Mapped[bool] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)  # its role, such as "photo"; never a user's text


class Reply(Base):
    """The message that shows a job, and all that is needed to edit it after a restart."""

    __tablename__ = "replies"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    guild_id: Mapped[int | None] = mapped_column(BigInteger)
    channel_id: Mapped[int] = mapped_column(BigInteger)
    message_id: Mapped[int] = mapped_column(BigInteger, unique=True)
    token: Mapped[str | None]  # a secret, erased once it is dead or no longer needed
    token_expires_at: Mapped[float]
    size_limit: Mapped[int]  # bytes per file, with the token
    needs_token: Mapped[bool]  # the message is private, or in a channel that the bot cannot reach
    pending: Mapped[bool] = mapped_column(default=True, index=True)  # there is more to show, and a way to
    delivered_at: Mapped[float | None]  # when the job's outcome reached the message
    mentioned: Mapped[bool] = mapped_column(default=False)  # its owner was told that it is ready


class DailyUsage(Base):
    """A member's engine time in one server on one day. It outlasts the jobs, so deleting them buys none."""

    __tablename__ = "usage"

    user_id: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    guild_id: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    day: Mapped[int] = mapped_column(primary_key=True)  # since the epoch
    seconds: Mapped[float]


class Preset(Labelled, Base):
    """A member's named style, with its settings."""

    __tablename__ = "presets"
    __table_args__ = (UniqueConstraint("owner_id", "key"), {"sqlite_autoincrement": True})

    id: Mapped[int] = _lasting_id("presets")
    owner_id: Mapped[int] = mapped_column(BigInteger)
    name: Mapped[str]
    key: Mapped[str | None]  # the name without case or spacing; None until saving over that name is confirmed
    settings: Mapped[dict[str, Any]] = mapped_column(JSON)
    swatch_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id", ondelete="SET NULL"), index=True)
    created_at: Mapped[float]

    files: Mapped[list[PresetFile]] = relationship(
        lazy="raise", cascade="all, delete-orphan", order_by="PresetFile.position"
    )


class PresetFile(HoldsFile, Base):
    """One of a preset's style pictures."""

    __tablename__ = "preset_files"

    preset_id: Mapped[int] = mapped_column(ForeignKey("presets.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    weight: Mapped[float]


class Choice(Base):
    """When a member last chose a preset of any kind, and whether it is their default."""

    __tablename__ = "choices"

    user_id: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    ref: Mapped[str] = mapped_column(primary_key=True)
    chosen_at: Mapped[float]
    is_default: Mapped[bool] = mapped_column(default=False)


class Post(HoldsFile, Labelled, Base):
    """A picture or a preset that its owner has made public in one place."""

    __tablename__ = "posts"
    __table_args__ = (
        Index("ix_posts_newest", "guild_id", "is_preset", "id"),
        Index("ix_posts_top", "guild_id", "is_preset", "score", "id"),
        Index("ix_posts_recent", "guild_id", "is_preset", "created_at"),
        Index("ix_posts_style", "guild_id", "is_preset", "style", "score", "id"),
        Index("ix_posts_entry", "challenge_id", "owner_id"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = _lasting_id("posts")
    owner_id: Mapped[int] = mapped_column(BigInteger, index=True)
    guild_id: Mapped[int | None] = mapped_column(BigInteger)
    channel_id: Mapped[int] = mapped_column(BigInteger)
    message_id: Mapped[int | None] = mapped_column(BigInteger, index=True)  # None until it is sent
    sending: Mapped[bool] = mapped_column(server_default=false(), default=False)  # its picture is on its way
    token: Mapped[str | None]  # a secret, kept while it is being sent to a channel that the bot cannot reach
    is_preset: Mapped[bool]
    job_id: Mapped[int | None] = mapped_column(index=True)  # no foreign key, since it outlasts the job
    preset_id: Mapped[int | None] = mapped_column(ForeignKey("presets.id", ondelete="CASCADE"), index=True)
    copyable: Mapped[bool] = mapped_column(default=False)
    credits: Mapped[list[Credit]] = mapped_column(JSON)
    score: Mapped[int] = mapped_column(default=0)  # a picture's likes, or a preset's uses by other members
    created_at: Mapped[float]
    style: Mapped[str | None]  # the ref of a picture's first style
    # Its job's settings, if it offers Paint mine like this.
    settings: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    challenge_id: Mapped[int | None]  # set if it is an entry
    place: Mapped[int | None]  # 1 to 3, for as long as it is among its challenge's winners
    final_score: Mapped[int | None]  # a winner's likes at closing time


class PostThumbnail(HoldsFile, Base):
    """A small still of a post's picture without its photo, for the gallery's grid."""

    __tablename__ = "post_thumbnails"

    post_id: Mapped[int] = mapped_column(ForeignKey("posts.id", ondelete="CASCADE"), primary_key=True)


class Challenge(Labelled, Base):
    """A server's contest. Its entries are posts, and it has two messages: its card, and the winners'."""

    __tablename__ = "challenges"
    __table_args__ = (
        Index("ix_challenges_open", "guild_id", unique=True, sqlite_where=text("NOT closed")),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = _lasting_id("challenges")
    guild_id: Mapped[int] = mapped_column(BigInteger, index=True)
    channel_id: Mapped[int] = mapped_column(BigInteger)
    message_id: Mapped[int] = mapped_column(BigInteger)  # its card
    theme: Mapped[str | None]
    style: Mapped[str | None]  # the ref of the style that every entry must have
    created_at: Mapped[float]
    ends_at: Mapped[float]
    closed: Mapped[bool] = mapped_column(default=False)  # its winners have their places
    unshown: Mapped[int] = mapped_column(default=1, index=True)  # changes that its messages have yet to show
    winners_id: Mapped[int | None] = mapped_column(BigInteger)  # the latest message that was sent for them
    winners_due: Mapped[bool] = mapped_column(default=False)  # a new message is to be sent for them
    upload_until: Mapped[float] = mapped_column(default=0)  # until when an upload of their picture may land

    @property
    def is_over(self) -> bool:
        """Whether it takes no more entries, even if it has yet to be `closed`."""
        return self.closed or self.ends_at <= time.time()


class Takedown(Base):
    """A message that is still to be deleted. It is stored in the transaction that deletes what it shows."""

    __tablename__ = "takedowns"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    guild_id: Mapped[int | None] = mapped_column(BigInteger)
    channel_id: Mapped[int] = mapped_column(BigInteger)
    message_id: Mapped[int | None] = mapped_column(BigInteger)  # None if Discord had yet to tell it
    post_id: Mapped[int | None]  # set if the message is a post's
    token: Mapped[str | None]  # a secret
    token_expires_at: Mapped[float] = mapped_column(default=0)
    needs_token: Mapped[bool] = mapped_column(default=False)  # the message is private
    challenge_id: Mapped[int | None]  # set if the message shows its winners, and need only be drawn again


class Like(Base):
    """One member's like of another's picture."""

    __tablename__ = "likes"

    post_id: Mapped[int] = mapped_column(ForeignKey("posts.id", ondelete="CASCADE"), primary_key=True)
    user_id: Mapped[int] = mapped_column(BigInteger, primary_key=True, index=True)


class Report(Base):
    """One member's report of a post to the moderators."""

    __tablename__ = "reports"

    post_id: Mapped[int] = mapped_column(ForeignKey("posts.id", ondelete="CASCADE"), primary_key=True)
    user_id: Mapped[int] = mapped_column(BigInteger, primary_key=True, index=True)
    dismissed: Mapped[bool] = mapped_column(default=False)


class Server(Base):
    """What a server's admins have set. One with no row has the defaults."""

    __tablename__ = "servers"

    id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    rules: Mapped[dict[str, Any]] = mapped_column(JSON)
