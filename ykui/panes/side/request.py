"""Chooses what the side pane shows."""

from attrs import frozen

from ykui.live.feed.picture import ClusterScene, Picture
from ykui.panes.base.request import PaneRequest
from ykui.panes.side.explaining import Offer, explanation_of, pod_question
from ykui.panes.side.overview import Overview, overview_of_cluster, overview_of_run
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import KeepGoing, Scene, Status
from ykui.text import Explanation


@frozen
class Side:
    """`is_asked` says that the user asked for the explanation, or that the run stopped to show it."""

    content: Explanation | Overview | None
    is_asked: bool = False


@frozen
class SideRequest(PaneRequest[Side]):
    has_room: bool = True  # On a narrow screen, the pane shows only what the user has asked for.
    offers_latest_decision: bool = False

    def from_run(self, scene: RunScene) -> Side:
        if scene.introduction:
            return Side(scene.introduction, is_asked=True)
        if scene.subject:
            return Side(explanation_of(scene, scene.subject), is_asked=True)
        if not self.has_room:
            return Side(None)
        if self._may_offer(scene):
            offered = scene.memory.get(Offer, Offer).ready_for(scene)
            if offered:
                return Side(offered)
        return Side(scene.memory.get(Overview, lambda: overview_of_run(scene.simulation), scene.version))

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> Side:
        if scene.subject:
            return Side(picture.explain(scene.subject), is_asked=True)
        if not self.has_room:
            return Side(None)
        return Side(scene.memory.get(Overview, lambda: overview_of_cluster(picture), scene.version))

    def follow_up(self, scene: Scene, keep_going: KeepGoing) -> bool:
        if not isinstance(scene, RunScene) or scene.status is Status.PLAYING or not keep_going():
            return False
        if scene.subject and scene.subject.kind == "pod":
            return pod_question(scene, scene.subject).search_on(keep_going)
        return self._may_offer(scene) and scene.memory.get(Offer, Offer).prepare(scene)

    def _may_offer(self, scene: RunScene) -> bool:
        return self.has_room and self.offers_latest_decision and scene.just_arrived and scene.subject is None
