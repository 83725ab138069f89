"""Opens the files that are named on the command line of `ykui import`, and gives a `Source` for each."""

import io
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, cast

from attrs import frozen

from yksched.errors import InputError, Problem
from yksched.files import MIB, read_stream, read_unzipped
from yksched.reading.document import MAX_YAML_BYTES, Value, parse_documents
from yksched.reading.items import (
    MAX_JSON_BYTES,
    CutShortError,
    Item,
    ItemPath,
    RepeatedKey,
    decode_json_text,
    looks_like_json,
    parse_json,
    plain_data,
)
from yksched.units import milliseconds
from ykui.importers.spark_logs.files import is_event_log, is_rolling_folder

# WAS importers.items.source
# One input of an import: a file, standard input, or a reply of the REST API.
#
# An import shows each `Source` to the importers. Most of them read it as items, with one `Item` for each document.
# A *document* is one top-level value of YAML or JSON. A file may hold several.

# The bytes of larger JSON are dropped when it is parsed, to save memory. An error in it then has no line number.
_MOST_JSON_BYTES_KEPT = 8 * MIB
TABLE_SUFFIXES = (".csv", ".tsv")


class Source:
    """The bytes of one input, which are parsed when they are first needed.

    `name`: what messages call the input, such as a file's path or a URL.
    `by_hand`: a person may have typed the input. `Item` then reports a key that is nearly right as a typing mistake.
    `in_folder`: the user named only its folder. If no importer knows such a file, it is left out and is no error.
    `arrival`: the simulated time at which its apps are submitted. The user gives it as FILE@TIME.
    `event_log`: its path, if it is one of Spark's event logs. Those may be very large, so `data` is empty for them.
    """

    def __init__(
        self,
        name: str,
        data: bytes,
        *,
        by_hand: bool = True,
        in_folder: bool = False,
        arrival: int = 0,
        event_log: Path | None = None,
    ) -> None:
        self.name = name
        self.data = data
        self.by_hand = by_hand
        self.in_folder = in_folder
        self.arrival = arrival
        self.event_log = event_log
        self.is_json = looks_like_json(data)
        # The keys that a YAML mapping has twice. Parsing fills the list, and the importers report them.
        self.repeated_keys: list[RepeatedKey] = []
        self._parsed: list[object] | None = None
        self.fault: InputError | None = None  # The error that `readable_items` got when it parsed the input.

    @property
    def is_named_as_a_table(self) -> bool:
        return self.name.lower().removesuffix(".gz").removesuffix(".xz").endswith(TABLE_SUFFIXES)

    def refuse_arrival(self) -> None:
        """Raises InputError if the user wrote FILE@TIME. An importer calls it for a history, such as a table."""
        if self.arrival:
            raise InputError(Problem(self.name, "has its own times, so it takes no @TIME"))

    @cached_property
    def documents(self) -> list[Value]:
        """The input, parsed as YAML. A `Value` holds a text, a list or a mapping, together with its line number."""
        if len(self.data) > MAX_YAML_BYTES:
            cause = f"holds more YAML than the limit of {MAX_YAML_BYTES // MIB} MiB; use JSON"
            raise InputError(Problem(self.name, cause))
        # With `as_kubectl`, YAML's merge key (<<) overrides the keys before it, as it does in kubectl.
        return parse_documents(self.data, self.name, as_kubectl=True)

    def items(self) -> list[Item]:
        """One item for each document. Raises InputError if the input is neither YAML nor JSON."""
        if self._parsed is None:
            self._parsed = self._parse()
        return [Item(data, self, (number,)) for number, data in enumerate(self._parsed)]

    def readable_items(self) -> list[Item]:
        """Like `items`, but for an input that cannot be parsed, it sets `fault` and returns an empty list.

        It does not raise the error, because another importer may know the input's format, such as CSV.
        """
        if self.fault is None:
            try:
                return self.items()
            except InputError as error:
                self.fault = error
        return []

    def whole_items(self) -> Iterator[Item]:
        """Like `readable_items`, but it also accepts JSON that ends in the middle of its last document.

        In that case it yields the complete documents. The output of an interrupted kubectl --watch can end like this.
        """
        yield from self.readable_items()
        if isinstance(self.fault, CutShortError):
            for number, data in enumerate(self.fault.whole_documents):
                yield Item(data, self, (number,))

    def _parse(self) -> list[object]:
        """Each document as plain dicts, lists and single values, without line numbers."""
        if not self.is_json:
            return [plain_data(document, self.repeated_keys) for document in self.documents]
        text = decode_json_text(self.data, self.name)
        if len(self.data) > _MOST_JSON_BYTES_KEPT:
            self.data = b""
        return parse_json(text, self.name)

    def line_at(self, path: ItemPath) -> int | None:
        """The line number of a value, for an error message. None if it cannot be found.

        `path` is no file path. It is the number of a document, then the keys and list positions that lead to the value.
        If the value is missing, the result is the line of the last value on the path that exists.
        The JSON parser gives no line numbers. So JSON is parsed again here as YAML, which accepts JSON too.
        """
        try:
            # A list of all documents, so that the path's first step picks one. The list itself is given line 1.
            value = Value(self.documents, 1)
        except InputError:
            return None
        if not self.documents:  # The input is empty, or `_parse` has dropped its bytes.
            return None
        for step in path:
            try:
                value = value.data[step]  # type: ignore[index, assignment]
            except (LookupError, TypeError):
                break
        return value.line


# WAS importers.files
# Opens the files that are named on the command line of `ykui import`, and gives a `Source` for each.
#
# A folder stands for the files in it. A file that is packed with gzip or xz is unpacked.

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
