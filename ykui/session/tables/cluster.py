"""The tables of how things stand: queues, apps, pending pods and nodes."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from attrs import evolve

from yksched.resources import Amounts
from ykui.session.frames import Bar, Cell, Heading, Subject, Tone, Toned
from ykui.session.tables.paging import Column, Table
from ykui.text import brief, natural, rounded, span

R = TypeVar("R")
_SHOWN = {"vcore": "cpu", "memory": "memory"}
_STATE_TONES = {"Running": Tone.GOOD, "Accepted": Tone.INFO, "Resuming": Tone.WARN}
_STATE_TONES |= dict.fromkeys(("Failing", "Failed", "Rejected"), Tone.BAD)
_REASON_TONES = {"in_line": Tone.GOOD, "swapping": Tone.COOL, "gang_waiting": Tone.COOL, "no_node": Tone.BAD}
_REASON_TONES |= {"cluster_full": Tone.BAD, "max_applications": Tone.SPECIAL, "backoff": Tone.SPECIAL}


class QueueRecord(NamedTuple):
    """`ceiling` is the least maximum on its path, the cluster's size included."""

    path: str
    usage: Amounts
    guarantee: Amounts
    maximum: Amounts
    ceiling: Amounts
    apps: int
    pending: int
    notes: str


class AppRecord(NamedTuple):
    id: str
    queue: str
    user: str
    state: str
    running: int
    pending: int
    placeholders: int
    usage: Amounts
    age: int


class PendingRecord(NamedTuple):
    """`logged` is what a live scheduler itself says of the pod, and `key` is what it calls it."""

    pod: str
    queue: str
    waited: int
    priority: int
    request: Amounts
    reason: str
    detail: str
    logged: str = ""
    key: str = ""


class NodeRecord(NamedTuple):
    """`used` includes other schedulers' pods."""

    name: str
    capacity: Amounts
    used: Amounts
    pods: int
    reserved_for: tuple[str, ...]
    cordoned: bool
    taints: tuple[str, ...] = ()


def reason_tone(reason: str) -> Tone:
    return _REASON_TONES.get(reason.removesuffix("?"), Tone.WARN)


def _text(title: str, text: Callable[[R], str], spare: int = 0, tone: Tone = Tone.PLAIN) -> Column[R]:
    return Column(Heading(title, spare=spare), lambda r: Toned(text(r), tone), lambda r: natural(text(r)))


def _prose(title: str, text: Callable[[R], str], spare: int = 0) -> Column[R]:
    return Column(Heading(title, spare=spare, prose=True), lambda r: Toned(text(r), Tone.DIM), text)


def _number(title: str, number: Callable[[R], int], spare: int = 0) -> Column[R]:
    return Column(Heading(title, True, spare), lambda r: f"{n:,}" if (n := number(r)) else Toned("·", Tone.DIM), number)


def _amounts(title: str, amounts: Callable[[R], Amounts], spare: int) -> Column[R]:
    return Column(
        Heading(title, spare=spare, prose=True),
        lambda r: brief(amounts(r)),
        lambda r: [amounts(r).get(name, 0) for name in _SHOWN],
    )


def share_of(used: Amounts, whole: Amounts, name: str) -> float:
    return used.get(name, 0) / whole[name] if whole.get(name) else 0.0


def queue_bar(queue: QueueRecord, name: str) -> Bar:
    mark = share_of(queue.guarantee, queue.ceiling, name) if name in queue.guarantee else None
    return Bar(share_of(queue.usage, queue.ceiling, name), mark)


def _queue_columns(name: str, spare: int) -> tuple[Column[QueueRecord], ...]:
    def amount(title: str, field: str, spare: int, tone: Tone) -> Column[QueueRecord]:
        def cell(queue: QueueRecord) -> Cell:
            amounts = getattr(queue, field)
            return Toned(rounded(name, amounts[name]), tone) if name in amounts else Toned("·", Tone.DIM)

        return Column(Heading(title, True, spare), cell, lambda queue: getattr(queue, field).get(name, 0))

    return (
        Column(Heading(_SHOWN[name]), lambda queue: queue_bar(queue, name), lambda queue: queue_bar(queue, name).used),
        amount("used", "usage", 0, Tone.PLAIN),
        amount("guar", "guarantee", spare + 1, Tone.DIM),
        amount("max", "maximum", spare, Tone.DIM),
    )


def _others(amounts: Amounts) -> Amounts:
    return {name: amount for name, amount in amounts.items() if name not in (*_SHOWN, "pods")}


QUEUES = Table[QueueRecord](
    "queues",
    (
        Column(Heading("queue"), lambda r: r.path, lambda r: r.path),
        *_queue_columns("vcore", 1),
        *_queue_columns("memory", 4),
        _amounts("other", lambda r: _others(r.usage), 7),
        _number("apps", lambda r: r.apps, 3),
        _number("pending", lambda r: r.pending),
        _prose("notes", lambda r: r.notes, 6),
    ),
    subject=lambda r: Subject("queue", r.path),
    words=lambda r: f"{r.path} {r.notes}",
    empty="No queues.",
)

APPS = Table[AppRecord](
    "apps",
    (
        _text("app", lambda r: r.id),
        Column(Heading("state"), lambda r: Toned(r.state, _STATE_TONES.get(r.state, Tone.DIM)), lambda r: r.state),
        _text("queue", lambda r: r.queue, tone=Tone.DIM),
        _text("user", lambda r: r.user, 3, Tone.DIM),
        _number("run", lambda r: r.running),
        _number("wait", lambda r: r.pending),
        _number("held", lambda r: r.placeholders, 2),
        _amounts("usage", lambda r: r.usage, 1),
        Column(Heading("age", True, 4), lambda r: Toned(span(r.age), Tone.DIM), lambda r: r.age),
    ),
    subject=lambda r: Subject("app", r.id),
    words=lambda r: f"{r.id} {r.state} {r.queue} {r.user}",
    empty="No app has been submitted.",
)


def _reason(title: str) -> Column[PendingRecord]:
    return Column(Heading(title), lambda r: Toned(r.reason, reason_tone(r.reason)), lambda r: r.reason)


_WAITING: tuple[Column[PendingRecord], ...] = (
    _text("pod", lambda r: r.pod),
    _text("queue", lambda r: r.queue, 3, Tone.DIM),
    Column(Heading("waited", True), lambda r: span(r.waited), lambda r: r.waited),
    _number("prio", lambda r: r.priority, 4),
    _amounts("request", lambda r: r.request, 2),
)
PENDING = Table[PendingRecord](
    "pending",
    (*_WAITING, _reason("reason"), _prose("detail", lambda r: r.detail)),
    subject=lambda r: Subject("pod", r.key or r.pod),
    words=lambda r: f"{r.pod} {r.queue} {r.reason} {r.detail} {r.logged}",
    empty="No pod is pending.",
)
LIVE_PENDING = evolve(PENDING, columns=(*_WAITING, _reason("ykui says"), _prose("YuniKorn logged", lambda r: r.logged)))


def _node_columns(name: str, spare: int) -> tuple[Column[NodeRecord], ...]:
    def share(node: NodeRecord) -> float:
        return share_of(node.used, node.capacity, name)

    return (
        Column(Heading(_SHOWN[name]), lambda node: Bar(share(node)), share),
        Column(Heading("used", True, spare), lambda node: _of(node, name), lambda node: node.used.get(name, 0)),
    )


def _of(node: NodeRecord, name: str) -> str:
    return f"{rounded(name, node.used.get(name, 0))}/{rounded(name, node.capacity.get(name, 0))}"


def _node_others(node: NodeRecord) -> str:
    return " ".join(f"{_of(node, name)} {name.rpartition('/')[2]}" for name in _others(node.capacity))


def _node_notes(node: NodeRecord) -> Toned:
    closed = (["cordoned"] if node.cordoned else []) + [f"reserved: {pod}" for pod in node.reserved_for]
    return Toned(", ".join([*closed, *node.taints]), Tone.WARN if closed else Tone.DIM)


NODES = Table[NodeRecord](
    "nodes",
    (
        _text("node", lambda r: r.name),
        *_node_columns("vcore", 1),
        *_node_columns("memory", 3),
        _prose("other", _node_others, 4),
        _number("pods", lambda r: r.pods, 2),
        Column(Heading("notes", prose=True), _node_notes, lambda r: _node_notes(r).text),
    ),
    subject=lambda r: Subject("node", r.name),
    words=lambda r: f"{r.name} {_node_notes(r).text} {_node_others(r)}",
    empty="There are no nodes.",
)
