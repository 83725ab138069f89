"""The feed of `ykui watch night.ykr`: it plays a recording, goes back and forth in it, and forks it."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

from attrs import evolve

from yksched.decisions import Op
from yksched.engine.time_machine import END, Goal
from yksched.resources import least
from yksched.results.series import PodWait, Series, path_and_ancestors, steps_of_changes
from yksched.rules.releases import Rules
from yksched.units import HOUR, SECOND
from ykui.live.readings import Reading, RecordedReasons
from ykui.live.scene import ClusterScene, ClusterView, Extent, RecordingFeed, ReportedDecision
from ykui.live.snapshots import Snapshots
from ykui.live.wording import wall_clock
from ykui.observed.decisions import KnownPod, Translator
from ykui.observed.metrics import Counters, Rates
from ykui.observed.model import Ending, RecordedPod, Recording, Topic, date_and_time, gap_cause, parse_moment
from ykui.playback import commands
from ykui.playback.commands import Command
from ykui.playback.scene import Status, Subject
from ykui.playback.setup import RunSetup
from ykui.wording.text import Explanation, amounts, sections, span

# WAS live.replay.lives
# Explains a pod of a recording by its life: when it was created, when it started, and how it ended.
#
# The debugger shows this when the user asks about a decision, or about a pod that is not pending at that moment.

_ENDINGS: dict[str | None, str] = {
    Ending.FINISHED: "It finished, or was deleted",
    Ending.PREEMPTED: "It left, as a victim",
    Ending.EXPIRED: "It left, because its gang timed out",
    Ending.REPLACED: "It left, and a real pod took its place",
    Ending.NODE_REMOVED: "It was lost with its node",
    Ending.WITHDRAWN: "It was deleted before it started",
    Ending.UNKNOWN: "It was last seen. No event told of its end",
}


class Lives:
    def __init__(self, recording: Recording) -> None:
        self._by_key = {pod.key: pod for pod in recording.pods}
        self._by_name: dict[str, list[RecordedPod]] = {}
        for pod in recording.pods:
            self._by_name.setdefault(_name_in_trace(pod), []).append(pod)

    def of_key(self, key: str) -> Explanation | None:
        """The life of the pod with this uid. None if the recording has no such pod."""
        if key not in self._by_key:
            return None
        return self._explain(self._by_key[key])

    def of_name(self, name_in_trace: str, at: int) -> Explanation | None:
        """The life of the latest pod that had this name by the time `at`. None if there is no such pod.

        The time matters because a StatefulSet uses a name again.
        """
        pods = [pod for pod in self._by_name.get(name_in_trace, []) if pod.first_seen_at <= at]
        if not pods:
            return None
        return self._explain(max(pods, key=lambda pod: pod.first_seen_at))

    def _explain(self, pod: RecordedPod) -> Explanation:
        lines = [f"  {wall_clock(at)}  {what}." for at, what in self._milestones(pod)]
        advice = "To see why it waited, go to a moment before its start, and press Enter on it under Pending."
        return Explanation(
            f"{pod.name or pod.key}, in the whole recording",
            f"It belongs to {pod.app}, and asks for {amounts(pod.request)}.",
            sections(("What became of it", lines), ("Why", [advice])),
        )

    def _milestones(self, pod: RecordedPod) -> Iterator[tuple[int, str]]:
        if pod.created_at is not None:
            yield pod.created_at, "It was created"
        if pod.asked_at is not None:
            yield pod.asked_at, "It reached the scheduler"
        if pod.started_at is not None and pod.start_is_exact:
            yield pod.started_at, f"It started on {pod.node}, after {span(pod.started_at - pod.first_seen_at)}"
        elif pod.started_at is not None:
            yield pod.started_at, f"It ran on {pod.node}. No event told when it started"
        if pod.told_to_leave_at is not None:
            yield pod.told_to_leave_at, self._preemption(pod)
        if pod.ended_at is not None:
            yield pod.ended_at, _ENDINGS.get(pod.why, "It ended")

    def _preemption(self, pod: RecordedPod) -> str:
        if pod.preempted_by and pod.preempted_by in self._by_key:
            return f"It was preempted for {_name_in_trace(self._by_key[pod.preempted_by])}"
        return "It was preempted"


def _name_in_trace(pod: RecordedPod) -> str:
    """The pod's name as decisions have it, "app/name". `last_poll` has no effect on the name."""
    return KnownPod(pod.key, last_poll=0, app=pod.app or "", name=pod.name or "").name_in_trace


# WAS live.replay.series
# Builds the series of a recording for the debugger's charts: each queue's figures over time.
#
# Each pod adds to a figure at one time, and takes away from it at a later time.
# `steps_of_changes` then sums those changes up, to give the figure's value at each time.
# A *timeline* has the recorded values of one queue or node over time. Its value is None while that does not exist.


class _Changes:
    """By how much each figure of one queue changes, at each time."""

    def __init__(self) -> None:
        self.usage: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self.running: Counter[int] = Counter()
        self.pending: Counter[int] = Counter()


def series_of(recording: Recording) -> Series:
    series = Series(recording.began_at)
    series.end = recording.ended_at
    leaf_of_app = {app.id: app.queue for app in recording.apps}
    changes: defaultdict[str, _Changes] = defaultdict(_Changes)
    for pod in recording.pods:
        leaf = leaf_of_app.get(pod.app or "") or "root"
        for path in path_and_ancestors(leaf):
            _add_life(changes[path], pod)
        stopped_waiting = pod.started_at or pod.ended_at or recording.ended_at
        wait_is_known = pod.start_is_exact or pod.started_at is None
        if stopped_waiting > recording.began_at and wait_is_known:
            series.note_if_longest(
                PodWait(pod.name or pod.key, pod.app or "", leaf, pod.first_seen_at, stopped_waiting)
            )
        if pod.told_to_leave_at is not None:
            series.add_preemption(pod.told_to_leave_at, leaf)
    for path, changed in changes.items():
        queue = series.queues[path]
        queue.preemptions.sort()
        queue.running = steps_of_changes(changed.running)
        queue.pending = steps_of_changes(changed.pending)
        queue.usage.update({resource: steps_of_changes(each) for resource, each in changed.usage.items()})
    _add_limits(series, recording)
    _add_nodes(series, recording)
    return series


def _add_life(changes: _Changes, pod: RecordedPod) -> None:
    """Count the pod as pending until it starts or ends. From its start to its end, count it as running."""
    _add_stretch(changes.pending, pod.first_seen_at, pod.started_at or pod.ended_at, 1)
    if pod.started_at is None:
        return
    _add_stretch(changes.running, pod.started_at, pod.ended_at, 1)
    for resource, amount in (pod.request or {}).items():
        _add_stretch(changes.usage[resource], pod.started_at, pod.ended_at, amount)


def _add_stretch(changes: Counter[int], start: int, end: int | None, amount: int) -> None:
    """Raise a figure by `amount` from `start` to `end`. With no end, it stays raised."""
    changes[start] += amount
    if end is not None:
        changes[max(start, end)] -= amount


def _add_limits(series: Series, recording: Recording) -> None:
    """Add each queue's guarantee, and its ceiling, which is the least maximum of the queue and those above it."""
    for path in recording.timelines[Topic.QUEUE]:
        timelines = [recording.timeline(Topic.QUEUE, above) for above in path_and_ancestors(path)]
        times = {recording.began_at}.union(*(timeline.times for timeline in timelines))
        for time in sorted(times):
            # The limits from root down to this queue, whose own are the last.
            limits = [timeline.at_or_first(time) or {} for timeline in timelines]
            series.queues[path].guarantee.set(time, limits[-1].get("guarantee") or {})
            series.queues[path].ceiling.set(time, least(each.get("maximum") or None for each in limits) or {})


def _add_nodes(series: Series, recording: Recording) -> None:
    """Add the number of nodes, and of nodes in use.

    A pod with a required node does not make its node count as in use.
    """
    present: Counter[int] = Counter()
    for timeline in recording.timelines[Topic.NODE].values():
        was_there = False
        for time, node in zip(timeline.times, timeline.values, strict=True):
            is_there = node is not None
            present[time] += is_there - was_there  # +1 when the node comes, and -1 when it goes.
            was_there = is_there
    series.nodes = steps_of_changes(present)

    pods_by_node: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for pod in recording.pods:
        if pod.node and pod.started_at is not None and not pod.required_node:
            _add_stretch(pods_by_node[pod.node], pod.started_at, pod.ended_at, 1)
    in_use: Counter[int] = Counter()
    for changes in pods_by_node.values():
        was_in_use = False
        for time, pods in steps_of_changes(changes):
            in_use[time] += (pods > 0) - was_in_use
            was_in_use = pods > 0
    series.nodes_in_use = steps_of_changes(in_use)


# WAS live.replay.story
# What happened in a recording, in order: its decisions and gaps, and the figures for the sparklines.

_TIME_OF_ONE_READING = 2 * SECOND  # A reading is one point of the sparklines.
_MOST_READINGS = 150


class Story:
    """`rows` are the rows of the table of decisions. `times` has the time of each, in milliseconds since 1970."""

    def __init__(self, recording: Recording) -> None:
        self._began_at = recording.began_at
        self.times: list[int] = []
        self.rows: list[ReportedDecision] = []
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
                self._add(gap.start, ReportedDecision(number, None, gap_cause(gap)))
            number += 1
            self._add(
                at, ReportedDecision(number, evolve(decision, t=at % (24 * HOUR)))
            )  # A row shows the time of day.
        for gap in reversed(gaps):
            self._add(gap.start, ReportedDecision(number, None, gap_cause(gap)))

    def _add(self, at: int, row: ReportedDecision) -> None:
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


# WAS live.replay.replay
# The feed of `ykui watch night.ykr`: it plays a recording, goes back and forth in it, and forks it.
#
# To fork is to copy one moment into the simulator, and to run on from there.
# The base class `Feed` has a worker thread. That calls `_obey` for each command of the user, `_work` to move the
# time on, and `_scene` to learn what to show.

_SPEEDS = (1, 10, 60, 600)  # How many seconds of the recording are played in one real second.
_SECONDS_BETWEEN_FRAMES = 0.25
_MOST_ROWS = 100_000  # The table of decisions shows only the latest rows.
_DECISION = re.compile(r"#([0-9][0-9,]{0,18})")  # A decision's number as the user types it, such as #1,200.


class Replay(RecordingFeed):
    """Plays one recording. `rules` are those of the release that the user chose, if any.

    The place in the recording has two parts, because several decisions may have the same time.
    `_now` is the time, in milliseconds since 1970. `_shown` is the number of rows of decisions up to that place.
    """

    def __init__(self, recording: Recording, rules: Rules | None = None) -> None:
        super().__init__()
        self._recording = recording
        self._title = Path(recording.file).name
        self._snapshots = Snapshots(recording, rules)
        self._reasons = RecordedReasons(self._snapshots.at, self._series)
        self._story = Story(recording)  # The rows of decisions and gaps, in order.
        self._lives = Lives(recording)  # It explains a pod by its whole life.
        self._extent = Extent(recording.began_at, recording.ended_at, self._story.times_of(Op.PREEMPT))
        self._now = recording.began_at
        self._shown = self._story.rows_until(self._now)
        self._speed = _SPEEDS[1]
        # The real time, by `perf_counter`, at which playing began or last moved `_now`. None while paused.
        self._played_at: float | None = None
        self._subject: Subject | None = None  # What the user has asked to have explained.

    def parse_place(self, text: str) -> Goal:
        decision = _DECISION.fullmatch(text.strip())
        if decision:
            return Goal("decision_count", int(decision[1].replace(",", "")))
        return Goal("now", parse_moment(text, self._recording))

    def fork(self) -> RunSetup:
        """Copy this moment into the simulator. Raises InputError."""
        self.send(commands.Step(0))  # A step of 0 rows pauses the recording, and does not move.
        now = self._now
        imported = self._snapshots.fork(now)
        advice = (
            "ykui rebuilt the state dump of that moment, and imported it. "
            "n steps, t tries another config, w saves, f goes back."
        )
        introduction = Explanation(f"A fork of {self._title} at {date_and_time(now)}", advice, imported.remarks)
        return RunSetup(imported.scenario, paused=True, fork_text=imported.text, introduction=introduction)

    def _begin(self) -> None:
        """A recording has nothing to start. It opens paused."""

    def _obey(self, command: Command) -> None:
        match command:
            case commands.TogglePause() if self._played_at is None:
                self._played_at = perf_counter()
            case commands.TogglePause():
                self._played_at = None
            case commands.ChangePace(by):
                index = _SPEEDS.index(self._speed) + by
                self._speed = _SPEEDS[min(max(index, 0), len(_SPEEDS) - 1)]
            case commands.Explain(subject):
                self._subject = subject
                if subject:
                    self._played_at = None
            case commands.Step() | commands.GoTo() | commands.GoToColumn():
                self._played_at = None
                self._moves += 1  # When this count changes, the table of decisions goes to its latest row.
                self._move(command)
            case _:
                self._tell(commands.NEEDS_SIMULATOR)

    def _move(self, command: Command) -> None:
        match command:
            case commands.Step(rows) if rows:
                self._go_to_row(self._shown + rows)
            # A place on the screen's line of time, which is `width` columns wide and covers the whole recording.
            case commands.GoToColumn(column, width):
                self._go_to_time(self._extent.time_at(column, width))
            case commands.GoTo(goal) if goal == END:
                self._go_to_time(self._recording.ended_at)
            case commands.GoTo(Goal("now", time)):
                self._go_to_time(time)
            case commands.GoTo(Goal("decision_count", number)) if number > 0:
                self._go_to_row(self._story.rows_through(number))
            case commands.GoTo():
                self._go_to_time(self._recording.began_at)

    def _go_to_time(self, time: int) -> None:
        self._now = min(max(time, self._recording.began_at), self._recording.ended_at)
        self._shown = self._story.rows_until(self._now)

    def _go_to_row(self, count: int) -> None:
        """Go to the place after the first `count` rows, but stay inside the recording."""
        if count > len(self._story.rows):
            self._go_to_time(self._recording.ended_at)
        elif count <= self._story.rows_until(self._recording.began_at):
            self._go_to_time(self._recording.began_at)
        else:
            self._now = self._story.times[count - 1]
            self._shown = count

    def _work(self) -> bool:
        """While the recording plays, move its time on once for each frame. Returns whether it moved."""
        if self._played_at is None or perf_counter() < self._next_frame_at:
            return False
        seconds = perf_counter() - self._played_at
        self._played_at += seconds
        self._go_to_time(self._now + round(seconds * self._speed * SECOND))
        if self._now == self._recording.ended_at:
            self._played_at = None
        return True

    def _frame_interval(self) -> float:
        return _SECONDS_BETWEEN_FRAMES

    def _idle_seconds(self) -> float | None:
        """How long the worker may sleep. None means until the next command."""
        if self._played_at is None:
            return None
        return _SECONDS_BETWEEN_FRAMES

    def _scene(self) -> ClusterScene:
        # `_memory` builds the picture again only when this has changed.
        version = (self._now, self._shown)
        return ClusterScene(
            title=self._title,
            status=self._status(),
            memory=self._memory,
            version=version,
            subject=self._subject,
            picture=self._memory.get(ClusterView, self._picture, version),
            pace=f"{self._speed}×",
            extent=self._extent,
        )

    def _status(self) -> Status:
        if self._played_at is not None:
            return Status.PLAYING
        if self._now == self._recording.ended_at:
            return Status.ENDED
        return Status.PAUSED

    def _picture(self) -> ClusterView:
        extent = f"{date_and_time(self._recording.began_at)} to {date_and_time(self._recording.ended_at)}"
        snapshot = self._memory.get(Snapshots, lambda: self._snapshots.at(self._now), self._now)
        *earlier, latest = self._story.readings(self._now)
        return ClusterView(
            description=f"What a real YuniKorn did from {extent}.",
            snapshot=snapshot,
            decisions=self._story.rows[max(0, self._shown - _MOST_ROWS) : self._shown],
            readings=[*earlier, evolve(latest, pending=len(snapshot.pending))],
            series=self._series,
            reasons=self._reasons,
            explain_from_past=self._explain_life,
        )

    def _series(self) -> Series:
        return self._memory.get(series_of, lambda: series_of(self._recording))

    def _explain_life(self, subject: Subject) -> Explanation | None:
        """What became of the chosen pod, or of the pod of the chosen decision. None for anything else."""
        if subject.kind == "pod":
            return self._lives.of_key(subject.name)
        if subject.kind != "decision":
            return None
        index = self._story.rows_through(int(subject.name)) - 1
        decision = self._story.rows[index].decision
        if decision is None or decision.pod is None:
            return None
        return self._lives.of_name(decision.pod, self._story.times[index])
