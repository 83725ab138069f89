"""The Queues tab."""

from ykui.panes.queues.request import QueuesRequest
from ykui.panes.table.pane import TablePane


class QueuesPane(TablePane):
    NAME = "queues"
    TITLE = "Queues"
    REQUEST = QueuesRequest
