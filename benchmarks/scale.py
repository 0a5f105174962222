"""The real bot's answers from a large database: `python -m benchmarks.scale`."""

import asyncio
import json
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from bot.jobs.kinds import StyleFile, pack
from bot.jobs.limits import Limits
from bot.jobs.queue import Queue
from bot.storage.database import open_database
from bot.storage.files import FileStore
from nst_engine import Settings
from nst_engine.spec.requests import Encoded
from tests.bot.conftest import store
from tests.end_to_end.steps import answer, turn
from tests.host import hosting
from tests.pictures import sample, saved

JOBS, PRESETS, MEMBERS, PICTURE_POSTS, SERVERS, IN_LINE = 1_000_000, 100_000, 20_000, 100_000, 100, 200
SHARED = PRESETS // 4
POSTS, ENTRIES = PICTURE_POSTS + SHARED, 1000
SECONDS_APART = 600  # so that the posts span over two years
VIEWS = [{"view": view} for view in ("week", "month", "top", "new", "presets")]
VIEWS += [{"view": view, "style": "great-wave"} for view in ("week", "top", "new")]
TIMES = 100

# The member who is timed has one job in 200, and 50 presets. Their server has a fifth of all posts.
FILLING = {
    JOBS: [
        """INTO jobs (id, kind, settings, credits, aspect, owner_id, private, spoiler, adult, state,
            cost, expected, turn, passes, crashes, seconds, created_at, finished_at)
        SELECT i, 'stylize', :settings, '[{}]', 0.7, iif(i % 200, i % :members + 1, :member), 0, 0, 0, 'done',
            7, 9, i, 0, 0, 9, :now, :now""",
        """INTO replies (job_id, channel_id, message_id, token_expires_at, size_limit, needs_token, pending,
            mentioned)
        SELECT i, 1, i, 0, 1, 0, 0, 0""",
        *(
            f"""INTO job_files (job_id, is_output, name, digest, size, extension)
            SELECT i, {name in ("picture", "thumbnail")}, '{name}', {digest}, 1000, 'webp'"""
            for name, digest in {
                "photo": "printf('%064x', i)",
                "style1": "printf('%064x', i % 12)",
                "picture": "printf('1%063x', i)",
                "thumbnail": ":thumbnail",
            }.items()
        ),
    ],
    PRESETS: [
        """INTO presets (id, owner_id, name, key, settings, spoiler, adult, created_at)
        SELECT i, iif(i % 2000, i % :members + 1, :member), 'Style ' || i, 'style' || i, '{}', 0, 0, :now"""
    ],
    POSTS: [
        f"""INTO posts (owner_id, guild_id, channel_id, message_id, is_preset, preset_id, copyable, credits,
            spoiler, adult, score, created_at, digest, size, extension, style, challenge_id)
        SELECT 1, iif(i % 5, i % {SERVERS} + 1, :server), 1, i, i <= {SHARED}, iif(i <= {SHARED}, i, NULL),
            0, '[{{"name": "Style"}}]', 0, 0, i * 7919 % 101, :now - ({POSTS} - i) * {SECONDS_APART},
            :picture, 1000, 'webp', iif(i % 7, 'starry-night', 'great-wave'),
            iif(i % 5 OR i < {POSTS - 5 * ENTRIES}, NULL, 1)""",
        "INTO post_thumbnails (post_id, digest, size, extension) SELECT i, :thumbnail, 1000, 'webp'",
    ],
    1: [
        """INTO challenges (id, guild_id, channel_id, message_id, theme, created_at, ends_at, closed, unshown,
            winners_due, upload_until, spoiler, adult)
        SELECT 1, :server, 1, 1, 'Pets', :now, :now + 86400, 0, 0, 0, 0, 0, 0"""
    ],
}


async def fill(host: Any) -> None:
    host.data.mkdir()
    async with open_database(host.data / "impasto.db") as database:
        files = FileStore(host.data / "files", database)
        thumbnail, picture = [
            await store(files, saved(sample(size), "WEBP")) for size in ((256, 171), (1024, 683))
        ]
    values = {
        "settings": json.dumps(pack(Settings(size=512), [StyleFile(Encoded(b"", "png"))])[0]),
        "members": MEMBERS,
        "member": host.discord.user("alice").id,
        "server": host.discord.guild_id,
        "now": time.time(),
        "thumbnail": thumbnail.digest,
        "picture": picture.digest,
    }
    with closing(sqlite3.connect(host.data / "impasto.db")) as connection, connection:
        for count, statements in FILLING.items():
            numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})"
            for statement in statements:
                connection.execute(f"{numbers} INSERT {statement} FROM n", values)


async def main() -> None:
    timings: defaultdict[str, list[float]] = defaultdict(list)

    async def timed(name: str, step: Any) -> Any:
        started = time.perf_counter()
        outcome = await step
        timings[name].append(time.perf_counter() - started)
        return outcome

    with tempfile.TemporaryDirectory() as folder:
        async with hosting(Path(folder)) as host:
            await fill(host)
            await host.start()
            await host.logs("The engine is ready")
            alice = host.discord.user("alice")
            for number in range(TIMES):
                typed = ["", "sty", "style 12", "no such thing", "gogh"][number % 5]
                await timed("Autocomplete", alice.autocomplete("stylize", preset=typed))
                page = await timed("`/history`", answer(alice, "history"))
                await timed("`/history`, next page", turn(alice, page, "Older"))
                page = await timed("`/gallery`", answer(alice, "gallery", **VIEWS[number % len(VIEWS)]))
                await timed("`/gallery`, next page", turn(alice, page, "Next"))
                await timed("`/challenge status`", answer(alice, "challenge status"))
        host.query(f"UPDATE jobs SET state = 'queued', finished_at = NULL WHERE id > {JOBS - IN_LINE}")
        async with open_database(host.data / "impasto.db") as database:
            queue = Queue(database, FileStore(host.data / "files", database), Limits(30, 1000))
            for _ in range(TIMES):
                assert await timed("Taking the next job", queue.claim())
    print("| Step | Median, ms | 95th percentile, ms |\n|---|---|---|")
    for name, seconds in timings.items():
        median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
        print(f"| {name} | {median * 1000:.0f} | {slow * 1000:.0f} |")


if __name__ == "__main__":
    asyncio.run(main())
