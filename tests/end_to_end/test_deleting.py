"""Every deleting action against every slow step, in a seeded order, and then half of those across a kill."""

import asyncio
import random
from contextlib import ExitStack

from tests.end_to_end.steps import (
    answer,
    carries_result,
    finished,
    press,
    save_preset,
    says,
    shows,
    turn,
)
from tests.host import IN_MINIATURE, eventually
from tests.pictures import sample, saved
from tests.standin import Upload

PHOTO = Upload("photo.png", saved(sample((128, 48))))  # one for all, so that it is segmented once
POSTING = ("post's message", "post's picture")
RACES = {  # each deleting action, and the steps that can be under way on what it deletes
    "Delete": (*POSTING, "enlargement in line"),
    "erase pictures": (*POSTING, "photo's download", "job in line", "result's upload"),
    "erase presets": (*POSTING, "style's download", "swatch in line", "swatch's upload"),
    "preset delete": (*POSTING, "swatch in line", "swatch's upload", "download for the preset"),
    "Replace it": (*POSTING, "swatch in line"),
    "preset withdraw": POSTING,
}


class Race:
    """One member, in a channel of their own, who deletes something while a step on it is stalled."""

    def __init__(self, host, dice, name, action, step):
        self.host, self.discord, self.dice, self.action, self.step = host, host.discord, dice, action, step
        self.channel = self.discord.add_channel(has_bot=step != "post's picture" or dice.random() < 0.7)
        self.user = self.discord.user(name, channel=self.channel)
        self.upload = Upload("own.png", saved(sample((dice.randrange(64, 200), dice.randrange(64, 200)))))
        self.of_preset = action not in ("Delete", "erase pictures")
        self.holds, self.shown_before, self.doomed = [], set(), []

    def __repr__(self):
        return f"{self.action} during the {self.step}"

    def hold(self, kind, when=lambda _: True):
        def own(request):
            if kind == "download":
                return True
            call = self.discord.calls.get(request.path.get("webhook_token"))
            here = call.user is self.user if call else request.path.get("channel_id") == str(self.channel.id)
            return here and when(request)

        self.holds.append(self.discord.hold(kind, own, outlives_sender=kind != "delete"))
        return self.holds[-1]

    async def stylize(self, **options):
        options = {"image": PHOTO, "quality": "draft", "private": self.dice.random() < 0.5} | options
        return (await self.user.slash("stylize", **options)).message

    async def begin(self, frozen):
        """Make what the step needs, and stall it."""
        user, step, stall = self.user, self.step, None
        if step in (*POSTING, "enlargement in line", "download for the preset"):
            if self.of_preset:
                await save_preset(user, "Mine", self.upload)
            else:
                self.result = await (await self.stylize(style=self.upload)).until(finished)
            await eventually(lambda: not self.rows("replies JOIN jobs ON id = job_id AND pending"))
        self.doomed = self.rows("presets" if self.of_preset else "jobs")
        if step.endswith("in line"):
            frozen.enter_context(self.host.engine_frozen())
        elif "download" in step:
            stall = self.hold("download")
        elif step == "post's message":
            stall = self.hold("channel_send")
        elif step == "post's picture":
            stall = self.hold("channel_edit" if self.channel.has_bot else "edit", is_post)
        else:
            stall = self.hold(
                "edit", lambda request: carries_result(request) or "swatch" in str(request.filenames)
            )

        card = None
        if step in POSTING and self.of_preset:
            await user.slash("preset share", name="mine")
        elif step in POSTING:
            await user.click(await press(user, self.result, "Share"), "Post it")
        elif step == "enlargement in line":
            self.enlargement = card = (await user.click(self.result, "Enlarge")).message
        elif step.startswith(("swatch", "style")):
            card = (await user.slash("preset save", name="Mine", style=self.upload)).message
        else:
            card = await self.stylize(**{"preset": "mine"} if self.of_preset else {"style": self.upload})
        await (stall.reached() if stall else card.until(says("Ready in")))
        self.doomed = self.doomed or self.rows("presets" if self.of_preset else "jobs")
        self.shown_before = {message for message in self.channel.messages if is_whole(message)}

    async def delete(self, slowly):
        """Return once the bot says that it is done, or `slowly`, once it has begun on the messages."""
        user, stall = self.user, self.hold("delete") if slowly else None
        if self.action == "Delete":
            await user.click(await turn(user, self.result, "Delete"), "Delete for good")
            done = self.result.until(lambda message: message.deleted)
        elif self.action == "Replace it":
            question = await answer(
                user, "preset save", name="mine", style=Upload("new.png", saved(sample((80, 60))))
            )
            await user.click(question, "Replace it")
            done = question.until(says("Saved"))
        elif self.action.startswith("erase"):
            question = await answer(user, "mydata delete")
            await user.click(question, "Delete everything")
            done = question.until(says("Your data is deleted"))
        else:
            done = (await user.slash(self.action, name="mine")).message.until(lambda message: message.text)
        waits = [asyncio.create_task(each) for each in (done, *([stall.reached()] if stall else []))]
        (first, *_), others = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        for each in others:
            each.cancel()
        first.result()

    def rows(self, table):
        return [id for (id,) in self.host.query(f"SELECT id FROM {table} WHERE owner_id = {self.user.id}")]

    def check(self, killed):
        standing = [message for message in self.channel.messages if not message.deleted]
        assert not self.rows("posts"), self
        assert not [each for each in standing if each.thinking or "Cancel" in each.buttons], self
        if not killed:  # Then the picture was not in public even for a moment.
            public = (each for each in self.channel.messages if not each.private)
            assert not [each for each in public if any(map(shows("shared"), each.history))], self
        assert not [
            each
            for each in standing
            if each.text == "Sharing…" or (shows("shared")(each) and not each.private)
        ], self

        late = [each for each in standing if each.files and each not in self.shown_before]
        jobs = self.rows("jobs")
        if self.action.startswith("erase"):
            assert (late, self.host.tables_naming(self.user.id) - {"usage"}) == ([], set()), self
        elif self.action == "preset withdraw":
            assert (late, self.rows("presets")) == ([], self.doomed), self
        elif self.step == "enlargement in line":
            assert (late, len(jobs), finished(self.enlargement)) == ([self.enlargement], 1, True), self
            assert not self.host.query(
                f"SELECT 1 FROM job_files WHERE job_id = {jobs[0]} AND name = 'picture' AND NOT is_output"
            ), self
        else:
            successors = 1 if self.action == "Replace it" else 0  # the new preset's swatch
            assert len(late) <= successors and len(jobs) <= successors, self
        if self.action != "preset withdraw":
            assert not any(map(self.host.tables_naming, self.doomed)), self


def is_post(request):
    return (
        any("shared" in name for name in request.filenames)
        and "This is what" not in request.payload["content"]
    )


def is_whole(message):
    return message.files and "Cancel" not in message.buttons


async def test_nothing_deleted_remains_whatever_was_under_way(host):
    dice, discord, races = random.Random(13), host.discord, []
    pairs = [(action, step) for action, steps in RACES.items() for step in steps]
    host.program = IN_MINIATURE
    await host.start()
    await host.logs("The engine is ready")

    for killed in (False, True):
        round_ = [
            Race(host, dice, f"member{len(races) + number}", *pair)
            for number, pair in enumerate(dice.sample(pairs, len(pairs) // 2 if killed else len(pairs)))
        ]
        for race in round_:
            with ExitStack() as frozen:
                await race.begin(frozen)
                await race.delete(slowly=killed and dice.random() < 0.6)
        if killed:
            await host.kill()
        holds = [hold for race in round_ for hold in race.holds]
        discord.planned_holds.clear()
        for hold in dice.sample(holds, len(holds)):
            hold.release()
        await asyncio.sleep(0.2)  # for the stalled requests to land
        if killed:
            await host.start()
        await until_quiet(host)

        for race in round_:
            race.check(killed)
        races += round_


async def until_quiet(host):
    """Wait until no command, job or takedown is under way, and rows and files agree."""
    busy = "SELECT 1 FROM takedowns UNION SELECT 1 FROM replies WHERE pending UNION SELECT 1 FROM posts"
    await eventually(
        lambda: not (any(host.data.glob("thinking/*")) or host.query(busy) or host.stray_files())
    )
