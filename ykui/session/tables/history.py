"""The tables of what has happened: decisions and cycles."""

from typing import NamedTuple

from yksched.decisions import Decision, Op
from yksched.engine.cycle_log import CycleRow
from ykui.session.frames import Cell, Heading, Subject, Tone, Toned
from ykui.session.tables.paging import Column, Table
from ykui.text import clock, compact, machine_time
from ykui.why.wording.decisions import detail

OP_TONES: dict[str, Tone] = {
    Op.ALLOCATE: Tone.GOOD,
    Op.REPLACE: Tone.COOL,
    Op.RESERVE: Tone.WARN,
    Op.PREEMPT: Tone.BAD,
    Op.REJECT: Tone.BAD,
    Op.REJECT_CONFIG: Tone.BAD,
    Op.EXPIRE: Tone.WARN,
    Op.ACCEPT: Tone.INFO,
    Op.RECONFIGURE: Tone.SPECIAL,
    Op.END: Tone.SPECIAL,
}
MATCHES, DIFFERS, GOLDEN = "✓", "✗", "↳"


class DecisionRecord(NamedTuple):
    """With no decision, it is a `remark` between two, such as a gap in a live cluster's events."""

    number: int
    decision: Decision | None
    mark: str = ""
    remark: str = ""


def _time(ms: int | None) -> str:
    return "" if ms is None else clock(ms).removeprefix("00:")


def _when(record: DecisionRecord) -> Cell:
    if record.mark == GOLDEN:
        return Toned("golden:", Tone.WARN)
    return Toned(_time(record.decision.t) if record.decision else "", Tone.DIM)


def _kind(record: DecisionRecord) -> Toned:
    if record.decision is None:
        return Toned("gap", Tone.WARN)
    return Toned(record.decision.op, OP_TONES.get(record.decision.op, Tone.DIM))


def _subject(record: DecisionRecord) -> str:
    return record.decision.subject if record.decision else record.remark


def _node(record: DecisionRecord) -> str:
    return (record.decision and record.decision.node) or ""


def _detail(record: DecisionRecord) -> str:
    return detail(record.decision) if record.decision else ""


def _tried(record: DecisionRecord) -> tuple[int, int]:
    """Nodes first, since that is what one sorts by."""
    decision = record.decision
    return (
        (decision.nodes_tried or 0, decision.apps_tried) if decision and decision.apps_tried is not None else (-1, -1)
    )


def _tried_cell(record: DecisionRecord) -> Cell:
    nodes, apps = _tried(record)
    return "" if apps < 0 else f"{compact(apps)}/{compact(nodes)}"


DECISIONS = Table[DecisionRecord](
    "decisions",
    (
        Column(Heading(""), lambda r: Toned(r.mark, Tone.GOOD if r.mark == MATCHES else Tone.BAD), lambda r: r.mark),
        Column(Heading("#", True, 2), lambda r: Toned(f"{r.number:,}", Tone.DIM), lambda r: r.number),
        Column(Heading("time", True), _when, lambda r: r.number),
        Column(Heading("decision"), _kind, lambda r: _kind(r).text),
        Column(Heading("pod or app"), _subject, _subject),
        Column(Heading("node"), _node, _node),
        Column(Heading("detail", prose=True), lambda r: Toned(_detail(r), Tone.DIM), _detail),
        Column(Heading("tried", True, 1), _tried_cell, _tried),
    ),
    subject=lambda r: Subject("decision", str(r.number)) if r.decision else None,
    words=lambda r: f"{r.mark} {_kind(r).text} {_subject(r)} {_node(r)} {_detail(r)}",
    empty="No decision yet.",
    grows=True,
)


def _outcome(row: CycleRow) -> str:
    return row.outcome or ("no decision" if row.pending else "idle")


def _count(title: str, field: str, spare: int = 0) -> Column[CycleRow]:
    return Column(Heading(title, True, spare), lambda row: f"{getattr(row, field):,}", lambda row: getattr(row, field))


CYCLES = Table[CycleRow](
    "cycles",
    (
        _count("cycle", "first"),
        Column(Heading("×", True), lambda r: f"×{r.cycles:,}" if r.cycles > 1 else "", lambda r: r.cycles),
        Column(Heading("time", True), lambda r: Toned(_time(r.t), Tone.DIM), lambda r: r.first),
        Column(Heading("outcome"), lambda r: Toned(_outcome(r), OP_TONES.get(_outcome(r), Tone.DIM)), _outcome),
        _count("apps", "apps_tried"),
        _count("nodes", "nodes_tried"),
        Column(Heading("ykui took", True), lambda r: machine_time(r.mean_ns), lambda r: r.mean_ns),
        _count("running", "running", 2),
        _count("pending", "pending", 1),
    ),
    subject=lambda row: Subject("cycle", str(row.first)),
    words=lambda row: f"{row.first} {_time(row.t)} {_outcome(row)}",
    empty="No cycle yet.",
)
