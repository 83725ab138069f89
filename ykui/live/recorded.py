"""A recorded cluster, as `ykui watch` sees it: a diagnosis or a fork of any moment, and all decisions in order."""

from bisect import bisect_right
from collections import defaultdict
from functools import cached_property, lru_cache

from yksched.config.loading import parse_config
from yksched.config.model import Config
from yksched.decisions import Decision, Op
from yksched.rules.releases import Rules
from yksched.units import SECOND
from ykui.importers.finishing import Imported
from ykui.importers.snapshot import fork_snapshot
from ykui.live.diagnosis import Diagnosis, choose_release, mirror_of
from ykui.live.readings import Reading
from ykui.live.view import ReportedDecision
from ykui.observed.events import Gap, decisions_in
from ykui.observed.lives import PodLife
from ykui.observed.metrics import Counters, Rates
from ykui.observed.recording import Recording

_TIME_OF_ONE_READING = 2 * SECOND
_MOST_READINGS = 150


class RecordedCluster:
    """`rules` overrule the recorded version."""

    def __init__(self, recording: Recording, rules: Rules | None = None) -> None:
        self._recording = recording
        self._wanted_rules = rules
        self._parse_config = lru_cache(4)(parse_config)
        pods = recording.pods
        self._arrivals = sorted(pod.first_seen_at for pod in pods)
        self._ends_of_waits = sorted(filter(None, (pod.started_at or pod.ended_at for pod in pods)))
        self._starts = sorted(pod.started_at for pod in pods if pod.started_at and pod.start_is_exact)

    def diagnose(self, time: int) -> Diagnosis:
        recording = self._recording
        snapshot = recording.snapshot_at(time)
        release = choose_release(snapshot.version, self._wanted_rules)
        troubles = {gap.cause: gap.sentence for gap in recording.gaps if gap.start < time < gap.end}
        rules = release.rules
        mirror = mirror_of(snapshot, lambda: self._config(time, rules), rules, recording.tolerated, troubles)
        return Diagnosis(snapshot=snapshot, release=release, mirror=mirror, troubles=troubles)

    def fork(self, time: int) -> Imported:
        snapshot = self._recording.snapshot_at(time)
        rules = choose_release(snapshot.version, self._wanted_rules).rules
        return fork_snapshot(snapshot, self._config(time, rules), self._wanted_rules)

    def _config(self, time: int, rules: Rules) -> Config:
        return self._parse_config(self._recording.config_at(time), f"{self._recording.file}, its config", rules)

    def readings(self, until: int) -> list[Reading]:
        """Those of the last minutes. A recording has no metrics, so they are counted from the times of its pods."""
        earliest = max(self._recording.began_at, until - _MOST_READINGS * _TIME_OF_ONE_READING)
        return [self._reading(at) for at in reversed(range(until, earliest - 1, -_TIME_OF_ONE_READING))]

    def _reading(self, at: int) -> Reading:
        started = bisect_right(self._starts, at)
        just_started = started - bisect_right(self._starts, at - _TIME_OF_ONE_READING)
        rates = Rates(allocations=just_started * SECOND / _TIME_OF_ONE_READING)
        pending = max(0, bisect_right(self._arrivals, at) - bisect_right(self._ends_of_waits, at))
        return Reading(at, Counters(at, allocations=started), rates, pending, if_missing="not recorded")

    def pod_named(self, name_in_trace: str, at: int) -> PodLife | None:
        """The latest pod that had this name by then. A StatefulSet uses its names again."""
        pods = [pod for pod in self._pods_by_name.get(name_in_trace, ()) if pod.first_seen_at <= at]
        return max(pods, key=lambda pod: pod.first_seen_at, default=None)

    @cached_property
    def _pods_by_name(self) -> dict[str, list[PodLife]]:
        by_name = defaultdict(list)
        for pod in self._recording.pods:
            by_name[pod.name_in_trace].append(pod)
        return by_name


class DecisionLog:
    """A recording's decisions and gaps as the `rows` of a table, with the full time of each in `times`."""

    def __init__(self, recording: Recording) -> None:
        self.times: list[int] = []
        self.rows: list[ReportedDecision] = []
        entries: list[Decision | Gap] = [*decisions_in(recording.events, recording.find_pod), *recording.gaps]
        number = 0
        for entry in sorted(entries, key=_time_of):
            self.times.append(_time_of(entry))
            if isinstance(entry, Gap):
                self.rows.append(ReportedDecision(number, None, entry.in_short))
            else:
                number += 1
                self.rows.append(ReportedDecision(number, entry))

    def rows_until(self, time: int) -> int:
        """How many rows are at or before this time."""
        return bisect_right(self.times, time)

    def rows_through(self, decision_number: int) -> int:
        """How many rows there are up to and including this decision."""
        return min(bisect_right(self.rows, decision_number - 1, key=lambda row: row.number) + 1, len(self.rows))

    def preemptions(self) -> list[tuple[int, int]]:
        """The time and the number of each."""
        pairs = zip(self.times, self.rows, strict=True)
        return [(at, row.number) for at, row in pairs if row.decision and row.decision.op is Op.PREEMPT]


def _time_of(entry: Decision | Gap) -> int:
    return entry.start if isinstance(entry, Gap) else entry.t or 0
