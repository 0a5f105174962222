"""A command's files. They are all checked before the seconds that it takes to load the engine."""

import itertools
import os
from collections.abc import Collection, Sequence
from pathlib import Path

from bot.cli.contents import extension_of, readable, still_of
from bot.cli.failure import fail
from nst_engine.errors import ImageError
from nst_engine.spec.built_in import SAMPLE_PHOTO, weighted_style
from nst_engine.spec.requests import Style
from nst_engine.spec.settings import check_blend


class Files:
    """The files that a command reads and writes, so that none is written over by mistake."""

    def __init__(self) -> None:
        self.read: list[Path] = []
        self._written: set[Path] = set()

    def contents(self, path: Path) -> bytes:
        path = SAMPLE_PHOTO if path == Path("sample") and not path.is_file() else path
        data = path.read_bytes()
        self.read.append(path)
        return data

    def image(self, path: Path) -> bytes:
        """Return a picture file, once it is known to be readable."""
        return readable(path, self.contents(path))

    def photo(self, path: Path) -> bytes:
        """Return a picture file as `image` does, or the frame that stands for a clip."""
        return still_of(path, self.contents(path))

    def styles(self, names: Sequence[str]) -> tuple[Style, ...]:
        try:
            chosen = [weighted_style(name) for name in names]
        except ImageError as error:
            if error.name in names[1:] and Path(error.name).suffix and not Path(error.name).exists():
                fail(f"{error} To name the output, use -o.")
            raise
        check_blend([weight for _, weight in chosen])
        return tuple(Style(self.image(path), weight) for path, weight in chosen)

    def output(self, path: Path | None, default_stem: str) -> tuple[Path, str]:
        """Return where to write a picture, and in which format. Call it once the inputs are read."""
        from nst_engine.images.writing import WRITABLE

        return self._output(path or _unused_name(default_stem, "png"), WRITABLE)

    def clip_output(self, path: Path | None, default_stem: str, default_extension: str) -> tuple[Path, str]:
        """Return where to write a clip, and in which format."""
        from nst_engine.clips.writing import CLIP_FORMATS, check_format

        path, extension = self._output(path or _unused_name(default_stem, default_extension), CLIP_FORMATS)
        check_format(extension)
        return path, extension

    def check_writable(self, path: Path) -> None:
        needed = [path] if path.exists() else []
        if path.is_file() or not path.exists():  # It is written beside its place, and then moved there.
            needed.append(path.resolve().parent)
        if path.is_dir() or not all(os.access(each, os.W_OK) for each in needed):
            fail(f"{path} cannot be written. Check that its folder exists, and is not read-only.")
        if path.exists() and any(map(path.samefile, self.read)):
            fail(f"{path} is one of the inputs. Choose another name for the picture.")
        if path.resolve() in self._written:
            fail(f"{path} is named for two of the outputs.")
        self._written.add(path.resolve())

    def _output(self, path: Path, formats: Collection[str]) -> tuple[Path, str]:
        if (extension := extension_of(path)) not in formats:
            fail(f"{path} must end in one of: {', '.join(f'.{known}' for known in formats)}.")
        self.check_writable(path)
        return path, extension


def write(path: Path, data: bytes) -> None:
    from nst_engine.images.writing import write_atomically

    write_atomically(path, data)


def _unused_name(stem: str, extension: str) -> Path:
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return next(path for suffix in suffixes if not (path := Path(f"{stem}{suffix}.{extension}")).exists())
