"""The inputs of an import: files, folders and standard input, and how to tell what each one holds."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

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
from ykui.kubernetes.objects import is_watch_event

# The bytes of larger JSON are dropped once it is parsed, to save memory. Its errors then have no line numbers.
_MOST_JSON_BYTES_KEPT = 8 * MIB
_TABLE_SUFFIXES = (".csv", ".tsv")
_DOCUMENT_SUFFIXES = (".yaml", ".yml", ".json")

NO_OBJECTS = "Files with documents that are not Kubernetes objects"

# Spark's names for event logs. Upstream: EventLogFileWriters.
COMPACTED = ".compact"  # The history server has shortened this file.
_ROLLING_FOLDER = "eventlog_v2_"  # One log, split into numbered files.
_CODECS = (".zstd", ".lz4", ".snappy", ".lzf")
# The start of each line of a log, perhaps after a byte order mark.
EVENT_NAME = re.compile(rb'(?:\xef\xbb\xbf)?\s{0,20}\{ ?"Event" ?: ?"([\w.$]+)"')
_BYTES_TO_RECOGNISE = 200


class Source:
    """The bytes of one input, which are parsed when they are first needed."""

    def __init__(
        self,
        name: str,
        data: bytes,
        *,
        by_hand: bool = True,
        in_folder: bool = False,
        is_config: bool = False,
        arrival: int = 0,
        event_log: Path | None = None,
    ) -> None:
        self.name = name
        self.data = data
        self.by_hand = by_hand  # A person may have typed it, so a key that is nearly right is a typing mistake.
        self.in_folder = in_folder  # The user named only its folder.
        self.is_config = is_config  # It was given with --config.
        self.arrival = arrival  # The TIME of FILE@TIME.
        self.event_log = event_log  # A Spark log may be huge, so it is streamed from this path, and `data` is empty.
        self.is_json = looks_like_json(data)
        self.repeated_keys: list[RepeatedKey] = []
        self.fault: InputError | None = None  # Why `readable_items` could not parse it.
        self._parsed: list[object] | None = None

    @property
    def is_named_as_a_table(self) -> bool:
        return self.name.lower().removesuffix(".gz").removesuffix(".xz").endswith(_TABLE_SUFFIXES)

    @property
    def is_event_log(self) -> bool:
        return self.event_log is not None or EVENT_NAME.match(self.data) is not None

    @property
    def is_dump(self) -> bool:
        items = self.readable_items()
        if len(items) != 1 or not isinstance(items[0].data, dict) or "kind" in items[0].data:
            return False
        keys = items[0].data
        has_state = any(key in keys for key in ("applications", "nodes", "queues"))
        return "timestamp" in keys or ("partitions" in keys and has_state)

    @cached_property
    def is_watch(self) -> bool:
        """Whether it is the output of kubectl get --watch: either events, or objects of which one comes twice."""
        uids = set()
        for document in self.whole_items():
            if is_watch_event(document):
                return True
            if not isinstance(document.data, dict) or not isinstance(document.data.get("metadata"), dict):
                return False
            uid = document.exactly("metadata").exactly("uid").text()
            if uid and uid in uids:
                return True
            uids.add(uid)
        return False

    def refuse_arrival(self) -> None:
        refuse_arrival(self.name, self.arrival)

    @cached_property
    def documents(self) -> list[Value]:
        """The input as YAML, with line numbers."""
        if len(self.data) > MAX_YAML_BYTES:
            cause = f"holds more YAML than the limit of {MAX_YAML_BYTES // MIB} MiB; use JSON"
            raise InputError(Problem(self.name, cause))
        return parse_documents(self.data, self.name, as_kubectl=True)

    def items(self) -> list[Item]:
        """One item for each document. Raises InputError if the input is neither YAML nor JSON."""
        if self._parsed is None:
            self._parsed = self._parse()
        return [Item(data, self, (number,)) for number, data in enumerate(self._parsed)]

    def readable_items(self) -> list[Item]:
        """Like `items`, but a parse error only sets `fault`, since another importer may know the format."""
        if self.fault is None:
            try:
                return self.items()
            except InputError as error:
                self.fault = error
        return []

    def whole_items(self) -> Iterator[Item]:
        """Like `readable_items`, but also gives the complete documents of JSON that was cut short."""
        yield from self.readable_items()
        if isinstance(self.fault, CutShortError):
            for number, data in enumerate(self.fault.whole_documents):
                yield Item(data, self, (number,))

    def _parse(self) -> list[object]:
        if not self.is_json:
            return [plain_data(document, self.repeated_keys) for document in self.documents]
        text = decode_json_text(self.data, self.name)
        if len(self.data) > _MOST_JSON_BYTES_KEPT:
            self.data = b""
        return parse_json(text, self.name)

    def line_at(self, path: ItemPath) -> int | None:
        """The line of the value at this path, or of the nearest one above it that exists.

        The JSON parser gives no line numbers, so JSON is parsed again here, as YAML.
        """
        try:
            value = Value(self.documents, 1)  # A path begins with the number of its document.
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


def refuse_arrival(file: str, arrival: int) -> None:
    if arrival:
        raise InputError(Problem(file, "has its own times, so it takes no @TIME"))


class FileArgument(NamedTuple):
    """One FILE or FILE@TIME of the command line, or the file of --config."""

    path: Path
    arrival: int = 0
    is_config: bool = False


def file_argument(text: str) -> FileArgument:
    """Read FILE or FILE@TIME. If a file has the whole text as its name, the @ is part of it. Raises ValueError."""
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
    """Read the files one at a time. In a folder, the `output` of an earlier import is skipped."""
    suffixes = _DOCUMENT_SUFFIXES + _TABLE_SUFFIXES if with_tables else _DOCUMENT_SUFFIXES
    for argument in arguments:
        path = argument.path
        if path.is_dir() and not _is_rolling_folder(path) and str(path) != "-":
            for file in _files_in(path, suffixes):
                if file.resolve() != output.resolve():
                    yield _open(argument._replace(path=file), in_folder=True)
        else:
            yield _open(argument, in_folder=False)


def _open(argument: FileArgument, *, in_folder: bool) -> Source:
    path = argument.path
    source = partial(Source, in_folder=in_folder, is_config=argument.is_config, arrival=argument.arrival)
    if str(path) == "-":
        return source("standard input", read_stream(sys.stdin.buffer, "standard input", MAX_JSON_BYTES))
    if _is_event_log(path):
        return source(str(path), b"", event_log=path)
    return source(str(path), _read(path))


def _read(path: Path) -> bytes:
    data = read_unzipped(path, MAX_JSON_BYTES)
    if path.suffix != ".xz":
        return data
    import lzma

    try:
        return read_stream(cast(BinaryIO, lzma.LZMAFile(io.BytesIO(data))), str(path), MAX_JSON_BYTES)
    except (EOFError, lzma.LZMAError) as error:
        raise InputError(Problem(str(path), f"is not whole xz data: {error}")) from None


def _files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The files at any depth, without hidden ones. The folder of a rolling log counts as one file."""
    files = []
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if is_hidden or _is_rolling_folder(path.parent):
            continue
        if (path.suffix.lower() in suffixes and path.is_file()) or _is_event_log(path):
            files.append(path)
    if not files:
        raise InputError(Problem(str(folder), "holds no YAML or JSON file, and no event log of Spark"))
    return files


def codec_of(path: Path) -> str:
    """The suffix of an event log, such as .zstd, without what Spark may add after it."""
    return Path(path.name.removesuffix(COMPACTED).removesuffix(".inprogress")).suffix


def _is_rolling_folder(path: Path) -> bool:
    return path.is_dir() and path.resolve().name.startswith(_ROLLING_FOLDER)


def _is_event_log(path: Path) -> bool:
    """Whether the file or folder is a Spark log. A pipe is not checked, since its bytes can be read only once."""
    try:
        if not path.is_file():
            return _is_rolling_folder(path)
        return codec_of(path) in _CODECS or EVENT_NAME.match(_beginning_of(path)) is not None
    except (OSError, EOFError, zlib.error):
        return False


def _beginning_of(path: Path) -> bytes:
    if path.suffix == ".gz":
        with gzip.open(path) as file:
            return file.read(_BYTES_TO_RECOGNISE)
    with path.open("rb") as stream:
        return stream.read(_BYTES_TO_RECOGNISE)
