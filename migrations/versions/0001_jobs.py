"""Jobs, their files and their replies."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("style_label", sa.String),
        sa.Column("owner_id", sa.BigInteger, nullable=False, index=True),
        sa.Column("parent_id", sa.Integer, sa.ForeignKey("jobs.id", ondelete="SET NULL"), index=True),
        sa.Column("private", sa.Boolean, nullable=False),
        sa.Column("spoiler", sa.Boolean, nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("crashes", sa.Integer, nullable=False),
        sa.Column("error", sa.String),
        sa.Column("seconds", sa.Double),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("finished_at", sa.Double),
        sa.Index("ix_jobs_state", "state", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "job_files",
        sa.Column("job_id", sa.Integer, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("is_output", sa.Boolean, primary_key=True),
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("digest", sa.String, nullable=False, index=True),
        sa.Column("extension", sa.String),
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
    )
