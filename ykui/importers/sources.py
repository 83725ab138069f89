"""The inputs of an import: files, folders and standard input, and how to tell what each one holds."""

import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from yksched.errors import InputError, Problem
from yksched.files import read_stream, read_unzipped
from yksched.reading import items
from yksched.reading.items import Item
from yksched.reading.json_text import MAX_JSON_BYTES, CutShortError
from yksched.units import milliseconds
from ykui.kubernetes.objects import is_watch_event

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
_DOCUMENT_SUFFIXES = (".yaml", ".yml", ".json")

NO_OBJECTS = "Files with documents that are not Kubernetes objects"

# Spark's names for event logs. Upstream: EventLogFileWriters.
COMPACTED = ".compact"  # The history server has shortened this file.
_ROLLING_FOLDER = "eventlog_v2_"  # One log, split into numbered files.
_CODECS = (".zstd", ".lz4", ".snappy", ".lzf")
# The start of each line of a log, perhaps after a byte order mark.
EVENT_NAME = re.compile(rb'(?:\xef\xbb\xbf)?\s{0,20}\{ ?"Event" ?: ?"([\w.$]+)"')
_BYTES_TO_RECOGNISE = 8192

# Logs of jobs, which need no --map.
_LOG_SUFFIXES = (".csv", ".tsv", ".psv", ".txt", ".log", ".out", ".swf")
# sacct's heading has one column of each list.
SACCT_SIGNATURE = (("jobid", "jobidraw", "submit"), ("ncpus", "alloccpus", "reqcpus", "reqmem", "alloctres", "reqtres"))
_SACCT_ROW = r"[0-9][^|\n]*\|.*\|[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}\|"
_SWF_LINE = r"[ \t]*(?:-?[0-9]+(?:\.[0-9]*)?[ \t]+){17}-?[0-9.]+\s*$"


class InputFile(items.Source):
    """A source as the command line gave it."""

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
        super().__init__(name, data, by_hand=by_hand)
        self.in_folder = in_folder  # The user named only its folder.
        self.is_config = is_config  # It was given with --config.
        self.arrival = arrival  # The TIME of FILE@TIME.
        self.event_log = event_log  # A Spark log may be huge, so it is streamed from this path, and `data` is empty.
        self.fault: InputError | None = None  # Why `readable_items` could not parse it.
        self.read_error: InputError | None = None  # Why its bytes could not be read.

    @property
    def is_named_as_a_table(self) -> bool:
        return self.name.lower().removesuffix(".gz").removesuffix(".xz").endswith(_TABLE_SUFFIXES)

    @property
    def is_workbook(self) -> bool:
        return self.data.startswith(b"PK") and b"xl/workbook.xml" in self.data

    @property
    def is_swf(self) -> bool:
        """Whether it is in the Standard Workload Format: lines of 18 numbers, below remarks that begin with ;."""
        beginning = decoded(self.data[:_BYTES_TO_RECOGNISE])
        lines = (line for line in beginning.splitlines() if line.strip() and not line.lstrip().startswith(";"))
        return ".swf" in Path(self.name.lower()).suffixes[-2:] or re.match(_SWF_LINE, next(lines, "")) is not None

    @property
    def is_job_log(self) -> bool:
        """Whether it seems to be the output of Slurm's sacct, or in the Standard Workload Format."""
        if self.is_json or self.name.lower().endswith((*_DOCUMENT_SUFFIXES, ".sh")):
            return False
        beginning = decoded(self.data[:_BYTES_TO_RECOGNISE])
        if self.is_swf or re.match(_SACCT_ROW, beginning):
            return True
        return any(_is_sacct_heading(line, below) for line, below in pairwise([*beginning.splitlines(), ""]))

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
                yield Item(data, self, None, number)


def _is_sacct_heading(line: str, below: str) -> bool:
    """Its columns have delimiters between them, or else dashes below them."""
    cells = line.split() if below.lstrip().startswith("---") else re.split("[|,;\t]", line)
    names = {re.sub("[^a-z]", "", cell.lower()) for cell in cells}
    return all(names.intersection(choice) for choice in SACCT_SIGNATURE)


def decoded(data: bytes) -> str:
    """Invalid bytes become a replacement character, since they matter only in a cell that is used."""
    # The json module is used only to tell UTF-8 from UTF-16 and UTF-32.
    return data.decode(json.detect_encoding(data), "replace")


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


def open_sources(arguments: Iterable[FileArgument], output: Path, *, with_tables: bool = False) -> Iterator[InputFile]:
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


def _open(argument: FileArgument, *, in_folder: bool) -> InputFile:
    path = argument.path
    source = partial(InputFile, in_folder=in_folder, is_config=argument.is_config, arrival=argument.arrival)
    if str(path) == "-":
        return source("standard input", read_stream(sys.stdin.buffer, "standard input", MAX_JSON_BYTES))
    if _is_event_log(path):
        return source(str(path), b"", event_log=path)
    try:
        return source(str(path), _read(path))
    except InputError as error:
        unreadable = source(str(path), b"")
        unreadable.read_error = error
        return unreadable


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
    """The files at any depth, without hidden ones and Excel's locks. The folder of a rolling log counts as one file."""
    files = []
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        if is_hidden or _is_rolling_folder(path.parent):
            continue
        if (path.suffix.lower() in suffixes and path.is_file()) or _is_event_log(path) or _is_job_log(path):
            files.append(path)
    if not files:
        raise InputError(Problem(str(folder), "holds no YAML or JSON file, and no log of Spark or of Slurm"))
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


def _is_job_log(path: Path) -> bool:
    if not path.name.lower().removesuffix(".gz").endswith(_LOG_SUFFIXES) or not path.is_file():
        return False
    try:
        return InputFile(path.name, _beginning_of(path)).is_job_log
    except (OSError, EOFError, zlib.error):
        return False


def _beginning_of(path: Path) -> bytes:
    if path.suffix == ".gz":
        with gzip.open(path) as file:
            return file.read(_BYTES_TO_RECOGNISE)
    with path.open("rb") as stream:
        return stream.read(_BYTES_TO_RECOGNISE)
