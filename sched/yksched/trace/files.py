"""Trace files, plain or gzipped."""

import gzip
import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from attrs import frozen

from yksched.decisions import Decision, Op
from yksched.errors import InputError, Problem
from yksched.files import MIB, read_unzipped, replacing
from yksched.trace.lines import VERSION, from_object, header_line, to_line

MAX_TRACE_BYTES = 512 * MIB
MAX_LINE_BYTES = MIB
SIMULATOR = "ykui"


@frozen
class Trace:
    """`recorded_by` is empty if the header does not say."""

    decisions: list[Decision]
    recorded_by: str = ""


def is_trace_name(path: Path) -> bool:
    return path.name.lower().endswith((".jsonl", ".jsonl.gz"))


def read_trace(path: Path | str) -> Trace:
    """Raises InputError if the file is no trace, or is truncated."""
    objects = _objects(Path(path))
    recorded_by = _header(objects, str(path))
    decisions: list[Decision] = []
    number = 1
    for number, line in objects:
        try:
            if decisions and decisions[-1].op is Op.END:
                raise ValueError("there is more after the end line")
            decisions.append(from_object(line))
        except ValueError as error:
            raise InputError(Problem(str(path), str(error), number)) from None
    if not decisions or decisions[-1].op is not Op.END:
        raise InputError(Problem(str(path), "is truncated: it has no end line", number))
    return Trace(decisions, recorded_by)


def recorded_by(path: Path) -> str:
    """Who recorded a trace, even one that is truncated."""
    return _header(_objects(path), str(path))


def write_trace(path: Path, decisions: Iterable[Decision], recorder: str = SIMULATOR) -> None:
    with replacing(path) as stream:
        if path.suffix == ".gz":
            with gzip.GzipFile("", "wb", fileobj=stream, mtime=0) as zipped, io.BufferedWriter(zipped) as buffered:
                write_lines(buffered, decisions, recorder)
        else:
            write_lines(stream, decisions, recorder)


def write_lines(stream: BinaryIO, decisions: Iterable[Decision], recorder: str = SIMULATOR) -> None:
    stream.write(f"{header_line(recorder)}\n".encode())
    stream.writelines(f"{to_line(decision)}\n".encode() for decision in decisions)


def _header(objects: Iterator[tuple[int, Any]], file: str) -> str:
    number, header = next(objects, (1, None))
    if not isinstance(header, dict) or "trace" not in header:
        raise InputError(Problem(file, 'is not a trace: its first line must be {"trace":1}', number))
    if type(header["trace"]) is not int:
        raise InputError(Problem(file, f'the version after "trace" must be a whole number, such as {VERSION}', number))
    if header["trace"] != VERSION:
        cause = (
            f"is a trace of version {header['trace']!r}, and this ykui reads version {VERSION}; is there a newer one?"
        )
        raise InputError(Problem(file, cause, number))
    recorder = header.get("recorded_by")
    return recorder if isinstance(recorder, str) and recorder.isprintable() else ""


def _objects(path: Path) -> Iterator[tuple[int, Any]]:
    stream = io.BytesIO(read_unzipped(path, MAX_TRACE_BYTES))
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES), b""), 1):
        if len(line) == MAX_LINE_BYTES:
            raise InputError(Problem(str(path), "a line is longer than the limit of 1 MiB", number))
        try:
            if not line.isspace():
                yield number, json.loads(line.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise InputError(Problem(str(path), "is not UTF-8 text", number)) from None
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply, or a number too long")
            raise InputError(Problem(str(path), f"not valid JSON, or cut short: {cause}", number)) from None
