"""The Cycles tab: a table of the scheduling cycles so far, with what each tried. For a real cluster, it lists polls.

`TablePane` draws the table and answers its keys. This file only says what is special about this tab.
"""

from ykui.panes.cycles.request import CyclesRequest
from ykui.panes.table.pane import TablePane


class CyclesPane(TablePane):
    NAME = "cycles"  # The worker thread sends this tab's data under this name.
    TITLE = "Cycles"  # It is shown in the row of tabs.
    REQUEST = CyclesRequest  # It reads the rows, in the worker thread.
    IS_LOG = True  # New rows come at the end, and the table scrolls to follow them.
