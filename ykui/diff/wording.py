"""Two runs, side by side."""

from collections.abc import Iterator
from typing import Any

from attrs import asdict

from yksched.decisions import Decision
from yksched.results.summary import Summary, Tally
from ykui.diff.changes import Changes, Move, Shift
from ykui.run.wording import NOTHING, QUEUE_HEADER, tally_cells, tally_json
from ykui.text import Section, listing, plural, sections, span

_MOST_APPS = 5
_MOST_MOVES = 20
_TRACE_HEADER = ("started", "preempted", "last end")


def _paths(changes: Changes) -> list[str]:
    return sorted(changes.before.summary.queues.keys() | changes.after.summary.queues.keys())


def _cells(summary: Summary, path: str) -> tuple[str, ...]:
    tally = summary.queues.get(path, Tally())
    if summary.from_run:
        return tally_cells(summary, tally)
    return f"{tally.started:,}", f"{tally.preempted:,}", NOTHING if tally.last_end is None else span(tally.last_end)


def queue_header(changes: Changes) -> tuple[str, ...]:
    return "queue", "", *(QUEUE_HEADER[1:] if changes.before.summary.from_run else _TRACE_HEADER)


def queue_rows(changes: Changes) -> Iterator[tuple[str, ...]]:
    for path in _paths(changes):
        before, after = _cells(changes.before.summary, path), _cells(changes.after.summary, path)
        if before == after:
            yield path, "both", *before
        else:
            yield path, "before", *before
            yield "", "after", *after


def _shift_lines(shifts: list[Shift]) -> Iterator[str]:
    for shift in shifts[:_MOST_APPS]:
        yield f"  {shift.app}: {span(shift.before)} → {span(shift.after)}"
    if len(shifts) > _MOST_APPS:
        yield f"  and {len(shifts) - _MOST_APPS:,} more"


def _move_lines(moves: list[Move]) -> Iterator[str]:
    for move in moves[:_MOST_MOVES]:
        yield f"  {move.app}: {move.before or 'rejected'} → {move.after or 'rejected'}"
    if len(moves) > _MOST_MOVES:
        yield f"  and {len(moves) - _MOST_MOVES:,} more"


def app_sections(changes: Changes) -> tuple[Section, ...]:
    measure = "mean wait of their pods" if changes.before.summary.from_run else "time to their first start"
    moves = changes.moves
    return sections(
        (f"Apps that gain most ({measure})", _shift_lines(changes.gains)),
        (f"Apps that lose most ({measure})", _shift_lines(changes.losses)),
        ("Newly rejected", _move_lines([move for move in moves if not move.after])),
        ("Newly accepted", _move_lines([move for move in moves if not move.before])),
        ("Moved to another queue", _move_lines([move for move in moves if move.before and move.after])),
        ("Submitted only before", [listing(changes.only_before)]),
        ("Submitted only after", [listing(changes.only_after)]),
    )


def trace_notes(changes: Changes) -> Iterator[str]:
    if not changes.before.summary.from_run:
        yield "A trace holds no arrivals or requests, so waits and usage are not known."
    for name, side in (("first", changes.before), ("second", changes.after)):
        if side.recorded_by:
            yield f"The {name} was recorded by {side.recorded_by}."
    if lost := changes.before.unattributed + changes.after.unattributed:
        yield f"The table leaves out {plural(lost, 'start')} of pods whose app the traces do not name."


def _line(decision: Decision) -> dict[str, Any]:
    return asdict(decision, filter=lambda field, value: value is not None and field.name != "cause")


def changes_json(changes: Changes) -> dict[str, Any]:
    comparison, index = changes.comparison, changes.comparison.divergence
    sides = {"before": changes.before.summary, "after": changes.after.summary}
    first = None
    if index is not None:
        first = {
            "decision": index + 1,
            "before": _line(comparison.expected[index]),
            "after": _line(comparison.actual[index]),
        }
    return {
        "same": comparison.same_decisions,
        "first_difference": first,
        "queues": {
            path: {
                side: tally_json(each, each.queues[path]) if path in each.queues else None
                for side, each in sides.items()
            }
            for path in _paths(changes)
        },
        "gains": [asdict(shift) for shift in changes.gains],
        "losses": [asdict(shift) for shift in changes.losses],
        "rejected": [move.app for move in changes.moves if not move.after],
        "accepted": [move.app for move in changes.moves if not move.before],
        "moved": [asdict(move) for move in changes.moves if move.before and move.after],
        "only_before": changes.only_before,
        "only_after": changes.only_after,
    }
