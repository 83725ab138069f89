"""The data of the History tab: the series of a run, of two runs or of a cluster, cut down to columns and notes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count, pairwise
from time import perf_counter
from typing import Any

from attrs import evolve, frozen

from yksched.engine.cycle_log import CycleLog
from yksched.explain.waits.causes import WaitKind
from yksched.explain.waits.profile import Share, WaitProfile
from yksched.results.series import QueueSeries, Series, Steps
from yksched.units import DAY, HOUR, MINUTE, SECOND
from ykui.live.view import ClusterFeedState, ClusterView, WaitReasons
from ykui.playback.run import Run, RunState
from ykui.playback.state import FeedState, KeepGoing, Status, for_at_most
from ykui.tui.panes.resources import resource_label, selectable_resources
from ykui.tui.widgets.request import PaneRequest
from ykui.tui.widgets.theme import Tone, Toned, reason_tone
from ykui.wording.clock import Clock
from ykui.wording.text import plural, rounded, span
from ykui.wording.waits import merged_causes

MOST_CAUSES = 3
_SMALLEST_SHARE = 0.005
_MOST_IN_TREE_ORDER = 12  # With more queues than this, those with the longest waits come first.
_SLICE_WHILE_PLAYING = 0.05  # Real seconds of look-ahead in one follow-up.
_SLICE_OF_LEARNING = 0.3
_FOR_EVER = 2**62
_COLUMNS_PER_TICK = 12  # At least.
_TICK_STEPS = (
    *(unit * times for unit in (SECOND, MINUTE) for times in (1, 2, 5, 10, 15, 30)),
    *(HOUR * times for times in (1, 2, 3, 6, 12)),
)


@frozen
class Window:
    """A stretch of time."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return max(1, self.end - self.start)

    def edges(self, columns: int) -> list[int]:
        """The time at which each column begins, and then the time at which the last one ends."""
        return [self.start + self.length * column // columns for column in range(columns + 1)]

    def column_of(self, time: int, columns: int) -> int | None:
        if not self.start <= time <= self.end:
            return None
        return min(columns - 1, (time - self.start) * columns // self.length)

    def middle_of(self, column: int, columns: int) -> int:
        return self.start + self.length * (2 * column + 1) // (2 * columns)

    def ticks(self, columns: int, clock: Clock) -> Sequence[int]:
        """Round times, far enough apart for their labels."""
        steps = chain(_TICK_STEPS, (DAY * 2**power for power in count()))
        step = next(step for step in steps if step * columns >= self.length * _COLUMNS_PER_TICK)
        return clock.ticks(self.start, self.end, step)


@frozen(kw_only=True)
class Lane:
    """One queue of one run. Each list has the highest value in each column, so that a short peak is seen."""

    run_label: str  # Empty unless two runs are compared.
    known_columns: int  # The number of columns, from the left, for which the run has been worked out.
    usage: list[int]
    guarantee: list[int]
    ceiling: list[int]
    waiting: list[int]  # The number of pending pods.
    reasons: list[WaitKind]  # The reason for which the most pods wait.
    has_preemption: list[bool]
    has_eviction: list[bool]  # By the autoscaler.


@frozen
class NodeLane:
    run_label: str
    in_use: list[int]
    total: list[int]


@frozen
class WorkLane:
    run_label: str
    nodes_tried: list[int]  # The most that one cycle tried, in each column that has been worked out.


@frozen(kw_only=True)
class Chart:
    whole: Window
    window: Window  # The part that is in view.
    cursor: int  # The time that the user points at in this tab. Moving it does not move the run.
    now: int
    resource: str
    resources: list[str]
    paths: list[str]
    selected: str  # The queue that the notes are about.
    lanes: dict[str, list[Lane]]  # For each queue in view, one for each run.
    nodes: list[NodeLane]
    work: list[WorkLane]  # A real cluster does not tell of single cycles, and has none.
    ticks: dict[int, str]  # By column.
    first_time: str
    last_time: str
    cursor_time: str
    progress: str  # How much of the run is known. Empty once all is.
    notes: list[list[Toned]]
    can_go_there: bool = False  # Enter can move the feed to the cursor's time.
    can_explain: bool = False  # And explain the longest wait there.


@frozen
class _Source:
    """The series of one run or cluster."""

    label: str
    series: Series
    known_until: int
    waiting_for: Mapping[str, Mapping[Any, Steps]]  # By queue and `WaitKind`. A cluster has only reasons.
    reasons_version: int  # It changes whenever `waiting_for` does.
    cycles: CycleLog | None = None

    def queue(self, path: str) -> QueueSeries:
        return self.series.queues.get(path) or QueueSeries()


@frozen(kw_only=True)
class HistoryRequest(PaneRequest[Chart]):
    """Where a field is None, the user has not chosen yet. The chart then points at the longest wait."""

    columns: int = 100
    most_lanes: int = 10
    window: Window | None = None  # None is the whole run.
    cursor: int | None = None
    selected: str | None = None
    resource: str | None = None

    def from_run(self, state: RunState) -> Chart:
        labels = ("before", "after") if state.compared else ("",)
        sources = list(map(_source_of, state.compared or (state.run,), labels))
        chart = self._chart(state, sources, state.simulation.now)
        causes = state.cache.get(_CauseNotes, _CauseNotes).of(chart.selected)
        return evolve(chart, notes=chart.notes + causes, can_go_there=True, can_explain=True)

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> Chart:
        source = _Source("", view.series(), _FOR_EVER, view.reasons.waiting_for, view.reasons.version)
        chart = self._chart(state, [source], view.diagnosis.snapshot.now)
        return evolve(chart, can_go_there=state.extent is not None)

    def follow_up(self, state: FeedState, keep_going: KeepGoing) -> bool:
        """Work out why pods waited. While the run plays, also look ahead, which the player does only when paused."""
        if isinstance(state, ClusterFeedState) and state.extent and state.view:
            return self._learn_reasons(state, state.view, keep_going)
        if not isinstance(state, RunState) or not keep_going():
            return False
        if state.status is Status.PLAYING:
            briefly = for_at_most(_SLICE_WHILE_PLAYING, keep_going)
            for run in state.compared or (state.run,):
                run.work_ahead(briefly)
        return state.cache.get(_CauseNotes, _CauseNotes).work_out(state.run.look_ahead.analysis.profile)

    def _learn_reasons(self, state: ClusterFeedState, view: ClusterView, keep_going: KeepGoing) -> bool:
        """In a recording, each moment needs a whole snapshot, so the reasons are worked out one moment at a time."""
        chart, reasons = self.from_cluster(state, view), view.reasons
        version_before = reasons.version
        stop_at = perf_counter() + _SLICE_OF_LEARNING
        for time in _moments_to_learn(chart, view.series(), reasons, self.columns):
            if not keep_going():
                break
            reasons.learn(time)
            if perf_counter() > stop_at:
                break
        return reasons.version != version_before

    def _chart(self, state: FeedState, sources: list[_Source], now: int) -> Chart:
        whole = Window(sources[0].series.start, max(source.series.end for source in sources))
        window = self.window or whole
        edges = window.edges(self.columns)
        paths = _paths(sources)
        selected, cursor = self._selection(sources[0], paths, now)
        resources = selectable_resources(source.series.resources() for source in sources)
        resource = self.resource if self.resource in resources else resources[0]
        # Moving the cursor changes no lane, so the lanes are kept until anything else changes.
        known = [(source.series, source.series.end, source.reasons_version) for source in sources]
        version = edges, resource, known, _progress_of(state)
        cached: dict[str, list[Lane]] = state.cache.get(Lane, dict, version)
        # A second run has lanes of nodes and work, and notes, too. They take the room of about two lanes.
        in_view = _in_view(paths, selected, max(1, self.most_lanes // len(sources) - len(sources) + 1))
        for path in in_view:
            if path not in cached:
                cached[path] = [_lane(source, path, resource, edges) for source in sources]
        return Chart(
            whole=whole,
            window=window,
            cursor=cursor,
            now=now,
            resource=resource,
            resources=resources,
            paths=paths,
            selected=selected,
            lanes={path: cached[path] for path in in_view},
            nodes=[_node_lane(source, edges) for source in sources],
            work=state.cache.get(WorkLane, lambda: _work_lanes(sources, edges), version),
            ticks=_tick_labels(window, self.columns, state.clock),
            first_time=state.clock.zoned(window.start),
            last_time=state.clock.zoned(window.end),
            cursor_time=state.clock.zoned(cursor),
            progress=_progress_of(state),
            notes=[_state_note(source, selected, resource, cursor) for source in sources]
            + [_longest_wait_note(source, selected) for source in sources],
        )

    def _selection(self, source: _Source, paths: list[str], now: int) -> tuple[str, int]:
        worst = source.queue("root").longest_wait
        queue = worst.queue if worst else "root"
        time = (max(worst.since, source.series.start) + worst.until) // 2 if worst else now
        return (self.selected if self.selected in paths else queue), (time if self.cursor is None else self.cursor)


def _source_of(run: Run, label: str) -> _Source:
    look_ahead, analysis = run.look_ahead, run.look_ahead.analysis
    # Nothing changes after a run has settled, which may be before the end of the other run.
    has_settled = look_ahead.is_done and not look_ahead.stopped_early and run.setup.scenario.until is None
    known_until = _FOR_EVER if has_settled else analysis.series.end
    # `waiting_for` is filled only once, so its length serves as its version.
    log = run.cursor.time_machine.log
    return _Source(label, analysis.series, known_until, analysis.waiting_for, len(analysis.waiting_for), log)


def _lane(source: _Source, path: str, resource: str, edges: Sequence[int]) -> Lane:
    queue = source.queue(path)
    return Lane(
        run_label=source.label,
        known_columns=bisect_left(edges, source.known_until),
        usage=queue.usage.of(resource).peaks(edges),
        guarantee=queue.guarantee.of(resource).peaks(edges),
        ceiling=queue.ceiling.of(resource).peaks(edges),
        waiting=queue.pending.peaks(edges),
        reasons=_commonest_reasons(source.waiting_for.get(path, {}), edges),
        has_preemption=_columns_with(queue.preemptions, edges),
        has_eviction=_columns_with(queue.evictions, edges),
    )


def _columns_with(times: Sequence[int], edges: Sequence[int]) -> list[bool]:
    return [later > earlier for earlier, later in pairwise(bisect_left(times, edge) for edge in edges)]


def _commonest_reasons(waiting_for: Mapping[WaitKind, Steps], edges: Sequence[int]) -> list[WaitKind]:
    """The counts in the middle of each column decide. If they are equal, the column's highest counts do."""
    peaks = {reason: steps.peaks(edges) for reason, steps in waiting_for.items()}
    reasons = []
    for column, (start, end) in enumerate(pairwise(edges)):
        middle = (start + end) // 2
        weights = {
            reason: (steps.at(middle), peaks[reason][column])
            for reason, steps in waiting_for.items()
            if peaks[reason][column]
        }
        reasons.append(max(weights, key=weights.__getitem__, default=None))
    return reasons


def _node_lane(source: _Source, edges: Sequence[int]) -> NodeLane:
    return NodeLane(source.label, source.series.nodes_in_use.peaks(edges), source.series.nodes.peaks(edges))


def _work_lanes(sources: list[_Source], edges: Sequence[int]) -> list[WorkLane]:
    return [
        WorkLane(source.label, _most_nodes_tried(source.cycles, edges[: bisect_left(edges, source.series.end) + 1]))
        for source in sources
        if source.cycles is not None
    ]


def _most_nodes_tried(log: CycleLog, edges: Sequence[int]) -> list[int]:
    """A row of several cycles lasts until the next row begins, so it counts in each column that it reaches."""
    times, tried = (log.column(name, 0, len(log)) for name in ("t", "nodes_tried"))
    peaks = []
    for start, end in pairwise(edges):
        first = bisect_left(times, start)
        if first and bisect_right(times, start) == first and log[first - 1].cycles > 1:
            first -= 1
        peaks.append(max(tried[first : bisect_left(times, end)], default=0))
    return peaks


def _tick_labels(window: Window, columns: int, clock: Clock) -> dict[int, str]:
    return {window.column_of(time, columns) or 0: clock.tick(time) for time in window.ticks(columns, clock)}


def _paths(sources: list[_Source]) -> list[str]:
    """The queues that ever had a pod."""
    used = {"root"}
    for source in sources:
        used.update(path for path, queue in source.series.queues.items() if queue.usage or queue.pending.values)
    paths = sorted(used, key=lambda path: path.split("."))
    if len(paths) > _MOST_IN_TREE_ORDER:
        waits = {path: sources[0].queue(path).longest_wait for path in paths}
        lengths = {path: wait.length for path, wait in waits.items() if wait}
        paths.sort(key=lambda path: -lengths.get(path, 0))
    return paths


def _in_view(paths: list[str], selected: str, most: int) -> list[str]:
    first = max(0, min(paths.index(selected) - most // 2, len(paths) - most))
    return paths[first : first + most]


def _progress_of(state: FeedState) -> str:
    if not isinstance(state, RunState):
        return ""
    for run in state.compared or (state.run,):
        reached = span(run.look_ahead.analysis.series.end)
        if not run.look_ahead.is_done:
            return f"Working out the run: {reached} so far…"
        if run.look_ahead.stopped_early:
            return f"Only the first {reached} could be worked out."
    return ""


def _moments_to_learn(chart: Chart, series: Series, reasons: WaitReasons, columns: int) -> Iterator[int]:
    """The cursor's time, and then the worst moment of each column that has pending pods but no known reason."""
    if series.queues[chart.selected].pending.at(chart.cursor) and reasons.can_learn(chart.cursor):
        yield chart.cursor
    selected_first = sorted(chart.lanes, key=lambda path: path != chart.selected)
    for path in selected_first:
        pending = series.queues[path].pending
        for start, end in pairwise(chart.window.edges(columns)):
            worst = pending.time_of_peak(start, end)
            if pending.at(worst) and reasons.can_learn(worst) and not _has_reason(reasons, path, start, end):
                yield worst


def _has_reason(reasons: WaitReasons, path: str, start: int, end: int) -> bool:
    return any(steps.peaks((start, end))[0] for steps in reasons.waiting_for.get(path, {}).values())


def _labelled(source: _Source, parts: list[Toned]) -> list[Toned]:
    return [Toned(f"{source.label:<7}", Tone.DIM), *parts] if source.label else parts


def _state_note(source: _Source, path: str, resource: str, time: int) -> list[Toned]:
    """Such as "96 cpu in use (guarantee 192, max 320), 6 pods pending: no_node"."""
    queue = source.queue(path)
    if time > source.known_until:
        return _labelled(source, [Toned("This moment has not been worked out.", Tone.DIM)])
    limits = []
    for name, steps in (("guarantee", queue.guarantee), ("max", queue.ceiling)):
        amount = steps.of(resource).at(time)
        if amount:
            limits.append(f"{name} {rounded(resource, amount)}")
    parts = [Toned(f"{rounded(resource, queue.usage.of(resource).at(time))} {resource_label(resource)} in use")]
    if limits:
        parts.append(Toned(f" ({', '.join(limits)})", Tone.DIM))
    parts.append(Toned(f", {plural(queue.pending.at(time), 'pod')} pending"))
    counts = {reason: steps.at(time) for reason, steps in source.waiting_for.get(path, {}).items() if reason}
    commonest = max(counts, key=counts.__getitem__, default=None)
    if commonest and counts[commonest]:
        # Pods can wait without being pending in the scheduler yet.
        text = f": {commonest}" if queue.pending.at(time) else f", {counts[commonest]:,} {commonest}"
        parts.append(Toned(text, reason_tone(commonest)))
    return _labelled(source, parts)


def _longest_wait_note(source: _Source, path: str) -> list[Toned]:
    wait = source.queue(path).longest_wait
    if wait is None:
        return _labelled(source, [Toned("No pod waited.", Tone.GOOD)])
    still_waits = wait.until >= source.series.end
    length = span(wait.length) + ("+" if still_waits else "")
    return _labelled(source, [Toned("Longest wait: "), Toned(length, Tone.WARN), Toned(f", {wait.pod}", Tone.DIM)])


def _cause_notes(shares: Sequence[Share]) -> list[list[Toned]]:
    return [
        [Toned(f"{cause.fraction:>4.0%} of the waiting: ", reason_tone(cause.kind)), Toned(cause.text)]
        for cause in merged_causes(shares)[:MOST_CAUSES]
        if cause.fraction >= _SMALLEST_SHARE
    ]


class _CauseNotes:
    """Notes on the main causes of waiting in each queue. They are slow to make, so the chart first goes without."""

    def __init__(self) -> None:
        self._notes: dict[str, list[list[Toned]]] = {}
        self._wanted = "root"

    def of(self, path: str) -> list[list[Toned]]:
        """If they are not made yet, the next `work_out` makes them."""
        self._wanted = path
        return self._notes.get(path, [])

    def work_out(self, profile: WaitProfile | None) -> bool:
        """Return whether there are new notes."""
        if profile is None or self._wanted in self._notes:
            return False
        self._notes[self._wanted] = _cause_notes(profile.top(self._wanted))
        return True
