"""What the decisions so far say of one pod: how it started, whom it preempted, and how it ended.

`explain_pod` uses this for a pod that runs, has preempted or has ended.
A decision does not record why it was made. To find that out, its step is run again on a copy of the run.
`replay_decision` does that, and its `story` has all that the cycle looked at.
In a decision, `by` is the pod for which a victim is preempted, and `placeholder` is the one that `pod` replaces.
"""

from attrs import evolve

from yksched.cluster.shim.workload import ShimWorkload
from yksched.decisions import Decision, Op, Why
from yksched.engine.history import History
from yksched.engine.simulation import Simulation
from yksched.explain.findings import Ended, Running
from yksched.explain.past import choice_in, eviction_in, replay_decision, successful_search_in
from yksched.explain.preemption.status import Preemption
from yksched.explain.visits import Eviction
from yksched.resources import total
from yksched.rules import Quirk
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.state.asks import Ask


class PodPast:
    """The decisions that name one pod, up to the moment that `simulation` has reached."""

    def __init__(self, history: History, simulation: Simulation, name: str) -> None:
        self._history = history
        self._simulation = simulation
        self._name = name
        self._decisions: dict[int, Decision] = {}  # By their index in the history.
        for index, decision in enumerate(history.decisions[: simulation.decision_count]):
            if name in (decision.pod, decision.by, decision.placeholder):
                self._decisions[index] = decision

    def running(self, ask: Ask) -> Running:
        """The finding for a pod that has started."""
        index = self._index_of_last(Op.ALLOCATE)
        assert index is not None and ask.node is not None
        finding = Running(
            node=ask.node, since=self._decisions[index].t or 0, leaving=ask.leaving, eviction=self._eviction()
        )
        workload = self._simulation.workload
        # An orphan is a pod that is leaving because its owner was deleted.
        if isinstance(workload, ShimWorkload) and ask.name in workload.orphans:
            finding = evolve(finding, leaving=Why.OWNER_DELETED)
        if expiry := self._last(Op.EXPIRE):
            finding = evolve(finding, cause=expiry.cause)
        swap_index = self._index_of_last(Op.REPLACE)
        if not _made_by_a_cycle(self._decisions[index]) and swap_index is not None:
            index = swap_index  # The node was chosen at the swap. The pod started when its placeholder had left.
        decision = self._decisions[index]
        if not _made_by_a_cycle(decision):
            return finding
        choice = choice_in(replay_decision(self._history, index).story, decision)
        return evolve(finding, placeholder=decision.placeholder, choice=choice)

    def ending(self) -> Ended | None:
        """The finding for a pod that has ended. None if no decision says that it has."""
        expiry = self._last(Op.EXPIRE)
        end = self._last(Op.RELEASE) or expiry
        if end is None:
            return None
        finding = Ended(why=end.why or Why.EXPIRED, at=end.t, node=end.node, eviction=self._eviction())
        if expiry and finding.why == Why.EXPIRED:
            return evolve(finding, cause=expiry.cause)
        successors = (each.pod for each in self._decisions.values() if each.placeholder == self._name)
        return evolve(finding, successor=next(successors, None))

    def own_preemption(self) -> Preemption | None:
        """The victims that this pod took. A pod preempts only once. None if it did so before an imported run began."""
        index = next((index for index, each in self._decisions.items() if each.by == self._name), None)
        if index is None:
            return None
        search = successful_search_in(replay_decision(self._history, index).story, self._name).search
        return Preemption(
            obstacle=Obstacle.ALREADY_PREEMPTED,
            at=self._decisions[index].t,
            node=search.node,
            victims=tuple(victim.pod for victim in search.victims),
            victims_leaving=sum(victim.pod in self._simulation.workload.pods for victim in search.victims),
            freed=total(victim.request for victim in search.victims),
            quirks=tuple(quirk for quirk in search.quirks if quirk is Quirk.TOO_FEW_VICTIMS),
        )

    def _eviction(self) -> Eviction | None:
        """Why this pod was preempted. None if it was not."""
        index = self._index_of_last(Op.PREEMPT)
        if index is None:
            return None
        return eviction_in(replay_decision(self._history, index), self._decisions[index])

    def _index_of_last(self, op: Op) -> int | None:
        for index, decision in reversed(self._decisions.items()):
            if decision.op is op and decision.pod == self._name:
                return index
        return None

    def _last(self, op: Op) -> Decision | None:
        index = self._index_of_last(op)
        if index is None:
            return None
        return self._decisions[index]


def _made_by_a_cycle(decision: Decision) -> bool:
    """Only a cycle's decisions have tried counts. The others come from actions."""
    return decision.apps_tried is not None
