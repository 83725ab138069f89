"""Asking the panes' requests directly, with no screen and no thread."""

from ykui.playback.pace import DEFAULT_PACE, PACES
from ykui.playback.run import Run, RunState
from ykui.playback.setup import RunSetup
from ykui.playback.state import Cache, Status
from ykui.tui.panes.side import SideRequest
from ykui.tui.panes.tabs import TABS
from ykui.tui.widgets.table import TablePane
from ykui.tui.widgets.table_model import Query

TABLE_REQUESTS = {pane.NAME: pane.REQUEST for pane in TABS if issubclass(pane, TablePane)}


def state_of(cursor, subject=None):
    """The state of a paused run at the cursor's place."""
    run = Run(RunSetup(cursor.time_machine.simulation.scenario), [])
    run.cursor = cursor
    return RunState(
        clock=cursor.clock,
        title="",
        status=Status.PAUSED,
        cache=Cache(),
        version=0,
        subject=subject,
        run=run,
        pace=PACES[DEFAULT_PACE],
    )


def rows_of(cursor, table):
    """The first hundred rows of a table."""
    return TABLE_REQUESTS[table](Query(top=0, height=100)).answer(state_of(cursor)).rows


def explained(cursor, subject):
    """The explanation that the side pane shows for a subject."""
    return SideRequest().answer(state_of(cursor, subject)).answer.explanation
