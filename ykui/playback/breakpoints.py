"""Breakpoints, as people type them."""

import operator
import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

from attrs import frozen

from yksched.decisions import Decision, Op
from yksched.engine.cycle_log import CycleRow
from yksched.reading.fields import suggestion
from yksched.results.series import path_and_ancestors

_NAME_KEYS = ("pod", "app", "queue", "node")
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


@frozen
class NamePattern:
    """A term such as pod=etl-*."""

    key: str
    pattern: str

    def holds(self, decision: Decision, app: str | None, queue: str | None) -> bool:
        names = self._names(decision, app, queue)
        return any(name == self.pattern or fnmatchcase(name, self.pattern) for name in names if name)

    def _names(self, decision: Decision, app: str | None, queue: str | None) -> list[str | None]:
        match self.key:
            case "pod":
                return [decision.pod, decision.by, decision.placeholder]
            case "app":
                return [app]
            case "queue":
                return list(path_and_ancestors(queue or ""))
            case _:
                return [decision.node]


@frozen
class Threshold:
    """A term such as nodes_tried>1000."""

    key: str
    sign: str
    limit: int

    def holds(self, counted: CycleRow | Decision) -> bool:
        count = getattr(counted, self.key)
        return count is not None and _COMPARISONS[self.sign](count, self.limit)


@frozen
class Breakpoint:
    """It holds if all patterns and thresholds hold, and the decision is of any one of the kinds."""

    text: str
    kinds: tuple[Op, ...] = ()
    patterns: tuple[NamePattern, ...] = ()
    thresholds: tuple[Threshold, ...] = ()

    @property
    def is_about_cycles(self) -> bool:
        """A breakpoint that has only thresholds looks at cycles. Any other looks at decisions."""
        return not self.kinds and not self.patterns

    def stops_cycle(self, row: CycleRow) -> bool:
        return self.is_about_cycles and all(threshold.holds(row) for threshold in self.thresholds)

    def stops_decision(self, decision: Decision, app: str | None, queue: str | None) -> bool:
        if self.is_about_cycles:
            return False
        if self.kinds and decision.op not in self.kinds:
            return False
        if not all(threshold.holds(decision) for threshold in self.thresholds):
            return False
        return all(pattern.holds(decision, app, queue) for pattern in self.patterns)


def parse_breakpoint(text: str) -> Breakpoint:
    """Raises ValueError, with the cause."""
    text = _tidy(text)
    if not text:
        raise ValueError("a breakpoint cannot be empty")
    terms = [_parse_term(word) for word in text.split()]
    point = Breakpoint(
        text,
        kinds=tuple(term for term in terms if isinstance(term, Op)),
        patterns=tuple(term for term in terms if isinstance(term, NamePattern)),
        thresholds=tuple(term for term in terms if isinstance(term, Threshold)),
    )
    counts_pods = any(threshold.key not in _TRIED_KEYS for threshold in point.thresholds)
    if counts_pods and not point.is_about_cycles:
        raise ValueError("pending and running describe a cycle, so they cannot go with a name or a kind of decision")
    return point


def _tidy(text: str) -> str:
    """Turn 'nodes tried > 3' into 'nodes_tried>3', so that blanks separate the terms."""
    text = " ".join(text.split())
    text = re.sub(r"\b(apps|nodes)[ -]tried", r"\1_tried", text)
    return re.sub(r" ?([<>]=?|=) ?", r"\1", text)


def _parse_term(word: str) -> Op | NamePattern | Threshold:
    kind = word.removeprefix("op=")
    if kind in list(Op):
        return Op(kind)
    parts = _TERM.fullmatch(word)
    assert parts is not None  # Each part may be empty, so any word matches.
    key, sign, value = parts.groups()
    if key in _NAME_KEYS and sign == "=" and value:
        return NamePattern(key, value)
    if key in _COUNT_KEYS and _NUMBER.fullmatch(value):
        return Threshold(key, sign, int(re.sub("[,_]", "", value)))
    message = f"'{word}' is not a term such as preempt, pod=etl-*, queue=root.a or nodes_tried>1000"
    if key not in _NAME_KEYS + _COUNT_KEYS:
        message += suggestion(key, (*Op, *_NAME_KEYS, *_COUNT_KEYS))
    raise ValueError(message)
