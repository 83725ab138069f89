"""The Stats tab: the waits and the cost of each queue, the decisions by kind, and what makes the tried counts high."""

import gc
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from operator import attrgetter

from attrs import frozen
from rich.cells import cell_len

from yksched.decisions import Op
from yksched.engine.time_machine import TimeMachine
from yksched.explain.work.causes import Work
from yksched.files import MIB
from ykui.live.view import ClusterFeedState, ClusterView
from ykui.playback.run import RunState
from ykui.playback.state import FeedState, KeepGoing
from ykui.tui.panes.queues import queues_of_cluster
from ykui.tui.panes.results import result_so_far, update_result
from ykui.tui.panes.work.causes import cause_lines
from ykui.tui.panes.work.surveys import Shown, cause_surveyor, is_looking_ahead
from ykui.tui.widgets.charts import count_bar
from ykui.tui.widgets.lines import Line, blank, fit, heading, paragraph, styled, width_of
from ykui.tui.widgets.pane import TabPane
from ykui.tui.widgets.request import PaneRequest
from ykui.tui.widgets.theme import Tone, decision_tone
from ykui.wording import accounts
from ykui.wording import results as tables
from ykui.wording.text import brief, plural, rounded, three_digits
from ykui.wording.work import cycles_text, method

_NO_CYCLES = "YuniKorn does not report single cycles. Press f to fork, and see those of the simulator."
_op_of = attrgetter("op")

_WAIT_COLUMNS = (
    tables.STARTED,
    tables.WAITING,
    tables.MEDIAN,
    tables.P95,
    tables.LONGEST,
)

_MARGIN = 1
_GAP = 4  # Between the two parts that stand side by side.
_BETWEEN_CELLS = "  "
_WIDEST_CELL = 32
_OUTCOMES_WIDTH = 36
_WIDEST_CAUSES = 120
_LINES_OF_CAUSES = 14
_WIDE = 110  # From this width on, the outcomes stand beside the tried counts.


@frozen
class Stats:
    outcomes: dict[Op, int]  # The commonest first.
    queue_rows: list[tuple[str, ...]]  # The first row holds the headings.
    facts: list[str]  # Sentences about ykui's own work.
    work: Shown[Work] | None = None  # Of the cycles so far. A real cluster reports none.
    accounts: Sequence[list[tuple[str, ...]]] = ()  # The tables of missed deadlines, cost and fairness, if it has any.


class StatsRequest(PaneRequest[Stats]):
    def from_run(self, state: RunState) -> Stats:
        simulation = state.simulation
        cycles = f"{plural(simulation.cycle, 'cycle')} so far. ykui skipped {simulation.skipped:,} that were idle."
        return Stats(
            outcomes=state.cache.get(_OutcomeCounter, _OutcomeCounter).until_cursor(state),
            queue_rows=_queue_rows(state),
            facts=[cycles, *_machine_facts(state.time_machine)],
            work=cause_surveyor(state, "so far").about(range(1, simulation.cycle + 1), state),
            accounts=_account_rows(state),
        )

    def follow_up(self, state: FeedState, keep_going: KeepGoing) -> bool:
        """Count the waits, and then the causes of the work."""
        if update_result(state, keep_going):
            return True
        if not isinstance(state, RunState):
            return False
        return cause_surveyor(state, "so far").work(state, keep_going, rough_will_do=is_looking_ahead(state))

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> Stats:
        outcomes = Counter(seen.decision.op for seen in view.decisions if seen.decision)
        rows: list[tuple[str, ...]] = [("queue", "apps", "pending", "usage")]
        for queue in queues_of_cluster(view):
            rows.append((queue.path, f"{queue.apps:,}", f"{queue.pending:,}", brief(queue.usage)))
        return Stats(dict(outcomes.most_common()), rows, _machine_facts())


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
    *victims, lost_work = tables.loss_columns(result)
    columns = (*_WAIT_COLUMNS, *victims, tables.MEAN_USAGE, lost_work)  # If room is short, the last are left out.
    return [(title, *tables.headings(columns)), *tables.queue_rows(result, paths, columns)]


def _account_rows(state: RunState) -> list[list[tuple[str, ...]]]:
    result = result_so_far(state)
    if result is None:
        return []
    missed = {app_id: app for app_id, app in result.apps.items() if app.is_late}
    deadlines = accounts.deadline_table(result._replace(apps=missed), state.clock)
    all_tables = deadlines, accounts.cost_table(result), accounts.fairness_table(result)
    return [[table.headings, *table.rows] for table in all_tables if table.rows]


def _machine_facts(time_machine: TimeMachine | None = None) -> list[str]:
    import psutil  # It would slow the debugger's start.

    memory = rounded("memory", psutil.Process().memory_info().rss)
    collections = " / ".join(f"{generation['collections']:,}" for generation in gc.get_stats())
    facts = [f"ykui's memory: {memory}B. Its garbage collections, young to old: {collections}."]
    if time_machine is not None:
        size = three_digits(sum(checkpoint.size for checkpoint in time_machine.checkpoints) / MIB)
        checkpoints = plural(len(time_machine.checkpoints), "checkpoint")
        facts.append(f"To go back in time, it keeps {checkpoints} in {size}MiB.")
    return facts


class StatsPane(TabPane[Stats]):
    NAME = "stats"
    TITLE = "Stats"
    TAKES_WHOLE_WIDTH = True

    def request(self) -> StatsRequest:
        return StatsRequest()

    def draw_data(self, data: Stats, width: int, height: int) -> list[Line]:
        inner = width - 2 * _MARGIN
        lines = [[], *_table(data.queue_rows, inner), []]
        for rows in data.accounts:
            lines += [*_table(rows, inner), []]
        if width >= _WIDE:
            tried = _tried(data, inner - _OUTCOMES_WIDTH - _GAP)
            lines += _side_by_side(_outcomes(data), tried, _OUTCOMES_WIDTH + _GAP)
        else:
            lines += [*_tried(data, inner), [], *_outcomes(data)]
        lines.append([])
        for fact in data.facts:
            lines += paragraph(fact, inner, Tone.DIM)
        return [[blank(_MARGIN), *line] for line in self.lines_in_view(lines, height)]


def _table(rows: list[tuple[str, ...]], width: int) -> list[Line]:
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
    title = [heading("What makes the tried counts high")]
    if stats.work is None:
        return [title, *paragraph(_NO_CYCLES, width)]
    lines = [title, *cause_lines(stats.work, min(width, _WIDEST_CAUSES), _LINES_OF_CAUSES)]
    if work := stats.work.answer:
        lines += paragraph(f"{cycles_text(work.cycles)}: {method(work)}  {stats.work.note}", width, Tone.DIM)
    return lines


def _side_by_side(left: list[Line], right: list[Line], right_starts_at: int) -> list[Line]:
    lines = []
    for first, second in zip_longest(left, right, fillvalue=Line()):
        lines.append([*first, blank(right_starts_at - width_of(first)), *second])
    return lines
