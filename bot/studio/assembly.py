"""The parts of a running studio, put together."""

import asyncio
from pathlib import Path

from bot.engines import Fleet
from bot.imaging import Imaging
from bot.jobs.dispatcher import Dispatcher
from bot.jobs.forecast import Forecast
from bot.jobs.limits import Limits
from bot.jobs.queue import Queue
from bot.jobs.replies import Replies
from bot.storage.database import Database
from bot.storage.files import FileStore
from bot.studio.catalog import Catalog
from bot.studio.challenges import Challenges
from bot.studio.deleting import Deleter
from bot.studio.export import Exporter
from bot.studio.gallery import Gallery
from bot.studio.history import History
from bot.studio.presets import Presets
from bot.studio.requester import Erasures
from bot.studio.servers import Servers
from bot.studio.submitter import Submitter


class Studio:
    """Holds one of each part that commands and buttons call on."""

    def __init__(
        self,
        database: Database,
        files: FileStore,
        fleet: Fleet,
        imaging: Imaging,
        limits: Limits,
        pause_file: Path,
    ) -> None:
        self.files = files
        self.imaging = imaging
        self.limits = limits
        self.queue = Queue(database, files, limits)
        self.replies = Replies(database)
        self.dispatcher = Dispatcher(self.queue, fleet, pause_file)
        self.forecast = Forecast(self.queue, self.dispatcher)
        self.servers = Servers(database)
        self.erasures = erasures = Erasures()
        challenge_changed = asyncio.Event()
        self.deleter = Deleter(database, self.queue, erasures, challenge_changed)
        self.catalog = Catalog(database, erasures)
        self.presets = Presets(database, files, self.queue, limits, imaging, self.deleter, erasures)
        self.gallery = Gallery(database, files, self.deleter, erasures)
        self.challenges = Challenges(database, self.catalog, self.servers, self.deleter, challenge_changed)
        self.submitter = Submitter(self.queue, files, self.catalog, self.servers, imaging, erasures)
        self.history = History(database, files, self.queue, self.replies, self.presets, self.deleter, limits)
        self.exporter = Exporter(database, files, self.presets, self.gallery, self.servers, imaging)
