"""A render is a generator that yields between steps. These are its types, and two ways to drive one.

Whoever drives a render reads its progress from what it yields, cancels it by closing it, and lets another
through by not resuming it for a while.
"""

from collections.abc import Callable, Generator, Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field

from PIL import Image

from nst_engine.spec.requests import Encoded


@dataclass(frozen=True)
class Step:
    """A pause in a method. `preview` draws the picture so far, and is None in the middle of a step."""

    fraction: float  # of the whole job
    preview: Callable[[], Image.Image] | None = None


type Steps[T] = Generator[Step, None, T]


@dataclass(frozen=True)
class Rendering:
    """What a method returns: the picture, and any other files that go with it, by name."""

    picture: Image.Image
    extras: Mapping[str, Encoded] = field(default_factory=dict)
    has_subject: bool | None = None  # whether its photo has a clear subject, if that was looked for


def complete[Item, T](steps: Generator[Item, None, T], on_step: Callable[[Item], object] | None = None) -> T:
    """Run a generator to its end, and return its result. If `on_step` raises, the generator is closed."""
    with closing(steps):
        while True:
            try:
                item = next(steps)
            except StopIteration as end:
                result: T = end.value
                return result
            if on_step:
                on_step(item)


def relay[Inner, Outer, T](
    steps: Generator[Inner, None, T],
    translate: Callable[[Inner], Outer],
    context: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> Generator[Outer, None, T]:
    """Like `yield from`, but translate each item. `context` is entered only while the generator runs."""
    with closing(steps):
        while True:
            with context():
                try:
                    item = translate(next(steps))
                except StopIteration as end:
                    result: T = end.value
                    return result
            yield item
