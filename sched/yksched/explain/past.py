"""Why something happened earlier in a run. A decision does not record that, so its step is replayed on a copy."""

from bisect import bisect_left, bisect_right
from contextlib import closing

from attrs import evolve, frozen

from yksched.decisions import Decision, Op, Why
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import Goal, TimeMachine
from yksched.explain.cycles import AppRank, AskVisit, CycleStory, QueueRank, Victim, VictimSearch, record_step
from yksched.explain.findings import Drain, Ended, Running
from yksched.explain.preemption import Preemption
from yksched.resources import Resource, total
from yksched.rules.quirks import Quirk
from yksched.scheduler.cycle import Pass
from yksched.scheduler.preemption.search import Obstacle
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.scheduler import Enforcement


@frozen(kw_only=True)
class Choice:
    """Why a cycle placed a pod, or reserved a node for it."""

    cycle: int
    during: Pass
    binpacking: bool
    queue: str
    app: str
    queue_order: tuple[QueueRank, ...]  # The siblings at each level of its queue's path.
    app_order: tuple[AppRank, ...]
    failed_before: int  # Other asks that the cycle tried first.
    visit: AskVisit | None  # None for a swap.


@frozen(kw_only=True)
class Eviction:
    """Why a pod was preempted: `by` another pod, or in the `enforcement` of a queue's maximum."""

    at: int
    by: str | None = None
    by_queue: str | None = None
    by_request: Resource | None = None
    search: VictimSearch | None = None
    victim: Victim | None = None
    enforcement: Enforcement | None = None
    originators_last: bool = False  # Quirk.QUOTA_SPARES_ORIGINATORS.
    by_policy: bool = False  # A user's policy ordered the candidates.
    is_reproduced: bool = True  # If not, the replay decided otherwise, and only `at` and `by` are known.


def before_decision(time_machine: TimeMachine, index: int) -> Simulation:
    """A copy of the run just before the step that made this decision, with the clock at that step. Close it."""
    simulation = time_machine.fork(time_machine.just_before(index))
    simulation.wind_clock()
    return simulation


def explain_cycle(time_machine: TimeMachine, number: int) -> CycleStory:
    """What the cycle with this number visited. Even a cycle that was skipped as idle is really run."""
    with closing(time_machine.fork(Goal("cycle", number - 1))) as simulation:
        story = record_step(simulation)
        while simulation.cycle < number and not simulation.finished:  # Actions can come before the cycle.
            story = record_step(simulation)
        if simulation.tick > time_machine.furthest_tick:
            return story
        first = bisect_left(time_machine.ticks, simulation.tick)
        made = time_machine.decisions[first : bisect_right(time_machine.ticks, simulation.tick)]
        return evolve(story, is_faithful=made == list(story.decisions))


class Replay:
    """The step that made one decision, taken again while a recorder watches. Close it when done.

    It starts with empty caches. So it decides otherwise if a cache was wrong, or if a user's policy is not repeatable.
    What it saw is then no explanation of the decision.
    """

    def __init__(self, time_machine: TimeMachine, index: int) -> None:
        self.decision = time_machine.decisions[index]
        self.simulation = before_decision(time_machine, index)
        self.story = record_step(self.simulation)
        self.is_faithful = self.decision in self.story.decisions

    def close(self) -> None:
        self.simulation.close()

    def choice(self) -> Choice | None:
        """Why the cycle chose the decision's pod and node. None if that is not known, or it came from an action."""
        story, pod = self.story, self.decision.pod
        if not self.is_faithful or not story.leaves or not story.leaves[-1].apps or not _is_of_a_cycle(self.decision):
            return None
        # A cycle ends with its choice, so the chosen leaf and app are the last that it visited.
        leaf = story.leaves[-1]
        app = leaf.apps[-1]
        return Choice(
            cycle=story.cycle,
            during=leaf.during,
            binpacking=story.binpacking,
            queue=leaf.path,
            app=app.app,
            queue_order=tuple(rank for rank in story.queue_order if _has_parent_above(rank.path, leaf.path)),
            app_order=leaf.order,
            failed_before=len({visit.pod for visit in story.ask_visits()} - {pod}),
            visit=next((visit for visit in app.asks if visit.pod == pod), None),
        )

    def eviction(self) -> Eviction:
        """Why the pod of a `preempt` decision was a victim."""
        decision, simulation = self.decision, self.simulation
        at = decision.t or 0
        if not self.is_faithful:
            return Eviction(at=at, by=decision.by, is_reproduced=False)
        by_policy = simulation.scheduler.own_order.victim_key is not None
        if decision.by is None:
            enforcement = next((each for each in simulation.enforced if decision.pod in each.victims), None)
            originators_last = simulation.scheduler.rules.quota_spares_originators
            return Eviction(at=at, enforcement=enforcement, originators_last=originators_last, by_policy=by_policy)
        for leaf in self.story.leaves:
            for visit in leaf.ask_visits():
                if visit.pod == decision.by and visit.search and visit.search.victims:
                    return Eviction(
                        at=at,
                        by=decision.by,
                        by_queue=leaf.path,
                        by_request=visit.request,
                        search=visit.search,
                        victim=next(each for each in visit.search.victims if each.pod == decision.pod),
                        by_policy=by_policy,
                    )
        raise AssertionError(f"{decision.by} did not preempt in cycle {self.story.cycle}")


class PodPast:
    """How one pod started, whom it preempted and how it ended, up to the moment that `simulation` has reached."""

    def __init__(self, time_machine: TimeMachine, simulation: Simulation, name: str) -> None:
        self._time_machine = time_machine
        self._workload = simulation.workload
        self._name = name
        self._decisions = {
            index: decision
            for index, decision in enumerate(time_machine.decisions[: simulation.decision_count])
            if name in (decision.pod, decision.by, decision.placeholder)
        }
        # For each kind of decision about the pod itself, the index of the last.
        self._last = {decision.op: index for index, decision in self._decisions.items() if decision.pod == name}

    def running(self, ask: Ask) -> Running:
        assert ask.node is not None
        index = self._last[Op.ALLOCATE]
        start, expiry = self._decisions[index], self._last_decision(Op.EXPIRE)
        finding = Running(
            node=ask.node,
            since=start.t or 0,
            leaving=self._workload.deleted.get(ask.name) or ask.leaving,
            cause=expiry.cause if expiry else None,
            eviction=self._eviction(),
            drain=self._drain(),
        )
        # After a swap, a pod starts when its placeholder has left. Its node was chosen at the swap.
        chosen_at = index if _is_of_a_cycle(start) else self._last.get(Op.REPLACE, index)
        if not _is_of_a_cycle(self._decisions[chosen_at]):
            return finding
        with closing(Replay(self._time_machine, chosen_at)) as replay:
            placeholder = replay.decision.placeholder
            return evolve(finding, placeholder=placeholder, choice=replay.choice(), is_reproduced=replay.is_faithful)

    def ending(self) -> Ended | None:
        """None if no decision says that the pod has ended."""
        expiry = self._last_decision(Op.EXPIRE)
        end = self._last_decision(Op.RELEASE) or expiry
        if end is None:
            return None
        finding = Ended(why=end.why or Why.EXPIRED, at=end.t, node=end.node, eviction=self._eviction())
        if finding.why == Why.EVICTED:
            return evolve(finding, eviction=None, drain=self._drain())
        if expiry and finding.why == Why.EXPIRED:
            return evolve(finding, cause=expiry.cause)
        successors = (each.pod for each in self._decisions.values() if each.placeholder == self._name)
        return evolve(finding, successor=next(successors, None))

    def own_preemption(self) -> Preemption | None:
        """The victims that the pod took. None if it did so before an imported run began."""
        index = next((index for index, each in self._decisions.items() if each.by == self._name), None)
        if index is None:
            return None
        eviction = self._eviction_at(index)
        search = eviction.search
        if search is None:
            return Preemption(obstacle=Obstacle.ALREADY_PREEMPTED, at=eviction.at)
        return Preemption(
            obstacle=Obstacle.ALREADY_PREEMPTED,
            at=eviction.at,
            node=search.node,
            victims=tuple(victim.pod for victim in search.victims),
            victims_leaving=sum(victim.pod in self._workload.pods for victim in search.victims),
            freed=total(victim.request for victim in search.victims),
            quirks=tuple(quirk for quirk in search.quirks if quirk is Quirk.TOO_FEW_VICTIMS),
        )

    def _eviction(self) -> Eviction | None:
        return self._eviction_at(self._last[Op.PREEMPT]) if Op.PREEMPT in self._last else None

    def _drain(self) -> Drain | None:
        if Op.EVICT not in self._last:
            return None
        with closing(Replay(self._time_machine, self._last[Op.EVICT])) as replay:
            node = replay.simulation.workload.autoscaler.explain_node(replay.decision.node or "")
            return Drain(replay.decision.t or 0, node.removal if node else None)

    def _eviction_at(self, index: int) -> Eviction:
        with closing(Replay(self._time_machine, index)) as replay:
            return replay.eviction()

    def _last_decision(self, op: Op) -> Decision | None:
        return self._decisions[self._last[op]] if op in self._last else None


def _is_of_a_cycle(decision: Decision) -> bool:
    """Only a cycle's decisions have tried counts. The others come from actions."""
    return decision.apps_tried is not None


def _has_parent_above(path: str, leaf: str) -> bool:
    """True for the leaf, the queues above it, and their siblings."""
    parent = path.rpartition(".")[0]
    return leaf.startswith(f"{parent}.")
