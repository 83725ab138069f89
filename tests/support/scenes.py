"""Asking the panes' requests directly, with no screen and no thread."""

from ykui.playback.pace import DEFAULT_PACE, PACES
from ykui.playback.run import Run, RunScene
from ykui.playback.scene import Memory, Status
from ykui.playback.setup import RunSetup
from ykui.tui.panes.side_content import SideRequest
from ykui.tui.panes.table import TablePane
from ykui.tui.panes.table_model import Query
from ykui.tui.tabs import TABS

TABLE_REQUESTS = {pane.NAME: pane.REQUEST for pane in TABS if issubclass(pane, TablePane)}


def scene_of(cursor, subject=None):
    """The scene of a paused run at the cursor's place."""
    run = Run(RunSetup(cursor.time_machine.simulation.scenario), [])
    run.cursor = cursor
    return RunScene(
        title="",
        status=Status.PAUSED,
        memory=Memory(),
        version=0,
        subject=subject,
        run=run,
        pace=PACES[DEFAULT_PACE],
    )


def rows_of(cursor, table):
    """The first hundred rows of a table."""
    return TABLE_REQUESTS[table](Query(top=0, height=100)).answer(scene_of(cursor)).rows


def explained(cursor, subject):
    """The explanation that the side pane shows for a subject."""
    return SideRequest().answer(scene_of(cursor, subject)).content
