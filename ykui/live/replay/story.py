"""What happened in a recording, in order: its decisions and gaps, and the figures for the sparklines."""

from bisect import bisect_right

from attrs import evolve

from yksched.decisions import Op
from yksched.units import HOUR, SECOND
from ykui.live.events import Translator
from ykui.live.feed.picture import SeenDecision
from ykui.live.feed.readings import Reading
from ykui.live.metrics import Counters, Rates
from ykui.recording.model import Recording
from ykui.recording.times import gap_cause

_TIME_OF_ONE_READING = 2 * SECOND
_MOST_READINGS = 150


class Story:
    """`rows` are those of the table of decisions, and `times` has the time of each."""

    def __init__(self, recording: Recording) -> None:
        self._began_at = recording.began_at
        self.times: list[int] = []
        self.rows: list[SeenDecision] = []
        self._fill_rows(recording)
        self._arrivals = sorted(pod.first_seen_at for pod in recording.pods)
        # A pod stops waiting when it starts, or else when it ends.
        self._ends_of_waits = sorted(filter(None, (pod.started_at or pod.ended_at for pod in recording.pods)))
        self._starts = sorted(pod.started_at for pod in recording.pods if pod.started_at and pod.start_is_exact)

    def _fill_rows(self, recording: Recording) -> None:
        """Turn the events into numbered decisions, and put each gap between them at its time."""
        translator = Translator()
        for pod in recording.pods:
            known = translator.pods.get(pod.key, pod.app or "")
            known.name = pod.name or ""
            known.node = pod.node
        gaps = sorted(recording.gaps, key=lambda gap: gap.start, reverse=True)
        number = 0
        for decision in sorted(translator.decisions(list(recording.events)), key=lambda decision: decision.t or 0):
            at = decision.t or 0
            while gaps and gaps[-1].start < at:
                gap = gaps.pop()
                self._add(gap.start, SeenDecision(number, None, gap_cause(gap)))
            number += 1
            self._add(at, SeenDecision(number, evolve(decision, t=at % (24 * HOUR))))
        for gap in reversed(gaps):
            self._add(gap.start, SeenDecision(number, None, gap_cause(gap)))

    def _add(self, at: int, row: SeenDecision) -> None:
        self.times.append(at)
        self.rows.append(row)

    def rows_until(self, time: int) -> int:
        """How many rows there are up to and with this time."""
        return bisect_right(self.times, time)

    def rows_through(self, decision_number: int) -> int:
        """How many rows there are up to and with this decision."""
        return min(bisect_right(self.rows, decision_number - 1, key=lambda row: row.number) + 1, len(self.rows))

    def times_of(self, op: Op) -> list[tuple[int, int]]:
        """The time and the number of each such decision."""
        pairs = zip(self.times, self.rows, strict=True)
        return [(at, row.number) for at, row in pairs if row.decision and row.decision.op is op]

    def readings(self, until: int) -> list[Reading]:
        """The figures for the sparklines over the last minutes before `until`, the oldest first."""
        earliest = max(self._began_at, until - _MOST_READINGS * _TIME_OF_ONE_READING)
        return [self._reading(at) for at in reversed(range(until, earliest - 1, -_TIME_OF_ONE_READING))]

    def _reading(self, at: int) -> Reading:
        started = bisect_right(self._starts, at)
        just_started = started - bisect_right(self._starts, at - _TIME_OF_ONE_READING)
        rates = Rates(allocations=just_started * SECOND / _TIME_OF_ONE_READING)
        pending = max(0, bisect_right(self._arrivals, at) - bisect_right(self._ends_of_waits, at))
        return Reading(at, Counters(at, allocations=started), rates, pending, if_missing="not recorded")
