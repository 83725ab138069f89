"""Draws the Stats tab: the waits of each queue, the decisions by kind, and what makes the tried counts high."""

import gc
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from operator import attrgetter
from statistics import StatisticsError, correlation

from attrs import frozen
from rich.cells import cell_len

from yksched.decisions import Op
from yksched.engine.time_machine import TimeMachine
from yksched.explain.past import explain_cycle
from ykui.live.scene import ClusterScene, ClusterView
from ykui.playback.run import RunScene
from ykui.playback.scene import KeepGoing, Scene, Status
from ykui.tui.drawing import Line, Tone, blank, count_bar, decision_tone, fit, heading, ink, paragraph, width_of
from ykui.tui.panes.base import Lagging, PaneRequest, TabPane
from ykui.tui.panes.figures import result_so_far, update_result
from ykui.tui.panes.queues import queues_of_cluster
from ykui.tui.panes.side import headline_lines, section_lines
from ykui.wording import results as tables
from ykui.wording.cycles import cycle_explanation
from ykui.wording.text import Explanation, brief, plural, rounded

# WAS panes.stats.machine
# The memory that ykui itself uses, for the last lines of the Stats tab.


def machine_facts(time_machine: TimeMachine | None = None) -> list[str]:
    """Sentences on ykui's memory and, if a run's history is given, on its checkpoints. They differ from run to run."""
    import psutil  # It is imported only here, so that the debugger starts sooner.

    memory = rounded("memory", psutil.Process().memory_info().rss)
    collections = " / ".join(f"{generation['collections']:,}" for generation in gc.get_stats())
    facts = [f"ykui's memory: {memory}B. Its garbage collections, young to old: {collections}."]
    if time_machine is not None:
        size = rounded("memory", sum(checkpoint.size for checkpoint in time_machine.checkpoints))
        facts.append(f"To go back in time, it keeps {plural(len(time_machine.checkpoints), 'checkpoint')} in {size}B.")
    return facts


# WAS panes.stats.tried
# What makes the tried counts high. YuniKorn's cycles are slow when they try many apps and nodes.
#
# The Stats tab's request makes a `TriedCounts` for each place of the cursor, and shows its `sentences` and `busiest`.

_MOST_ROWS = 20_000  # Only this many of the latest rows of the cycle log are read.
_ROWS_TO_CORRELATE = 2000  # More would delay a key.


class TriedCounts:
    """The tried counts of a run's recent cycles. They come from the cycle log, which has a row for each cycle.

    Equal idle cycles that follow each other share one row.
    """

    def __init__(self, scene: RunScene) -> None:
        self._history = scene.time_machine
        self._memory = scene.memory
        self._stop = scene.time_machine.log.rows_until(scene.simulation.cycle)
        self._start = max(0, self._stop - _MOST_ROWS)
        self._nodes = self._column("nodes_tried")  # For each row, how many nodes its cycle tried.
        self.busiest: Explanation | None = None  # The cycle that tried most nodes, once `explain_busiest` has run.

    def _column(self, name: str) -> Sequence[int]:
        return self._history.log.column(name, self._start, self._stop)

    def explain_busiest(self) -> bool:
        """Replay the cycle that tried most nodes, which is slow. Return whether `busiest` is new."""
        if self.busiest or not any(self._nodes):
            return False
        # The column "first" has the number of each row's first cycle.
        cycle = self._column("first")[self._nodes.index(max(self._nodes))]
        # The memory keeps the result under this name, and calls the function again only for another `cycle`.
        whole = self._memory.get("busiest cycle", lambda: cycle_explanation(explain_cycle(self._history, cycle)), cycle)
        self.busiest = Explanation(whole.title, whole.headline, whole.sections[:1])
        return True

    def sentences(self) -> list[str]:
        if not any(self._nodes):
            return ["No node has been tried yet."]
        most_apps = max(self._column("apps_tried"))
        sentences = [f"The most in one cycle: {plural(max(self._nodes), 'node')}, and {plural(most_apps, 'app')}."]
        # For each row, the mean time that ykui took for one of its cycles.
        total_ns, runs = self._column("total_ns")[-_ROWS_TO_CORRELATE:], self._column("runs")[-_ROWS_TO_CORRELATE:]
        times = [ns // count for ns, count in zip(total_ns, runs, strict=True)]
        try:
            strength = correlation(self._nodes[-_ROWS_TO_CORRELATE:], times)
        except StatisticsError:  # There are too few cycles, or one of the two never varies.
            return sentences
        return [*sentences, f"ykui's own cycle time against nodes tried: r = {strength:.2f}."]


# WAS panes.stats.request
# Reads the figures of the Stats tab, from the start of a run to where it stands.
#
# This runs in the worker thread. `StatsPane` draws the `Stats` that result.
# The worker calls `from_run` for a simulated run, and `from_cluster` for a real cluster.
# `scene.memory.get(key, make)` gives the value that is kept under the key, and calls `make` if there is none.

_op_of = attrgetter("op")

# If room is short, the last ones are left out.
_QUEUE_COLUMNS = (
    tables.STARTED,
    tables.WAITING,
    tables.MEDIAN,
    tables.P95,
    tables.LONGEST,
    tables.PREEMPTED,
    tables.MEAN_USAGE,
    tables.LOST_WORK,
)


@frozen
class Stats:
    outcomes: dict[Op, int]  # The commonest kind of decision comes first.
    queue_rows: list[tuple[str, ...]]  # The first row holds the headings.
    tried: list[str]  # Sentences about the tried counts.
    facts: list[str]  # Sentences about ykui's own work.
    busiest_cycle: Explanation | None = None  # Of the cycle that tried most nodes. It is added later, by `follow_up`.


class StatsRequest(PaneRequest[Stats]):
    def from_run(self, scene: RunScene) -> Stats:
        tried = _tried_counts(scene)
        simulation = scene.simulation
        cycles = f"{plural(simulation.cycle, 'cycle')} so far. ykui skipped {simulation.skipped:,} that were idle."
        return Stats(
            outcomes=scene.memory.get(_Outcomes, _Outcomes).until_cursor(scene),
            queue_rows=_queue_rows(scene),
            tried=_kept_sentences(scene).get(scene, tried.sentences),
            facts=[cycles, *machine_facts(scene.time_machine)],
            busiest_cycle=tried.busiest,
        )

    def follow_up(self, scene: Scene, keep_going: KeepGoing) -> bool:
        """Count the waits, and then, while paused, explain the busiest cycle. Return whether either is new."""
        if update_result(scene, keep_going):
            return True
        if not isinstance(scene, RunScene) or scene.status is Status.PLAYING or not keep_going():
            return False
        tried = _tried_counts(scene)
        return _kept_sentences(scene).catch_up(scene, tried.sentences) or tried.explain_busiest()

    def from_cluster(self, scene: ClusterScene, picture: ClusterView) -> Stats:
        outcomes = Counter(seen.decision.op for seen in picture.decisions if seen.decision)
        rows: list[tuple[str, ...]] = [("queue", "apps", "pending", "usage")]
        for queue in queues_of_cluster(picture.snapshot):
            rows.append((queue.path, f"{queue.apps:,}", f"{queue.pending:,}", brief(queue.usage)))
        no_cycles = "YuniKorn does not report single cycles. Press f to fork, and see those of the simulator."
        return Stats(dict(outcomes.most_common()), rows, tried=[no_cycles], facts=machine_facts())


def _tried_counts(scene: RunScene) -> TriedCounts:
    return scene.memory.get(TriedCounts, lambda: TriedCounts(scene), scene.version)


def _kept_sentences(scene: RunScene) -> Lagging[list[str]]:
    """If the sentences are slow to make, a `Lagging` may give the old ones until `catch_up` has made the new ones."""
    return scene.memory.get("tried sentences", Lagging[list[str]])


class _Outcomes:
    """Counts the decisions by their kind. When the cursor moves, it counts only those that lie in between."""

    def __init__(self) -> None:
        self._counts: Counter[Op] = Counter()
        self._counted = 0

    def until_cursor(self, scene: RunScene) -> dict[Op, int]:
        """The counts up to the cursor, the commonest kind first."""
        decisions, shown = scene.time_machine.decisions, scene.cursor.shown
        # After a move forward, only the first slice has decisions. After a move back, only the second has.
        self._counts += Counter(map(_op_of, decisions[self._counted : shown]))
        self._counts -= Counter(map(_op_of, decisions[shown : self._counted]))
        self._counted = shown
        return dict(self._counts.most_common())


def _queue_rows(scene: RunScene) -> list[tuple[str, ...]]:
    """The same figures as `ykui run` prints, for the run up to now."""
    result = result_so_far(scene)
    if result is None:
        return [("Counting the waits…",)]
    paths = sorted(tables.worst_queues(result))
    title = "queue"
    if len(paths) < len(result.queues):
        title = f"the {len(paths)} worst of {len(result.queues):,} queues"
    return [(title, *tables.headings(_QUEUE_COLUMNS)), *tables.queue_rows(result, paths, _QUEUE_COLUMNS)]


# WAS panes.stats.pane
# Draws the Stats tab: the waits of each queue, the decisions by kind, and what makes the tried counts high.
#
# `Stats` is what the worker thread has worked out. Its `outcomes` count the decisions of each kind.
# Its `tried` are sentences about the tried counts, and its `facts` are sentences about ykui's own work.
# Its `busiest_cycle` explains the cycle that tried most nodes. A `Line` is a list of texts with their styles.

_MARGIN = 1
_GAP = 4  # Between the two parts that stand side by side.
_BETWEEN_CELLS = "  "
_WIDEST_CELL = 32
_OUTCOMES_WIDTH = 36
_WIDE = 110  # From this width on, the outcomes stand beside the tried counts.


class StatsPane(TabPane[Stats]):
    NAME = "stats"  # The worker thread sends this tab's data under this name.
    TITLE = "Stats"
    TAKES_WHOLE_WIDTH = True  # The side pane is never shown beside it.

    def request(self) -> StatsRequest:
        return StatsRequest()

    def draw_data(self, data: Stats, width: int, height: int) -> list[Line]:
        inner = width - 2 * _MARGIN
        lines = [[], *_queue_table(data.queue_rows, inner), []]
        if width >= _WIDE:
            tried = _tried(data, inner - _OUTCOMES_WIDTH - _GAP)
            lines += _side_by_side(_outcomes(data), tried, _OUTCOMES_WIDTH + _GAP)
        else:
            lines += [*_tried(data, inner), [], *_outcomes(data)]
        lines.append([])
        for fact in data.facts:
            lines += paragraph(fact, inner, Tone.DIM)
        return [[blank(_MARGIN), *line] for line in self.lines_in_view(lines, height)]


def _queue_table(rows: list[tuple[str, ...]], width: int) -> list[Line]:
    """The first row holds the headings. The last columns are left out until the rest fit."""
    widths = [min(_WIDEST_CELL, max(map(cell_len, column))) for column in zip(*rows, strict=True)]
    while len(widths) > 1 and sum(widths) + len(_BETWEEN_CELLS) * (len(widths) - 1) > width:
        widths.pop()

    def text_of(row: tuple[str, ...]) -> str:
        cells = [fit(row[column], room, right=column > 0, keep_end=True) for column, room in enumerate(widths)]
        return _BETWEEN_CELLS.join(cells)

    return [[heading(text_of(rows[0]))]] + [[ink(text_of(row))] for row in rows[1:]]


def _outcomes(stats: Stats) -> list[Line]:
    largest = max(stats.outcomes.values(), default=1)
    lines = [[heading("Decisions by outcome")]]
    for kind, count in stats.outcomes.items():
        lines.append(count_bar(kind, count, largest, _OUTCOMES_WIDTH, decision_tone(kind)))
    return lines


def _tried(stats: Stats, width: int) -> list[Line]:
    lines = [[heading("What makes the tried counts high")]]
    for sentence in stats.tried:
        lines += paragraph(sentence, width)
    if stats.busiest_cycle:
        lines += [[], *headline_lines(stats.busiest_cycle, width), *section_lines(stats.busiest_cycle, width)]
    return lines


def _side_by_side(left: list[Line], right: list[Line], right_starts_at: int) -> list[Line]:
    lines = []
    for first, second in zip_longest(left, right, fillvalue=Line()):
        lines.append([*first, blank(right_starts_at - width_of(first)), *second])
    return lines
