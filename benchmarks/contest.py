"""The challenges that members play while `benchmarks.chaos` runs, and the check of their winners."""

import random
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from tests.end_to_end.steps import finished
from tests.pictures import sample, saved
from tests.standin import Upload

MEMBERS = 4
ENTRIES_TO_END = 3
PATIENCE = 10  # seconds for an answer, which a fault may have taken


class Contest:
    """One challenge after another, in a channel and with members of their own."""

    def __init__(self, host: Any, dice: random.Random, done: Counter[str]) -> None:
        self.host, self.dice, self.done = host, dice, done
        self.channel = host.discord.add_channel()
        self.moderator = host.discord.user("judge", channel=self.channel, manage_messages=True)
        self.members = [host.discord.user(f"entrant{n}", channel=self.channel) for n in range(MEMBERS)]
        self.painting: dict[Any, Any] = {}  # each member's picture that they have yet to enter

    async def step(self) -> bool:
        """Have the members do one thing, and return whether it ended a challenge."""
        cards = [each for each in self._standing() if "Enter" in each.buttons]
        with suppress(AssertionError):  # A fault took the answer, or the message that was to be pressed.
            if not cards:
                await self.moderator.slash("challenge start", style="poppies")
                return False
            await self._confirm()
            entries = [each for each in self._standing() if "Report" in each.buttons]
            if len([each for each in entries if each.id > cards[-1].id]) >= ENTRIES_TO_END:
                await self.moderator.slash("challenge end")
                self.done["challenge end"] += 1
                return True
            member, chance = self.dice.choice(self.members), self.dice.random()
            if entries and chance < 0.15:
                question = (await member.slash("mydata delete")).message
                await member.click(question, "Delete everything")
                self.done["erase of an entrant"] += 1
            elif entries and chance < 0.4:
                entry = self.dice.choice(entries)
                await member.click(entry, entry.buttons[0])
            elif member not in self.painting:
                photo = Upload("entry.jpg", saved(sample().crop((0, 100, 512, 133)), "JPEG"))
                form = await member.click(cards[-1], "Enter")
                self.painting[member] = (await member.submit(form, image=photo)).message
        return False

    async def _confirm(self) -> None:
        for member, card in list(self.painting.items()):
            if card.deleted or not (card.thinking or "Cancel" in card.buttons):
                del self.painting[member]
            if finished(card):
                answer = (await member.click(card, "Enter this picture")).message
                await answer.until(lambda message: not message.thinking, timeout=PATIENCE)
                if "Replace my entry" in answer.buttons:
                    await member.click(answer, "Replace my entry")
                self.done["entry"] += 1

    def wrong_results(self) -> int:
        """Count the closed challenges that lack exactly one message with exactly their winners."""
        wrong = 0
        for challenge_id, card_id in self.host.query("SELECT id, message_id FROM challenges WHERE closed"):
            placed = (
                f"SELECT owner_id FROM posts WHERE challenge_id = {challenge_id} AND place ORDER BY place"
            )
            winners = [str(owner_id) for (owner_id,) in self.host.query(placed)]
            shown = [
                (re.findall(r"<@(\d+)>", each.text), bool(each.files), "It has closed" in each.text)
                for each in self._standing()
                if f"/{card_id} has closed" in each.history[0].text
            ]
            if shown != [(winners, bool(winners), True)]:
                print(f"The winners are {winners}, but the channel shows {shown}")
                wrong += 1
        return wrong

    def _standing(self) -> list[Any]:
        return [each for each in self.channel.messages if not (each.private or each.deleted)]
