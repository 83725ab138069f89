"""Breakpoints: conditions at which a run stops, such as `preempt queue=root.ml` or `visit app=etl-*`."""

import glob
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from types import SimpleNamespace
from typing import NamedTuple

from attrs import evolve, frozen

from yksched.decisions import Decision, Op
from yksched.engine.controllers import CYCLE_INTERVAL
from yksched.engine.cycle_log import CycleRow
from yksched.reading.scalars import suggestion
from yksched.results.series import QueueSeries, Series, path_and_ancestors
from yksched.units import milliseconds
from ykui.playback.state import Subject

_NAME_KEYS = ("queue", "app", "pod", "node")  # In the order in which a cycle comes to them.
_VISIT = "visit"
_TRIED_KEYS = ("apps_tried", "nodes_tried")
_COUNT_KEYS = (*_TRIED_KEYS, "pending", "running")
_COMPARISONS: Mapping[str, Callable[[int, int], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
}
_TERM = re.compile(r"(?P<key>[^<>=]*)(?P<sign>[<>]=?|=)?(?P<value>.*)")
_NUMBER = re.compile(r"[0-9][0-9,_]{0,20}")


class Names(NamedTuple):
    """The names that a decision or a waiting pod has."""

    pods: tuple[str | None, ...] = ()  # A decision can name several, such as a victim and the pod that it leaves for.
    app: str | None = None
    queue: str | None = None
    node: str | None = None


@frozen
class _NamePattern:
    """A term such as pod=etl-*."""

    key: str
    pattern: str

    def matches(self, name: str) -> bool:
        return name == self.pattern or fnmatchcase(name, self.pattern)

    def holds(self, names: Names) -> bool:
        return any(self.matches(name) for name in self._candidates(names) if name)

    def may_hold(self, names: Names) -> bool:
        """It holds, or the name that it is about is not known yet."""
        return self.holds(names) or not any(self._candidates(names))

    def _candidates(self, names: Names) -> Sequence[str | None]:
        match self.key:
            case "pod":
                return names.pods
            case "app":
                return [names.app]
            case "queue":
                return path_and_ancestors(names.queue or "")
        return [names.node]


@frozen
class _Threshold:
    """A term such as nodes_tried>1000."""

    key: str
    sign: str
    limit: int

    def holds(self, counted: object) -> bool:
        """`counted` is a decision, a row of the cycle log, or the counts of one queue."""
        count = getattr(counted, self.key)
        return count is not None and _COMPARISONS[self.sign](count, self.limit)


@frozen
class _LongWait:
    """A term such as waited>10m."""

    longer_than: int


@frozen
class Breakpoint:
    """It holds if all its patterns and thresholds hold, and the decision is of any of its kinds."""

    text: str
    kinds: tuple[Op, ...] = ()  # With none, any kind matches.
    patterns: tuple[_NamePattern, ...] = ()
    thresholds: tuple[_Threshold, ...] = ()
    longest_wait: int | None = None
    visited: str | None = None  # If it stops on a visit: to what. That is the innermost of the things that it names.

    @property
    def counts_pods(self) -> bool:
        return any(threshold.key not in _TRIED_KEYS for threshold in self.thresholds)

    @property
    def is_timed(self) -> bool:
        """Whether it is about a wait or a queue's pods. No decision or cycle shows those: see `hit_times`."""
        return self.longest_wait is not None or (self.counts_pods and bool(self.patterns))

    @property
    def is_about_cycles(self) -> bool:
        return not self.kinds and not self.patterns and not self.is_timed

    def names_match(self, names: Names) -> bool:
        return all(pattern.holds(names) for pattern in self.patterns)

    def names_may_match(self, names: Names) -> bool:
        return all(pattern.may_hold(names) for pattern in self.patterns)

    def stops_cycle(self, row: CycleRow) -> bool:
        return self.is_about_cycles and all(threshold.holds(row) for threshold in self.thresholds)

    def stops_decision(self, decision: Decision, names: Names) -> bool:
        if self.is_about_cycles or self.is_timed or self.visited:
            return False
        if self.kinds and decision.op not in self.kinds:
            return False
        return all(threshold.holds(decision) for threshold in self.thresholds) and self.names_match(names)


def parse_breakpoint(text: str) -> Breakpoint:
    """Raises ValueError, with a message for the user."""
    text = _tidy(text)
    if not text:
        raise ValueError("a breakpoint cannot be empty")
    words = text.split()
    terms = [_parse_term(word) for word in words if word != _VISIT]
    point = Breakpoint(
        text,
        kinds=tuple(term for term in terms if isinstance(term, Op)),
        patterns=tuple(term for term in terms if isinstance(term, _NamePattern)),
        thresholds=tuple(term for term in terms if isinstance(term, _Threshold)),
        longest_wait=max((term.longer_than for term in terms if isinstance(term, _LongWait)), default=None),
    )
    if _VISIT in words:
        return _on_visit(point)
    _check_terms_go_together(point)
    return point


def _on_visit(point: Breakpoint) -> Breakpoint:
    if not point.patterns or point.kinds or point.thresholds or point.longest_wait is not None:
        raise ValueError("visit needs queue=, app=, pod= or node=, and goes with no other term")
    return evolve(point, visited=max((pattern.key for pattern in point.patterns), key=_NAME_KEYS.index))


def visit_of(subject: Subject) -> Breakpoint:
    """It stops on each visit to this queue, app, pod or node."""
    return _on_visit(Breakpoint(subject.name, patterns=(_NamePattern(subject.kind, glob.escape(subject.name)),)))


def _check_terms_go_together(point: Breakpoint) -> None:
    names = {pattern.key for pattern in point.patterns}
    if point.longest_wait is not None and (point.kinds or point.thresholds or "node" in names):
        raise ValueError("waited goes only with pod=, app= and queue=")
    if point.counts_pods and (point.kinds or names - {"queue"}):
        raise ValueError("pending and running go only with queue= and with other thresholds")
    if point.is_timed and any(threshold.key in _TRIED_KEYS for threshold in point.thresholds):
        raise ValueError("the tried counts are of the whole cluster, so they cannot go with the pods of one queue")


def _tidy(text: str) -> str:
    """Turn 'nodes tried > 3' into 'nodes_tried>3', so that blanks separate the terms."""
    text = " ".join(text.split())
    text = re.sub(r"\b(apps|nodes)[ -]tried", r"\1_tried", text)
    return re.sub(r" ?([<>]=?|=) ?", r"\1", text)


def _parse_term(word: str) -> Op | _NamePattern | _Threshold | _LongWait:
    kind = word.removeprefix("op=")
    if kind in list(Op):
        return Op(kind)
    parts = _TERM.fullmatch(word)
    assert parts is not None  # Each part may be empty, so any word matches.
    key, sign, value = parts.groups()
    if key == "waited":
        return _parse_wait(sign, value)
    if key in _NAME_KEYS and sign == "=" and value:
        return _NamePattern(key, value)
    if key in _COUNT_KEYS and _NUMBER.fullmatch(value):
        return _Threshold(key, sign, int(re.sub("[,_]", "", value)))
    message = f"'{word}' is not a term such as preempt, pod=etl-*, queue=root.a, waited>10m or nodes_tried>1000"
    if key not in _NAME_KEYS + _COUNT_KEYS:
        message += suggestion(key, (*Op, *_NAME_KEYS, *_COUNT_KEYS, "waited", _VISIT))
    raise ValueError(message)


def _parse_wait(sign: str | None, value: str) -> _LongWait:
    if sign == ">":
        return _LongWait(milliseconds(value))
    if sign == ">=":
        # Times are whole milliseconds, so "at least n" is "longer than n - 1".
        return _LongWait(milliseconds(value) - 1)
    raise ValueError("waited needs > or >= and a time, such as waited>10m")


def hit_times(point: Breakpoint, series: Series) -> list[int]:
    """When a timed breakpoint begins to hold, in order. Each time is a cycle's, since the cursor stops only there."""
    if point.longest_wait is None:
        return sorted(set(_times_of_counts(point, series)))
    return sorted(set(_times_of_long_waits(point, point.longest_wait, series)))


def _next_cycle(time: int) -> int:
    return math.ceil(max(0, time) / CYCLE_INTERVAL) * CYCLE_INTERVAL


def _times_of_long_waits(point: Breakpoint, longest: int, series: Series) -> Iterator[int]:
    for wait in series.waits:
        time = _next_cycle(wait.since + longest + 1)
        if time < wait.until and point.names_match(Names(pods=(wait.pod,), app=wait.app, queue=wait.queue)):
            yield time


def _times_of_counts(point: Breakpoint, series: Series) -> Iterator[int]:
    for path, queue in series.queues.items():
        if all(pattern.matches(path) for pattern in point.patterns):
            yield from map(_next_cycle, _onsets(point, queue))


def _onsets(point: Breakpoint, queue: QueueSeries) -> Iterator[int]:
    """The times at which the queue's counts meet all thresholds, when they did not just before."""
    held = False
    for time in sorted({0, *queue.pending.times, *queue.running.times}):
        counts = SimpleNamespace(pending=queue.pending.at(time), running=queue.running.at(time))
        holds = all(threshold.holds(counts) for threshold in point.thresholds)
        if holds and not held:
            yield time
        held = holds
