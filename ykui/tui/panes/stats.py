"""The Stats tab: the waits of each queue, the decisions by kind, and what makes the tried counts high."""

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
from ykui.live.view import ClusterFeedState, ClusterView
from ykui.playback.run import RunState
from ykui.playback.state import FeedState, KeepGoing, Status
from ykui.tui.panes.cards import mean_cycle_times
from ykui.tui.panes.queues import queues_of_cluster
from ykui.tui.panes.results import result_so_far, update_result
from ykui.tui.widgets.charts import count_bar
from ykui.tui.widgets.explanation import headline_lines, section_lines
from ykui.tui.widgets.lines import Line, blank, fit, heading, paragraph, styled, width_of
from ykui.tui.widgets.pane import TabPane
from ykui.tui.widgets.request import DeferredValue, PaneRequest
from ykui.tui.widgets.theme import Tone, decision_tone
from ykui.wording import results as tables
from ykui.wording.cycles import cycle_explanation
from ykui.wording.text import Explanation, brief, plural, rounded

_MOST_ROWS = 20_000  # Only the latest rows of the cycle log are read.
_ROWS_TO_CORRELATE = 2000  # More would delay a key.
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

_MARGIN = 1
_GAP = 4  # Between the two parts that stand side by side.
_BETWEEN_CELLS = "  "
_WIDEST_CELL = 32
_OUTCOMES_WIDTH = 36
_WIDE = 110  # From this width on, the outcomes stand beside the tried counts.


@frozen
class Stats:
    outcomes: dict[Op, int]  # The commonest first.
    queue_rows: list[tuple[str, ...]]  # The first row holds the headings.
    tried: list[str]  # Sentences about the tried counts.
    facts: list[str]  # Sentences about ykui's own work.
    busiest_cycle: Explanation | None = None


class StatsRequest(PaneRequest[Stats]):
    def from_run(self, state: RunState) -> Stats:
        tried = _tried_counts(state)
        simulation = state.simulation
        cycles = f"{plural(simulation.cycle, 'cycle')} so far. ykui skipped {simulation.skipped:,} that were idle."
        return Stats(
            outcomes=state.cache.get(_OutcomeCounter, _OutcomeCounter).until_cursor(state),
            queue_rows=_queue_rows(state),
            tried=_deferred_sentences(state).get(state, tried.sentences),
            facts=[cycles, *_machine_facts(state.time_machine)],
            busiest_cycle=tried.busiest,
        )

    def follow_up(self, state: FeedState, keep_going: KeepGoing) -> bool:
        """Count the waits and then, while paused, explain the busiest cycle."""
        if update_result(state, keep_going):
            return True
        if not isinstance(state, RunState) or state.status is Status.PLAYING or not keep_going():
            return False
        tried = _tried_counts(state)
        return _deferred_sentences(state).catch_up(state, tried.sentences) or tried.explain_busiest()

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> Stats:
        outcomes = Counter(seen.decision.op for seen in view.decisions if seen.decision)
        rows: list[tuple[str, ...]] = [("queue", "apps", "pending", "usage")]
        for queue in queues_of_cluster(view):
            rows.append((queue.path, f"{queue.apps:,}", f"{queue.pending:,}", brief(queue.usage)))
        no_cycles = "YuniKorn does not report single cycles. Press f to fork, and see those of the simulator."
        return Stats(dict(outcomes.most_common()), rows, tried=[no_cycles], facts=_machine_facts())


def _tried_counts(state: RunState) -> "_TriedCounts":
    return state.cache.get(_TriedCounts, lambda: _TriedCounts(state), state.version)


def _deferred_sentences(state: RunState) -> DeferredValue[list[str]]:
    return state.cache.get("tried sentences", DeferredValue[list[str]])


class _TriedCounts:
    """The apps and nodes tried in a run's recent cycles."""

    def __init__(self, state: RunState) -> None:
        self._time_machine = state.time_machine
        self._cache = state.cache
        self._stop = state.time_machine.log.rows_until(state.simulation.cycle)
        self._start = max(0, self._stop - _MOST_ROWS)
        self._nodes = self._column("nodes_tried")
        self.busiest: Explanation | None = None

    def _column(self, name: str) -> Sequence[int]:
        return self._time_machine.log.column(name, self._start, self._stop)

    def explain_busiest(self) -> bool:
        """Replay the cycle that tried most nodes, which is slow. Return whether `busiest` is new."""
        if self.busiest or not any(self._nodes):
            return False
        cycle = self._column("first")[self._nodes.index(max(self._nodes))]
        whole = self._cache.get(
            "busiest cycle", lambda: cycle_explanation(explain_cycle(self._time_machine, cycle)), cycle
        )
        self.busiest = Explanation(whole.title, whole.headline, whole.sections[:1])
        return True

    def sentences(self) -> list[str]:
        if not any(self._nodes):
            return ["No node has been tried yet."]
        most_apps = max(self._column("apps_tried"))
        sentences = [f"The most in one cycle: {plural(max(self._nodes), 'node')}, and {plural(most_apps, 'app')}."]
        latest = range(max(self._start, self._stop - _ROWS_TO_CORRELATE), self._stop)
        times = mean_cycle_times(self._time_machine.log, latest)
        try:
            strength = correlation(self._nodes[-_ROWS_TO_CORRELATE:], times)
        except StatisticsError:  # There are too few cycles, or one of the two never varies.
            return sentences
        return [*sentences, f"ykui's own cycle time against nodes tried: r = {strength:.2f}."]


class _OutcomeCounter:
    """Counts the decisions by their kind. When the cursor moves, it counts only those that lie in between."""

    def __init__(self) -> None:
        self._counts: Counter[Op] = Counter()
        self._counted = 0

    def until_cursor(self, state: RunState) -> dict[Op, int]:
        decisions, shown = state.time_machine.decisions, state.cursor.shown
        # After a move forward, only the first slice has decisions. After a move back, only the second has.
        self._counts += Counter(map(_op_of, decisions[self._counted : shown]))
        self._counts -= Counter(map(_op_of, decisions[shown : self._counted]))
        self._counted = shown
        return dict(self._counts.most_common())


def _queue_rows(state: RunState) -> list[tuple[str, ...]]:
    result = result_so_far(state)
    if result is None:
        return [("Counting the waits…",)]
    paths = sorted(tables.worst_queues(result))
    shows_all = len(paths) == len(result.queues)
    title = "queue" if shows_all else f"the {len(paths)} worst of {len(result.queues):,} queues"
    return [(title, *tables.headings(_QUEUE_COLUMNS)), *tables.queue_rows(result, paths, _QUEUE_COLUMNS)]


def _machine_facts(time_machine: TimeMachine | None = None) -> list[str]:
    import psutil  # It would slow the debugger's start.

    memory = rounded("memory", psutil.Process().memory_info().rss)
    collections = " / ".join(f"{generation['collections']:,}" for generation in gc.get_stats())
    facts = [f"ykui's memory: {memory}B. Its garbage collections, young to old: {collections}."]
    if time_machine is not None:
        size = rounded("memory", sum(checkpoint.size for checkpoint in time_machine.checkpoints))
        facts.append(f"To go back in time, it keeps {plural(len(time_machine.checkpoints), 'checkpoint')} in {size}B.")
    return facts


class StatsPane(TabPane[Stats]):
    NAME = "stats"
    TITLE = "Stats"
    TAKES_WHOLE_WIDTH = True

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
    widths = [min(_WIDEST_CELL, max(map(cell_len, column))) for column in zip(*rows, strict=True)]
    while len(widths) > 1 and sum(widths) + len(_BETWEEN_CELLS) * (len(widths) - 1) > width:
        widths.pop()

    def text_of(row: tuple[str, ...]) -> str:
        cells = [fit(row[column], room, right=column > 0, keep_end=True) for column, room in enumerate(widths)]
        return _BETWEEN_CELLS.join(cells)

    return [[heading(text_of(rows[0]))]] + [[styled(text_of(row))] for row in rows[1:]]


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
