"""The list of tabs. A pane that is added here gets its tab, its number key and its place in the help."""

from typing import Any

from ykui.tui.panes.apps import AppsPane
from ykui.tui.panes.base import TabPane
from ykui.tui.panes.cycles import CyclesPane
from ykui.tui.panes.decisions import DecisionsPane
from ykui.tui.panes.history import HistoryPane
from ykui.tui.panes.node_map import NodeMapPane
from ykui.tui.panes.nodes import NodesPane
from ykui.tui.panes.pending import PendingPane
from ykui.tui.panes.queues import QueuesPane
from ykui.tui.panes.stats import StatsPane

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
