"""The History tab: charts of each queue over the whole run. This file has its cursor, its zoom and its keys.

The tab's cursor is a time that the user points at. The run itself goes there only when the user presses Enter.
Each key changes the tab's request, and the worker answers with a new `Chart`.
"""

from attrs import evolve

from yksched.engine import CYCLE_INTERVAL, Goal
from ykui.panes.base.lines import Line
from ykui.panes.base.pane import NEXT_RESOURCE, PaneKeys, TabPane, next_in
from ykui.panes.history.chart import Chart, Window
from ykui.panes.history.drawing import LABEL_WIDTH, ChartDrawing
from ykui.panes.history.request import HistoryRequest
from ykui.playback.commands import ExplainLongestWait, GoTo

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
