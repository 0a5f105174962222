"""The presets that a member can choose from: their own, their server's, and the built-in ones.

A `ref` names one for good. It is a built-in's name, or `id:` and a number.
"""

import asyncio
import re
import time
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, and_, false, or_, select, true, update
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import selectinload

from bot.jobs.kinds import StyleFile
from bot.storage.database import Database
from bot.storage.labels import Labels
from bot.storage.models import Choice, Credit, Post, Preset, is_borrowed
from bot.studio.inputs import StyleSet
from bot.studio.names import RESERVED, name_key
from bot.studio.requester import Erasures, Requester
from nst_engine.spec import built_in, search
from nst_engine.spec.requests import Encoded

MAX_SUGGESTIONS = 25
LEAST_BUILT_IN = 12  # among those, if so many fit
HALF_TYPED = 70  # the likeness from which a suggestion is better than none
RECENT_CHOICES = 200
MOST_SEARCHED = 500  # of a server's presets. Any whose name holds the very text is among them.
BUILT_IN = "built-in:"

AnyPreset = Preset | built_in.BuiltInStyle


class _Named(NamedTuple):
    """As much of a member's preset as a search reads."""

    id: int
    name: str


type _Searched = _Named | built_in.BuiltInStyle


def credit(preset: AnyPreset) -> Credit:
    if isinstance(preset, Preset):
        return Credit(name=preset.name, ref=_ref(preset.id), owner_id=preset.owner_id)
    return Credit(name=preset.title, ref=preset.name, artist=preset.artist)


def choice_value(preset: AnyPreset) -> str:
    """Return the text by which `Catalog.find` gives this very preset, though another has its name."""
    if isinstance(preset, Preset):
        return _ref(preset.id)
    return preset.name if preset.name in RESERVED else BUILT_IN + preset.name


def id_in(ref: str) -> int | None:
    found = re.fullmatch(r"id:([0-9]{1,18})", ref)
    return int(found[1]) if found else None


async def asset(path: Path) -> Encoded:
    """Read one of the pictures that come with Impasto."""
    return Encoded(await asyncio.to_thread(path.read_bytes), path.suffix.removeprefix("."))


def visible_to(requester: Requester) -> ColumnElement[bool]:
    """Match the posts of this server that may be shown in this channel."""
    ordinary = true() if requester.adult else or_(~Post.adult, Post.channel_id == requester.channel_id)
    return and_(Post.guild_id == (requester.guild_id or 0), Post.sending == false(), ordinary)


class Catalog:
    """Finds and suggests presets, and remembers which ones each member chose."""

    def __init__(self, database: Database, erasures: Erasures) -> None:
        self._database = database
        self._erasures = erasures

    async def find(self, requester: Requester, text: str) -> AnyPreset | None:
        """Find a preset by its `choice_value` or its whole name: the member's own first, then the server's.

        Another member's is found only where it is shared.
        """
        # No preset can have a reserved name, so the database need not hold up the answer.
        certain = text.startswith(BUILT_IN) or text in RESERVED
        if certain and (meant := built_in.BY_NAME.get(text.removeprefix(BUILT_IN))):
            return meant
        wanted = [Preset.id == number] if (number := id_in(text)) else []
        for condition in (*wanted, Preset.key == name_key(text)):
            if found := await self._first(requester, condition):
                return found
        return built_in.BY_NAME.get(name_key(text))

    async def resolve(self, requester: Requester, text: str) -> list[AnyPreset]:
        """List the presets that typed text may mean. If there are several, the member has to be asked."""
        if found := await self.find(requester, text):
            return [found]
        if id_in(text):
            return []
        entries = _entries(*await self._groups(requester, text))
        return await self._loaded(search.resolve(text, entries))

    async def nearest(self, requester: Requester, text: str) -> list[AnyPreset]:
        """List a few presets to suggest for text that means none."""
        return await self._loaded(search.nearest(text, _entries(*await self._groups(requester, text))))

    async def default(self, requester: Requester) -> AnyPreset | None:
        """Return the member's default preset, if they have one that can be used here."""
        ref = await self.default_ref(requester.user_id)
        found = await self.reaches(requester, ref) if ref else None
        return None if isinstance(found, Preset) and not requester.may_use(found.labels) else found

    async def reaches(self, requester: Requester, ref: str) -> AnyPreset | None:
        """Return the preset with this ref, and not one that merely has it as a name."""
        if number := id_in(ref):
            return await self._first(requester, Preset.id == number)
        return built_in.BY_NAME.get(ref)

    async def default_ref(self, user_id: int) -> str | None:
        async with self._database.read() as session:
            ref: str | None = await session.scalar(
                select(Choice.ref).where(Choice.user_id == user_id, Choice.is_default)
            )
        return ref

    async def suggest(self, requester: Requester, typed: str, own_only: bool = False) -> list[AnyPreset]:
        """List what fits half-typed text: the member's own, the server's, and the built-in ones.

        In each group, the last chosen come first.
        """
        groups = await self._groups(requester, typed)
        entries = _entries(*(groups[:1] if own_only else groups))
        key = name_key(typed)  # Many scripts put no space between words, so any part of a name will do.
        found = {each for each in entries if isinstance(each, _Named) and key in name_key(each.name)}
        fitting = found | set(search.search(typed, entries) or search.nearest(typed, entries, HALF_TYPED))
        own, shared, paintings = ([each for each in group if each in fitting] for group in groups)
        room = MAX_SUGGESTIONS - min(len(paintings), LEAST_BUILT_IN)
        own = own[: max(room - len(shared), room // 2)]
        return await self._loaded(([*own, *shared][:room] + paintings)[:MAX_SUGGESTIONS])

    async def own(self, requester: Requester, most: int) -> list[Preset]:
        """List the member's own presets that can be used here, with the last chosen first."""
        own, _, _ = await self._groups(requester, "")
        return [preset for preset in await self._loaded(own[:most]) if isinstance(preset, Preset)]

    async def shared(self, requester: Requester, most: int = MOST_SEARCHED) -> list[Preset]:
        """List the presets that are shared here, with the most used first."""
        query = _shared(requester).where(_usable(requester)).options(selectinload(Preset.files))
        async with self._database.read() as session:
            return list(await session.scalars(query.limit(most)))

    async def post_of(self, requester: Requester, preset: Preset) -> Post | None:
        """Return the post by which a preset is shared here."""
        query = select(Post).where(visible_to(requester), Post.preset_id == preset.id)
        async with self._database.read() as session:
            return (await session.scalars(query)).first()

    async def browse(self, requester: Requester, words: str) -> list[Post | built_in.BuiltInStyle]:
        """List the styles that fit some words: the posts of the server's presets, then the built-in ones."""
        query = _shared(requester, _containing(words)).with_only_columns(Post, Preset.name)
        async with self._database.read() as session:
            rows = await session.execute(query.where(_usable(requester)).limit(MOST_SEARCHED))
            shared = {post: _entry(name) for post, name in rows}
        found = search.search(words, {**shared, **built_in.ENTRIES})
        return sorted(found, key=lambda each: not isinstance(each, Post))

    async def style_set(self, preset: AnyPreset) -> StyleSet:
        if isinstance(preset, Preset):
            styles = tuple(StyleFile(file, file.weight) for file in preset.files)
            return StyleSet(
                styles, [credit(preset) | {"pictures": len(styles)}], preset.settings, preset.labels
            )
        return StyleSet((StyleFile(await asset(preset.path), label=preset.title),), [credit(preset)])

    async def note_use(self, requester: Requester, credits: Sequence[Credit]) -> None:
        async with self._database.write() as session:
            self._erasures.check(requester)
            for used in {each["ref"]: each for each in credits if "ref" in each}.values():
                await _choose(session, requester.user_id, used["ref"])
                if is_borrowed(used, requester.user_id):
                    post = and_(Post.preset_id == id_in(used["ref"]), Post.guild_id == requester.guild_id)
                    await session.execute(update(Post).where(post).values(score=Post.score + 1))

    async def set_default(self, requester: Requester, preset: AnyPreset, wanted: bool) -> None:
        ref, user_id = credit(preset)["ref"], requester.user_id
        async with self._database.write() as session:
            self._erasures.check(requester)
            await _choose(session, user_id, ref)
            affected = update(Choice).where(
                Choice.user_id == user_id, true() if wanted else Choice.ref == ref
            )
            await session.execute(affected.values(is_default=(Choice.ref == ref) if wanted else False))

    async def _first(self, requester: Requester, condition: ColumnElement[bool]) -> Preset | None:
        async with self._database.read() as session:
            for reach in (_own(requester), _shared(requester)):
                query = reach.where(condition).options(selectinload(Preset.files)).limit(1)
                found: Preset | None = await session.scalar(query)
                if found:
                    return found
        return None

    async def _groups(self, requester: Requester, text: str) -> list[list[_Searched]]:
        """List the member's own, the others' and the built-in presets, each with the last chosen first."""
        latest = select(Choice).where(Choice.user_id == requester.user_id).order_by(Choice.chosen_at.desc())
        async with self._database.read() as session:
            chosen = {row.ref: row.chosen_at for row in await session.scalars(latest.limit(RECENT_CHOICES))}
            recent = Preset.id.in_(list(filter(None, map(id_in, chosen))))
            others = _shared(requester, _containing(text), recent).where(Preset.owner_id != requester.user_id)
            groups: list[Sequence[_Searched]] = []
            for reach in (_own(requester), others):
                names = reach.where(_usable(requester)).with_only_columns(Preset.id, Preset.name)
                groups.append([_Named(*row) for row in await session.execute(names.limit(MOST_SEARCHED))])

        def age(preset: _Searched) -> float:
            return -chosen.get(_ref(preset.id) if isinstance(preset, _Named) else preset.name, 0)

        return [sorted(group, key=age) for group in (*groups, list(built_in.ENTRIES))]

    async def _loaded(self, found: Sequence[_Searched]) -> list[AnyPreset]:
        """Return what a search found, with each member's preset read in full."""
        ids = [each.id for each in found if isinstance(each, _Named)]
        query = select(Preset).where(Preset.id.in_(ids)).options(selectinload(Preset.files))
        async with self._database.read() as session:
            rows = {preset.id: preset for preset in await session.scalars(query)}
        return list(filter(None, (rows.get(each.id) if isinstance(each, _Named) else each for each in found)))


def _ref(preset_id: int) -> str:
    return f"id:{preset_id}"


def _entries(*groups: Sequence[_Searched]) -> dict[_Searched, search.Entry]:
    return {
        each: _entry(each.name) if isinstance(each, _Named) else built_in.ENTRIES[each]
        for group in groups
        for each in group
    }


@lru_cache(maxsize=4 * MOST_SEARCHED)
def _entry(name: str) -> search.Entry:
    return search.Entry([name])


def _containing(text: str) -> ColumnElement[bool]:
    return Preset.key.contains(name_key(text), autoescape=True)


def _usable(requester: Requester) -> ColumnElement[bool]:
    return true() if requester.may_use(Labels(adult=True)) else ~Preset.adult


def _own(requester: Requester) -> Select[Any]:
    return (
        select(Preset)
        .where(Preset.owner_id == requester.user_id, Preset.key.is_not(None))
        .order_by(Preset.key)
    )


def _shared(requester: Requester, *first: ColumnElement[bool]) -> Select[Any]:
    """Select the presets that are shared here: any that meet the `first` conditions, then the most used."""
    posts = (
        select(Preset)
        .join(Post, Post.preset_id == Preset.id)
        .where(visible_to(requester), Post.is_preset == true())
    )
    return posts.order_by(*(condition.desc() for condition in first), Post.score.desc(), Post.id.desc())


async def _choose(session: AsyncSession, user_id: int, ref: str) -> None:
    if (number := id_in(ref)) and not await session.get(Preset, number):
        return  # It has been deleted.
    row = insert(Choice).values(user_id=user_id, ref=ref, chosen_at=time.time())
    await session.execute(row.on_conflict_do_update(set_={"chosen_at": row.excluded.chosen_at}))
