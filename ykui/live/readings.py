"""Builds the series of a live cluster for the debugger's charts: each queue's figures over time."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

from attrs import frozen

from yksched.decisions import Decision, Op
from yksched.explain.findings import Reason
from yksched.resources import least
from yksched.results.series import PodWait, Series, Steps, path_and_ancestors, steps_of_changes
from yksched.units import HOUR
from ykui.live.polling import Snapshot
from ykui.live.wording import NOT_EXPORTED
from ykui.wording.text import machine_time, three_digits

if TYPE_CHECKING:
    from ykui.observed.metrics import Counters, Rates


# WAS live.feed.readings
# The figures of each poll. The screen shows them as sparklines, and in place of the table of cycles.


@frozen
class Reading:
    """The metrics of one poll. `now` is in milliseconds on the scheduler's clock. `pending` counts the waiting pods.

    `counters` has the values that YuniKorn reported. `rates` is worked out from how they changed between two polls.
    """

    now: int
    counters: Counters
    rates: Rates
    pending: int
    if_missing: str = NOT_EXPORTED  # The text that is shown for a figure that this reading does not have.


@frozen
class Figure:
    """One number that the screen shows for a reading, such as cycles per second.

    `value` gives the number. `counter` gives the metric that it comes from, or None if YuniKorn does not export that.
    `format` turns the number into text.
    """

    title: str
    short_title: str
    value: Callable[[Reading], float | None]
    counter: Callable[[Reading], float | None]
    format: Callable[[float], str] = three_digits
    # YuniKorn 1.6 counts only the cycles that have a result. If that changes the figure's meaning, this is its title.
    title_without_idle_cycles: str = ""

    def titles(self, reading: Reading) -> tuple[str, str]:
        """The title and the short title."""
        if self.title_without_idle_cycles and reading.counters.only_cycles_with_a_result:
            return self.title_without_idle_cycles, self.title_without_idle_cycles
        return self.title, self.short_title

    def is_exported(self, reading: Reading) -> bool:
        return self.counter(reading) is not None

    def text(self, reading: Reading) -> str:
        if not self.is_exported(reading):
            return reading.if_missing
        value = self.value(reading)
        if value is None:  # A rate needs two polls.
            return "-"
        return self.format(value)


USUAL_FIGURES = (
    Figure(
        "YuniKorn cycles/s",
        "cycles/s",
        value=lambda reading: reading.rates.cycles,
        counter=lambda reading: reading.counters.cycles,
        title_without_idle_cycles="results/s",
    ),
    Figure(
        "YuniKorn cycle time",
        "cycle time",
        value=lambda reading: reading.rates.cycle_ns,
        counter=lambda reading: reading.counters.cycles,
        format=machine_time,
        title_without_idle_cycles="time/result",
    ),
    Figure(
        "allocations/s",
        "allocs/s",
        value=lambda reading: reading.rates.allocations,
        counter=lambda reading: reading.counters.allocations,
    ),
    Figure(
        "pending pods",
        "pending",
        value=lambda reading: reading.pending,
        counter=lambda reading: reading.pending,
    ),
)
# Not every YuniKorn exports these.
TRIED_FIGURES = (
    Figure(
        "apps tried",
        "apps",
        value=lambda reading: reading.counters.apps_tried,
        counter=lambda reading: reading.counters.apps_tried,
    ),
    Figure(
        "nodes tried",
        "nodes",
        value=lambda reading: reading.counters.nodes_tried,
        counter=lambda reading: reading.counters.nodes_tried,
    ),
)


# WAS live.feed.reasons
# Why the pods of a real cluster waited, over time. The History tab colours its chart by this.
#
# The reasons are the verdicts that the Pending tab shows.
# A live cluster has them for each poll. A recording has them for the moments that the chart asks about.

# How many pods wait, by the path of a queue and by the reason. A parent's count includes the queues below it.
# The reason is None for a pod of which ykui cannot tell why it waits.
Counts = Counter[tuple[str, Reason | None]]


class Reasons:
    """The base class, which knows no reasons. The chart reads `waiting_for`, and calls `learn` to fill it."""

    def __init__(self) -> None:
        # By the queue's path and by the reason, the number of waiting pods. `Steps` is a number that changes over time.
        self.waiting_for: defaultdict[str, defaultdict[Reason | None, Steps]] = defaultdict(lambda: defaultdict(Steps))
        self.version = 0  # It goes up whenever `waiting_for` changes.

    def can_learn(self, time: int) -> bool:
        """Whether `learn` would tell anything new about this moment."""
        return False

    def learn(self, time: int) -> None:
        """Work out the reasons at this moment. That is slow on a large cluster."""


class PolledReasons(Reasons):
    """The reasons of a live cluster. Those of one poll hold until the next."""

    def add(self, counts: Counts, now: int) -> None:
        """Add the counts of the poll at the time `now`. A reason that is missing from them falls to 0."""
        known = [(path, reason) for path, by_reason in self.waiting_for.items() for reason in by_reason]
        for path, reason in [*known, *counts]:
            self.waiting_for[path][reason].set(now, counts[path, reason])
        self.version += 1

    def forget_before(self, time: int) -> None:
        for by_reason in self.waiting_for.values():
            for steps in by_reason.values():
                steps.forget_before(time)


class RecordedReasons(Reasons):
    """The reasons of a recording. They are worked out only for the moments that `learn` is called with.

    Each result covers only one millisecond. The counts in `waiting_for` are 0 between those moments.
    `snapshot_at` gives the cluster at a time, and `series` gives the figures that the chart draws.
    """

    def __init__(self, snapshot_at: Callable[[int], Snapshot], series: Callable[[], Series]) -> None:
        super().__init__()
        self._series = series
        self._snapshot_at = snapshot_at
        self._learnt: set[int] = set()
        # By queue and reason, how much the number of waiting pods rises or falls at each time.
        self._changes: defaultdict[tuple[str, Reason | None], Counter[int]] = defaultdict(Counter)

    def can_learn(self, time: int) -> bool:
        return time not in self._learnt

    def learn(self, time: int) -> None:
        self._learnt.add(time)
        for (path, reason), pods in self._counts_at(time).items():
            changes = self._changes[path, reason]
            changes[time] += pods
            changes[time + 1] -= pods
            self.waiting_for[path][reason] = steps_of_changes(changes)
        self.version += 1

    def _counts_at(self, time: int) -> Counts:
        """The number of waiting pods at this time, by queue and reason.

        The chart counts a pod from its creation, but a snapshot has it only after the shim has passed it on.
        The pods that only the chart counts get the reason NOT_ARRIVED.
        """
        snapshot = self._snapshot_at(time)
        counts = snapshot.pending_by_reason.copy()
        handed_over = snapshot.pending_by_queue()
        for path, queue in self._series().queues.items():
            counts[path, Reason.NOT_ARRIVED] += queue.pending.at(time) - handed_over[path]
        return +counts  # The plus sign drops the counts that are 0 or negative.


# WAS live.feed.series
# Builds the series of a live cluster for the debugger's charts: each queue's figures over time.
#
# It has only what the polls have seen since `ykui attach` began, and keeps about the last day.

_TIME_KEPT = 24 * HOUR


class PolledSeries:
    """`series` has the figures over time, and `reasons` says why pods waited at those times."""

    def __init__(self) -> None:
        self.series = Series()
        self.reasons = PolledReasons()
        # The leaf of each app in the previous poll. A victim's app may be gone when its preemption is reported.
        self._leaf_of_app: dict[str, str] = {}

    def add(self, snapshot: Snapshot) -> None:
        """Add the figures of one poll. The feed calls this for each snapshot."""
        state, series = snapshot.state, self.series
        now = series.end = max(state.now, series.end)
        if not series.queues:
            series.start = now
        if now - series.start > _TIME_KEPT + HOUR:  # The extra hour makes this happen only once an hour.
            series.forget_before(now - _TIME_KEPT)
            self.reasons.forget_before(series.start)
        self._add_queues(snapshot, now)
        self.reasons.add(snapshot.pending_by_reason, now)
        series.nodes.set(now, len(state.nodes))
        # A pod with a required node, such as a DaemonSet's, does not make its node count as in use.
        in_use = {ask.node for app in state.apps for ask in app.running if not ask.required_node}
        series.nodes_in_use.set(now, len(in_use))
        for app, ask in snapshot.pending:
            series.note_if_longest(PodWait(ask.name, app.id, app.queue, ask.created, now))
        leaf_of_app = {app.id: app.queue for app in state.apps}
        self._add_preemptions(snapshot, self._leaf_of_app | leaf_of_app, now)
        self._leaf_of_app = leaf_of_app

    def _add_queues(self, snapshot: Snapshot, now: int) -> None:
        queues = snapshot.state.queues
        pending = snapshot.pending_by_queue()
        running: Counter[str] = Counter()
        for app in snapshot.state.apps:
            running.update(dict.fromkeys(path_and_ancestors(app.queue), len(app.running)))
        for path in {*queues, *self.series.queues}:
            series = self.series.queues[path]
            series.running.set(now, running[path])
            series.pending.set(now, pending[path])
            if path not in queues:
                series.usage.set(now, {})
                continue
            maxima = [queues[above].maximum for above in path_and_ancestors(path) if above in queues]
            series.usage.set(now, queues[path].usage)
            series.guarantee.set(now, queues[path].guarantee)
            series.ceiling.set(now, least(maxima) or {})

    def _add_preemptions(self, snapshot: Snapshot, leaf_of_app: dict[str, str], now: int) -> None:
        for news in snapshot.news:
            # The first poll also brings old events, from before the series begins.
            if isinstance(news, Decision) and news.op is Op.PREEMPT and (news.t or 0) >= self.series.start:
                app = news.subject.rpartition("/")[0]  # The subject is the victim, as "app/pod".
                self.series.add_preemption(now, leaf_of_app.get(app, "root"))
