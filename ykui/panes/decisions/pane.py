"""The Decisions tab."""

from ykui.panes.decisions.request import DecisionsRequest
from ykui.panes.table.pane import TablePane


class DecisionsPane(TablePane):
    NAME = "decisions"
    TITLE = "Decisions"
    REQUEST = DecisionsRequest
    IS_LOG = True
    SHOWS_LATEST_DECISION = True
