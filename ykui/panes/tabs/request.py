"""Reads what the row of tabs shows beside the titles: a count for some tabs, and the breakpoints that are set.

This runs in the worker thread. `TabsPane` draws the `TabRow` that results.
"""

from attrs import frozen

from ykui.live.feed.picture import ClusterScene, Picture
from ykui.panes.base.request import PaneRequest
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import Scene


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

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> TabRow:
        return TabRow(self._counts(scene))

    def _counts(self, scene: Scene) -> tuple[int | None, ...]:
        return tuple(counter.answer(scene) if counter else None for counter in self.counters)
