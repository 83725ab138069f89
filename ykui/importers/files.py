"""Opens the files that are named on the command line."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from attrs import frozen

from yksched.errors import InputError, Problem
from yksched.files import read_stream, read_unzipped
from yksched.units import milliseconds
from ykui.importers.items import MAX_JSON_BYTES, Source
from ykui.importers.items.source import TABLE_SUFFIXES

_SUFFIXES_IN_A_FOLDER = (".yaml", ".yml", ".json")


@frozen
class FileArgument:
    """A path, and when the work in it arrives."""

    path: Path
    arrival: int = 0


def file_argument(text: str) -> FileArgument:
    """Reads FILE or FILE@TIME. A file whose own name has an @ comes first. Raises ValueError for a bad time."""
    path, at_sign, time = text.rpartition("@")
    if at_sign and not _exists(text) and (path == "-" or _exists(path)):
        return FileArgument(Path(path), milliseconds(time))
    return FileArgument(Path(text))


def _exists(path: str) -> bool:
    try:
        return bool(path) and Path(path).exists()
    except OSError:
        return False


def open_sources(arguments: Iterable[FileArgument], output: Path, *, with_tables: bool = False) -> Iterator[Source]:
    """Reads one file at a time. The `output` of an earlier import is passed over if it is in a folder."""
    suffixes: tuple[str, ...] = _SUFFIXES_IN_A_FOLDER
    if with_tables:
        suffixes += TABLE_SUFFIXES
    for argument in arguments:
        path = argument.path
        if str(path) == "-":
            data = read_stream(sys.stdin.buffer, "standard input", MAX_JSON_BYTES)
            source = Source("standard input", data, arrival=argument.arrival)
            del data  # The source lets go of large JSON once it is parsed.
            yield source
        elif path.is_dir():
            for file in _files_in(path, suffixes):
                if file.resolve() != output.resolve():
                    yield _open(file, argument.arrival, in_folder=True)
        else:
            yield _open(path, argument.arrival, in_folder=False)


def _open(path: Path, arrival: int, *, in_folder: bool) -> Source:
    return Source(str(path), read_unzipped(path, MAX_JSON_BYTES), in_folder=in_folder, arrival=arrival)


def _files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    files = []
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.suffix.lower() in suffixes and path.is_file() and not is_hidden:
            files.append(path)
    if not files:
        raise InputError(Problem(str(folder), "holds no YAML or JSON file"))
    return files
