"""Who may share what, and where it goes. These only plan a post; `Gallery` stores it."""

from dataclasses import dataclass

from bot.errors import Refusal
from bot.storage.models import Job, Post, Preset
from bot.studio.catalog import credit
from bot.studio.visit import Visit


@dataclass(frozen=True)
class Wall:
    """A channel to post in."""

    channel_id: int
    adult: bool


def picture_post(visit: Visit, job: Job, gallery: Wall | None) -> Post:
    wall = _wall(visit, gallery, job.adult, made_in=job.reply.channel_id)
    if job.home_id not in (None, visit.guild_id):
        raise Refusal("That picture was made in another server, and can be shared only there.")
    return _post(visit, wall, is_preset=False, job_id=job.id, credits=job.credits, spoiler=job.spoiler)


def preset_post(visit: Visit, preset: Preset, gallery: Wall | None, copyable: bool) -> Post:
    if not visit.guild_id:
        raise Refusal("A preset is shared with a server, so run this in one.")
    shown = {"credits": [credit(preset)], "spoiler": preset.spoiler, "copyable": copyable}
    return _post(visit, _wall(visit, gallery, preset.adult), is_preset=True, preset_id=preset.id, **shown)


def _wall(visit: Visit, gallery: Wall | None, adult: bool, made_in: int | None = None) -> Wall:
    """The server's gallery channel, or else this one. What is age-restricted goes only to such a channel."""
    if visit.alone:
        raise Refusal(
            "There is nobody here to share with. Do it from a server: /history brings a picture back."
        )
    if gallery and (gallery.adult or not adult):
        return gallery
    if adult and not visit.may_see_adult(made_in):
        raise Refusal("That was made in an age-restricted channel, so it can be shared only in one.")
    return Wall(visit.channel_id, visit.marks_adult)


def _post(visit: Visit, wall: Wall, **shown: object) -> Post:
    return Post(
        owner_id=visit.user_id, guild_id=visit.guild_id, channel_id=wall.channel_id, adult=wall.adult, **shown
    )
