"""Add challenges, the gallery's thumbnails and filters, and what Paint mine like this needs."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# The first release could give a deleted job's id to a later job.
ITS_JOB = "jobs.id = posts.job_id AND jobs.owner_id = posts.owner_id AND jobs.created_at <= posts.created_at"


def upgrade() -> None:
    _add_tables()
    _add_columns()
    _describe_posts()
    own_likes = "FROM likes JOIN posts ON id = post_id AND owner_id = user_id"
    op.execute(f"UPDATE posts SET score = score - 1 WHERE id IN (SELECT id {own_likes})")
    op.execute(f"DELETE FROM likes WHERE (post_id, user_id) IN (SELECT post_id, user_id {own_likes})")


def _add_tables() -> None:
    op.create_table(
        "challenges",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("guild_id", sa.BigInteger, nullable=False, index=True),
        sa.Column("channel_id", sa.BigInteger, nullable=False),
        sa.Column("message_id", sa.BigInteger, nullable=False),
        sa.Column("theme", sa.String),
        sa.Column("style", sa.String),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("ends_at", sa.Double, nullable=False),
        sa.Column("closed", sa.Boolean, nullable=False),
        sa.Column("unshown", sa.Integer, nullable=False, index=True),
        sa.Column("winners_id", sa.BigInteger),
        sa.Column("winners_due", sa.Boolean, nullable=False),
        sa.Column("upload_until", sa.Double, nullable=False),
        sa.Column("spoiler", sa.Boolean, nullable=False),
        sa.Column("adult", sa.Boolean, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_challenges_open", "challenges", ["guild_id"], unique=True, sqlite_where=sa.text("NOT closed")
    )
    op.create_table(
        "post_thumbnails",
        sa.Column("post_id", sa.Integer, sa.ForeignKey("posts.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("digest", sa.String, nullable=False, index=True),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("extension", sa.String),
    )


def _add_columns() -> None:
    for table in ("posts", "takedowns"):
        op.add_column(table, sa.Column("challenge_id", sa.Integer))
    op.add_column("posts", sa.Column("style", sa.String))
    op.add_column("posts", sa.Column("settings", sa.JSON))
    op.add_column("posts", sa.Column("place", sa.Integer))
    op.add_column("posts", sa.Column("final_score", sa.Integer))
    op.create_index("ix_posts_recent", "posts", ["guild_id", "is_preset", "created_at"])
    op.create_index("ix_posts_style", "posts", ["guild_id", "is_preset", "style", "score", "id"])
    op.create_index("ix_posts_message_id", "posts", ["message_id"])
    op.create_index("ix_posts_entry", "posts", ["challenge_id", "owner_id"])


def _describe_posts() -> None:
    """Give each shared picture its style, and while its job is stored, that job's thumbnail and settings."""
    op.execute("UPDATE posts SET style = json_extract(credits, '$[0].ref') WHERE NOT is_preset")
    op.execute(
        f"""INSERT INTO post_thumbnails (post_id, digest, size, extension)
        SELECT posts.id, file.digest, file.size, file.extension FROM posts JOIN jobs ON {ITS_JOB}
        JOIN job_files file ON file.job_id = jobs.id AND file.is_output AND file.name = 'thumbnail'"""
    )
    # Only if each of its styles is built in, or shared in its server.
    op.execute(
        f"""UPDATE posts
        SET settings = (SELECT settings FROM jobs WHERE {ITS_JOB} AND kind IN ('stylize', 'enlarge'))
        WHERE NOT is_preset AND NOT EXISTS (
            SELECT 1 FROM json_each(posts.credits)
            WHERE json_extract(value, '$.artist') IS NULL AND NOT EXISTS (
                SELECT 1 FROM posts shared WHERE +shared.guild_id = posts.guild_id
                AND shared.preset_id = CAST(substr(json_extract(value, '$.ref'), 4) AS INTEGER)
            )
        )"""
    )
