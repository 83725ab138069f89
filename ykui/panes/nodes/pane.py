"""The Nodes tab: a table with a row for each node, which shows how full the node is.

`TablePane` draws the table and answers its keys. This file only says what is special about this tab.
"""

from ykui.panes.nodes.request import NodeCount, NodesRequest
from ykui.panes.table.pane import TablePane


class NodesPane(TablePane):
    NAME = "nodes"  # The worker thread sends this tab's data under this name.
    TITLE = "Nodes"  # It is shown in the row of tabs.
    REQUEST = NodesRequest  # It reads the rows, in the worker thread.
    COUNT = NodeCount()  # The number beside the title: the nodes that have joined the cluster.
