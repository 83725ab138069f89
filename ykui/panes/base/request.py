"""The base class of what a pane asks of the worker.

For each frame, the feed calls `answer` on each visible pane's request. When no command waits, it calls `follow_up`.
"""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from attrs import frozen

from ykui.live.feed.picture import ClusterScene, Picture
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import KeepGoing, Scene

Data = TypeVar("Data", covariant=True)


@frozen
class PaneRequest(ABC, Generic[Data]):
    """A frozen value that says what a pane wants, such as which rows. Its methods run in the worker thread.

    The data goes to the screen's thread, so it must share nothing that the worker changes later.
    """

    def answer(self, scene: Scene) -> Data | None:
        """The pane's data for this scene. None leaves the pane empty."""
        if isinstance(scene, RunScene):
            return self.from_run(scene)
        assert isinstance(scene, ClusterScene)
        if scene.picture is None:
            return self.before_first_poll(scene)
        return self.from_cluster(scene, scene.picture)

    @abstractmethod
    def from_run(self, scene: RunScene) -> Data:
        """The pane's data for a simulated run."""

    @abstractmethod
    def from_cluster(self, scene: ClusterScene, picture: Picture) -> Data:
        """The pane's data for a real cluster."""

    def before_first_poll(self, scene: ClusterScene) -> Data | None:
        """Most panes stay empty until a cluster has answered."""
        return None

    def answers_while_seeking(self) -> bool:
        """Whether the pane shows the progress of a long seek. Its answer must then be very cheap."""
        return False

    def follow_up(self, scene: Scene, keep_going: KeepGoing) -> bool:
        """Do slow work after the answer is on the screen, and keep the result in the scene's memory.

        Return True if the answer is now different. Return soon after `keep_going` says to stop.
        """
        return False
