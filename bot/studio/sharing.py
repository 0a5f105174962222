"""Decides who may share what, and where it goes. These functions plan a post, and `Gallery` stores it."""

from dataclasses import dataclass

from bot.errors import Refusal
from bot.jobs.kinds import PAINTINGS
from bot.storage.labels import Labels
from bot.storage.models import Job, Post, Preset
from bot.studio.catalog import Catalog, credit
from bot.studio.lending import is_lendable, lent_settings
from bot.studio.requester import Requester
from nst_engine.spec.settings import Area


@dataclass(frozen=True)
class PostChannel:
    """A channel to post in."""

    channel_id: int
    labels: Labels


async def picture_post(catalog: Catalog, requester: Requester, job: Job, gallery: PostChannel | None) -> Post:
    channel = _destination(requester, gallery, job.labels, made_in=job.reply.channel_id)
    if job.home_id not in (None, requester.guild_id):
        raise Refusal("That picture was made in another server, and can be shared only there.")
    post = _post(requester, channel, job.labels, is_preset=False, job_id=job.id, credits=job.credits)
    post.style = job.credits[0].get("ref")
    if job.kind in PAINTINGS and await is_lendable(catalog, requester, job.credits):
        post.settings = lent_settings(job.settings)
    return post


def leaves_some_out(job: Job) -> bool:
    """Return whether a picture is a crop or a cut-out, so that its photo would show what was left out."""
    return bool(job.settings.get("crop")) or job.settings.get("area") == Area.CUTOUT


def preset_post(requester: Requester, preset: Preset, gallery: PostChannel | None, copyable: bool) -> Post:
    if not requester.guild_id:
        raise Refusal("A preset is shared with a server, so run this in one.")
    channel = _destination(requester, gallery, preset.labels)
    shown = {"preset_id": preset.id, "credits": [credit(preset)], "copyable": copyable}
    return _post(requester, channel, preset.labels, is_preset=True, **shown)


def _destination(
    requester: Requester, gallery: PostChannel | None, labels: Labels, made_in: int | None = None
) -> PostChannel:
    """Choose the gallery channel, or else this one. What is age-restricted goes only to such a channel."""
    if requester.alone:
        raise Refusal(
            "There is nobody here to share with. Do it from a server: /history brings a picture back."
        )
    if gallery and (gallery.labels.adult or not labels.adult):
        return gallery
    if not requester.may_see(labels, made_in):
        raise Refusal("That was made in an age-restricted channel, so it can be shared only in one.")
    return PostChannel(requester.channel_id, requester.labels)


def _post(requester: Requester, channel: PostChannel, labels: Labels, **shown: object) -> Post:
    place = {"guild_id": requester.guild_id, "channel_id": channel.channel_id}
    return Post(owner_id=requester.user_id, labels=labels | channel.labels, **place, **shown)
