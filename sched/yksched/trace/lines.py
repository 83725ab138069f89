"""Turning the header and the decisions of a trace into lines of JSON, and back."""

import json
from json.encoder import encode_basestring
from typing import Any, NamedTuple

from yksched.decisions import Decision, Op
from yksched.reading.fields import suggestion

VERSION = 1  # The version of the trace format.
# After `t` and `op`, a line has its keys in this order.
_TEXT_KEYS = ("pod", "node", "app", "queue", "by", "why", "placeholder", "state")
_NUMBER_KEYS = ("running", "pending", "apps_tried", "nodes_tried")
_NUMBER_LIMIT = 2**63  # A number must fit in a signed integer of 64 bits.
_OP_BY_NAME = {op.value: op for op in Op}
_USUALLY_REQUIRED = ("t", "pod", "node")  # The keys that a line must have if its op is not in `_REQUIRED`.
_REQUIRED = {
    Op.RECONFIGURE: ("t",),
    Op.REJECT_CONFIG: ("t",),
    Op.ACCEPT: ("t", "app"),
    Op.REJECT: ("t", "app"),
    Op.STATE: ("t", "app", "state"),
    Op.EXPIRE: ("t", "pod"),
    Op.UNSCHEDULABLE: ("t", "pod"),
    Op.SCALE_UP: ("t", "node"),
    Op.NODE_READY: ("t", "node"),
    Op.SCALE_DOWN: ("t", "node"),
    Op.END: ("running", "pending"),
}


class Header(NamedTuple):
    """The first line of a trace. A field is empty if the line does not have it."""

    recorded_by: str  # The program that made the decisions, such as "ykui".
    release: str  # The YuniKorn release whose decisions these are.


def header_line(header: Header) -> str:
    fields = {"trace": VERSION, "recorded_by": header.recorded_by}
    if header.release:
        fields["yunikorn"] = header.release
    return json.dumps(fields, separators=(",", ":"))


def header_from_object(value: Any) -> Header:
    """Read the parsed JSON of a first line. Raises ValueError with the cause."""
    if not isinstance(value, dict) or "trace" not in value:
        raise ValueError('is not a trace: its first line must be {"trace":1}')
    version = value["trace"]
    if type(version) is not int:
        raise ValueError(f'the version after "trace" must be a whole number, such as {VERSION}')
    if version != VERSION:
        raise ValueError(f"is a trace of version {version}, and this ykui reads version {VERSION}. Try a newer ykui")
    return Header(_text_or_empty(value.get("recorded_by")), _text_or_empty(value.get("yunikorn")))


def to_line(decision: Decision) -> str:
    """A decision as one line of JSON.

    It is put together key by key, because `json.dumps`, or a loop, takes several times as long.
    `op._value_` is a faster form of `op.value`. `encode_basestring` puts a text in quotes and escapes it.
    """
    if decision.t is None:
        line = f'{{"op":"{decision.op._value_}"'
    else:
        line = f'{{"t":{decision.t},"op":"{decision.op._value_}"'
    if decision.pod is not None:
        line += f',"pod":{encode_basestring(decision.pod)}'
    if decision.node is not None:
        line += f',"node":{encode_basestring(decision.node)}'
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
    if decision.running is not None:
        line += f',"running":{decision.running}'
    if decision.pending is not None:
        line += f',"pending":{decision.pending}'
    if decision.apps_tried is not None:
        line += f',"apps_tried":{decision.apps_tried}'
    if decision.nodes_tried is not None:
        line += f',"nodes_tried":{decision.nodes_tried}'
    return line + "}"


def from_object(fields: Any) -> Decision:
    """Make a decision from its parsed JSON. This removes keys from `fields`. Raises ValueError with the cause."""
    op = _take_op(fields)
    for key, value in fields.items():
        if key in _TEXT_KEYS:
            if not (isinstance(value, str) and value and value.isprintable()):
                raise ValueError(f"{key} must be text, neither empty nor with control characters")
        elif key == "t" or key in _NUMBER_KEYS:
            if type(value) is not int or not 0 <= value < _NUMBER_LIMIT:
                raise ValueError(f"{key} must be a whole number that is not negative")
        else:
            raise ValueError(f"unknown key {key!r}{suggestion(key, (*_TEXT_KEYS, *_NUMBER_KEYS))}")
    for key in _REQUIRED.get(op, _USUALLY_REQUIRED):
        if key not in fields:
            raise ValueError(f"'{key}' is missing")
    time = fields.pop("t", None)
    return Decision(time, op, **fields)


def _take_op(fields: Any) -> Op:
    if isinstance(fields, dict):
        name = fields.pop("op", None)
        if isinstance(name, str) and name in _OP_BY_NAME:
            return _OP_BY_NAME[name]
    raise ValueError(f"expected an object whose op is one of {', '.join(Op)}")


def _text_or_empty(value: Any) -> str:
    if isinstance(value, str) and value.isprintable():
        return value
    return ""
