"""Chooses what the side pane shows, in the worker thread.

It shows the first of these that exists: the run's introduction, the explanation that the user asked for, an *offer*,
the overview of the cluster. An offer is the explanation of the latest decision, which a move brings up by itself.
`scene.memory.get(name, make, version)` gives the value kept under that name, and calls `make` once for each version.
"""

from contextlib import suppress
from functools import partial

from attrs import evolve, frozen

from yksched.errors import InputError
from ykui.live.feed.picture import ClusterScene, Picture
from ykui.panes.base.lagging import Lagging
from ykui.panes.base.request import PaneRequest
from ykui.panes.side.explaining import Offer, explanation_of, needs_long_replay, pod_question, replay
from ykui.panes.side.life import Life, life_of
from ykui.panes.side.overview import Overview, overview_of_cluster, overview_of_run
from ykui.panes.side.remedies import RemedyToTry
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import KeepGoing, Scene, Status, Subject
from ykui.text import Explanation
from ykui.why.wording.lives import app_life_sections, queue_life_sections


@frozen
class Side:
    """`is_asked` says that the user asked for the explanation, or that the run stopped to show it."""

    content: Explanation | Overview | None  # None leaves the pane empty.
    is_asked: bool = False
    remedies: tuple[RemedyToTry, ...] = ()
    life: Life | None = None  # For an app: a bar for each of its pods.


@frozen
class SideRequest(PaneRequest[Side]):
    has_room: bool = True  # On a narrow screen, the pane shows only what the user has asked for.
    offers_latest_decision: bool = False  # The active tab wants offers.

    def from_run(self, scene: RunScene) -> Side:
        if scene.introduction:
            return Side(scene.introduction, is_asked=True)
        if scene.subject:
            return _asked(scene, scene.subject)
        if not self.has_room:
            return Side(None)
        if self._may_offer(scene):
            offered = scene.memory.get(Offer, Offer).ready_for(scene)
            if offered:
                return Side(offered)
        return Side(_kept_overview(scene).get(scene, partial(overview_of_run, scene.simulation)))

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> Side:
        if scene.subject:
            return Side(picture.explain(scene.subject), is_asked=True)
        if not self.has_room:
            return Side(None)
        return Side(scene.memory.get(Overview, lambda: overview_of_cluster(picture), scene.version))

    def follow_up(self, scene: Scene, keep_going: KeepGoing) -> bool:
        """While paused, replay a past moment, search for remedies, prepare the offer, or update the overview.

        Return whether there is something new to show.
        """
        if not isinstance(scene, RunScene) or scene.status is Status.PLAYING or not keep_going():
            return False
        if scene.subject and needs_long_replay(scene, scene.subject):
            return replay(scene, scene.subject, keep_going)
        if scene.subject and scene.subject.kind == "pod":
            with suppress(InputError):  # This run has no such pod, and the answer says so already.
                return pod_question(scene, scene.subject).search_on(keep_going)
        offer = scene.memory.get(Offer, Offer)
        if self._may_offer(scene):
            offer_is_new = offer.prepare(scene)
            if offer_is_new or offer.ready_for(scene):
                return offer_is_new
        if scene.subject or not self.has_room:  # The overview is not in view.
            return False
        return _kept_overview(scene).catch_up(scene, partial(overview_of_run, scene.simulation))

    def _may_offer(self, scene: RunScene) -> bool:
        return self.has_room and self.offers_latest_decision and scene.just_arrived and scene.subject is None


def _kept_overview(scene: RunScene) -> Lagging[Overview]:
    """If the overview is slow to make and the run is not playing, `get` gives the old one until `catch_up` runs."""
    return scene.memory.get(Overview, Lagging[Overview])


def _asked(scene: RunScene, subject: Subject) -> Side:
    if needs_long_replay(scene, subject):  # `follow_up` does the replay, and the real explanation comes then.
        return Side(Explanation(f"{subject.kind} {int(subject.name):,}", "Replaying that moment…"), is_asked=True)
    try:
        side = Side(explanation_of(scene, subject), is_asked=True)
    except InputError:  # The user has flipped to a run that does not have it.
        return Side(Explanation(subject.name, f"This run has no such {subject.kind}."), is_asked=True)
    if subject.kind == "pod":
        return evolve(side, remedies=pod_question(scene, subject).remedies())
    if subject.kind in ("app", "queue"):
        return _with_whole_run(scene, subject, side)
    return side


def _with_whole_run(scene: RunScene, subject: Subject, side: Side) -> Side:
    """Once the whole run has been worked out, add the causes of an app's or a queue's waiting."""
    profile = scene.run.look_ahead.survey.profile
    if profile is None or not isinstance(side.content, Explanation):
        return side
    life = None
    if subject.kind == "queue":
        sections = scene.memory.get("life", lambda: queue_life_sections(profile, subject.name), subject)
    elif subject.name in profile.records:
        sections = scene.memory.get("life", lambda: app_life_sections(profile, subject.name), subject)
        life = scene.memory.get(Life, lambda: life_of(profile, subject.name), subject)
    else:
        return side
    return evolve(side, content=side.content._replace(sections=(*side.content.sections, *sections)), life=life)
