"""The Nodes tab."""

from ykui.panes.nodes.request import NodeCount, NodesRequest
from ykui.panes.table.pane import TablePane


class NodesPane(TablePane):
    NAME = "nodes"
    TITLE = "Nodes"
    REQUEST = NodesRequest
    COUNT = NodeCount()
