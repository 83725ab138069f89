"""The History tab: charts of each queue over the whole run. This file has its cursor, its zoom and its keys."""

from collections.abc import Iterable
from itertools import groupby

from attrs import evolve

from yksched.engine.controllers import CYCLE_INTERVAL
from yksched.engine.time_machine import Goal
from ykui.playback.commands import ExplainLongestWait, GoTo
from ykui.tui.drawing import (
    BACKGROUND,
    SELECTED,
    Line,
    Tone,
    Toned,
    blank,
    column_symbol,
    fit,
    heading,
    ink,
    reason_tone,
    spread,
)
from ykui.tui.panes.base import NEXT_RESOURCE, PaneKeys, TabPane, next_in
from ykui.tui.panes.figures import resource_label
from ykui.tui.panes.history_chart import MOST_SHARES, Band, Chart, HistoryRequest, NodeBand, Window
from ykui.wording.text import rounded

# WAS panes.history.drawing
# Draws the History tab for `HistoryPane`. Time runs from left to right.
#
# From the top come a title, the usage and the waiting pods of each queue, the nodes, the time axis, and some notes.
# A *band* is the data of one queue in one run. A *cell* is one character with its tone.
# A `Line` is a list of coloured pieces of text. `ink` makes one piece, and `spread` puts a part at each end of a line.
# A band's lists have one value for each column of the screen. Only the first `known_columns` are worked out so far.

LABEL_WIDTH = 18  # The columns on the left of the charts.
_EMPTY = Toned(" ")
_MOST_ROWS = 4  # Of one chart.
_FULL = 0.995  # From this share of its ceiling on, a queue is drawn as full.


class ChartDrawing:
    """Draws one chart into `lines`. `path_of_line` then says which queue each line belongs to, for the mouse."""

    def __init__(self, chart: Chart, width: int, height: int) -> None:
        self._chart = chart
        self._width = width
        self._columns = len(chart.nodes[0].total)
        self._cursor_column = chart.window.column_of(chart.cursor, self._columns)
        self.path_of_line: dict[int, str] = {}
        self.lines = [self._title()]
        footer = [*self._axis(), *self._notes()]
        # `MOST_SHARES` notes say why pods waited, and each run has two more.
        most_notes = MOST_SHARES + 2 * len(chart.nodes)
        footer += [[]] * (most_notes - len(chart.notes))  # Empty lines, so that the chart keeps its height.
        usage_rows, node_rows = self._share_out(height - 1 - len(footer))
        for path in chart.bands:
            for line in self._queue_lines(path, usage_rows):
                self.path_of_line[len(self.lines)] = path
                self.lines.append(line)
        for nodes in chart.nodes:
            self.lines += self._node_lines(nodes, node_rows)
        self.lines += footer

    def _share_out(self, lines: int) -> tuple[int, int]:
        """How many rows each chart of usage gets, and each chart of nodes. A queue also needs a line for waiting."""
        queue_charts = sum(map(len, self._chart.bands.values()))
        node_charts = len(self._chart.nodes)
        lines -= queue_charts
        if all(len(set(nodes.total)) == 1 for nodes in self._chart.nodes):  # The number of nodes never changes.
            return min(_MOST_ROWS, max(1, (lines - node_charts) // queue_charts)), 1
        usage_rows = min(_MOST_ROWS, max(1, lines // (queue_charts + node_charts)))
        lines -= queue_charts * usage_rows
        return usage_rows, min(_MOST_ROWS, usage_rows + 1, max(1, lines // node_charts))

    def _title(self) -> Line:
        chart = self._chart
        title = [heading(f" {resource_label(chart.resource)} in use, and pods waiting")]
        if len(chart.bands) < len(chart.paths):
            title.append(ink(f" ({len(chart.bands)} of {len(chart.paths):,} queues)", Tone.DIM))
        if chart.progress:
            return spread(title, [ink(chart.progress, Tone.WARN)], self._width)
        return spread(title, [ink("┄ guarantee  ▲ preemption", Tone.DIM)], self._width)

    def _queue_lines(self, path: str, usage_rows: int) -> list[Line]:
        """For each run, the queue's usage and then a line for its waiting pods.

        All runs of a queue have one scale. Its top is the queue's ceiling, or its usage if that is higher.
        """
        bands = self._chart.bands[path]
        scale = max(max(*band.ceiling, *band.usage, 1) for band in bands)
        most_waiting = max(max(*band.waiting, 1) for band in bands)
        lines = []
        for band in bands:
            labels = [self._name(path, band), *self._limit_labels(band)]
            labels += [Toned("")] * usage_rows
            for row in range(usage_rows):
                cells = _usage_cells(band, scale, usage_rows - 1 - row, usage_rows)
                lines.append(self._line(labels[row], cells, is_chosen=path == self._chart.chosen))
            waiting = Toned(f"  waiting ≤{max(band.waiting):,}" if any(band.waiting) else "", Tone.DIM)
            lines.append(self._line(waiting, _waiting_cells(band, most_waiting), is_chosen=path == self._chart.chosen))
        return lines

    def _name(self, path: str, band: Band) -> Toned:
        name = path.removeprefix("root.")
        if band.run_label:
            # The 3 are for the mark of the chosen queue, and for a space on each side of the run's label.
            room = LABEL_WIDTH - 3 - len(band.run_label)
            name = f"{fit(name, room, keep_end=True)} {band.run_label}"
        return Toned(name)

    def _limit_labels(self, band: Band) -> list[Toned]:
        labels = []
        for name, amounts in (("max", band.ceiling), ("guarantee", band.guarantee)):
            if any(amounts):
                labels.append(Toned(f"  {name} {rounded(self._chart.resource, max(amounts))}", Tone.DIM))
        return labels

    def _node_lines(self, nodes: NodeBand, rows: int) -> list[Line]:
        """All runs have one scale. The empty nodes are drawn above those in use, so the top shows the total."""
        most = max(max(*each.total, 1) for each in self._chart.nodes)
        name = f"nodes ≤{max(nodes.total):,}"
        if rows == 1:
            name = f"nodes used /{max(nodes.total):,}"
        if nodes.run_label:
            name = f"{fit('nodes', LABEL_WIDTH - 3 - len(nodes.run_label))} {nodes.run_label}"
        labels = [Toned(name, Tone.COOL), Toned("  █ in use", Tone.DIM), Toned("  ░ empty", Tone.DIM), Toned("")]
        return [self._line(labels[row], _node_cells(nodes, most, rows - 1 - row, rows)) for row in range(rows)]

    def _line(self, label: Toned, cells: Iterable[Toned], *, is_chosen: bool = False) -> Line:
        """A label, and then the cells. Equal cells in a row are joined, and the cursor's column stands out."""
        mark = "▌" if is_chosen else " "
        line = [ink(mark, Tone.INFO), ink(fit(label.text, LABEL_WIDTH - 2, keep_end=True) + " ", label.tone)]
        keyed = ((cell, column == self._cursor_column) for column, cell in enumerate(cells))
        for (cell, at_cursor), run in groupby(keyed):
            if at_cursor and cell == _EMPTY:
                cell = Toned("│", Tone.DIM)
            line.append(ink(cell.text * len(list(run)), cell.tone, SELECTED if at_cursor else BACKGROUND))
        return line

    def _axis(self) -> list[Line]:
        """The line of time, with ┴ at the tab's cursor and ● where the run stands. Under it are its two ends."""
        chart = self._chart
        cells = [Toned("─", Tone.FAINT)] * self._columns
        if self._cursor_column is not None:
            cells[self._cursor_column] = Toned("┴")
        now_column = chart.window.column_of(chart.now, self._columns)
        if now_column is not None:
            cells[now_column] = Toned("●")
        times = spread([ink(chart.first_time, Tone.DIM)], [ink(chart.last_time, Tone.DIM)], self._columns)
        return [self._line(Toned(""), cells), [blank(LABEL_WIDTH), *times]]

    def _notes(self) -> list[Line]:
        chart = self._chart
        title = [heading(f" {chart.chosen} at {chart.cursor_time}")]
        keys = [ink("h l move  i I zoom  u resource", Tone.DIM)]
        lines = [spread(title, keys, self._width)]
        return lines + [[blank(1), *(ink(part.text, part.tone) for part in note)] for note in chart.notes]


def _usage_cells(band: Band, scale: int, row: int, rows: int) -> list[Toned]:
    """One row of the usage. Row 0 is the lowest."""
    cells = []
    for column, used in enumerate(band.usage[: band.known_columns]):
        guarantee = band.guarantee[column]
        symbol = column_symbol(used / scale, row, rows)
        if symbol != " ":
            cells.append(Toned(symbol, _usage_tone(used, guarantee, band.ceiling[column])))
        # Where no usage covers it, a dotted line shows the height of the guarantee.
        elif guarantee and rows > 1 and row == min(rows - 1, guarantee * rows // scale):
            cells.append(Toned("┄", Tone.DIM))
        else:
            cells.append(_EMPTY)
    return cells


def _node_cells(nodes: NodeBand, most: int, row: int, rows: int) -> list[Toned]:
    """One row of the nodes. Row 0 is the lowest."""
    cells = []
    for in_use, total in zip(nodes.in_use, nodes.total, strict=True):
        symbol = column_symbol(in_use / most, row, rows)
        if in_use and symbol != " ":
            cells.append(Toned(symbol, Tone.COOL))
        elif total > in_use and row < max(1, round(total * rows / most)):
            cells.append(Toned("░", Tone.DIM))
        else:
            cells.append(_EMPTY)
    return cells


def _usage_tone(used: int, guarantee: int, ceiling: int) -> Tone:
    if ceiling and used >= _FULL * ceiling:
        return Tone.BAD
    if not guarantee:
        return Tone.INFO
    if used > guarantee:
        return Tone.WARN
    return Tone.GOOD


def _waiting_cells(band: Band, most: int) -> list[Toned]:
    """Waiting is shaded, so that it differs from usage without colour too. More pods make it darker."""
    cells = []
    for column, count in enumerate(band.waiting[: band.known_columns]):
        if band.has_preemption[column]:
            cells.append(Toned("▲", Tone.BAD))
        elif count:
            shade = "░▒▓"[min(2, 3 * count // most)]
            cells.append(Toned(shade, reason_tone(band.reasons[column])))
        else:
            cells.append(Toned("·", Tone.FAINT))
    return cells


# WAS panes.history.pane
# The History tab: charts of each queue over the whole run. This file has its cursor, its zoom and its keys.
#
# The tab's cursor is a time that the user points at. The run itself goes there only when the user presses Enter.
# Each key changes the tab's request, and the worker answers with a new `Chart`.

# A band is the chart of one queue in one run. The first number is the lines that all other parts need.
_LINES_BESIDE_BANDS = 10
_LINES_PER_BAND = 2
_COLUMNS_PER_KEY = {"h": -1, "l": 1, "H": -10, "L": 10}


class HistoryPane(TabPane[Chart]):
    NAME = "history"
    TITLE = "History"
    HAS_OVERVIEW = False  # The side pane appears only with an explanation.
    KEYS = (
        PaneKeys(("h", "l", "H", "L"), "In History, move the cursor by 1 or by 10 columns"),
        PaneKeys(("i", "I"), "In History, zoom in, or out"),
        NEXT_RESOURCE,
    )

    _wanted = HistoryRequest()  # What the user has chosen so far.
    _path_of_line: dict[int, str] = {}  # The queue on each line that was drawn, for the mouse.

    @property
    def _columns(self) -> int:
        return max(2, self.widget.size.width - LABEL_WIDTH)

    def request(self) -> HistoryRequest:
        most_bands = (self.widget.size.height - _LINES_BESIDE_BANDS) // _LINES_PER_BAND
        return evolve(self._wanted, columns=self._columns, most_bands=max(2, most_bands))

    def reset(self) -> None:
        self._wanted = HistoryRequest()
        super().reset()

    def draw_data(self, data: Chart, width: int, height: int) -> list[Line]:
        drawing = ChartDrawing(data, width, height)
        self._path_of_line = drawing.path_of_line
        self.keep_top_within(total=height, in_view=height)  # The chart itself never scrolls.
        return drawing.lines

    def press(self, key: str) -> None:
        """Move the cursor, zoom, or show the next resource. The screen calls this for each of `KEYS`."""
        chart = self.data
        if chart is None:
            return
        window = self._wanted.window or chart.whole  # The time in view. A request's window of None means the whole run.
        if key in _COLUMNS_PER_KEY:
            distance = _COLUMNS_PER_KEY[key] * max(1, window.length // self._columns)
            self._look(chart, self._cursor(chart) + distance, window.length)
        elif key == "i":
            self._look(chart, self._cursor(chart), window.length // 2)
        elif key == "I":
            self._look(chart, self._cursor(chart), window.length * 2)
        else:
            resource = next_in(chart.resources, self._wanted.resource or chart.resource)
            self._want(evolve(self._wanted, resource=resource))

    def move(self, lines: int) -> None:
        """Choose a queue further up or down."""
        chart = self.data
        if chart is not None:
            index = chart.paths.index(self._chosen(chart)) + lines
            self._want(evolve(self._wanted, chosen=chart.paths[max(0, min(index, len(chart.paths) - 1))]))

    def click(self, x: int, y: int) -> None:
        chart = self.data
        if chart is None:
            return
        if y in self._path_of_line:
            self._want(evolve(self._wanted, chosen=self._path_of_line[y]))
        if x >= LABEL_WIDTH:
            self._look(chart, chart.window.middle_of(x - LABEL_WIDTH, self._columns), chart.window.length)

    def explain(self) -> None:
        """Go to the cursor's moment, and explain the pod that has waited longest there."""
        chart = self.data
        if chart is None or not chart.can_go_there:  # A live cluster cannot be moved to another time.
            return
        self._want(evolve(self._wanted, cursor=self._cursor(chart), chosen=self._chosen(chart)))
        self.send(GoTo(Goal("now", self._cursor(chart))))
        if chart.can_explain:
            self.send(ExplainLongestWait(self._chosen(chart)))

    def _cursor(self, chart: Chart) -> int:
        """The time of the cursor. The user's choice is preferred, since the chart may not show the latest keys yet."""
        if self._wanted.cursor is None:
            return chart.cursor
        return self._wanted.cursor

    def _chosen(self, chart: Chart) -> str:
        if self._wanted.chosen is not None and self._wanted.chosen in chart.paths:
            return self._wanted.chosen
        return chart.chosen

    def _look(self, chart: Chart, cursor: int, length: int) -> None:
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
