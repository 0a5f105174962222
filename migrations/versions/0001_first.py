"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "choices",
        sa.Column("user_id", sa.BigInteger, primary_key=True),
        sa.Column("ref", sa.String, primary_key=True),
        sa.Column("chosen_at", sa.Double, nullable=False),
        sa.Column("is_default", sa.Boolean, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("credits", sa.JSON, nullable=False),
        sa.Column("aspect", sa.Double, nullable=False),
        sa.Column("owner_id", sa.BigInteger, nullable=False, index=True),
        sa.Column("parent_id", sa.Integer, sa.ForeignKey("jobs.id", ondelete="SET NULL"), index=True),
        sa.Column("private", sa.Boolean, nullable=False),
        sa.Column("spoiler", sa.Boolean, nullable=False),
        sa.Column("adult", sa.Boolean, nullable=False),
        sa.Column("home_id", sa.BigInteger),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("cost", sa.Double, nullable=False),
        sa.Column("expected", sa.Double, nullable=False),
        sa.Column("turn", sa.Double, nullable=False),
        sa.Column("passes", sa.Boolean, nullable=False),
        sa.Column("crashes", sa.Integer, nullable=False),
        sa.Column("error", sa.String),
        sa.Column("seconds", sa.Double),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("finished_at", sa.Double, index=True),
        sa.Index("ix_jobs_state", "state", "turn"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "servers",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("rules", sa.JSON, nullable=False),
    )
    op.create_table(
        "usage",
        sa.Column("user_id", sa.BigInteger, primary_key=True),
        sa.Column("guild_id", sa.BigInteger, primary_key=True),
        sa.Column("day", sa.Integer, primary_key=True),
        sa.Column("seconds", sa.Double, nullable=False),
    )
    op.create_table(
        "job_files",
        sa.Column("job_id", sa.Integer, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("is_output", sa.Boolean, primary_key=True),
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("digest", sa.String, nullable=False, index=True),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("extension", sa.String),
    )
    op.create_table(
        "presets",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("owner_id", sa.BigInteger, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("key", sa.String),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("spoiler", sa.Boolean, nullable=False),
        sa.Column("adult", sa.Boolean, nullable=False),
        sa.Column("swatch_id", sa.Integer, sa.ForeignKey("jobs.id", ondelete="SET NULL"), index=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.UniqueConstraint("owner_id", "key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "replies",
        sa.Column("job_id", sa.Integer, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("guild_id", sa.BigInteger),
        sa.Column("channel_id", sa.BigInteger, nullable=False),
        sa.Column("message_id", sa.BigInteger, nullable=False, unique=True),
        sa.Column("token", sa.String),
        sa.Column("token_expires_at", sa.Double, nullable=False),
        sa.Column("size_limit", sa.Integer, nullable=False),
        sa.Column("needs_token", sa.Boolean, nullable=False),
        sa.Column("pending", sa.Boolean, nullable=False, index=True),
        sa.Column("delivered_at", sa.Double),
        sa.Column("mentioned", sa.Boolean, nullable=False),
    )
    op.create_table(
        "posts",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("owner_id", sa.BigInteger, nullable=False, index=True),
        sa.Column("guild_id", sa.BigInteger),
        sa.Column("channel_id", sa.BigInteger, nullable=False),
        sa.Column("message_id", sa.BigInteger),
        sa.Column("is_preset", sa.Boolean, nullable=False),
        sa.Column("job_id", sa.Integer, index=True),
        sa.Column("preset_id", sa.Integer, sa.ForeignKey("presets.id", ondelete="CASCADE"), index=True),
        sa.Column("copyable", sa.Boolean, nullable=False),
        sa.Column("credits", sa.JSON, nullable=False),
        sa.Column("spoiler", sa.Boolean, nullable=False),
        sa.Column("adult", sa.Boolean, nullable=False),
        sa.Column("score", sa.Integer, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("digest", sa.String, nullable=False, index=True),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("extension", sa.String),
        sa.Index("ix_posts_newest", "guild_id", "is_preset", "id"),
        sa.Index("ix_posts_top", "guild_id", "is_preset", "score", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "preset_files",
        sa.Column("preset_id", sa.Integer, sa.ForeignKey("presets.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("weight", sa.Double, nullable=False),
        sa.Column("digest", sa.String, nullable=False, index=True),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("extension", sa.String),
    )
    op.create_table(
        "likes",
        sa.Column("post_id", sa.Integer, sa.ForeignKey("posts.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("user_id", sa.BigInteger, primary_key=True, index=True),
    )
    op.create_table(
        "reports",
        sa.Column("post_id", sa.Integer, sa.ForeignKey("posts.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("user_id", sa.BigInteger, primary_key=True, index=True),
        sa.Column("dismissed", sa.Boolean, nullable=False),
    )
