"""The Pending tab."""

from ykui.panes.pending.request import PendingCount, PendingRequest
from ykui.panes.table.pane import TablePane


class PendingPane(TablePane):
    NAME = "pending"
    TITLE = "Pending"
    REQUEST = PendingRequest
    COUNT = PendingCount()
