"""Cuts the series of a run, of two runs or of a cluster down to the `Chart` that the History tab shows."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from time import perf_counter

from attrs import evolve, field, frozen

from yksched.explain.findings import Reason
from yksched.explain.waits.profile import Share, WaitProfile
from yksched.results.series import QueueSeries, Series, Steps
from ykui.live.readings import Reasons
from ykui.live.scene import ClusterScene, ClusterView
from ykui.live.wording import wall_clock
from ykui.playback.run import Run, RunScene
from ykui.playback.scene import KeepGoing, Scene, Status
from ykui.tui.drawing import Tone, Toned, reason_tone
from ykui.tui.panes.base import PaneRequest
from ykui.tui.panes.figures import resource_label
from ykui.wording.text import clock, ordered, plural, rounded, span
from ykui.wording.waits import hold_text

# WAS panes.history.chart
# The data of the History tab. The tab's request makes a `Chart`, and `ChartDrawing` draws it.
#
# In a `Band` and a `NodeBand`, each list holds one value for each column of the screen.


@frozen
class Window:
    """The stretch of time that is in view."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return max(1, self.end - self.start)

    def edges(self, columns: int) -> list[int]:
        """The time at which each column begins, and then the time at which the last one ends."""
        return [self.start + self.length * column // columns for column in range(columns + 1)]

    def column_of(self, time: int, columns: int) -> int | None:
        """The column of this time. None if it is out of view."""
        if not self.start <= time <= self.end:
            return None
        return min(columns - 1, (time - self.start) * columns // self.length)

    def middle_of(self, column: int, columns: int) -> int:
        return self.start + self.length * (2 * column + 1) // (2 * columns)


@frozen(kw_only=True)
class Band:
    """One queue of one run. A column has the highest value in its time, so that a short peak is seen."""

    run_label: str  # Empty unless two runs are compared.
    known_columns: int  # The number of columns, from the left, for which the run has been worked out.
    usage: list[int]
    guarantee: list[int]
    ceiling: list[int]
    waiting: list[int]  # The number of pending pods.
    reasons: list[Reason | None]  # The reason for which the most pods wait.
    has_preemption: list[bool]


@frozen
class NodeBand:
    """The nodes of one run: how many are in use, and how many there are."""

    run_label: str
    in_use: list[int]
    total: list[int]


@frozen(kw_only=True)
class Chart:
    """All that the tab shows."""

    whole: Window  # All the time that is known. `window` is the part of it in view.
    window: Window
    cursor: int  # The time that the user points at in this tab. Moving it does not move the run.
    now: int  # The time at which the run stands.
    resource: str
    resources: list[str]  # All that the user can choose. `resource` is the one that is shown.
    paths: list[str]  # Of all queues.
    chosen: str  # The path of the queue that the notes are about.
    bands: dict[str, list[Band]]  # By path, for the queues in view. Each has one band for each run.
    nodes: list[NodeBand]
    first_time: str  # This and the next two are labels for the window's ends and for the cursor.
    last_time: str
    cursor_time: str
    progress: str  # A sentence on how much of the run is known. It is empty once all is known.
    notes: list[list[Toned]]  # Lines about the chosen queue.
    can_go_there: bool  # Enter can move the feed to the cursor's time. A live cluster cannot be moved.
    can_explain: bool  # Enter can also explain the longest wait there.


def band_of(
    queue: QueueSeries,
    waiting_for: Mapping[Reason | None, Steps],
    resource: str,
    edges: Sequence[int],
    *,
    known_until: int,
    run_label: str,
) -> Band:
    """Cut a queue's series into the columns between these `edges`. `waiting_for` counts its pods by reason.

    `Steps` is a number that changes over time. Its `peaks` are its highest values between each two edges.
    """
    victims_before = [bisect_left(queue.preemptions, edge) for edge in edges]
    return Band(
        run_label=run_label,
        known_columns=bisect_left(edges, known_until),
        usage=queue.usage.of(resource).peaks(edges),
        guarantee=queue.guarantee.of(resource).peaks(edges),
        ceiling=queue.ceiling.of(resource).peaks(edges),
        waiting=queue.pending.peaks(edges),
        reasons=_commonest_reasons(waiting_for, edges),
        has_preemption=[later > earlier for earlier, later in pairwise(victims_before)],
    )


def _commonest_reasons(waiting_for: Mapping[Reason | None, Steps], edges: Sequence[int]) -> list[Reason | None]:
    """For each column, the reason for which the most pods wait. None if no reason is known.

    The counts in the middle of the column decide. If they are equal, the highest counts in the column decide.
    """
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


# WAS panes.history.moments
# Chooses the moments of a recording at which the History tab needs to know why pods waited.
#
# Each needs a whole state of the cluster, so the tab's request works them out one by one, in the background.
# `chart` is what the tab shows. Its `bands` have the queues in view, and `chosen` is the one that the user has
# selected.
# Its `cursor` is the time that the user points at in this tab. A column is one column of the screen.


def moments_to_learn(chart: Chart, series: Series, reasons: Reasons, columns: int) -> Iterator[int]:
    """The times for which the reasons should be worked out, the most useful first.

    The first is the cursor's time. The others are for the columns in view that have pending pods but no known reason.
    For such a column, it is the time at which the most pods were pending.
    `reasons` holds what is known so far. Its `can_learn` says whether a time would add anything to that.
    """
    if series.queues[chart.chosen].pending.at(chart.cursor) and reasons.can_learn(chart.cursor):
        yield chart.cursor
    chosen_first = sorted(chart.bands, key=lambda path: path != chart.chosen)
    for path in chosen_first:
        pending = series.queues[path].pending
        for start, end in pairwise(chart.window.edges(columns)):
            worst = pending.time_of_peak(start, end)
            if pending.at(worst) and reasons.can_learn(worst) and not _has_reason(reasons, path, start, end):
                yield worst


def _has_reason(reasons: Reasons, path: str, start: int, end: int) -> bool:
    """Whether any pod of this queue is known to wait for some reason between these two times."""
    return any(steps.peaks((start, end))[0] for steps in reasons.waiting_for.get(path, {}).values())


# WAS panes.history.notes
# The sentences under the History tab's chart, about the chosen queue.
#
# The tab's request calls these functions. Each *note* is one line, as a list of texts with their tones.
# `Steps` is a number that changes over time, and `at(time)` gives its value. It is not about the steps of a run.

# A share is the part of a queue's waiting that one hold caused. Only the largest ones get a note.
MOST_SHARES = 3
_SMALLEST_SHARE = 0.005


@frozen
class Source:
    """The data for the chart from one run, or from one cluster."""

    label: str  # Empty unless two runs are compared.
    series: Series
    known_until: int  # The run has been worked out up to this time.
    # For each queue and reason, how many pods wait over time.
    waiting_for: Mapping[str, Mapping[Reason | None, Steps]] = field(factory=dict)
    reasons_version: int = 0  # It changes whenever `waiting_for` does.

    def queue(self, path: str) -> QueueSeries:
        """The series of a queue. They are empty if this run does not have the queue."""
        return self.series.queues.get(path) or QueueSeries()


def _labelled(source: Source, parts: list[Toned]) -> list[Toned]:
    if source.label:
        return [Toned(f"{source.label:<7}", Tone.INFO), *parts]
    return parts


def state_note(source: Source, path: str, resource: str, time: int) -> list[Toned]:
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
        text = f": {commonest}"
        if not queue.pending.at(time):  # These pods wait, but are not pending in the scheduler yet.
            text = f", {counts[commonest]:,} {commonest}"
        parts.append(Toned(text, reason_tone(commonest)))
    return _labelled(source, parts)


def longest_wait_note(source: Source, path: str) -> list[Toned]:
    wait = source.queue(path).longest_wait
    if wait is None:
        return _labelled(source, [Toned("No pod waited.", Tone.GOOD)])
    length = span(wait.length)
    if wait.until >= source.series.end:  # The pod still waits at the end.
        length += "+"
    return _labelled(source, [Toned("Longest wait: "), Toned(length, Tone.WARN), Toned(f", {wait.pod}", Tone.DIM)])


def share_notes(shares: Sequence[Share]) -> list[list[Toned]]:
    """A note for each of the main causes of waiting. `shares` has the largest first."""
    notes = []
    for share in shares[:MOST_SHARES]:
        if share.fraction < _SMALLEST_SHARE:
            break
        tone = reason_tone(share.hold.reason)
        notes.append([Toned(f"{share.fraction:>4.0%} of the waiting: ", tone), Toned(hold_text(share.hold))])
    return notes


# WAS panes.history.request
# Cuts the series of a run, of two runs or of a cluster down to the `Chart` that the History tab shows.
#
# This runs in the worker thread. A `Source` is the data of one run or cluster, and a `Band` is one queue of one source.

_MOST_IN_TREE_ORDER = 12  # With more queues than this, those with the longest waits come first.
_SLICE_WHILE_PLAYING = 0.05  # Real seconds of look-ahead in one follow-up.
_SLICE_OF_LEARNING = 0.3  # Real seconds of `_learn_reasons`, after which the chart shows what has been found.
_FOR_EVER = 2**62  # A time that is later than the end of any run.


@frozen(kw_only=True)
class HistoryRequest(PaneRequest[Chart]):
    """Where a field is None, the user has not chosen yet. The chart then points at the longest wait."""

    columns: int = 100
    most_bands: int = 10  # How many fit on the screen.
    window: Window | None = None  # The time in view. None is the whole run.
    cursor: int | None = None  # The time that the user points at.
    chosen: str | None = None  # The path of a queue.
    resource: str | None = None

    def from_run(self, scene: RunScene) -> Chart:
        sources = [_source_of(scene.run, "")]
        if scene.compared:
            sources = [_source_of(scene.compared[0], "before"), _source_of(scene.compared[1], "after")]
        chart = self._chart(scene, sources, scene.simulation.now, _short_clock)
        shares = scene.memory.get(_Shares, _Shares).of(chart.chosen)
        return evolve(chart, notes=chart.notes + shares, can_go_there=True, can_explain=True)

    def from_cluster(self, scene: ClusterScene, picture: ClusterView) -> Chart:
        source = Source("", picture.series(), _FOR_EVER, picture.reasons.waiting_for, picture.reasons.version)
        chart = self._chart(scene, [source], picture.snapshot.state.now, wall_clock)
        # Only a recording has an extent, which is a past to move in.
        return evolve(chart, can_go_there=scene.extent is not None)

    def follow_up(self, scene: Scene, keep_going: KeepGoing) -> bool:
        """Work out the main causes of waiting in the chosen queue, and return whether that is new.

        While the run plays, also look ahead. The player itself does that only while it is paused.
        For a recording, learn why its pods waited.
        """
        if isinstance(scene, ClusterScene) and scene.extent and scene.picture:
            return self._learn_reasons(scene, scene.picture, keep_going)
        if not isinstance(scene, RunScene) or not keep_going():
            return False
        if scene.status is Status.PLAYING:
            stop_at = perf_counter() + _SLICE_WHILE_PLAYING
            for run in scene.compared or (scene.run,):
                run.work_ahead(lambda: keep_going() and perf_counter() < stop_at)
        return scene.memory.get(_Shares, _Shares).work_out(scene.run.look_ahead.survey.profile)

    def _learn_reasons(self, scene: ClusterScene, picture: ClusterView, keep_going: KeepGoing) -> bool:
        """Work out why pods waited at some more moments of a recording. Return whether that added any reasons."""
        chart, reasons = self.from_cluster(scene, picture), picture.reasons
        version_before = reasons.version
        stop_at = perf_counter() + _SLICE_OF_LEARNING
        for time in moments_to_learn(chart, picture.series(), reasons, self.columns):
            if not keep_going():
                break
            reasons.learn(time)
            if perf_counter() > stop_at:
                break
        return reasons.version != version_before

    def _chart(self, scene: Scene, sources: list[Source], now: int, time_text: Callable[[int], str]) -> Chart:
        whole = Window(sources[0].series.start, max(source.series.end for source in sources))
        window = self.window or whole
        edges = window.edges(self.columns)
        paths = _paths(sources)
        chosen, cursor = self._chosen_and_cursor(sources[0], paths, now)
        resources = ordered({"vcore"}.union(*(source.series.resources() for source in sources)) - {"pods"})
        resource = self.resource if self.resource in resources else resources[0]
        # Moving the cursor changes no band, so they are kept until anything else changes.
        known = [(source.series, source.series.end, source.reasons_version) for source in sources]
        # `memory.get` takes a name, a function that makes the value, and a version. A new version makes a new value.
        kept: dict[str, list[Band]] = scene.memory.get(Band, dict, (edges, resource, known, _progress_of(scene)))
        in_view = _in_view(paths, chosen, max(1, self.most_bands // len(sources)))
        for path in in_view:
            if path not in kept:
                kept[path] = [_band(source, path, resource, edges) for source in sources]
        return Chart(
            whole=whole,
            window=window,
            cursor=cursor,
            now=now,
            resource=resource,
            resources=resources,
            paths=paths,
            chosen=chosen,
            bands={path: kept[path] for path in in_view},
            nodes=[_node_band(source, edges) for source in sources],
            first_time=time_text(window.start),
            last_time=time_text(window.end),
            cursor_time=time_text(cursor),
            progress=_progress_of(scene),
            notes=[state_note(source, chosen, resource, cursor) for source in sources]
            + [longest_wait_note(source, chosen) for source in sources],
            can_go_there=False,
            can_explain=False,
        )

    def _chosen_and_cursor(self, source: Source, paths: list[str], now: int) -> tuple[str, int]:
        """The queue and the time that the user has chosen. Until then, the longest wait's queue and its middle."""
        chosen, cursor = "root", now
        worst = source.queue("root").longest_wait
        if worst:
            chosen = worst.queue
            cursor = (max(worst.since, source.series.start) + worst.until) // 2
        if self.chosen is not None and self.chosen in paths:
            chosen = self.chosen
        if self.cursor is not None:
            cursor = self.cursor
        return chosen, cursor


def _source_of(run: Run, label: str) -> Source:
    look_ahead = run.look_ahead
    survey = look_ahead.survey
    known_until = survey.series.end
    has_settled = look_ahead.is_done and not look_ahead.stopped_early and run.setup.scenario.until is None
    if has_settled:  # Nothing changes after its end, which may come before the end of the other run.
        known_until = _FOR_EVER
    # `waiting_for` is filled only once, at the end of the look-ahead, so its length serves as its version.
    return Source(label, survey.series, known_until, survey.waiting_for, len(survey.waiting_for))


def _band(source: Source, path: str, resource: str, edges: Sequence[int]) -> Band:
    waiting_for = source.waiting_for.get(path, {})
    return band_of(
        source.queue(path), waiting_for, resource, edges, known_until=source.known_until, run_label=source.label
    )


def _node_band(source: Source, edges: Sequence[int]) -> NodeBand:
    return NodeBand(source.label, source.series.nodes_in_use.peaks(edges), source.series.nodes.peaks(edges))


def _paths(sources: list[Source]) -> list[str]:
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


def _in_view(paths: list[str], chosen: str, count: int) -> list[str]:
    """At most `count` paths, with the chosen one as near to their middle as can be."""
    first = min(paths.index(chosen) - count // 2, len(paths) - count)
    first = max(0, first)
    return paths[first : first + count]


def _short_clock(ms: int) -> str:
    return clock(ms).partition(".")[0]


def _progress_of(scene: Scene) -> str:
    """A sentence on how much of the runs is known. It is empty once all is known."""
    if not isinstance(scene, RunScene):
        return ""
    for run in scene.compared or (scene.run,):
        reached = span(run.look_ahead.survey.series.end)
        if not run.look_ahead.is_done:
            return f"Working out the run: {reached} so far…"
        if run.look_ahead.stopped_early:
            return f"Only the first {reached} could be worked out."
    return ""


class _Shares:
    """Notes on the main causes of waiting in each queue, in the run that is shown.

    They are slow to make, so the chart is first shown without them.
    """

    def __init__(self) -> None:
        self._notes: dict[str, list[list[Toned]]] = {}
        self._wanted = "root"

    def of(self, path: str) -> list[list[Toned]]:
        """The notes of a queue. If they are not made yet, the list is empty, and the next `work_out` makes them."""
        self._wanted = path
        return self._notes.get(path, [])

    def work_out(self, profile: WaitProfile | None) -> bool:
        """Make the notes last asked for, and return whether they are new. `profile` is None until the run is known."""
        if profile is None or self._wanted in self._notes:
            return False
        self._notes[self._wanted] = share_notes(profile.top(self._wanted))
        return True
