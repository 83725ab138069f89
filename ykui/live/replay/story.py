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

_TIME_OF_ONE_READING = 2 * SECOND  # A reading is one point of the sparklines.
_MOST_READINGS = 150


class Story:
    """`rows` are the rows of the table of decisions. `times` has the time of each, in milliseconds since 1970."""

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
        translator = Translator()  # It reads YuniKorn's events. It must first be told each pod's name and node.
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
            self._add(at, SeenDecision(number, evolve(decision, t=at % (24 * HOUR))))  # A row shows the time of day.
        for gap in reversed(gaps):
            self._add(gap.start, SeenDecision(number, None, gap_cause(gap)))

    def _add(self, at: int, row: SeenDecision) -> None:
        self.times.append(at)
        self.rows.append(row)

    def rows_until(self, time: int) -> int:
        """The number of rows at or before this time."""
        return bisect_right(self.times, time)

    def rows_through(self, decision_number: int) -> int:
        """The number of rows up to this decision, including its own row. Rows of gaps count too."""
        return min(bisect_right(self.rows, decision_number - 1, key=lambda row: row.number) + 1, len(self.rows))

    def times_of(self, op: Op) -> list[tuple[int, int]]:
        """The time and the number of each decision of the kind `op`."""
        pairs = zip(self.times, self.rows, strict=True)
        return [(at, row.number) for at, row in pairs if row.decision and row.decision.op is op]

    def readings(self, until: int) -> list[Reading]:
        """The figures for the sparklines over the last minutes before `until`, the oldest first."""
        earliest = max(self._began_at, until - _MOST_READINGS * _TIME_OF_ONE_READING)
        return [self._reading(at) for at in reversed(range(until, earliest - 1, -_TIME_OF_ONE_READING))]

    def _reading(self, at: int) -> Reading:
        """The figures at one time. A recording has no metrics, so they are counted from the times of its pods."""
        started = bisect_right(self._starts, at)
        just_started = started - bisect_right(self._starts, at - _TIME_OF_ONE_READING)
        rates = Rates(allocations=just_started * SECOND / _TIME_OF_ONE_READING)
        pending = max(0, bisect_right(self._arrivals, at) - bisect_right(self._ends_of_waits, at))
        return Reading(at, Counters(at, allocations=started), rates, pending, if_missing="not recorded")
