"""The text of a trace's lines."""

import json
from json.encoder import encode_basestring
from typing import Any

from yksched.decisions import Decision, Op
from yksched.reading.fields import suggestion

VERSION = 1
_TEXTS = ("pod", "node", "app", "queue", "by", "why", "placeholder", "state")
_NUMBERS = ("running", "pending", "apps_tried", "nodes_tried")
_REQUIRED = {
    Op.RECONFIGURE: ("t",),
    Op.REJECT_CONFIG: ("t",),
    Op.ACCEPT: ("t", "app"),
    Op.REJECT: ("t", "app"),
    Op.STATE: ("t", "app", "state"),
    Op.EXPIRE: ("t", "pod"),
    Op.END: ("running", "pending"),
}


def header_line(recorded_by: str) -> str:
    return json.dumps({"trace": VERSION, "recorded_by": recorded_by}, separators=(",", ":"))


def to_line(decision: Decision) -> str:
    line = f'{{"op":"{decision.op}"' if decision.t is None else f'{{"t":{decision.t},"op":"{decision.op}"'
    for key in _TEXTS:
        if (text := getattr(decision, key)) is not None:
            line += f',"{key}":{encode_basestring(text)}'
    for key in _NUMBERS:
        if (number := getattr(decision, key)) is not None:
            line += f',"{key}":{number}'
    return line + "}"


def from_object(line: Any) -> Decision:
    """Raises ValueError, with the cause."""
    if not isinstance(line, dict) or not isinstance(line.get("op"), str) or line["op"] not in _OPS:
        raise ValueError(f"expected an object whose op is one of {', '.join(Op)}")
    op = _OPS[line.pop("op")]
    for key, value in line.items():
        if key in _TEXTS:
            if not (isinstance(value, str) and value and value.isprintable()):
                raise ValueError(f"{key} must be text, neither empty nor with control characters")
        elif key != "t" and key not in _NUMBERS:
            raise ValueError(f"unknown key {key!r}{suggestion(key, (*_TEXTS, *_NUMBERS))}")
        elif type(value) is not int or not 0 <= value < 2**63:
            raise ValueError(f"{key} must be a whole number that is not negative")
    for key in _REQUIRED.get(op, ("t", "pod", "node")):
        if key not in line:
            raise ValueError(f"'{key}' is missing")
    return Decision(line.pop("t", None), op, **line)


_OPS = {op.value: op for op in Op}
