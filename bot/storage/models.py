"""The tables. A change here needs a migration. Times are seconds since the Unix epoch."""

from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, BigInteger, Double, Enum, ForeignKey, Index, MetaData
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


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


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.QUEUED, State.RUNNING)


class Job(Base):
    """One request to the engine. Whether its owner has seen the outcome is a fact of its `reply`."""

    __tablename__ = "jobs"
    __table_args__ = (Index("ix_jobs_state", "state", "id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    settings: Mapped[dict[str, Any]] = mapped_column(JSON)
    style_label: Mapped[str | None]  # the preset's title and artist as they were; None for an uploaded style
    owner_id: Mapped[int] = mapped_column(BigInteger, index=True)
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id", ondelete="SET NULL"), index=True)
    private: Mapped[bool]
    spoiler: Mapped[bool]
    state: Mapped[State] = mapped_column(
        Enum(State, native_enum=False, length=16, values_callable=lambda _: [s.value for s in State])
    )
    crashes: Mapped[int] = mapped_column(default=0)  # engines that died while rendering it
    error: Mapped[str | None]
    seconds: Mapped[float | None]  # of the engine's time
    created_at: Mapped[float]
    finished_at: Mapped[float | None]

    files: Mapped[list["JobFile"]] = relationship(lazy="raise", cascade="all, delete-orphan")
    reply: Mapped["Reply"] = relationship(lazy="raise", cascade="all, delete-orphan")

    @property
    def inputs(self) -> list["JobFile"]:
        return [file for file in self.files if not file.is_output]

    @property
    def outputs(self) -> list["JobFile"]:
        return [file for file in self.files if file.is_output]


class JobFile(Base):
    __tablename__ = "job_files"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    is_output: Mapped[bool] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)  # its role, such as "photo"; never a user's text
    digest: Mapped[str] = mapped_column(index=True)
    extension: Mapped[str | None]  # of outputs only: an upload's own is not to be trusted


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
