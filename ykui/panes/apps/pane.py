"""The Apps tab."""

from ykui.panes.apps.request import AppCount, AppsRequest
from ykui.panes.table.pane import TablePane


class AppsPane(TablePane):
    NAME = "apps"
    TITLE = "Apps"
    REQUEST = AppsRequest
    COUNT = AppCount()
