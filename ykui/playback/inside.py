"""A cursor inside one cycle, and what the golden chose in that cycle's place."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from yksched.decisions import Decision, Op
from yksched.engine.time_machine import TimeMachine
from yksched.explain.cycles import CycleStory
from yksched.explain.past import explain_cycle
from yksched.explain.visits import CHOICES, Level, Tried, Visit, choice_of, visits_of
from yksched.policy import PolicyError
from yksched.scheduler.state.asks import NEVER
from ykui.playback.breakpoints import Breakpoint, Names, visit_of
from ykui.playback.cursor import Cursor
from ykui.playback.state import Subject
from ykui.wording.cycles import NOT_REPRODUCED
from ykui.wording.visits import other_counts

_OPEN_LEVELS = (Level.CYCLE, Level.PASS, Level.QUEUE, Level.APP)


class GoldenChoice(NamedTuple):
    """What the golden did at the same point of the same instant."""

    exists: bool = False  # The run has a golden.
    decision: Decision | None = None
    app: str | None = None
    queue: str | None = None
    nodes: tuple[tuple[str, str], ...] = ()  # Where it put its own pod, and the pod that this run chose.
    victims: frozenset[tuple[str, str]] = frozenset()  # Each with the pod that it left for.


class Inspection:
    """One recorded cycle, and the visit at which the user stands."""

    def __init__(self, cursor: Cursor, cycle: int) -> None:
        self.clock = cursor.clock
        self.problem = ""  # Why the cycle cannot be shown. Then it has no visits.
        try:
            self.story, self.root = _checked_replay(cursor.time_machine, cycle)
        except (PolicyError, _NotReproducedError) as error:
            self.problem = str(error)
            self.story = CycleStory(cycle=cycle, t=cursor.time_machine.simulation.now)
            self.root = visits_of(self.story)
        self.golden = _golden_choice(cursor, self.story)
        pods = list(self.root.down_to(Level.POD))
        # The pod that the cycle chose, or else one that preempted on the node that it had reserved already.
        deciders = [pod for pod in pods if pod.decision]
        self.decider = max(deciders, key=lambda pod: pod.decision is choice_of(self.story), default=None)
        heaviest = max(pods, key=lambda pod: pod.tried.nodes, default=None)
        self.at = self.decider or heaviest or next(self.root.down_to(Level.APP), self.root)
        self._node_names = next((pod.ask.nodes.names for pod in pods if pod.ask and pod.ask.nodes), [])

    def go_to(self, subject: Subject) -> bool:
        """Stand at the last visit of a queue, an app, a pod or a node. False if there is none."""
        return self.go_to_hit([visit_of(subject)], forwards=False, anywhere=True) is not None

    def go_to_hit(self, points: list[Breakpoint], *, forwards: bool, anywhere: bool = False) -> Breakpoint | None:
        """Stand at the next or the previous visit that a breakpoint stops on, or `anywhere` at the first or last."""
        here = self.at.order()

        def is_beyond(visit: Visit) -> bool:
            return anywhere or (visit.order() > here if forwards else visit.order() < here)

        nearest = {point: next(filter(is_beyond, self._hits(point, forwards, anywhere)), None) for point in points}
        hits = [(visit, point) for point, visit in nearest.items() if visit]
        if not hits:
            return None
        self.at, point = (min if forwards else max)(hits, key=lambda hit: hit[0].order())
        return point

    def _hits(self, point: Breakpoint, forwards: bool, anywhere: bool) -> Iterator[Visit]:
        """In the direction of the search. A pod's nodes are costly, so they are looked at only if it is worth it."""
        direction = 1 if forwards else -1
        level = Level.POD if point.visited == "node" else Level(point.visited or "")
        visits = [visit for visit in self.root.down_to(level) if point.names_may_match(_names_of(visit))][::direction]
        if point.visited != "node":
            yield from visits
            return
        nodes = {name for name in self._node_names if point.names_may_match(Names(node=name))}
        here = self.at.order()
        for pod in visits:
            order = pod.order()
            is_passed = not anywhere and (order < here[: len(order)] if forwards else order > here)
            if is_passed or not (pod.ask and pod.ask.nodes and pod.ask.nodes.has_tried_any(nodes)):
                continue
            own = pod.ask.own_node.node if pod.ask.own_node else None
            tried = [
                each for each in pod.members() if each.level is Level.NODE and (each.own.nodes or each.name == own)
            ]
            yield from [each for each in tried if each.name in nodes][::direction]

    def rows(self) -> list[Visit]:
        """The visits in view. A fold or a pod is open while the cursor is inside it."""
        around_cursor = set(self.at.path()[:-1])

        def rows_from(visit: Visit, is_in_fold: bool) -> Iterator[Visit]:
            yield visit
            is_in_fold |= visit.is_fold
            if visit in around_cursor or (visit.level in _OPEN_LEVELS and not is_in_fold):
                for child in visit.children:
                    yield from rows_from(child, is_in_fold)

        return list(rows_from(self.root, is_in_fold=False))

    def move_by_rows(self, count: int) -> None:
        rows = self.rows()
        self.at = rows[max(0, min(rows.index(self.at) + count, len(rows) - 1))]


class _NotReproducedError(Exception):
    pass


def _checked_replay(time_machine: TimeMachine, cycle: int) -> tuple[CycleStory, Visit]:
    """A replay explains the cycle only if it decides and counts as the run did."""
    story = explain_cycle(time_machine, cycle)
    root, row = visits_of(story), time_machine.log[time_machine.log.rows_until(cycle) - 1]
    if not story.is_faithful:
        raise _NotReproducedError(NOT_REPRODUCED)
    if root.tried != (row.apps_tried, row.nodes_tried):
        raise _NotReproducedError(other_counts(root.tried, Tried(row.apps_tried, row.nodes_tried)))
    return story, root


def _names_of(visit: Visit) -> Names:
    names = {each.level: each.name for each in visit.path() if not each.is_fold}
    pod = names.get(Level.POD)
    return Names((pod,) if pod else (), names.get(Level.APP), names.get(Level.QUEUE))


def _golden_choice(cursor: Cursor, story: CycleStory) -> GoldenChoice:
    """The n-th choice of an instant is compared with the golden's n-th, so an earlier difference does not shift it."""
    if cursor.golden is None:
        return GoldenChoice()
    choice = choice_of(story)
    ours = [each for each in _at_instant(cursor.time_machine.decisions, story.t) if each.op in CHOICES]
    golden = _at_instant(cursor.golden, story.t)
    theirs = [each for each in golden if each.op in CHOICES]
    place = ours.index(choice) if choice in ours else len(ours)
    expected = theirs[place] if place < len(theirs) else None
    preemptions = [each for each in golden if each.op is Op.PREEMPT and each.by]
    # A pod that preempts on the node that it has reserved makes no choice. Only its victims name it.
    served = expected or next((each.replace(pod=each.by) for each in preemptions if choice is None), None)
    app = cursor.index.app_of(served) if served else None
    placed = [each for each in (served, _same_choice(cursor.golden, choice)) if each and each.node]
    return GoldenChoice(
        exists=True,
        decision=expected,
        app=app,
        queue=cursor.index.queue_of(app),
        nodes=tuple((each.subject, each.node or "") for each in placed),
        victims=frozenset((each.subject, each.by or "") for each in preemptions),
    )


def _same_choice(golden: list[Decision], choice: Decision | None) -> Decision | None:
    """The golden's decision of the same kind about the same pod. Of several, the nearest in time."""
    if choice is None:
        return None
    same = (each for each in golden if each.pod == choice.pod and each.op is choice.op)
    return min(same, key=lambda each: abs(_time_of(each) - _time_of(choice)), default=None)


def _at_instant(decisions: list[Decision], t: int) -> list[Decision]:
    return decisions[bisect_left(decisions, t, key=_time_of) : bisect_right(decisions, t, key=_time_of)]


def _time_of(decision: Decision) -> int:
    return NEVER if decision.t is None else decision.t
