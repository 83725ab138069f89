"""Draws the row of tabs."""

from collections.abc import Callable, Sequence
from typing import Any

from attrs import frozen

from ykui.live.scene import ClusterScene, ClusterView
from ykui.playback.run import RunScene
from ykui.playback.scene import Scene
from ykui.tui.drawing import BACKGROUND, SELECTED, Line, Tone, fit, ink, width_of
from ykui.tui.panes.base import Pane, PaneRequest, TabPane

# WAS panes.tabs.request
# Reads what the row of tabs shows beside the titles: a count for some tabs, and the breakpoints that are set.
#
# This runs in the worker thread. `TabsPane` draws the `TabRow` that results.


@frozen
class TabRow:
    counts: tuple[int | None, ...]  # One for each tab.
    breakpoints: tuple[str, ...] = ()


@frozen
class TabsRequest(PaneRequest[TabRow]):
    # For each tab, the request that gives its count, or None if it has no count.
    counters: tuple[PaneRequest[int] | None, ...]

    def from_run(self, scene: RunScene) -> TabRow:
        return TabRow(self._counts(scene), tuple(point.text for point in scene.cursor.breakpoints))

    def from_cluster(self, scene: ClusterScene, picture: ClusterView) -> TabRow:
        return TabRow(self._counts(scene))

    def _counts(self, scene: Scene) -> tuple[int | None, ...]:
        return tuple(counter.answer(scene) if counter else None for counter in self.counters)


# WAS panes.tabs.pane
# Draws the row of tabs.
#
# Textual's Tabs widget is not used. With it, a change of tab took several times as long while a run was playing.
# `self.data` is the feed's latest answer, or None: a `TabRow` with the count beside each title, and the breakpoints.
# A `Line` is a list of coloured pieces of text, and `ink` makes one piece.

_NARROWEST_WITH_COUNTS = 110
_NARROWEST_WITH_GAPS = 90


def number_key(index: int) -> str:
    """The key that brings up the tab with this index. They are in the order of the keyboard, so the tenth is 0."""
    return "1234567890"[index]


class TabsPane(Pane[TabRow]):
    """`choose` is called with the index of a tab that the user clicks."""

    NAME = "tabs"
    IS_SELECTABLE = False

    def __init__(self, tabs: Sequence[type[TabPane[Any]]], choose: Callable[[int], None]) -> None:
        super().__init__()
        self.active_index = 0
        self._tabs = tabs
        self._choose = choose
        self._right_edges: list[int] = []  # Where each tab ends, for the mouse.

    @property
    def breakpoints(self) -> tuple[str, ...]:
        """The text of each breakpoint that is set. They are shown on the right of the tabs."""
        if self.data is None:
            return ()
        return self.data.breakpoints

    def request(self) -> TabsRequest:
        return TabsRequest(tuple(tab.COUNT for tab in self._tabs))

    def activate(self, index: int) -> None:
        self.active_index = index
        self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        counts: Sequence[int | None] = [None] * len(self._tabs)
        if self.data and width >= _NARROWEST_WITH_COUNTS:
            counts = self.data.counts
        line: Line = []
        self._right_edges = []
        for index, count in enumerate(counts):
            line += self._draw_tab(index, count, has_gap=width >= _NARROWEST_WITH_GAPS)
            self._right_edges.append(width_of(line))
        room = width - width_of(line)
        breakpoints = "".join(f"◆ {text} " for text in self.breakpoints)
        if len(breakpoints) > room:
            breakpoints = "◆" * min(room, len(self.breakpoints))
        return [[*line, ink(fit(breakpoints, room, right=True), Tone.BAD)]]

    def _draw_tab(self, index: int, count: int | None, *, has_gap: bool) -> Line:
        """The mark ▸ shows the active tab, also without colour."""
        title = f"{number_key(index)} {self._tabs[index].TITLE}"
        if has_gap:
            title += " "
        count_text = ""
        if count is not None:
            count_text = f"{count:,} "
        if index == self.active_index:
            return [ink(f"▸{title}", Tone.PLAIN, SELECTED, bold=True), ink(count_text, Tone.INFO, SELECTED)]
        return [ink(f" {title}", Tone.DIM, BACKGROUND), ink(count_text, Tone.INFO, BACKGROUND)]

    def click(self, x: int, y: int) -> None:
        for index, right_edge in enumerate(self._right_edges):
            if x < right_edge:
                self._choose(index)
                return
