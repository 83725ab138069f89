"""Asking the panes' requests directly, with no screen and no thread."""

from ykui.app.tabs import TABS
from ykui.panes.side.request import SideRequest
from ykui.panes.table.model import Query
from ykui.panes.table.pane import TablePane
from ykui.playback.pace import DEFAULT_PACE, PACES
from ykui.playback.run import Run
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import Memory, Status
from ykui.playback.setup import RunSetup

TABLE_REQUESTS = {pane.NAME: pane.REQUEST for pane in TABS if issubclass(pane, TablePane)}


def scene_of(cursor, subject=None):
    """The scene of a paused run at the cursor's place."""
    run = Run(RunSetup(cursor.history.simulation.scenario), [])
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
