"""The member who makes a request, and what they may see and use in their channel."""

import time
from dataclasses import dataclass, field

from bot.errors import Refusal
from bot.storage.labels import Labels


@dataclass(frozen=True)
class Requester:
    """The member who made a request, and the channel that they made it in."""

    user_id: int
    guild_id: int | None = None
    channel_id: int = 0
    adult: bool | None = False  # whether the channel is age-restricted; None if that cannot be told
    spoiler: bool = False  # whether members must opt in to see the channel
    alone: bool = False  # in a direct message with the bot
    moderator: bool = False
    asked_at: float = field(default_factory=time.perf_counter)

    @property
    def labels(self) -> Labels:
        """The labels that anything made here gets. A channel of unknown rating counts as age-restricted."""
        return Labels(self.spoiler, self.adult is not False, self.guild_id)

    def may_use(self, labels: Labels, made_in: int | None = None) -> bool:
        """Return whether something may be named and painted with here, as anything made here may."""
        return self.adult is None or self.may_see(labels, made_in)

    def may_see(self, labels: Labels, made_in: int | None = None) -> bool:
        """Return whether a stored picture may be shown here."""
        return not labels.adult or bool(self.adult) or self.alone or made_in == self.channel_id

    def check_use(self, labels: Labels, made_in: int | None = None) -> None:
        if not self.may_use(labels, made_in):
            raise Refusal("That comes from an age-restricted channel, so works only in one.")


class Erasures:
    """When members erased their data, so that no request from before then can store anything.

    It is held in memory, since a request that has stored nothing does not outlive the process.
    """

    def __init__(self) -> None:
        self._times: dict[int, float] = {}

    def note(self, user_id: int) -> None:
        self._times[user_id] = time.perf_counter()

    def check(self, requester: Requester) -> None:
        """Raise `Refusal` for such a request. Call it in the transaction that would store its rows."""
        if requester.user_id in self._times and requester.asked_at <= self._times[requester.user_id]:
            raise Refusal("You have deleted your data since asking for this, so it was dropped.")
