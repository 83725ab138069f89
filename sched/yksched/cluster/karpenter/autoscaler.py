"""Karpenter as an autoscaler: it launches the nodes of its plans, drains those that are to go, and says why."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from attrs import evolve

from yksched.cluster.autoscaler import Autoscaler, Idleness, PodOutlook, PoolNode, Stay, keeps_its_node
from yksched.cluster.karpenter.consolidation import Choice, judge
from yksched.cluster.karpenter.disruption import SECOND_LOOK, SHORTEST_DRAIN, Disruptor
from yksched.cluster.karpenter.packing import NewNode, Place, Plan
from yksched.cluster.karpenter.provisioning import Provisioner
from yksched.cluster.karpenter.reasons import Method, Obstacle, Removal
from yksched.cluster.karpenter.room import DISRUPTED
from yksched.cluster.karpenter.state import NOMINATION, Claim, NodePool, State
from yksched.decisions import Decision, Op
from yksched.scenario.events import ResizePool
from yksched.scenario.nodes import NodeGroup
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import SECOND

if TYPE_CHECKING:
    from yksched.cluster.workload import Workload


class Karpenter(Autoscaler):
    def __init__(self, groups: Iterable[NodeGroup], scheduler: Scheduler) -> None:
        pools = [NodePool(group) for group in groups]
        super().__init__(pools, scheduler, SECOND)
        self.state = State(pools, scheduler)
        self._provisioner = Provisioner(self.state)
        self._disruptor = Disruptor(self.state)
        for pool in pools:
            for name in pool.members:
                self.state.add_claim(pool, name, None)
                self.state.note_ready(name)

    def take_turn(self, workload: Workload) -> None:
        if plan := self._provisioner.plan_if_due():
            for node in plan.new_nodes:
                self._launch(workload, node, ())
        self._disruptor.take_turn(lambda choice, removal: self._begin_removal(workload, choice, removal))
        drained_at = min([self._drain(workload, claim) for claim in list(self.state.tainted.values())], default=NEVER)
        self.deadline = min(drained_at, self._provisioner.end_turn(), self._disruptor.deadline())

    def _launch(self, workload: Workload, node: NewNode, replaces: tuple[str, ...]) -> str:
        name = self.request_node(workload, node.pool, node.type, node.first_pod)
        self.state.add_claim(node.pool, name, node.launch(replaces))
        return name

    def _begin_removal(self, workload: Workload, choice: Choice, removal: Removal) -> None:
        state, now = self.state, self.scheduler.now
        for name in state.claims.keys() & choice.nominated:
            state.claims[name].nominated_until = now + NOMINATION
        replacement = self._launch(workload, choice.replacement, removal.nodes) if choice.replacement else None
        removal = evolve(removal, tainted_at=now, replacement=replacement)
        why = "empty" if removal.method is Method.EMPTY else "underutilized"
        for claim in choice.claims:
            state.taint(claim, removal)
            self._provisioner.add_trigger()
            self.scheduler.decisions.append(Decision(now, Op.TAINT, node=claim.name, why=why))

    def _drain(self, workload: Workload, claim: Claim) -> int:
        """Evict a tainted node's pods once its replacement is ready, and remove it once they have gone.

        Returns when it may go, if it only waits for the time. A pod that tolerates the taint goes with the node.
        """
        now = self.scheduler.now
        if claim.removal and claim.removal.replacement in self.booting:
            return NEVER
        claim.draining_since = min(claim.draining_since, now)
        for name, ask in sorted(claim.pods.items()):
            if is_drained(ask) and name not in claim.protected:
                workload.evict(ask)
        if now < claim.draining_since + SHORTEST_DRAIN:
            return claim.draining_since + SHORTEST_DRAIN
        if not any(map(is_drained, self.scheduler.nodes.by_name[claim.name].pods.values())):
            self.remove_node(workload, claim.name)
        return NEVER

    # What it is told

    def note_mark(self, ask: Ask) -> None:
        self.state.start_waiting(ask)
        self._provisioner.add_trigger()

    def note_start(self, ask: Ask, *, is_evictable: bool) -> None:
        if ask.marked:
            self._stop_waiting(ask)
        self.state.note_start(ask, is_protected=not is_evictable)

    def note_leaving(self, ask: Ask) -> None:
        self.state.note_leaving(ask)

    def note_end(self, ask: Ask, *, is_deleted: bool) -> None:
        if ask.marked:
            self._stop_waiting(ask)
        self.state.note_leaving(ask)
        if is_deleted:
            self.state.notice_change()

    def _stop_waiting(self, ask: Ask) -> None:
        marked_at = self.state.stop_waiting(ask)
        if marked_at is not None:
            self._provisioner.remove_trigger(marked_at)

    def join(self, workload: Workload, name: str) -> None:
        super().join(workload, name)
        self.state.note_ready(name)

    def forget_node(self, name: str) -> None:
        super().forget_node(name)
        claim = self.state.tainted.get(name)
        if claim and claim.removal:
            self._provisioner.remove_trigger(claim.removal.tainted_at or 0)
        self.state.forget_node(name)

    def resize_pool(self, change: ResizePool) -> None:
        super().resize_pool(change)
        self.state.notice_change()

    # Explanations

    def explain_pods(self) -> dict[str, PodOutlook]:
        plan = Plan(self.state, NEVER)
        at_place = self._outlooks_at(plan)
        outlooks: dict[str, PodOutlook] = {}
        for place, pods in plan.placements():
            if place is None:
                outlook = PodOutlook(pool=next((pool for pool in self.pools if pool.suits(pods[0].template)), None))
            else:
                outlook = at_place[place]
            outlooks |= dict.fromkeys((ask.name for ask in pods), outlook)
        return outlooks

    def _outlooks_at(self, plan: Plan) -> dict[Place, PodOutlook]:
        outlooks: dict[Place, PodOutlook] = {}
        for name, place in plan.old_nodes.items():
            if claim := self.state.booting.get(name):
                outlooks[place] = PodOutlook(name, claim.pool, self.requests[name].ready_at, True, claim.type.name)
            else:
                outlooks[place] = PodOutlook(name)
        requested_at = max(self._provisioner.next_plan(), (self.scheduler.now // SECOND + 1) * SECOND)
        planned: Counter[NodePool] = Counter()
        for node in plan.new_nodes:
            name, ready_at = node.pool.next_name(planned[node.pool]), requested_at + node.pool.bounds.boot
            outlooks[node] = PodOutlook(name, node.pool, ready_at, type=node.type.name)
            planned[node.pool] += 1
        return outlooks

    def explain_node(self, name: str) -> PoolNode | None:
        claim = self.state.claims.get(name)
        if claim is None:
            return None
        stay, until = self._stay_of(claim)
        chosen = self._disruptor.chosen if stay is Stay.SECOND_LOOK else None
        placements = Plan(self.state, NEVER).placements() if stay is Stay.EXPECTED_PODS else iter(())
        found = PoolNode(
            node=name,
            pool=claim.pool.spec.name,
            idle=claim.pool.bounds.idle,
            booting=name in self.booting,
            request=self.requests.get(name),
            stay=stay,
            pods=tuple(sorted(claim.protected if stay is Stay.PROTECTED_PODS else claim.pods)),
            expected_pods=tuple(ask.name for place, pods in placements if place and place.name == name for ask in pods),
            type=claim.type.name,
            price=claim.type.price,
            until=until,
            budget=claim.pool.budget(empty=not claim.pods) if stay is Stay.BUDGET else None,
            launch=claim.launch,
            removal=claim.removal or chosen,
        )
        if stay is Stay.EXPECTED_PODS and not found.expected_pods:
            return evolve(found, stay=Stay.NOMINATED)
        if stay not in (Stay.ITS_TURN, Stay.BUDGET) or not claim.pods:
            return found
        verdict = judge(self.state, [claim], explains=True)
        if isinstance(verdict, Obstacle):
            return evolve(found, stay=Stay.NO_SAVING, obstacle=verdict, budget=None)
        rests_until = self._disruptor.rests_until() if stay is Stay.ITS_TURN else None
        return found if rests_until is None else evolve(found, stay=Stay.RESTING, until=rests_until)

    def idleness(self, name: str) -> Idleness | None:
        claim = self.state.claims.get(name)
        if claim is None or name in self.booting:
            return None
        found = self._stay_of(claim)
        return found if claim.removal or found.stay is Stay.SECOND_LOOK or not claim.pods else None

    def is_going(self, name: str) -> bool:
        return name in self.state.tainted

    def _stay_of(self, claim: Claim) -> Idleness:
        """As far as that can be told without a plan."""
        now, pool, chosen = self.scheduler.now, claim.pool, self._disruptor.chosen
        if claim.name in self.booting:
            return Idleness(Stay.BOOTING)
        if claim.removal and claim.removal.replacement in self.booting:
            return Idleness(Stay.REPLACEMENT, self.requests[claim.removal.replacement or ""].ready_at)
        if claim.removal:
            return Idleness(Stay.DRAINING)
        if not pool.bounds.lets_nodes_go:
            return Idleness(Stay.FOR_EVER)
        if claim.pods and not pool.bounds.consolidate:
            return Idleness(Stay.PODS)
        if claim.protected:
            return Idleness(Stay.PROTECTED_PODS)
        if claim.is_expected:
            return Idleness(Stay.EXPECTED_PODS)
        if now < claim.may_go_at():
            stay = Stay.NOT_QUIET if claim.quiet_at >= claim.nominated_until else Stay.NOMINATED
            return Idleness(stay, claim.may_go_at())
        if chosen and claim.name in chosen.nodes:
            return Idleness(Stay.SECOND_LOOK, chosen.chosen_at + SECOND_LOOK)
        going = pool.tainted + sum(self.pool_of.get(name) is pool for name in (chosen.nodes if chosen else ()))
        return Idleness(Stay.BUDGET if going >= pool.budget(empty=not claim.pods) else Stay.ITS_TURN)


def is_drained(ask: Ask) -> bool:
    return keeps_its_node(ask) and ask.template.shape.constraints.untolerated((DISRUPTED,)) is not None
