"""An old name, kept until tests/simulator/test_time_travel.py has moved to the new one."""

from importlib import import_module
from types import SimpleNamespace

from ykui.panes.side.request import SideRequest
from ykui.panes.table.model import Query
from ykui.playback.cursor import Cursor
from ykui.playback.pace import Pace
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import Memory, Status, Subject
from ykui.session.requests import View


class Presenter:
    def __init__(self, cursor: Cursor, title: str) -> None:
        self._cursor = cursor

    def frame(self, view: View, status: Status, pace: Pace, subject: Subject | None) -> SimpleNamespace:
        scene = RunScene(
            title="", status=status, memory=Memory(), version=0, subject=subject, cursor=self._cursor, pace=pace
        )
        table = view.query.table
        request = getattr(import_module(f"ykui.panes.{table}.request"), f"{table.title()}Request")
        page = request(Query(top=view.query.top, height=view.query.height)).answer(scene)
        return SimpleNamespace(page=page, explanation=SideRequest().from_run(scene).content)
