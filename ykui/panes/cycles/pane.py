"""The Cycles tab."""

from ykui.panes.cycles.request import CyclesRequest
from ykui.panes.table.pane import TablePane


class CyclesPane(TablePane):
    NAME = "cycles"
    TITLE = "Cycles"
    REQUEST = CyclesRequest
    IS_LOG = True
