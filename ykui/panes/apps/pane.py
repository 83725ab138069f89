"""The Apps tab: a table with a row for each app that has been submitted, finished ones too.

`TablePane` draws the table and answers its keys. This file only says what is special about this tab.
"""

from ykui.panes.apps.request import AppCount, AppsRequest
from ykui.panes.table.pane import TablePane


class AppsPane(TablePane):
    NAME = "apps"  # The worker thread sends this tab's data under this name.
    TITLE = "Apps"  # It is shown in the row of tabs.
    REQUEST = AppsRequest  # It reads the rows, in the worker thread.
    COUNT = AppCount()  # The number beside the title: the apps that are in a queue.
