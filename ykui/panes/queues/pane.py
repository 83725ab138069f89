"""The Queues tab: the tree of queues as a table, with the usage of each against its guarantee and its maximum.

`TablePane` draws the table and answers its keys. This file only says what is special about this tab.
"""

from ykui.panes.queues.request import QueuesRequest
from ykui.panes.table.pane import TablePane


class QueuesPane(TablePane):
    NAME = "queues"  # The worker thread sends this tab's data under this name.
    TITLE = "Queues"  # It is shown in the row of tabs.
    REQUEST = QueuesRequest  # It reads the rows, in the worker thread.
