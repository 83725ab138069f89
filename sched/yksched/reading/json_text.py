"""Parses JSON that may be very large, such as a state dump, and drops the large parts that ykui never reads."""

import json
import re
from typing import Any

from yksched.errors import InputError, Problem
from yksched.files import MIB

MAX_JSON_BYTES = 512 * MIB
_MOST_VALUES = 20_000_000

# These lists of Kubernetes objects are large or private.
_DROPPED_LISTS = frozenset(("env", "envFrom", "args", "command", "managedFields", "images"))
# Every running pod has these conditions, and none of them is about scheduling.
_DROPPED_CONDITIONS = ("Initialized", "Ready", "ContainersReady", "PodReadyToStartContainers")
_LISTS_TO_SLIM = _DROPPED_LISTS | {"conditions"}
# An escaped UTF-16 surrogate without its partner. Python accepts it, but cannot print it.
_HALF_A_CHARACTER = re.compile(
    r"\\u(?<!\\\\u)[dD](?:[89abAB]..(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]..\\u[dD])[c-fC-F])"
)
_NOT_BLANK = re.compile(r"\S")
_BLANKS_AND_BYTE_ORDER_MARKS = b"\0\xef\xbb\xbf\xfe\xff \t\r\n"


class CutShortError(InputError):
    """The last document of the JSON is incomplete or invalid. `whole_documents` are the documents before it."""

    whole_documents: list[Any]


def looks_like_json(data: bytes) -> bool:
    """Whether the data begins like a JSON object or a list of objects, or is the word null.

    Only the start is checked. Zero bytes are ignored there, so that UTF-16 is recognised too.
    """
    start = data[:256].translate(None, _BLANKS_AND_BYTE_ORDER_MARKS)
    return start[:2] in (b'{"', b"[{", b"[]", b"{}") or start == b"null"


def decode_json_text(data: bytes, file: str) -> str:
    """The bytes as text. Raises InputError if they hold too many values, which is estimated by counting commas."""
    if data.count(b",") > _MOST_VALUES:
        raise InputError(Problem(file, f"holds more than the limit of {_MOST_VALUES:,} values"))
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(Problem(file, "not UTF-8 text", line)) from None


def parse_json(text: str, file: str) -> list[Any]:
    """All top-level values of the text. There are several when the outputs of two commands were joined."""
    documents: list[Any] = []
    try:
        _add_documents(text, documents)
    except json.JSONDecodeError as error:
        problem = Problem(file, f"not valid JSON, or cut short: {error.msg}", error.lineno)
        if "\n{" in text[max(0, error.pos - 1) :]:  # Another document follows, so this is not the last one.
            raise InputError(problem) from None
        cut_short = CutShortError(problem)
        cut_short.whole_documents = documents
        raise cut_short from None
    except (RecursionError, ValueError):
        raise InputError(Problem(file, "the JSON is nested too deeply, or a number is too long")) from None
    return documents


def _add_documents(text: str, documents: list[Any]) -> None:
    half = _HALF_A_CHARACTER.search(text)
    if half:
        raise json.JSONDecodeError("an escape is only half of a character", text, half.start())
    # Fractions stay text, so that a quantity such as 0.1 is exact.
    decoder = json.JSONDecoder(object_hook=_slimmed, parse_float=str, parse_constant=str)
    position = 0
    while start := _NOT_BLANK.search(text, position):
        document, position = decoder.raw_decode(text, start.start())
        documents.append(document)


def _slimmed(entries: dict[str, Any]) -> dict[str, Any]:
    """Dropping these while the text is parsed, and not afterwards, keeps the peak of memory low."""
    if _LISTS_TO_SLIM.isdisjoint(entries):
        return entries
    for key in _LISTS_TO_SLIM.intersection(entries):
        if not isinstance(entries[key], list):
            continue
        if key == "conditions":
            entries[key] = [each for each in entries[key] if not _is_dropped_condition(each)]
        else:
            del entries[key]
    return entries


def _is_dropped_condition(condition: Any) -> bool:
    return isinstance(condition, dict) and condition.get("type") in _DROPPED_CONDITIONS
