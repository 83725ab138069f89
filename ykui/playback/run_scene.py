"""The scene of a simulated run. The player makes it, and each pane's request reads its data from it."""

from attrs import frozen

from yksched.engine import History, Simulation
from ykui.playback.cursor import Cursor
from ykui.playback.pace import Pace
from ykui.playback.run import Run
from ykui.playback.scene import Scene
from ykui.text import Explanation


@frozen(kw_only=True)
class RunScene(Scene):
    """A simulated run, at the place where its cursor stands."""

    run: Run
    compared: tuple[Run, ...] = ()  # Empty, or the run before a change and the run after it. `run` is one of them.
    pace: Pace  # The speed at which the run is played.
    introduction: Explanation | None = None  # The side pane shows it until the user's first command.
    # True if the user has moved or paused, and has not opened or closed an explanation since.
    # The side pane may then explain the latest decision without being asked.
    just_arrived: bool = False

    @property
    def cursor(self) -> Cursor:
        return self.run.cursor

    @property
    def history(self) -> History:
        return self.cursor.history

    @property
    def simulation(self) -> Simulation:
        return self.cursor.history.simulation
