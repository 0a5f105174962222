"""Small jobs through the real processes, among kills and Discord's faults: `python -m benchmarks.chaos`.

It exits with status 1 unless nothing was lost, doubled, leaked or left behind, and nothing deleted remains.
"""

import asyncio
import itertools
import random
import re
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import typer
from discord import Permissions

from benchmarks.contest import Contest
from bot.chat.delivery.editor import POST_TO_COME
from bot.studio.history import TOKEN_INTERVAL
from tests.end_to_end.steps import carries_result, finished
from tests.host import eventually, has_ended, hosting
from tests.pictures import sample, saved
from tests.standin import Upload

IN_LINE = 8  # jobs that are kept waiting, so that a kill always finds some
FAULT_CHANCE, SHARE_CHANCE, DELETE_CHANCE, ERASE_CHANCE = 0.5, 0.2, 0.1, 0.04  # for each job
CLIP_CHANCE = 0.1
REFUSALS = (  # kind of request, status, code
    *(("edit", status, 0) for status in (429, 500, 503)),
    *(("channel_edit", status, 0) for status in (429, 502)),
    ("edit", 401, 50027),
    ("edit", 404, 10015),
    ("download", 404, 0),
    ("download", 503, 0),
)


@dataclass
class Ask:
    seed: int  # its own, by which its job and its picture are known
    user: Any
    private: bool
    call: Any
    deleted: bool = False  # Its member pressed Delete for good.
    erasure: Any = None  # The message on which its member later pressed Delete everything.


class Chaos:
    def __init__(self, host: Any, dice: random.Random, users: int) -> None:
        self.host, self.discord, self.dice, self.users = host, host.discord, dice, users
        self.asks: list[Ask] = []
        self.done = Counter[str]()
        self.processes: set[psutil.Process] = set()
        self.accepted: dict[int, set[int]] = {}  # the ids of jobs by their seeds, with those since deleted
        self.shared: list[Ask] = []
        self.contest = Contest(host, dice, self.done)

    async def ask(self) -> None:
        dice, discord, seed = self.dice, self.discord, len(self.asks) + 1
        place = dice.choice(["shared", "shared", "own", "thread", "user install", "dm"])
        channel = (
            discord.channel
            if place == "shared"
            else discord.add_channel(
                has_bot=place != "user install", parent=discord.channel if place == "thread" else None
            )
        )
        user = discord.user(f"member{dice.randrange(self.users)}", dm=place == "dm", channel=channel)
        top, private = dice.randrange(300), dice.random() < 0.3
        photo = Upload("photo.jpg", saved(sample().crop((0, top, 512, top + dice.randrange(33, 48))), "JPEG"))
        if dice.random() < CLIP_CHANCE:
            frames = [sample().crop((0, top + drop, 512, top + drop + 33)) for drop in (0, 2)]
            photo = Upload("clip.gif", saved(frames[0], "GIF", save_all=True, append_images=frames[1:]))
        call = await user.slash(
            "stylize", image=photo, preset="poppies", quality="draft", private=private, seed=seed
        )
        self.asks.append(Ask(seed, user, private, call))

    def stored(self) -> dict[int, int]:
        """Return the ids of the jobs that are stored now, by their seeds, and add them to `accepted`."""
        rows = self.host.query("SELECT settings ->> 'seed', id FROM jobs WHERE settings ->> 'notes' IS NULL")
        for seed, job_id in rows:
            self.accepted.setdefault(seed, set()).add(job_id)
        return dict(rows)

    def finished_lately(self) -> list[Ask]:
        asks = self.asks[-3 * IN_LINE :]
        return [
            ask
            for ask in asks
            if finished(ask.call.message) and not (ask.call.message.deleted or ask.deleted or ask.erasure)
        ]

    async def share(self) -> None:
        """Post a picture, often slowly, and sometimes delete it while that is under way."""
        if not (choices := [ask for ask in self.finished_lately() if not ask.user.channel.recipient]):
            return
        ask = self.dice.choice(choices)
        with suppress(AssertionError):  # A fault took the preview.
            preview = (await ask.user.click(ask.call.message, "Share")).message
            await preview.until(lambda message: not message.thinking, timeout=10)
            if self.dice.random() < 0.5:
                self.stall(self.dice.choice(["channel_send", "channel_edit"]))
            self.shared.append(ask)
            await ask.user.click(preview, "Post it")
            self.done["share"] += 1
        await asyncio.sleep(self.dice.random() ** 3)
        if (chance := self.dice.random()) < 0.4:
            await (self.delete(ask) if chance < 0.3 else self.erase(ask))

    async def delete(self, ask: Ask) -> None:
        if (job_id := self.stored().get(ask.seed)) and not ask.call.message.deleted:
            ask.deleted = True
            await ask.user.click(ask.call.message, custom_id=f"deleted:{job_id}")
            self.done["delete"] += 1

    async def erase(self, ask: Ask) -> None:
        user = self.discord.user(ask.user.account["username"], dm=True)
        question = (await user.slash("mydata delete")).message
        self.stored()
        await user.click(question, "Delete everything")
        for each in self.asks:
            if each.user.id == user.id and not _confirmed(each.erasure):
                each.erasure = question
        self.done["erase"] += 1

    def stall(self, kind: str) -> None:
        hold = self.discord.hold(kind)
        asyncio.get_running_loop().call_later(self.dice.uniform(1, 15), hold.release)

    async def fault(self) -> None:
        dice, discord, ask = self.dice, self.discord, self.dice.choice(self.asks[-IN_LINE:])
        channel = ask.user.channel
        own = channel is not discord.channel and not channel.recipient
        faults = ["refusal"] * 5 + ["dead token"] * 3 + ["repeat", "false alarm", "gateway drop", "too large"]
        faults += ["stalled edit", "stalled download", "deleted message"]
        if own:
            faults += ["deleted channel", "lost access", "lost Attach Files", "archived thread"]
        if channel.recipient:
            faults.append("refused DM")
        self.done[fault := dice.choice(faults)] += 1
        if fault in ("dead token", "deleted channel", "lost access", "refused DM"):
            ask.call.expires_at = 0
        match fault:
            case "refusal":
                discord.fail(*dice.choice(REFUSALS))
            case "repeat":
                await discord.repeat(self.asks[-1].call)
            case "false alarm":
                discord.false_alarm(dice.choice(["callback", "edit"]))
            case "gateway drop":
                await discord.gateway.drop(resumable=dice.random() < 0.7)
                await discord.until_ready()
            case "too large":
                discord.fail("edit", 413, 40005, when=carries_result)
            case "stalled edit" | "stalled download":
                self.stall(fault.removeprefix("stalled "))
            case "deleted message" if not ask.deleted:
                ask.call.message.delete()
            case "deleted channel" if str(channel.id) in discord.channels:
                discord.delete_channel(channel)
            case "lost access" | "lost Attach Files":
                channel.permissions = Permissions(view_channel=fault != "lost access")
            case "archived thread":
                channel.archived, channel.locked = True, dice.random() < 0.3
            case "refused DM":
                here = str(channel.id)
                discord.fail(
                    "channel_edit", 403, 50007, when=lambda request: request.path["channel_id"] == here
                )

    async def kill(self, victim: str | None = None) -> None:
        await asyncio.sleep(self.dice.random() ** 3)  # Often at once, while a command is being taken in.
        self.processes.update(self.host.children())
        victim = victim or self.dice.choices(["bot", "engines", "imaging"], [5, 4, 1])[0]
        if victim != "bot" and (found := self.host.children(victim)):
            found[0].kill()
        else:
            victim = "bot"
            await self.host.kill()
            stored = self.stored()
            for ask in self.asks:
                if ask.deleted and ask.seed in stored and not ask.call.message.deleted:
                    ask.deleted = False  # The press died with the bot, and its member was promised nothing.
                    self.done["delete cut short"] += 1
            await self.host.start()
        self.done[f"kill of {victim}"] += 1

    async def until_no_more_than(self, waiting: int) -> None:
        query = "SELECT count(*) FROM jobs WHERE state IN ('queued', 'running')"
        while (count := self.host.query(query)[0][0]) > waiting:
            async with asyncio.timeout(300):  # for one job, since a burst can make the line long
                while self.host.query(query)[0][0] == count:
                    await asyncio.sleep(0.1)

    async def play(self) -> None:
        """Take a step in the challenge, and kill the bot as it closes."""
        if await self.contest.step():
            await self.kill("bot")

    async def outcome(self, ask: Ask, job_id: int | None) -> str:
        """Return what its member finds, doing as the manual says."""
        message = ask.call.message
        if job_id is None:
            if (ask.deleted or ask.erasure) and not message.thinking:
                return "deleted"
            if any("Cancel" in version.buttons for version in message.history):
                return "lost"
            hanging = message.thinking and not (message.deleted or message.channel.archived)
            return (
                "left thinking"
                if hanging and ask.call.expires_at and not ask.call.refusal
                else "not accepted"
            )
        if not message.deleted and "Get result" in message.buttons and not message.channel.locked:
            await ask.user.click(message, "Get result")
            with suppress(AssertionError):
                await message.until(_ended, timeout=3)
                return "by Get result" if finished(message) else "failed, with its reason"
        if not message.deleted and _ended(message):
            return "on its message" if finished(message) else "failed, with its reason"
        user = self.discord.user(ask.user.account["username"], dm=True)
        history = await (await user.slash("history")).message.until(lambda message: message.files)
        opening = await user.click(history, custom_id=f"open:{job_id}")
        brought = await opening.message.until(lambda message: not message.thinking)
        reachable = (
            not message.deleted
            and ask.call.expires_at
            and not (ask.call.refusal or _cut_off(message.channel))
        )
        return "by /history" if _ended(brought) and not reachable else "lost"


def _ended(message: Any) -> bool:
    return bool(finished(message) or "could not be painted" in message.text)


def _cut_off(channel: Any) -> bool:
    return bool(channel.archived or not channel.permissions.attach_files)


def _confirmed(erasure: Any) -> bool:
    return bool(erasure and "Your data is deleted" in erasure.text)


def _is_post(message: Any) -> bool:
    return not message.private and message.history[0].text == POST_TO_COME


def _remains(chaos: Chaos, stored: dict[int, int]) -> int:
    """Count the rows and messages that outlive a deletion, where the bot could have removed them."""
    host, channels = chaos.host, chaos.discord.channels.values()
    open_channels = [
        each for each in channels if each.has_bot and each.permissions.send_messages and not each.locked
    ]
    posted = {message_id for (message_id,) in host.query("SELECT message_id FROM posts")}
    standing = [message for channel in open_channels for message in channel.messages if not message.deleted]
    left = [message for message in standing if _is_post(message) and message.id not in posted]
    left += host.query("SELECT id FROM posts WHERE sending OR job_id NOT IN (SELECT id FROM jobs)")
    left += host.query("SELECT id FROM takedowns")
    for ask in chaos.asks:
        card = ask.call.message
        if ask.seed in stored:
            left += [ask] if ask.deleted or _confirmed(ask.erasure) else []
        elif (
            card in standing
            and not card.private
            and (ask.deleted or (ask.erasure and "Cancel" in card.buttons))
        ):
            left.append(card)
    for each in left:
        print(f"It remains: {each!r:.300}")
    return len(left)


def _misplaced(chaos: Chaos) -> tuple[int, int]:
    """Count the pictures that are doubled, and those that are where their owners did not put them."""
    jobs = chaos.accepted
    by_job = {job_id: ask for ask in chaos.asks for job_id in jobs.get(ask.seed, ())}
    shown, leaked = Counter[int](), 0
    channels = {*chaos.discord.channels.values(), *(ask.user.channel for ask in chaos.asks)}
    channels.remove(chaos.contest.channel)
    own = {ask.call.message: ask for ask in chaos.asks}
    for message in (message for channel in channels for message in channel.messages):
        names = {file.name for version in message.history for file in version.files}
        for job_id in {int(found[1]) for name in names if (found := re.match(r"impasto-(\d+)", name))}:
            shown[job_id] += 1
            leaked += message is not by_job[job_id].call.message
        ask = own.get(message)
        leaked += bool(ask and ask.private and message.viewer != ask.user.id)
        if names and not ask:
            # Only a sharer's post may hold a picture, or the preview that they alone see.
            sharers = [each.user.id for each in chaos.shared if each.user.channel is message.channel]
            allowed = [message.viewer] if message.private else sharers
            by_sharer = any(f"<@{user_id}>" in shown.text for user_id in allowed for shown in message.history)
            leaked += not (by_sharer and all("shared" in name for name in names))
    doubled = sum(count > 1 for count in shown.values()) + sum(len(ids) > 1 for ids in jobs.values())
    return doubled, leaked


async def run(jobs: int, users: int, kills: int, seed: int, folder: Path) -> dict[str, int]:
    async with hosting(folder) as host:
        chaos, discord = Chaos(host, random.Random(seed), users), host.discord
        discord.buckets.enforced = True
        await host.start()
        doomed = set(chaos.dice.sample(range(jobs), kills))
        for number in itertools.count():
            if number >= jobs and len(chaos.accepted) >= jobs:
                break  # Some commands are turned away, and their members ask again.
            await chaos.until_no_more_than(IN_LINE)
            await chaos.ask()
            if chaos.dice.random() < SHARE_CHANCE:
                await chaos.share()
            if chaos.dice.random() < DELETE_CHANCE and (choices := chaos.finished_lately()):
                await chaos.delete(chaos.dice.choice(choices))
            if chaos.dice.random() < ERASE_CHANCE:
                await chaos.erase(chaos.dice.choice(chaos.asks[-IN_LINE:]))
            chaos.stored()
            await chaos.play()
            if number in doomed:
                await chaos.kill()
            if chaos.dice.random() < FAULT_CHANCE:
                await chaos.fault()
        async with asyncio.timeout(900):
            while not chaos.done["challenge end"]:  # A short run closes one too.
                await chaos.until_no_more_than(0)
                await chaos.play()
                await asyncio.sleep(1)
        await chaos.until_no_more_than(0)
        await eventually(lambda: not host.query("SELECT 1 FROM replies WHERE pending"), timeout=120)
        for plan in (discord.planned_failures, discord.planned_holds, discord.planned_false_alarms):
            plan.clear()
        await asyncio.sleep(TOKEN_INTERVAL + 10)  # for the bot to tidy up, and to check on late previews

        stored = chaos.stored()
        (doubled, leaked), remains = _misplaced(chaos), _remains(chaos, stored)
        outcomes = Counter([await chaos.outcome(ask, stored.get(ask.seed)) for ask in chaos.asks])
        chaos.processes.update(host.children())
        host.process.terminate()
        await host.process.wait()
        print(f"Done to it: {dict(sorted(chaos.done.items()))}\nOutcomes: {dict(outcomes)}")
        print(f"Over a rate limit: {discord.buckets.exceeded}. Rules broken: {Counter(discord.violations)}")
        discord.violations.clear()
        counts = {
            "Lost pictures": outcomes["lost"],
            "Doubled pictures": doubled,
            "Leaked pictures": leaked,
            "Deleted things that remain": remains,
            "Challenges with missing, doubled or wrong winners": chaos.contest.wrong_results(),
            "Commands left thinking": outcomes["left thinking"],
            "Orphaned or missing files": len(host.stray_files()),
            "Orphaned processes": sum(not has_ended(process) for process in chaos.processes),
        }
        print(*(f"{name}: {count}" for name, count in counts.items()), sep="\n")
        return counts


def main(jobs: int = 500, users: int = 50, kills: int = 50, seed: int = 0) -> None:
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        counts = asyncio.run(run(jobs, users, kills, seed, Path(folder)))
    print(f"It took {time.monotonic() - started:.0f} s.")
    raise typer.Exit(any(counts.values()))


if __name__ == "__main__":
    typer.run(main)
