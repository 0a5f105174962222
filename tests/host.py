"""A test's host, who runs `impasto serve`, reads its log, and can kill it."""

import asyncio
import os
import sqlite3
import sys
from contextlib import asynccontextmanager, closing, contextmanager, suppress

import psutil

from bot.storage.folder import PAUSED
from tests.standin import Discord

IMPASTO = (sys.executable, "-P", "-m", "bot")
# The same bot, but one that paints at 64 px, for tests that need many pictures.
IN_MINIATURE = (
    *(sys.executable, "-P", "-c"),
    "from bot.jobs.speed import Speed; Speed.size = lambda *_: 64; import bot.__main__",
)
# The same bot, but one whose drafts and swatches are 128 px. The other qualities keep their real sizes.
SMALL_DRAFTS = (
    *(sys.executable, "-P", "-c"),
    "from bot.jobs.speed import Speed; real = Speed.size;"
    "Speed.size = lambda self, quality: 128 if quality == 'draft' else real(self, quality);"
    "import bot.__main__",
)


def clean_environment(**settings):
    """Return an environment without the developer's own token and settings, for a test's bot."""
    inherited = {k: v for k, v in os.environ.items() if not k.upper().startswith(("DISCORD_", "IMPASTO_"))}
    return inherited | settings


async def eventually(condition, timeout=60):
    async with asyncio.timeout(timeout):
        while not (value := condition()):
            await asyncio.sleep(0.01)
    return value


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Host:
    def __init__(self, discord, folder):
        self.discord = discord
        self.folder = folder
        self.data = folder / "data"
        self.process = None
        self.program = IMPASTO
        self._log = folder / "bot.log"

    async def launch(self, *command, **settings):
        """Start the bot, or another command, pointed at the stand-in."""
        defaults = {
            "DISCORD_TOKEN": self.discord.token,
            "IMPASTO_DATA_DIR": str(self.data),
            "IMPASTO_DISCORD_API": self.discord.api_url,
            "IMPASTO_DISCORD_GATEWAY": self.discord.gateway_url,
            "IMPASTO_DEVICES": "cpu",
        }
        environment = clean_environment(**defaults | settings)
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            self.process = await asyncio.create_subprocess_exec(
                *self.program, *command or ["serve"], cwd=self.folder, env=environment, stdout=log, stderr=log
            )

    async def start(self, **settings):
        await self.launch(**settings)
        await self.discord.until_ready()

    async def start_paused(self, **settings):
        """Start the bot with no engine, which spares the seconds that loading one takes."""
        self.data.mkdir(exist_ok=True)
        (self.data / PAUSED).touch()
        await self.start(**settings)

    async def kill(self):
        with suppress(ProcessLookupError):
            self.process.kill()
        await self.process.wait()

    @property
    def log(self):
        """The log of the latest run."""
        return self._log.read_bytes()[self._log_start :].decode("utf-8", "replace")

    def stray_files(self):
        """Return the files that no row refers to, and those that a row refers to but are missing."""
        tables = ("job_files", "preset_files", "posts", "post_thumbnails")
        referred = self.query(" UNION ".join(f"SELECT digest FROM {table}" for table in tables))
        stored = {path.name for path in (self.data / "files").rglob("*") if path.is_file()}
        return stored ^ {digest for (digest,) in referred}

    def tables_naming(self, thing):
        """Return the tables in which any value holds this id or text."""
        tables = [name for (name,) in self.query("SELECT name FROM sqlite_master WHERE type = 'table'")]
        named = {name for name in tables if str(thing) in str(self.query(f"SELECT * FROM {name}"))}
        return named - {"sqlite_sequence"}

    async def logs(self, text, times=1):
        await eventually(lambda: self.log.count(text) >= times)

    def children(self, module=""):
        children = psutil.Process(self.process.pid).children()
        return [child for child in children if not has_ended(child) and module in " ".join(child.cmdline())]

    def engine_frozen(self):
        """Suspend the engine, so that the first job stays running and the rest in line, at no cost."""
        return self.frozen("engines")

    @contextmanager
    def frozen(self, module):
        """Suspend the child process that runs this module."""
        (child,) = self.children(module)
        child.suspend()
        try:
            yield
        finally:
            with suppress(psutil.NoSuchProcess):
                child.resume()

    def engine_rests(self):
        """Return whether the engine is idle. After a freeze it is busy until it hears what was cancelled."""
        for engine in self.children("engines"):
            for thread in engine.threads():
                with suppress(psutil.NoSuchProcess):  # Only Linux tells of a thread as of a process.
                    if psutil.Process(thread.id).status() == psutil.STATUS_RUNNING:
                        return False
        return True

    def query(self, sql):
        with closing(sqlite3.connect(self.data / "impasto.db")) as database, database:
            return database.execute(sql).fetchall()


@asynccontextmanager
async def hosting(folder):
    """A stand-in for Discord and a host. On the way out, the bot must have broken none of Discord's rules."""
    async with Discord() as discord:
        host = Host(discord, folder)
        try:
            yield host
        finally:
            if host.process:
                await host.kill()
                print(host.log, file=sys.stderr)
        assert not discord.violations
        logged = host._log.read_text("utf-8", "replace") if host.process else ""
        assert "Traceback" not in logged, logged[logged.find("Traceback") :][:8000]
        assert not [token for token in (discord.token, *discord.calls) if token in logged]
