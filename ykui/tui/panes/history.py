"""The History tab: each queue's usage and waiting pods over the whole run, with a cursor and a zoom of its own."""

from collections.abc import Iterable
from itertools import groupby

from attrs import evolve

from yksched.engine.controllers import CYCLE_INTERVAL
from yksched.engine.time_machine import Goal
from ykui.playback.commands import ExplainLongestWait, GoTo
from ykui.playback.state import Subject
from ykui.tui.panes.history_chart import MOST_CAUSES, Chart, HistoryRequest, Lane, NodeLane, Window, WorkLane
from ykui.tui.panes.resources import resource_label
from ykui.tui.widgets.charts import column_symbol, usage_tone
from ykui.tui.widgets.lines import Line, blank, fit, flowed, heading, linked, spread, styled
from ykui.tui.widgets.pane import MOVE_CURSOR, NEXT_RESOURCE, ZOOM, TabPane, next_in
from ykui.tui.widgets.theme import BACKGROUND, SELECTED, Tone, Toned, reason_tone
from ykui.wording.text import compact, rounded

_LABEL_WIDTH = 18
_EMPTY = Toned(" ")
_MOST_ROWS = 8  # Of one chart.
_LINES_BESIDE_LANES = 12
_LINES_PER_LANE = 3  # Its usage, its waiting pods, and a gap.
_USAGE_LEGEND = {
    Tone.GOOD: "within guarantee",
    Tone.WARN: "above it",
    Tone.BAD: "at max",
    Tone.NODES: "no guarantee",
}
_COLUMNS_PER_KEY = {"h": -1, "l": 1, "H": -10, "L": 10}


class HistoryPane(TabPane[Chart]):
    NAME = "history"
    TITLE = "History"
    HAS_OVERVIEW = False
    KEYS = (MOVE_CURSOR, ZOOM, NEXT_RESOURCE)

    _wanted = HistoryRequest()
    _path_of_line: dict[int, str] = {}  # The queue on each line that was drawn, for the mouse.

    @property
    def _columns(self) -> int:
        return max(2, self.widget.size.width - _LABEL_WIDTH)

    def request(self) -> HistoryRequest:
        room = self.widget.size.height - _LINES_BESIDE_LANES
        most_lanes = max(room // _LINES_PER_LANE, min(3, room // 2))  # A low screen goes without the gaps.
        return evolve(self._wanted, columns=self._columns, most_lanes=max(2, most_lanes))

    def reset(self) -> None:
        self._wanted = HistoryRequest()
        super().reset()

    def draw_data(self, data: Chart, width: int, height: int) -> list[Line]:
        drawing = _ChartDrawing(data, width, height)
        self._path_of_line = drawing.path_of_line
        self.keep_top_within(total=height, in_view=height)  # The chart itself never scrolls.
        return drawing.lines

    def press(self, key: str) -> None:
        chart = self.data
        if chart is None:
            return
        window = self._wanted.window or chart.whole
        if key in _COLUMNS_PER_KEY:
            distance = _COLUMNS_PER_KEY[key] * max(1, window.length // self._columns)
            self._point_at(chart, self._cursor(chart) + distance, window.length)
        elif key == "i":
            self._point_at(chart, self._cursor(chart), window.length // 2)
        elif key == "I":
            self._point_at(chart, self._cursor(chart), window.length * 2)
        else:
            resource = next_in(chart.resources, self._wanted.resource or chart.resource)
            self._want(evolve(self._wanted, resource=resource))

    def move(self, lines: int) -> None:
        chart = self.data
        if chart is not None:
            index = chart.paths.index(self._selected(chart)) + lines
            self._want(evolve(self._wanted, selected=chart.paths[max(0, min(index, len(chart.paths) - 1))]))

    def click(self, x: int, y: int) -> None:
        chart = self.data
        if chart is None:
            return
        if y in self._path_of_line:
            self._want(evolve(self._wanted, selected=self._path_of_line[y]))
        if x >= _LABEL_WIDTH:
            self._point_at(chart, chart.window.middle_of(x - _LABEL_WIDTH, self._columns), chart.window.length)

    def explain(self) -> None:
        """Go to the cursor's moment, and explain the pod that has waited longest there."""
        chart = self.data
        if chart is None or not chart.can_go_there:
            return
        self._want(evolve(self._wanted, cursor=self._cursor(chart), selected=self._selected(chart)))
        self.send(GoTo(Goal("now", self._cursor(chart))))
        if chart.can_explain:
            self.send(ExplainLongestWait(self._selected(chart)))

    def _cursor(self, chart: Chart) -> int:
        """The chart may not show the latest keys yet, so the user's choice comes first."""
        return chart.cursor if self._wanted.cursor is None else self._wanted.cursor

    def _selected(self, chart: Chart) -> str:
        return self._wanted.selected if self._wanted.selected in chart.paths else chart.selected

    def _point_at(self, chart: Chart, cursor: int, length: int) -> None:
        """Put the cursor at a time, in a window of this length. The window moves only if it has to."""
        whole = chart.whole
        cursor = max(whole.start, min(cursor, whole.end))
        # A column is never shorter than the time between two cycles.
        length = max(length, self._columns * CYCLE_INTERVAL)
        window = self._wanted.window
        if length >= whole.length - 1:  # All of the run is in view.
            window = None
        elif window is None or window.length != length or not window.start <= cursor <= window.end:
            start = max(whole.start, min(cursor - length // 2, whole.end - length))
            window = Window(start, start + length)
        self._want(evolve(self._wanted, cursor=cursor, window=window))

    def _want(self, request: HistoryRequest) -> None:
        self._wanted = request
        self.ask_again()


class _ChartDrawing:
    def __init__(self, chart: Chart, width: int, height: int) -> None:
        self._chart = chart
        self._width = width
        self._columns = len(chart.nodes[0].total)
        self._cursor_column = chart.window.column_of(chart.cursor, self._columns)
        self.path_of_line: dict[int, str] = {}
        self._usage_tones: set[Tone] = set()  # Those that were drawn.
        notes = self._notes()
        queue_charts = sum(map(len, chart.lanes.values()))
        small_charts = len(chart.nodes) + len(chart.work)
        # The lines left when each chart has one row. The title, the axis and the legend take four.
        spare = height - 4 - len(notes) - 2 * queue_charts - small_charts
        gaps = len(chart.lanes)
        gap = [self._line(Toned(""), [_EMPTY] * self._columns)] if spare >= gaps else []
        spare = max(0, spare - gaps * len(gap))
        work_gap = gap if chart.work and spare else []
        spare -= len(work_gap)
        extra = min(_MOST_ROWS - 1, spare // (queue_charts + small_charts // 2))
        small_rows = 1 + min(extra, (spare - extra * queue_charts) // small_charts)
        self.lines = [self._title()]
        for path in chart.lanes:
            for line in self._queue_lines(path, 1 + extra):
                self.path_of_line[len(self.lines)] = path
                self.lines.append(line)
            self.lines += gap
        for nodes in chart.nodes:
            self.lines += self._node_lines(nodes, small_rows)
        self.lines += work_gap
        for work in chart.work:
            self.lines += self._work_lines(work, small_rows)
        self.lines += self._axis()
        self.lines += self._legend()[: max(1, height - len(self.lines) - len(notes))] + notes

    def _title(self) -> Line:
        chart = self._chart
        title = [heading(f" {resource_label(chart.resource)} in use, and pods waiting")]
        if len(chart.lanes) < len(chart.paths):
            title.append(styled(f" ({len(chart.lanes)} of {len(chart.paths):,} queues)", Tone.DIM))
        right = chart.progress or f"{chart.first_time} to {chart.last_time}"
        return spread(title, [styled(right, Tone.DIM)], self._width)

    def _legend(self) -> list[Line]:
        """Only what is in view."""
        lanes = [lane for of_queue in self._chart.lanes.values() for lane in of_queue]
        reasons = sorted({reason for lane in lanes for reason in lane.reasons if reason})
        entries = [(Toned("▓", reason_tone(reason)), str(reason)) for reason in reasons]
        if any(any(lane.has_preemption) for lane in lanes):
            entries.append((Toned("▲", Tone.BAD), "preemption"))
        if any(any(lane.has_eviction) for lane in lanes):
            entries.append((Toned("▼", Tone.BAD), "eviction"))
        entries += [(Toned("▆", tone), text) for tone, text in _USAGE_LEGEND.items() if tone in self._usage_tones]
        if any(any(lane.guarantee) for lane in lanes):
            entries.append((Toned("┄", Tone.DIM), "guarantee"))
        drawn = [[styled(mark.text, mark.tone), styled(f" {text}", Tone.DIM)] for mark, text in entries]
        return [[blank(1), *line] for line in flowed(drawn, self._width - 1)]

    def _queue_lines(self, path: str, usage_rows: int) -> list[Line]:
        """For each run, the queue's usage and then its waiting pods. All runs have one scale."""
        lanes = self._chart.lanes[path]
        scale = max(max(*lane.ceiling, *lane.usage, 1) for lane in lanes)
        most_waiting = max(max(*lane.waiting, 1) for lane in lanes)
        lines = []
        for lane in lanes:
            labels = [self._name(path, lane), *self._limit_labels(lane)]
            labels += [Toned("")] * usage_rows
            for row in range(usage_rows):
                cells = _usage_cells(lane, scale, usage_rows - 1 - row, usage_rows)
                self._usage_tones.update(cell.tone for cell in cells)
                lines.append(self._line(labels[row], cells, is_selected=path == self._chart.selected))
            waiting = Toned(f"  waiting ≤{max(lane.waiting):,}" if any(lane.waiting) else "", Tone.DIM)
            lines.append(
                self._line(waiting, _waiting_cells(lane, most_waiting), is_selected=path == self._chart.selected)
            )
        return lines

    def _name(self, path: str, lane: Lane) -> Toned:
        name = path.removeprefix("root.")
        return Toned(_with_run_label(name, lane.run_label) if lane.run_label else name, link=Subject("queue", path))

    def _limit_labels(self, lane: Lane) -> list[Toned]:
        labels = []
        for name, amounts in (("max", lane.ceiling), ("guarantee", lane.guarantee)):
            if any(amounts):
                labels.append(Toned(f"  {name} {rounded(self._chart.resource, max(amounts))}", Tone.DIM))
        return labels

    def _node_lines(self, nodes: NodeLane, rows: int) -> list[Line]:
        """The empty nodes are drawn above those in use, so the top shows the total."""
        most = max(max(*each.total, 1) for each in self._chart.nodes)
        scale = f"{'used /' if rows == 1 else '≤'}{max(nodes.total):,}"
        name = _with_run_label("nodes", nodes.run_label) if nodes.run_label else f"nodes {scale}"
        labels = [Toned(name), Toned("  ░ empty", Tone.DIM), *[Toned("")] * rows]
        return [self._line(labels[row], _node_cells(nodes, most, rows - 1 - row, rows)) for row in range(rows)]

    def _work_lines(self, work: WorkLane, rows: int) -> list[Line]:
        most = max(max(each.nodes_tried, default=0) for each in self._chart.work) or 1
        peak = f"≤{compact(max(work.nodes_tried, default=0))}"
        name = _with_run_label("tried", work.run_label) if work.run_label else f"tried {peak}"
        labels = [Toned(name), Toned("  nodes a cycle", Tone.DIM), *[Toned("")] * rows]
        lines = []
        for row in range(rows):
            symbols = [column_symbol(tried / most, rows - 1 - row, rows) for tried in work.nodes_tried]
            lines.append(
                self._line(labels[row], [_EMPTY if each == " " else Toned(each, Tone.NODES) for each in symbols])
            )
        return lines

    def _line(self, label: Toned, cells: Iterable[Toned], *, is_selected: bool = False) -> Line:
        mark = "▌" if is_selected else " "
        text = fit(label.text, _LABEL_WIDTH - 2, keep_end=True).rstrip()
        name = linked(styled(text, label.tone), label.link)
        line = [styled(mark, Tone.ACCENT), name, blank(_LABEL_WIDTH - 1 - name.cell_length)]
        keyed = ((cell, column == self._cursor_column) for column, cell in enumerate(cells))
        for (cell, at_cursor), run in groupby(keyed):
            if at_cursor and cell == _EMPTY:
                cell = Toned("│", Tone.ACCENT)
            line.append(styled(cell.text * len(list(run)), cell.tone, SELECTED if at_cursor else BACKGROUND))
        return line

    def _axis(self) -> list[Line]:
        """The line of time, with ┴ at the tab's cursor and ● where the run stands."""
        chart = self._chart
        cells = [Toned("─", Tone.FAINT)] * self._columns
        times = ""
        for column, text in chart.ticks.items():
            cells[column] = Toned("┬", Tone.DIM)
            if column + len(text) <= self._columns:
                times = times.ljust(column) + text
        if self._cursor_column is not None:
            cells[self._cursor_column] = Toned("┴", Tone.ACCENT)
        now_column = chart.window.column_of(chart.now, self._columns)
        if now_column is not None:
            cells[now_column] = Toned("●")
        return [self._line(Toned(""), cells), [blank(_LABEL_WIDTH), styled(times, Tone.DIM)]]

    def _notes(self) -> list[Line]:
        """Always as many lines, so that the chart keeps its height."""
        chart = self._chart
        lines = [[blank(1), *(styled(part.text, part.tone) for part in note)] for note in chart.notes]
        lines += [[]] * (MOST_CAUSES + 2 * len(chart.nodes) - len(lines))
        return [[heading(f" {chart.selected} at {chart.cursor_time}")], *lines]


def _with_run_label(name: str, run_label: str) -> str:
    room = _LABEL_WIDTH - len(run_label) - 3  # Less the mark of the selection, and a space on each side of the label.
    return f"{fit(name, room, keep_end=True)} {run_label}"


def _usage_cells(lane: Lane, scale: int, row: int, rows: int) -> list[Toned]:
    cells = []
    for column, used in enumerate(lane.usage[: lane.known_columns]):
        guarantee = lane.guarantee[column]
        symbol = column_symbol(used / scale, row, rows)
        if symbol != " ":
            cells.append(Toned(symbol, usage_tone(used, guarantee or None, lane.ceiling[column])))
        # Where no usage covers it, a dotted line shows the height of the guarantee.
        elif guarantee and rows > 1 and row == min(rows - 1, guarantee * rows // scale):
            cells.append(Toned("┄", Tone.DIM))
        else:
            cells.append(_EMPTY)
    return cells


def _node_cells(nodes: NodeLane, most: int, row: int, rows: int) -> list[Toned]:
    cells = []
    for in_use, total in zip(nodes.in_use, nodes.total, strict=True):
        symbol = column_symbol(in_use / most, row, rows)
        if in_use and symbol != " ":
            cells.append(Toned(symbol, Tone.NODES))
        elif total > in_use and row < max(1, round(total * rows / most)):
            cells.append(Toned("░", Tone.DIM))
        else:
            cells.append(_EMPTY)
    return cells


def _waiting_cells(lane: Lane, most: int) -> list[Toned]:
    """Waiting is shaded, so that it differs from usage without colour too. More pods make it darker."""
    cells = []
    for column, count in enumerate(lane.waiting[: lane.known_columns]):
        if lane.has_preemption[column]:
            cells.append(Toned("▲", Tone.BAD))
        elif lane.has_eviction[column]:
            cells.append(Toned("▼", Tone.BAD))
        elif count:
            shade = "░▒▓"[min(2, 3 * count // most)]
            cells.append(Toned(shade, reason_tone(lane.reasons[column])))
        else:
            cells.append(Toned("·", Tone.FAINT))
    return cells
