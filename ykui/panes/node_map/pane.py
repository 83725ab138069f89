"""The Map tab: each node is a bar, filled with the colours of the queues that hold it. A click explains a node."""

from ykui.panes.base.lines import Line
from ykui.panes.base.pane import NEXT_RESOURCE, TabPane, next_in
from ykui.panes.node_map.drawing import MapDrawing
from ykui.panes.node_map.request import NodeMap, NodeMapRequest
from ykui.playback.commands import Explain
from ykui.playback.scene import Subject


class NodeMapPane(TabPane[NodeMap]):
    NAME = "map"  # The worker thread sends this tab's data under this name.
    TITLE = "Map"
    HAS_OVERVIEW = False  # The side pane appears only with an explanation.
    KEYS = (NEXT_RESOURCE,)  # The screen calls `press` for this key.

    _wanted = NodeMapRequest()
    _drawing: MapDrawing | None = None  # The latest one, which knows where each node is.

    def request(self) -> NodeMapRequest:
        return self._wanted

    def reset(self) -> None:
        self._wanted = NodeMapRequest()
        super().reset()

    def draw_data(self, data: NodeMap, width: int, height: int) -> list[Line]:
        self._drawing = MapDrawing(data, width, height)
        return self.lines_in_view(self._drawing.lines, height)

    def press(self, key: str) -> None:
        """Show the next resource."""
        if self.data:
            self._wanted = NodeMapRequest(next_in(self.data.resources, self._wanted.resource))
            self.ask_again()

    def click(self, x: int, y: int) -> None:
        name = self._drawing and self._drawing.node_at(x, y + self.top)
        if name:
            self.send(Explain(Subject("node", name)))
