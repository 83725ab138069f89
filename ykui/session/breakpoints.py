"""Breakpoints, and places to go to, as people type them."""

import operator
import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

from attrs import frozen

from yksched.decisions import Decision, Op
from yksched.engine.cycle_log import CycleRow
from yksched.engine.history import Goal
from yksched.reading.fields import suggestion
from yksched.units import HOUR, MINUTE, SECOND, milliseconds

_PATTERNS = ("pod", "app", "queue", "node")
_TRIED = ("apps_tried", "nodes_tried")
_COUNTS = (*_TRIED, "pending", "running")
_COMPARE: Mapping[str, Callable[[int, int], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
}


@frozen
class Breakpoint:
    """All of its terms must hold, but any one of its kinds will do. With thresholds alone it is about cycles."""

    text: str
    kinds: tuple[Op, ...] = ()
    patterns: tuple[tuple[str, str], ...] = ()
    thresholds: tuple[tuple[str, str, int], ...] = ()

    @property
    def on_cycles(self) -> bool:
        return not (self.kinds or self.patterns)

    def stops_cycle(self, row: CycleRow) -> bool:
        return self.on_cycles and self._passes(row)

    def stops_decision(self, decision: Decision, app: str | None, queue: str | None) -> bool:
        if self.on_cycles or (self.kinds and decision.op not in self.kinds):
            return False
        parts = (queue or "").split(".")
        names = {
            "pod": (decision.pod, decision.by, decision.placeholder),
            "app": (app,),
            "queue": tuple(".".join(parts[:depth]) for depth in range(1, len(parts) + 1)),
            "node": (decision.node,),
        }
        return self._passes(decision) and all(
            any(name and (name == pattern or fnmatchcase(name, pattern)) for name in names[key])
            for key, pattern in self.patterns
        )

    def _passes(self, counted: CycleRow | Decision) -> bool:
        return all(
            (value := getattr(counted, key)) is not None and _COMPARE[sign](value, limit)
            for key, sign, limit in self.thresholds
        )


def parse_breakpoint(text: str) -> Breakpoint:
    """Raises ValueError, with the cause."""
    tidy = re.sub(r"\s*([<>]=?|=)\s*", r"\1", re.sub(r"\b(apps|nodes)[ -]tried", r"\1_tried", " ".join(text.split())))
    kinds, patterns, thresholds = [], [], []
    for term in tidy.split():
        key, sign, value = [*re.split(r"([<>]=?|=)", term, maxsplit=1), "", ""][:3]
        if (kind := value if key == "op" else term) in list(Op):
            kinds.append(Op(kind))
        elif key in _PATTERNS and sign == "=" and value:
            patterns.append((key, value))
        elif key in _COUNTS and re.fullmatch(r"[0-9][0-9,_]{0,20}", value):
            thresholds.append((key, sign, int(re.sub("[,_]", "", value))))
        else:
            hint = "" if key in (*_PATTERNS, *_COUNTS) else suggestion(key, (*Op, *_PATTERNS, *_COUNTS))
            raise ValueError(f"'{term}' is not like preempt, pod=etl-*, queue=root.a or nodes_tried>1000{hint}")
    if not tidy:
        raise ValueError("a breakpoint cannot be empty")
    if (kinds or patterns) and any(key not in _TRIED for key, _, _ in thresholds):
        raise ValueError("pending and running are counted for cycles, so they go only with other thresholds")
    return Breakpoint(tidy, tuple(kinds), tuple(patterns), tuple(thresholds))


def parse_place(text: str) -> Goal:
    """A time such as 5m or 00:14:32.100, a cycle such as c120, or a decision such as #13. Raises ValueError."""
    text = text.strip()
    if counted := re.fullmatch(r"(#|d|decision|c|cycle) ?([0-9][0-9,]{0,18})", text, re.IGNORECASE):
        return Goal("cycle" if counted[1][0] in "cC" else "decision_count", int(counted[2].replace(",", "")))
    if clock := re.fullmatch(r"(?:([0-9]{1,6}):)?([0-9]{1,2}):([0-9]{2})(?:\.([0-9]{1,3}))?", text):
        hours, minutes, seconds, fraction = clock.groups("0")
        return Goal("now", int(hours) * HOUR + int(minutes) * MINUTE + int(seconds) * SECOND + int(f"{fraction:0<3}"))
    try:
        return Goal("now", milliseconds(text.replace(" ", "")))
    except ValueError:
        raise ValueError(f"'{text}' is not a time (90s, 14:32.1), a cycle (c120) or a decision (#13)") from None
