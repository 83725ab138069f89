"""Trace files, plain or gzipped: reading, writing and comparing them. docs/traces.md has the format."""

import gzip
import io
import json
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from json.encoder import encode_basestring
from pathlib import Path
from typing import Any, BinaryIO, Final, NamedTuple

from attrs import frozen

from yksched.decisions import Decision, Op
from yksched.errors import InputError, Problem
from yksched.files import MIB, OutputKind, read_unzipped, replacing
from yksched.reading.scalars import suggestion

VERSION: Final = 1
_LINES_PER_WRITE: Final = 500
MAX_TRACE_BYTES: Final = 512 * MIB
MAX_LINE_BYTES: Final = MIB
SIMULATOR: Final = "ykui"  # What the header of our own traces has as `recorded_by`.

# After `t` and `op`, a line has its keys in this order, as a `Decision` has its fields.
_TEXT_KEYS: Final = ("pod", "node", "app", "queue", "by", "why", "placeholder", "state", "type")
_NUMBER_KEYS: Final = ("running", "pending", "apps_tried", "nodes_tried")
_KEYS: Final = (*_TEXT_KEYS, *_NUMBER_KEYS)
_IS_TEXT: Final = {key: key in _TEXT_KEYS for key in ("t", *_KEYS)}
_END: Final = Op.END
_NUMBER_LIMIT: Final = 2**63  # A number must fit in a signed integer of 64 bits.
_OP_BY_NAME: Final = {op.value: op for op in Op}
_USUALLY_REQUIRED: Final = ("t", "pod", "node")  # The keys that a line must have if its op is not in `_REQUIRED`.
_REQUIRED: Final = {
    Op.RECONFIGURE: ("t",),
    Op.REJECT_CONFIG: ("t",),
    Op.ACCEPT: ("t", "app"),
    Op.REJECT: ("t", "app"),
    Op.STATE: ("t", "app", "state"),
    Op.EXPIRE: ("t", "pod"),
    Op.UNSCHEDULABLE: ("t", "pod"),
    Op.TAINT: ("t", "node", "why"),
    Op.SCALE_UP: ("t", "node"),
    Op.NODE_READY: ("t", "node"),
    Op.SCALE_DOWN: ("t", "node"),
    Op.END: ("running", "pending"),
}


class Header(NamedTuple):
    """The first line of a trace. A field is empty if the line does not have it."""

    recorded_by: str  # The program that made the decisions, such as "ykui".
    release: str  # The YuniKorn release whose decisions these are.
    policy: str = ""  # The name of the user's policy that made them.


@frozen
class Trace:
    """The content of a trace file. The texts are those of its `Header`."""

    decisions: list[Decision]
    recorded_by: str = ""
    release: str = ""
    policy: str = ""


_Line = tuple[int, Any]  # Its number, and its parsed JSON.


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
        try:
            decision = _decision_from_object(value)
        except ValueError as error:
            raise InputError(Problem(file, str(error), number)) from None
        decisions.append(decision)
        if decision.op is _END:
            break
    else:
        raise InputError(Problem(file, "is truncated: it has no end line", number))
    if more := next(lines, None):
        raise InputError(Problem(file, "there is more after the end line", more[0]))
    return Trace(decisions, *header)


def read_header(path: Path) -> Header:
    """The header of a trace, even of one that is truncated."""
    return _take_header(_lines_of(path), str(path))


def write_trace(
    path: Path | str, decisions: Iterable[Decision], recorder: str = SIMULATOR, *, release: str = "", policy: str = ""
) -> None:
    """Write a trace file, whole or not at all."""
    path = Path(path)
    with replacing(path) as stream:
        if path.suffix == ".gz":
            # With no name and no time in it, the same trace always gives the same bytes.
            with gzip.GzipFile("", "wb", fileobj=stream, mtime=0) as zipped, io.BufferedWriter(zipped) as buffered:
                write_lines(buffered, decisions, recorder, release=release, policy=policy)
        else:
            write_lines(stream, decisions, recorder, release=release, policy=policy)


def write_lines(
    stream: BinaryIO, decisions: Iterable[Decision], recorder: str = SIMULATOR, *, release: str = "", policy: str = ""
) -> None:
    stream.write(f"{header_line(Header(recorder, release, policy))}\n".encode())
    remaining = iter(decisions)
    while text := "\n".join(map(to_line, islice(remaining, _LINES_PER_WRITE))):
        stream.write(f"{text}\n".encode())


def _is_simulated_trace(beginning: bytes) -> bool:
    first_line = beginning.partition(b"\n")[0]
    try:
        return _header_from_object(json.loads(first_line)).recorded_by == SIMULATOR
    except (ValueError, RecursionError):
        return False


# A trace of a real scheduler cannot be made again, so it is never replaced unasked.
SIMULATED_TRACE: Final = OutputKind("a trace of a run in ykui", _is_simulated_trace)


def _take_header(lines: Iterator[_Line], file: str) -> Header:
    number, value = next(lines, (1, None))
    try:
        return _header_from_object(value)
    except ValueError as error:
        raise InputError(Problem(file, str(error), number)) from None


def _lines_of(path: Path) -> Iterator[_Line]:
    """The lines that are not blank."""
    stream = io.BytesIO(read_unzipped(path, MAX_TRACE_BYTES))
    number = 0
    while text := stream.readline(MAX_LINE_BYTES):
        number += 1
        if len(text) == MAX_LINE_BYTES:
            raise InputError(Problem(str(path), "a line is longer than the limit of 1 MiB", number))
        if number == 1 and text.startswith(b"["):
            cause = "is not a trace, but a JSON list. Only ykui verify and yk_golden read upstream's goldens"
            raise InputError(Problem(str(path), cause, number))
        if not text.isspace():
            yield number, _parse_json(text, path, number)


def _parse_json(text: bytes, path: Path, number: int) -> Any:
    try:
        return json.loads(text.removeprefix(BOM_UTF8).decode())  # The codec utf-8-sig is several times as slow.
    except UnicodeDecodeError:
        cause = "is not UTF-8 text"
    except json.JSONDecodeError as error:
        cause = f"not valid JSON, or cut short: {error.msg}"
    except (ValueError, RecursionError):
        cause = "the JSON is nested too deeply, or has a number that is too long"
    raise InputError(Problem(str(path), cause, number))


def header_line(header: Header) -> str:
    fields = {"trace": VERSION, "recorded_by": header.recorded_by}
    if header.release:
        fields["yunikorn"] = header.release
    if header.policy:
        fields["policy"] = header.policy
    return json.dumps(fields, separators=(",", ":"))


def _header_from_object(value: Any) -> Header:
    if not isinstance(value, dict) or "trace" not in value:
        raise ValueError('is not a trace: its first line must be {"trace":1}')
    version = value["trace"]
    if type(version) is not int:
        raise ValueError(f'the version after "trace" must be a whole number, such as {VERSION}')
    if version != VERSION:
        raise ValueError(f"is a trace of version {version}, and this ykui reads version {VERSION}. Try a newer ykui")
    return Header(*(_text_or_empty(value.get(key)) for key in ("recorded_by", "yunikorn", "policy")))


def to_line(decision: Decision) -> str:
    """Put together key by key, because `json.dumps`, or a loop, takes several times as long."""
    t, op, pod, node = decision.t, decision.op._value_, decision.pod, decision.node
    if t is not None and pod is not None and node is not None:  # Most lines begin so.
        line = f'{{"t":{t},"op":"{op}","pod":{encode_basestring(pod)},"node":{encode_basestring(node)}'
    else:
        line = f'{{"op":"{op}"' if t is None else f'{{"t":{t},"op":"{op}"'
        if pod is not None:
            line += f',"pod":{encode_basestring(pod)}'
        if node is not None:
            line += f',"node":{encode_basestring(node)}'
    if decision.app is not None:
        line += f',"app":{encode_basestring(decision.app)}'
    if decision.queue is not None:
        line += f',"queue":{encode_basestring(decision.queue)}'
    if decision.by is not None:
        line += f',"by":{encode_basestring(decision.by)}'
    if decision.why is not None:
        line += f',"why":{encode_basestring(decision.why)}'
    if decision.placeholder is not None:
        line += f',"placeholder":{encode_basestring(decision.placeholder)}'
    if decision.state is not None:
        line += f',"state":{encode_basestring(decision.state)}'
    if decision.type is not None:
        line += f',"type":{encode_basestring(decision.type)}'
    if decision.running is not None:
        line += f',"running":{decision.running}'
    if decision.pending is not None:
        line += f',"pending":{decision.pending}'
    if decision.apps_tried is not None and decision.nodes_tried is not None:
        return f'{line},"apps_tried":{decision.apps_tried},"nodes_tried":{decision.nodes_tried}}}'
    if decision.apps_tried is not None:
        line += f',"apps_tried":{decision.apps_tried}'
    if decision.nodes_tried is not None:
        line += f',"nodes_tried":{decision.nodes_tried}'
    return line + "}"


def _decision_from_object(fields: Any) -> Decision:
    """Consumes `fields`. Raises ValueError with the cause."""
    op = _take_op(fields)
    for key, value in fields.items():
        is_text = _IS_TEXT.get(key)
        if is_text is None:
            raise ValueError(f"unknown key {key!r}{suggestion(key, _KEYS)}")
        if is_text:
            if not (isinstance(value, str) and value and value.isprintable()):
                raise ValueError(f"{key} must be text, neither empty nor with control characters")
        elif type(value) is not int or not 0 <= value < _NUMBER_LIMIT:
            raise ValueError(f"{key} must be a whole number that is not negative")
    for key in _REQUIRED.get(op, _USUALLY_REQUIRED):
        if key not in fields:
            raise ValueError(f"'{key}' is missing")
    return Decision(fields.get("t"), op, *map(fields.get, _KEYS))


def _take_op(fields: Any) -> Op:
    if isinstance(fields, dict):
        name = fields.pop("op", None)
        if isinstance(name, str) and name in _OP_BY_NAME:
            return _OP_BY_NAME[name]
    raise ValueError(f"expected an object whose op is one of {', '.join(Op)}")


def _text_or_empty(value: Any) -> str:
    return value if isinstance(value, str) and value.isprintable() else ""


class TriedSums(NamedTuple):
    """What a trace can tell of the work. It lacks the cycles that decided nothing."""

    apps_tried: int
    nodes_tried: int


class Comparison(NamedTuple):
    """A difference in work alone, which is the counts of apps and nodes tried, is not a divergence."""

    expected: Sequence[Decision]
    actual: Sequence[Decision]  # If there is a divergence, this ends with the decision that differs.
    divergence: int | None  # The index of the first decision that differs. None if all are the same.
    work_differs_at: int | None  # The index of the first decision that is the same, but whose work differs.

    @property
    def same_decisions(self) -> bool:
        return self.divergence is None

    @property
    def identical(self) -> bool:
        return self.divergence is None and self.work_differs_at is None


def compare(expected: Sequence[Decision], actual: Iterable[Decision]) -> Comparison:
    """Compare two traces up to the first decision that differs.

    The lengths need no check. Every trace ends with the decision `end`, so a longer trace differs at that place.
    """
    seen: list[Decision] = []
    work_differs_at = None
    for index, (wanted, made) in enumerate(zip(expected, actual, strict=False)):
        seen.append(made)
        if wanted != made:
            return Comparison(expected, seen, index, work_differs_at)
        same_work = wanted.apps_tried == made.apps_tried and wanted.nodes_tried == made.nodes_tried
        if work_differs_at is None and not same_work:
            work_differs_at = index
    return Comparison(expected, seen, None, work_differs_at)


def work_of(decisions: Sequence[Decision]) -> TriedSums:
    """The sum over the decisions that carry counts."""
    return TriedSums(
        apps_tried=sum(decision.apps_tried or 0 for decision in decisions),
        nodes_tried=sum(decision.nodes_tried or 0 for decision in decisions),
    )
