"""Finding styles by their names and tags, whatever the case, accents, word order or spelling."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

CLOSE = 80  # RapidFuzz's ratio, out of 100, from which words count as misspelt
NEAR = 50  # and from which they are worth suggesting
SHORTEST_MISSPELT = 5  # One letter makes a shorter word into another, such as old and gold.
MOST_SUGGESTED = 3
MOST_LISTED = 8
LONGEST_QUERY = 200
FILLERS = frozenset({"a", "by", "in", "like", "of", "painting", "style", "the"})


def words_of(text: str) -> list[str]:
    """Return the words of `text`, without case, accents or punctuation. Each emoji is a word."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.category(c).startswith("M"))
    spaced = (f" {c} " if unicodedata.category(c) == "So" else c if c.isalnum() else " " for c in letters)
    return "".join(spaced).casefold().split()


@dataclass(frozen=True)
class Entry:
    """What one style can be found by. Only a whole name settles it when others fit too."""

    names: Sequence[str]
    tags: Sequence[str] = ()

    @cached_property
    def keys(self) -> set[str]:
        """Each name as one word."""
        return {"".join(words_of(name)) for name in self.names}

    @cached_property
    def phrases(self) -> set[str]:
        """Each run of words in a name or a tag, as one word, so that `vangogh` is `van Gogh`."""
        texts = [words_of(text) for text in (*self.names, *self.tags)]
        return {
            "".join(words[start:end])
            for words in texts
            for start in range(len(words))
            for end in range(start + 1, len(words) + 1)
        }

    def starts(self, word: str) -> bool:
        """Return whether one of its phrases starts with `word`."""
        return any(phrase.startswith(word) for phrase in self.phrases)

    def likeness(self, words: Sequence[str]) -> float:
        """Score the words out of 100, as one phrase or else each on its own."""
        from rapidfuzz import fuzz, process  # Most commands never need it.

        def best(word: str) -> float:
            found = process.extractOne(word, self.phrases, scorer=fuzz.ratio)
            return found[1] if found else 0

        return max(best("".join(words)), min(100 if self.starts(word) else best(word) for word in words))


def search[Item](text: str, entries: Mapping[Item, Entry]) -> list[Item]:
    """Return the items that fit `text`, with any that it names first. With no text, they all do.

    Each word must start a word of the entry. Only if that finds nothing are misspellings tried.
    """
    if not (words := _query(text)):
        return [] if text.strip() else list(entries)
    fitting = [item for item, entry in entries.items() if all(map(entry.starts, words))]
    if fitting or len("".join(words)) < SHORTEST_MISSPELT:
        return list(dict.fromkeys(_named(text, entries) + fitting))
    return _alike(words, entries, CLOSE)


def resolve[Item](text: str, entries: Mapping[Item, Entry]) -> list[Item]:
    """Return the items that `text` may mean: those that it names, or else all that it fits."""
    return (_named(text, entries) or search(text, entries)) if _query(text) else []


def nearest[Item](text: str, entries: Mapping[Item, Entry], least: float = NEAR) -> list[Item]:
    """Return a few items to suggest when none fits."""
    return _alike(words, entries, least)[:MOST_SUGGESTED] if (words := _query(text)) else []


def listed(names: Sequence[str]) -> str:
    """Join the names to choose from, as in `a, b or c`."""
    if len(names) > MOST_LISTED + 1:
        names = [*names[:MOST_LISTED], f"one of {len(names) - MOST_LISTED} more"]
    return " or ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _query(text: str) -> list[str]:
    words = words_of(text[:LONGEST_QUERY])
    return [word for word in words if word not in FILLERS] or words


def _named[Item](text: str, entries: Mapping[Item, Entry]) -> list[Item]:
    key = "".join(words_of(text[:LONGEST_QUERY]))
    return [item for item, entry in entries.items() if key in entry.keys]


def _alike[Item](words: Sequence[str], entries: Mapping[Item, Entry], least: float) -> list[Item]:
    scores = {item: entry.likeness(words) for item, entry in entries.items()}
    return sorted((item for item in scores if scores[item] >= least), key=lambda item: -scores[item])
