"""The list of tabs. A pane that is added here gets its tab, its number key and its place in the help."""

from typing import Any

from ykui.panes.apps.pane import AppsPane
from ykui.panes.base.pane import TabPane
from ykui.panes.cycles.pane import CyclesPane
from ykui.panes.decisions.pane import DecisionsPane
from ykui.panes.history.pane import HistoryPane
from ykui.panes.node_map.pane import NodeMapPane
from ykui.panes.nodes.pane import NodesPane
from ykui.panes.pending.pane import PendingPane
from ykui.panes.queues.pane import QueuesPane
from ykui.panes.stats.pane import StatsPane

TABS: tuple[type[TabPane[Any]], ...] = (
    DecisionsPane,
    CyclesPane,
    QueuesPane,
    AppsPane,
    PendingPane,
    NodesPane,
    StatsPane,
    HistoryPane,
    NodeMapPane,
)
