"""The Pending tab: a table with a row for each pending pod, and the reason why it waits.

`TablePane` draws the table and answers its keys. This file only says what is special about this tab.
"""

from ykui.panes.pending.request import PendingCount, PendingRequest
from ykui.panes.table.pane import TablePane


class PendingPane(TablePane):
    NAME = "pending"  # The worker thread sends this tab's data under this name.
    TITLE = "Pending"  # It is shown in the row of tabs.
    REQUEST = PendingRequest  # It reads the rows, in the worker thread.
    COUNT = PendingCount()  # The number beside the title: the pending pods.
