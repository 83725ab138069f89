"""Chooses what the side pane shows, in the worker thread."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from functools import partial
from itertools import groupby
from time import perf_counter
from typing import TYPE_CHECKING

from attrs import evolve, frozen

from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import Goal, TimeMachine
from yksched.errors import InputError
from yksched.explain.decisions import explain_decision, explain_divergence
from yksched.explain.overviews import pending_by_reason
from yksched.explain.past import explain_cycle
from yksched.explain.pods import explain_pod
from yksched.explain.waits.lives import Phase, PodLife, Span
from yksched.explain.waits.profile import WaitProfile
from yksched.scenario.model import Event
from ykui.live.scene import ClusterScene, ClusterView, pending_pods
from ykui.playback.cursor import Cursor
from ykui.playback.run import RunScene
from ykui.playback.scene import KeepGoing, Scene, Status, Subject
from ykui.tui.drawing import Line, Tone, Toned, fit, heading, ink, paragraph, reason_tone, spread
from ykui.tui.panes.base import Lagging, PaneRequest
from ykui.tui.panes.figures import Usage, resource_label
from ykui.tui.panes.nodes import NodeRecord, nodes_of_cluster, nodes_of_run
from ykui.tui.panes.queues import QueueRecord, queues_of_cluster, queues_of_run
from ykui.tui.panes.table_model import Records
from ykui.wording import overviews
from ykui.wording.cycles import cycle_explanation
from ykui.wording.decisions import decision_explanation, divergence_explanation
from ykui.wording.pods import pod_explanation
from ykui.wording.text import Explanation, clock, ordered
from ykui.wording.waits import app_life_sections, queue_life_sections

if TYPE_CHECKING:
    from yksched.explain.remedies.model import Remedies
    from yksched.explain.remedies.search import RemedySearch


# WAS panes.side.remedies
# A pod's explanation. It is shown at once, and its remedies are added as the search finds them.
#
# The side pane's request keeps a `PodQuestion` in the worker thread, and calls `search_on` while the run is paused.

_SLICE = 0.01  # Real seconds of searching between two calls of `keep_going`.


@frozen
class RemedyToTry:
    """A remedy that the user can take with a key."""

    change: str  # In words.
    events: tuple[Event, ...]  # Adding these to the scenario makes the change.


class PodQuestion:
    """Why one pod waits, at the moment where the history stands. Make a new one when the history moves."""

    def __init__(self, time_machine: TimeMachine, pod: str) -> None:
        self._answer = explain_pod(time_machine, pod)
        self._history = time_machine
        self._pod = pod
        self._search: RemedySearch | None = None
        self._to_try: tuple[RemedyToTry, ...] = ()
        self._remedies: Remedies | None = None  # None until the search has begun. A running pod needs none.

    def explanation(self, *, with_remedies: bool) -> Explanation:
        if with_remedies:
            return pod_explanation(self._answer, self._remedies)
        return pod_explanation(self._answer)

    def remedies(self) -> tuple[RemedyToTry, ...]:
        return self._to_try

    def search_on(self, keep_going: KeepGoing) -> bool:
        """Search for remedies until the result changes, or until told to stop. Return whether it changed."""
        # These are slow to import, and neither the first screen nor the first answer needs them.
        from yksched.explain.remedies.search import RemedySearch
        from ykui.wording.remedies import what_to_change

        if self._search is None:
            self._search = RemedySearch(self._history, self._pod)
        while keep_going() and not self._search.result.done:
            self._search.advance(_SLICE)
            result = self._search.result
            if result != self._remedies:
                self._remedies = result
                self._to_try = tuple(RemedyToTry(what_to_change(each, result.t), each.events) for each in result.found)
                return True
        return False


# WAS panes.side.explaining
# Asks the simulator to explain a subject, and keeps the answer from frame to frame.
#
# The side pane's request calls this, in the worker thread. The answer is an `Explanation`, in words.
# `scene.memory.get(name, make, version)` gives the result that is kept under `name`. For a new version it calls `make`.
# The name of a decision or a cycle is its number. `cursor.shown` is the number of the latest decision shown, or 0.

_QUICK = 0.12  # Real seconds. An `Offer` that takes longer to prepare is slow.
_MOST_SLOW_OFFERS = 2  # After this many slow offers in a row, a decision is explained only if the user asks.


def explanation_of(scene: RunScene, subject: Subject) -> Explanation:
    if subject.kind == "pod":
        # While the run plays, no remedies are searched for, since each would be out of date at once.
        return pod_question(scene, subject).explanation(with_remedies=scene.status is not Status.PLAYING)
    version = scene.version
    if subject.kind in ("decision", "cycle"):  # These are in the past, so their explanation never changes.
        version = None
    return scene.memory.get("explanation", lambda: _explain(scene.cursor, subject), (subject, version))


def needs_long_replay(scene: RunScene, subject: Subject) -> bool:
    """Whether the subject is a past moment of a large run, whose replay would delay the answer to a key."""
    if subject.kind not in ("decision", "cycle") or not scene.time_machine.is_slow_to_replay:
        return False
    is_known = scene.memory.has("explanation", (subject, None))
    return not is_known and not scene.time_machine.spares_for(_just_before(scene, subject))


def replay(scene: RunScene, subject: Subject, keep_going: KeepGoing) -> bool:
    """Work out the explanation of a decision or a cycle, and keep it in the scene's memory.

    Return False if told to stop first.
    """
    if not scene.run.way_back.prepare_spare_at(_just_before(scene, subject), keep_going):
        return False
    explanation_of(scene, subject)
    return True


def _just_before(scene: RunScene, subject: Subject) -> Goal:
    """A moment from which the decision or the cycle can be replayed."""
    number = int(subject.name)
    if subject.kind == "cycle":
        # The replay starts when `number - 1` cycles are done. A spare is used only if it stands before that goal.
        return Goal("cycle", number - 2)
    return scene.time_machine.just_before(number - 1)


def pod_question(scene: RunScene, subject: Subject) -> PodQuestion:
    """The question why this pod waits, with its search for remedies. It is kept until the cursor moves."""
    return scene.memory.get(
        PodQuestion, lambda: PodQuestion(scene.time_machine, subject.name), (subject, scene.version)
    )


def _explain(cursor: Cursor, subject: Subject) -> Explanation:
    time_machine = cursor.time_machine
    match subject.kind:
        case "decision":
            return _explain_decision(cursor, int(subject.name))
        case "cycle":
            return cycle_explanation(explain_cycle(time_machine, int(subject.name)))
        case "queue":
            return overviews.queue_explanation(time_machine.simulation, subject.name)
        case "app":
            return overviews.app_explanation(time_machine.simulation, subject.name)
        case _:
            return overviews.node_explanation(time_machine.simulation, subject.name)


def _explain_decision(cursor: Cursor, number: int) -> Explanation:
    index = number - 1
    if cursor.golden and number == cursor.index.divergence:
        return divergence_explanation(explain_divergence(cursor.time_machine, index, cursor.golden[index]), number)
    return decision_explanation(explain_decision(cursor.time_machine, index), number)


class Offer:
    """The explanation of the latest decision, which is shown after a move although the user has not asked for it."""

    def __init__(self) -> None:
        self._explanation: Explanation | None = None
        self._version: Hashable = None
        self._slow_in_a_row = 0

    def ready_for(self, scene: RunScene) -> Explanation | None:
        """The explanation, or None if `prepare` has not made it for this scene."""
        if self._version != scene.version:
            return None
        return self._explanation

    def prepare(self, scene: RunScene) -> bool:
        """Work the explanation out, unless that has been too slow. Return whether there is a new one."""
        has_given_up = self._slow_in_a_row >= _MOST_SLOW_OFFERS
        if has_given_up or self.ready_for(scene) or not scene.cursor.shown:
            return False
        began = perf_counter()
        self._explanation = explanation_of(scene, Subject("decision", str(scene.cursor.shown)))
        self._version = scene.version
        if perf_counter() - began > _QUICK:
            self._slow_in_a_row += 1
        else:
            self._slow_in_a_row = 0
        return True


# WAS panes.side.life
# An app's life: one bar for each of its pods, over the whole run. It is part of the explanation of an app.
#
# The side pane's request calls `life_of` in the worker thread, and the pane draws the result with `life_lines`.

_MOST_PODS = 200
_LONGEST_NAME = 14
_SYMBOLS = {Phase.GATHERING: "░", Phase.WAITING: "▒", Phase.RUNNING: "━", Phase.PREEMPTED: "▲"}
_LEGEND = "░ gathering  ▒ waiting  ━ running  ▲ preempted"


@frozen
class Life:
    """The pods of one app, without placeholders. `pod_count` counts all, and `pods` holds at most `_MOST_PODS`.

    The life of a pod is a sequence of *spans*. Each is a stretch of time in one phase, such as waiting or running.
    """

    pods: tuple[PodLife, ...]
    pod_count: int


def life_of(profile: WaitProfile, app: str) -> Life | None:
    """None if the app was never accepted, or has no pod to show."""
    if app not in profile.records:
        return None
    pods = [pod for pod in profile.lives(app) if pod.spans and not pod.placeholder]
    if not pods:
        return None
    return Life(tuple(pods[:_MOST_PODS]), len(pods))


def life_lines(life: Life, width: int) -> list[Line]:
    start = min(pod.spans[0].start for pod in life.pods)
    end = max(pod.spans[-1].end for pod in life.pods)
    names = [pod.pod.rpartition("/")[2] for pod in life.pods]
    name_width = min(_LONGEST_NAME, max(map(len, names)))
    columns = max(1, width - name_width - 1)
    lines = [[], [heading("Its pods over the whole run")]]
    for name, pod in zip(names, life.pods, strict=True):
        label = ink(fit(name, name_width, keep_end=True) + " ", Tone.DIM)
        lines.append([label, *_bar(pod, start, max(1, end - start), columns)])
    lines.append(spread([ink(clock(max(0, start)), Tone.DIM)], [ink(clock(end), Tone.DIM)], width))
    if life.pod_count > len(life.pods):
        lines.append([ink(f"and {life.pod_count - len(life.pods):,} more pods", Tone.DIM)])
    return lines + paragraph(_LEGEND, width, Tone.DIM)


def _bar(pod: PodLife, start: int, length: int, columns: int) -> Line:
    """One pod's bar. Its `columns` cover the time from `start` to `start + length`.

    A preemption is short, so it always gets a column. Any other phase gets the columns that it covers most of.
    """
    cells = [Toned(" ")] * columns
    for span in pod.spans:
        first = round((span.start - start) * columns / length)
        last = round((span.end - start) * columns / length)
        if span.phase is Phase.PREEMPTED:
            first = min(first, columns - 1)
            last = max(last, first + 1)
        cells[first:last] = [Toned(_SYMBOLS[span.phase], _tone(span))] * (last - first)
    return [ink(cell.text * len(list(run)), cell.tone) for cell, run in groupby(cells)]


def _tone(span: Span) -> Tone:
    if span.phase is Phase.RUNNING:
        return Tone.GOOD
    if span.phase is Phase.PREEMPTED:
        return Tone.BAD
    return reason_tone(span.hold.reason if span.hold else None)


# WAS panes.side.overview
# The overview of the cluster, which the side pane shows while there is nothing to explain.
#
# The side pane's request makes it in the worker thread, from the same records that fill the tables.
# A *glance* is the little that the overview shows of one queue, node or pool.

_MOST_QUEUES = 10
_MOST_NODES = 105


@frozen
class QueueGlance:
    """A queue, with its usage of one resource."""

    name: str
    depth: int  # 0 for root, 1 for its children, and so on.
    resource: str
    usage: Usage


@frozen
class NodeGlance:
    fullest: float  # The used share of its fullest resource, from 0 to 1.
    is_closed: bool  # Reserved or cordoned.
    is_booting: bool


@frozen
class PoolGlance:
    """The numbers of nodes in one pool. `size` includes those that are `booting`. An `idle` node is empty."""

    name: str
    size: int
    maximum: int
    booting: int
    idle: int


@frozen(kw_only=True)
class Overview:
    description: str
    queues: list[QueueGlance]
    queue_count: int  # The number of all queues. `queues` may hold only some, and the same is true of the nodes.
    nodes: list[NodeGlance]
    node_count: int
    waiting: dict[Toned, int]  # How many pods wait for each reason. The commonest comes first.
    notes: tuple[str, ...] = ()  # Remarks on a real cluster, which are shown after the description.
    pools: tuple[PoolGlance, ...] = ()


def overview_of_run(simulation: Simulation) -> Overview:
    queues = queues_of_run(simulation)
    nodes = nodes_of_run(simulation)
    return Overview(
        description=simulation.scenario.description,
        queues=_first_queues(queues),
        queue_count=queues.count,
        nodes=_sample_of_nodes(nodes),
        node_count=nodes.count,
        waiting={
            Toned(reason, reason_tone(reason)): count
            for reason, count in pending_by_reason(simulation.scheduler).items()
        },
        pools=_pools(simulation),
    )


def _pools(simulation: Simulation) -> tuple[PoolGlance, ...]:
    autoscaler = simulation.workload.autoscaler
    return tuple(
        PoolGlance(
            name=pool.spec.name,
            size=pool.size,
            maximum=pool.bounds.max,
            booting=len(pool.members & autoscaler.booting.keys()),
            idle=len(pool.members & autoscaler.empty_since.keys()),
        )
        for pool in autoscaler.pools
    )


def overview_of_cluster(picture: ClusterView) -> Overview:
    queues = queues_of_cluster(picture.snapshot)
    nodes = nodes_of_cluster(picture.snapshot)
    pods = pending_pods(picture.snapshot)
    waiting = Counter(Toned(pod.reason_text, reason_tone(pod.reason)) for pod in pods)
    return Overview(
        description=f"{picture.description} The reasons come from ykui's simulation of it.",
        queues=_first_queues(queues),
        queue_count=queues.count,
        nodes=_sample_of_nodes(nodes),
        node_count=nodes.count,
        waiting=dict(waiting.most_common()),
        notes=tuple(picture.snapshot.notes),
    )


def _first_queues(queues: Records[QueueRecord]) -> list[QueueGlance]:
    return [_queue_glance(queues.at(index)) for index in range(min(queues.count, _MOST_QUEUES))]


def _queue_glance(queue: QueueRecord) -> QueueGlance:
    """Choose the resource of which the queue uses the largest share, since that one runs out first."""
    resources = ordered({"vcore", *queue.usage})
    resource = max(resources, key=lambda resource: queue.usage_of(resource).used)
    return QueueGlance(
        name=queue.path.rpartition(".")[2],
        depth=queue.path.count("."),
        resource=resource_label(resource),
        usage=queue.usage_of(resource),
    )


def _sample_of_nodes(nodes: Records[NodeRecord]) -> list[NodeGlance]:
    """All nodes or, of a large cluster, some from each part of the list."""
    count = min(nodes.count, _MOST_NODES)
    glances = []
    for number in range(count):
        node = nodes.at(number * nodes.count // count)
        fullest = max((node.share_used(resource) for resource in node.capacity), default=0.0)
        glances.append(NodeGlance(fullest, node.is_closed, node.is_booting))
    return glances


# WAS panes.side.request
# Chooses what the side pane shows, in the worker thread.
#
# It shows the first of these that exists: the run's introduction, the explanation that the user asked for, an *offer*,
# the overview of the cluster. An offer is the explanation of the latest decision, which a move brings up by itself.
# `scene.memory.get(name, make, version)` gives the value kept under that name, and calls `make` once for each version.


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

    def from_cluster(self, scene: ClusterScene, picture: ClusterView) -> Side:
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
