"""Which breakpoints are set."""

from ykui.live.feed.picture import ClusterScene, Picture
from ykui.panes.base.request import PaneRequest
from ykui.playback.run_scene import RunScene


class BreakpointsRequest(PaneRequest[tuple[str, ...]]):
    """Its answer is the text of each breakpoint."""

    def from_run(self, scene: RunScene) -> tuple[str, ...]:
        return tuple(point.text for point in scene.cursor.breakpoints)

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> tuple[str, ...]:
        return ()
