"""Opens the files that are named on the command line of `ykui import`, and gives a `Source` for each.

A folder stands for the files in it. A file that is packed with gzip or xz is unpacked.
"""

import io
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, cast

from attrs import frozen

from yksched.errors import InputError, Problem
from yksched.files import read_stream, read_unzipped
from yksched.units import milliseconds
from ykui.importers.items import MAX_JSON_BYTES, Source
from ykui.importers.items.source import TABLE_SUFFIXES
from ykui.importers.spark_logs.finding import is_event_log, is_rolling_folder

_SUFFIXES_IN_A_FOLDER = (".yaml", ".yml", ".json")


@frozen
class FileArgument:
    """One FILE or FILE@TIME of the command line. `arrival` is the simulated time at which its apps are submitted."""

    path: Path
    arrival: int = 0


def file_argument(text: str) -> FileArgument:
    """Reads FILE or FILE@TIME. Raises ValueError for a bad time.

    If a file has the whole text as its name, the @ is a part of that name.
    """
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
    """Yields a source for each file, and reads the files one at a time. The path - means standard input.

    `output` is the scenario to be written. It is skipped in a folder, where an earlier import may have left it.
    `with_tables` says that the CSV and TSV files in a folder are read too.
    """
    suffixes: tuple[str, ...] = _SUFFIXES_IN_A_FOLDER
    if with_tables:
        suffixes += TABLE_SUFFIXES
    for argument in arguments:
        path = argument.path
        if str(path) == "-":
            data = read_stream(sys.stdin.buffer, "standard input", MAX_JSON_BYTES)
            source = Source("standard input", data, arrival=argument.arrival)
            del data  # The source drops large JSON when it parses it. This variable must not keep it in memory.
            yield source
        elif path.is_dir() and not is_rolling_folder(path):
            for file in _files_in(path, suffixes):
                if file.resolve() != output.resolve():
                    yield _open(file, argument.arrival, in_folder=True)
        else:
            yield _open(path, argument.arrival, in_folder=False)


def _open(path: Path, arrival: int, *, in_folder: bool) -> Source:
    """One of Spark's event logs may be very large, so its source gets only the path, and not the bytes."""
    if is_event_log(path):
        return Source(str(path), b"", in_folder=in_folder, arrival=arrival, event_log=path)
    return Source(str(path), _read(path), in_folder=in_folder, arrival=arrival)


def _read(path: Path) -> bytes:
    data = read_unzipped(path, MAX_JSON_BYTES)
    if path.suffix != ".xz":
        return data
    import lzma  # Loaded late, because few imports need it.

    try:
        return read_stream(cast(BinaryIO, lzma.LZMAFile(io.BytesIO(data))), str(path), MAX_JSON_BYTES)
    except (EOFError, lzma.LZMAError) as error:
        raise InputError(Problem(str(path), f"is not whole xz data: {error}")) from None


def _files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The files at any depth that have one of these suffixes or are event logs, without hidden ones.

    Spark may write one event log as a folder of files, a *rolling* log. Such a folder counts as one file.
    """
    files = []
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if is_hidden or is_rolling_folder(path.parent):
            continue
        if (path.suffix.lower() in suffixes and path.is_file()) or is_event_log(path):
            files.append(path)
    if not files:
        raise InputError(Problem(str(folder), "holds no YAML or JSON file, and no event log of Spark"))
    return files
