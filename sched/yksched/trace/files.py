"""Reading and writing trace files, plain or gzipped."""

import gzip
import io
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from attrs import frozen

from yksched.decisions import Decision, Op
from yksched.errors import InputError, Problem
from yksched.files import MIB, OutputKind, read_unzipped, replacing
from yksched.trace.lines import Header, from_object, header_from_object, header_line, to_line

_LINES_PER_WRITE = 500
MAX_TRACE_BYTES = 512 * MIB
MAX_LINE_BYTES = MIB
SIMULATOR = "ykui"  # What the header of our own traces has as `recorded_by`.


@frozen
class Trace:
    """The content of a trace file. `recorded_by` and `release` are empty if its header does not tell them."""

    decisions: list[Decision]
    recorded_by: str = ""
    release: str = ""


class _Line(NamedTuple):
    number: int
    value: Any  # Its JSON, parsed.


def is_trace_name(path: Path) -> bool:
    return path.name.lower().endswith((".jsonl", ".jsonl.gz"))


def read_trace(path: Path | str) -> Trace:
    """Raises InputError if the file is not a trace, or is truncated."""
    file = str(path)
    lines = _lines_of(Path(path))
    header = _take_header(lines, file)
    decisions: list[Decision] = []
    number = 1
    for number, value in lines:
        if _has_ended(decisions):
            raise InputError(Problem(file, "there is more after the end line", number))
        try:
            decisions.append(from_object(value))
        except ValueError as error:
            raise InputError(Problem(file, str(error), number)) from None
    if not _has_ended(decisions):
        raise InputError(Problem(file, "is truncated: it has no end line", number))
    return Trace(decisions, header.recorded_by, header.release)


def read_header(path: Path) -> Header:
    """The header of a trace, even of one that is truncated."""
    return _take_header(_lines_of(path), str(path))


def write_trace(
    path: Path | str, decisions: Iterable[Decision], recorder: str = SIMULATOR, *, release: str = ""
) -> None:
    """Write a trace file, whole or not at all.

    The header names the `recorder`, which is the program that made the decisions, and the `release` of YuniKorn.
    """
    path = Path(path)
    with replacing(path) as stream:
        if path.suffix == ".gz":
            # With no name and no time in it, the same trace always gives the same bytes.
            with gzip.GzipFile("", "wb", fileobj=stream, mtime=0) as zipped, io.BufferedWriter(zipped) as buffered:
                write_lines(buffered, decisions, recorder, release=release)
        else:
            write_lines(stream, decisions, recorder, release=release)


def write_lines(
    stream: BinaryIO, decisions: Iterable[Decision], recorder: str = SIMULATOR, *, release: str = ""
) -> None:
    """As `write_trace`, to an open stream."""
    stream.write(f"{header_line(Header(recorder, release))}\n".encode())
    remaining = iter(decisions)
    while text := "\n".join(map(to_line, islice(remaining, _LINES_PER_WRITE))):
        stream.write(f"{text}\n".encode())


def _is_simulated_trace(beginning: bytes) -> bool:
    first_line = beginning.partition(b"\n")[0]
    try:
        return header_from_object(json.loads(first_line)).recorded_by == SIMULATOR
    except (ValueError, RecursionError):
        return False


# Commands may overwrite a file of this kind (see `check_replaceable` in yksched/files.py).
# A trace of a real scheduler is not of this kind, because it cannot be made again.
SIMULATED_TRACE = OutputKind("a trace of a run in ykui", _is_simulated_trace)


def _has_ended(decisions: list[Decision]) -> bool:
    return bool(decisions) and decisions[-1].op is Op.END


def _take_header(lines: Iterator[_Line], file: str) -> Header:
    first = next(lines, _Line(1, None))  # An empty file gives None, which is refused below.
    try:
        return header_from_object(first.value)
    except ValueError as error:
        raise InputError(Problem(file, str(error), first.number)) from None


def _lines_of(path: Path) -> Iterator[_Line]:
    """The lines that are not blank."""
    stream = io.BytesIO(read_unzipped(path, MAX_TRACE_BYTES))
    number = 0
    while text := stream.readline(MAX_LINE_BYTES):
        number += 1
        if len(text) == MAX_LINE_BYTES:
            raise InputError(Problem(str(path), "a line is longer than the limit of 1 MiB", number))
        if not text.isspace():
            yield _Line(number, _parse_json(text, path, number))


def _parse_json(text: bytes, path: Path, number: int) -> Any:
    try:
        return json.loads(text.decode("utf-8-sig"))  # This codec drops a byte order mark, if there is one.
    except UnicodeDecodeError:
        cause = "is not UTF-8 text"
    except json.JSONDecodeError as error:
        cause = f"not valid JSON, or cut short: {error.msg}"
    except (ValueError, RecursionError):
        cause = "the JSON is nested too deeply, or has a number that is too long"
    raise InputError(Problem(str(path), cause, number))
