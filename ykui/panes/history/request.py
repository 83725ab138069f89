"""Cuts the series of a run, of two runs or of a cluster down to the `Chart` that the History tab shows.

This runs in the worker thread. A `Source` is the data of one run or cluster, and a `Band` is one queue of one source.
"""

from collections.abc import Callable, Sequence
from time import perf_counter

from attrs import evolve, frozen

from yksched.explain.waits import WaitProfile
from ykui.live.feed.picture import ClusterScene, Picture
from ykui.live.wording import wall_clock
from ykui.panes.base.request import PaneRequest
from ykui.panes.base.tones import Toned
from ykui.panes.history import notes
from ykui.panes.history.chart import Band, Chart, NodeBand, Window, band_of
from ykui.panes.history.moments import moments_to_learn
from ykui.panes.history.notes import Source
from ykui.playback.run import Run
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import KeepGoing, Scene, Status
from ykui.text import clock, ordered, span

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

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> Chart:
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

    def _learn_reasons(self, scene: ClusterScene, picture: Picture, keep_going: KeepGoing) -> bool:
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
            notes=[notes.state_note(source, chosen, resource, cursor) for source in sources]
            + [notes.longest_wait_note(source, chosen) for source in sources],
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
        self._notes[self._wanted] = notes.share_notes(profile.top(self._wanted))
        return True
