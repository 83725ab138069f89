"""The Decisions tab: a table of the decisions so far, each compared with the golden if there is one.

`TablePane` draws the table and answers its keys. This file only says what is special about this tab.
"""

from ykui.panes.decisions.request import DecisionsRequest
from ykui.panes.table.pane import TablePane


class DecisionsPane(TablePane):
    NAME = "decisions"  # The worker thread sends this tab's data under this name.
    TITLE = "Decisions"  # It is shown in the row of tabs.
    REQUEST = DecisionsRequest  # It reads the rows, in the worker thread.
    IS_LOG = True  # New rows come at the end, and the table scrolls to follow them.
    SHOWS_LATEST_DECISION = True  # After a step or a seek, the side pane explains the latest decision.
