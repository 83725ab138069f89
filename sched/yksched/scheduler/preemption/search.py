"""One search for victims in other queues. Upstream: Preemptor.TryPreemption.

A search changes nothing. It makes a plan for each node that it may use: the pods that must leave so that the ask fits
there. Then it chooses the node with the cheapest plan, and the victims.
"""

from collections.abc import Iterable
from enum import StrEnum, auto
from operator import attrgetter
from typing import Final

from yksched.resources import Resource, add_to, fits, outweighs, total, within_signed
from yksched.scheduler.predicates import Veto, predicate_veto
from yksched.scheduler.preemption.candidates import Candidates, Guarantees, WorkingCopy
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import MINUTE, SECOND

STALE_AFTER: Final = 120 * MINUTE + 2 * SECOND  # A reservation is stale once its ask is older than this.

# Each victim costs 1, so any of these outweighs the number of victims.
_ORIGINATOR_COST: Final = 2**33
_NOT_PREEMPTIBLE_COST: Final = 2**34
_NO_CANDIDATES_COST: Final = 2**35

_name_of: Final = attrgetter("name")

Cost = tuple[int, int]  # The number of victims with any penalties added, and then without.


class Obstacle(StrEnum):
    """Why preemption does not help an ask."""

    # No attempt is made.
    NOT_TRIED = auto()  # The ask does not get as far, for example because it has a required node.
    SWITCHED_OFF = auto()  # By the config.
    NEVER_PREEMPTS = auto()  # The pod itself is not allowed to preempt.
    ALREADY_PREEMPTED = auto()
    DELAY_NOT_OVER = auto()
    # The search fails.
    NO_GUARANTEE = auto()  # No queue in the ask's lineage has one.
    ABOVE_GUARANTEE = auto()  # The ask would take its queue above the guarantee.
    NO_USABLE_NODE = auto()  # Each node is too small, cordoned, reserved, or refused by the predicates.
    NO_CANDIDATES = auto()
    NO_NODE_CAN_BE_CLEARED = auto()  # No usable node has a plan.
    VICTIMS_EXCEED_GUARANTEE = auto()  # With what the victims hold, the ask's queue would be above its guarantee.
    VICTIMS_FALL_SHORT = auto()  # Together, the victims hold less than the request.


class Search:
    """One ask's search. It is `for_quota` if the ask is above its leaf's headroom, and otherwise no node had room."""

    def __init__(self, scheduler: Scheduler, ask: Ask, *, for_quota: bool) -> None:
        self.scheduler = scheduler
        self.ask = ask
        self.for_quota = for_quota
        self.request = ask.request
        self.guarantees = Guarantees(ask.app.queue)
        self._candidates: Candidates | None = None
        self._sizes = scheduler.nodes.sizes_for(ask.template.shape)

        # What `run` finds.
        self.obstacle: Obstacle | None = None
        self.stale: list[Ask] = []  # The holders of the reservations that the attempt drops, even if it fails.
        self.next_stale_at = NEVER  # When another reservation becomes one of those.
        self.node: Node | None = None
        self.listed: list[Ask] = []  # The pods that the victims are chosen from.
        self.victims: list[Ask] = []

    @property
    def candidates(self) -> Candidates:
        if self._candidates is None:
            self._candidates = Candidates(self.ask, WorkingCopy(self.guarantees))
        return self._candidates

    def run(self) -> Obstacle | None:
        """Search, and fill in the results. Returns the obstacle, or None if it has found victims."""
        self.obstacle = self._search()
        return self.obstacle

    def _search(self) -> Obstacle | None:
        obstacle = self._check_entitlement()
        if obstacle:
            return obstacle
        self._find_stale_reservations()
        usable = self._usable_nodes()
        if not usable:
            return Obstacle.NO_USABLE_NODE
        if not self.candidates.any_leaf_gives():
            return Obstacle.NO_CANDIDATES
        plan = self._cheapest_plan(usable)
        if plan is None:
            return Obstacle.NO_NODE_CAN_BE_CLEARED
        extras = self._extra_victims(plan)
        if extras is None:
            return Obstacle.VICTIMS_EXCEED_GUARANTEE
        return self._choose_victims(plan + extras)

    def may_displace(self, holder: Ask) -> bool:
        """Whether the attempt drops the reservation of this ask, once that is stale."""
        if holder.template.priority >= self.ask.template.priority:
            return False
        return may_be_displaced(holder) and holder.reserved != self.ask.reserved

    def unusable(self, node: Node) -> Veto | None:
        """What keeps the search off a node, or None if it may use the node.

        Another ask's reservation does, whatever its priority, until it is stale: Quirk.RESERVATION_SHIELDS_NODE.
        """
        if node.size not in self._sizes:
            return Veto.TOO_SMALL
        if node.cordoned:
            return Veto.CORDONED
        holders = node.reservations
        if holders and self.ask.name not in holders and next(iter(holders.values())) not in self.stale:
            return Veto.RESERVED
        return predicate_veto(node, self.ask.template)

    def _check_entitlement(self) -> Obstacle | None:
        """The ask must be within a guarantee, now or with all candidates gone.

        Upstream: Preemptor.checkPreemptionQueueGuarantees.
        """
        usage = WorkingCopy(self.guarantees)
        credit = usage.own_credit()
        if credit is None:
            return Obstacle.NO_GUARANTEE
        judged_whole = self.scheduler.rules.credit_is_judged_whole
        if not judged_whole and within_signed(self.request, credit):
            return None
        usage.give(self.ask)
        if not self.ask.app.queue.guarantee:  # With a guarantee of its own, other leaves do not count in its credit.
            for pod in self.candidates.everywhere():
                usage.take(pod)
        if usage.overdrawn(self.request):
            return Obstacle.ABOVE_GUARANTEE
        if judged_whole and not self.candidates.exist():
            return Obstacle.NO_CANDIDATES
        return None

    def _find_stale_reservations(self) -> None:
        """Fill in `stale` and `next_stale_at`. Upstream: Preemptor.initWorkingState."""
        for holder in filter(self.may_displace, self.scheduler.reservations.values()):
            if stale_at(holder) <= self.scheduler.now:
                self.stale.append(holder)
            else:
                self.next_stale_at = min(self.next_stale_at, stale_at(holder))

    def _usable_nodes(self) -> list[Node]:
        return [node for node in self.scheduler.nodes.by_name.values() if not self.unusable(node)]

    def _cheapest_plan(self, usable: list[Node]) -> list[Ask] | None:
        """Set `node`, and return its plan. None if no node has a plan. Upstream: Preemptor.tryNodes.

        The plan is empty if the node has room already, and the ask only lacks headroom.
        """
        best_cost: Cost | None = None
        best_plan = None
        for node in sorted(usable, key=_name_of):
            has_room = fits(self.request, node.free)
            if has_room and not self.for_quota:
                continue
            if not has_room and self._is_ruled_out(node, best_cost):
                continue
            candidates = self.candidates.among(node.pods.values())
            plan = [] if has_room else self._plan_for(node, candidates)
            if plan is None:
                continue
            cost = _cost_of(plan, candidates)
            if best_cost is None or cost < best_cost:
                best_cost, best_plan, self.node = cost, plan, node
                if self._cannot_be_beaten(cost):
                    break
        return best_plan

    def _is_ruled_out(self, node: Node, best_cost: Cost | None) -> bool:
        """Upstream plans every node, whatever it has found so far."""
        return False

    def _cannot_be_beaten(self, cost: Cost) -> bool:
        return False

    def _plan_for(self, node: Node, candidates: list[Ask]) -> list[Ask] | None:
        """The candidates that must leave, or None if they cannot make room. Upstream: calculateVictimsByNode."""
        request = self.request
        usage, room = WorkingCopy(self.guarantees), dict(node.free)
        plan = []
        for pod in self._helpful_first(node, candidates):
            if usage.takeable(pod.app.queue, request):
                usage.take(pod)
                add_to(room, pod.request)
                plan.append(pod)
                if fits(request, room):
                    return plan
        return None

    def _helpful_first(self, node: Node, candidates: list[Ask]) -> list[Ask]:
        """The candidates that free something which the ask lacks, and then the others.

        The list ends before the first pod that the asker's guarantee has no room for.
        """
        request = self.request
        usage, room = WorkingCopy(self.guarantees), dict(node.free)
        helpful, set_aside = [], []
        for pod in candidates:
            if not usage.takeable(pod.app.queue, request):
                continue
            usage.take(pod)
            if not usage.absorbs(pod):
                break
            if _frees_what_is_lacking(pod, request, room):
                usage.give(pod)
                add_to(room, pod.request)
                helpful.append(pod)
            else:
                usage.undo_take(pod)
                set_aside.append(pod)
        return helpful + set_aside

    def _all_candidates(self) -> Iterable[Ask]:
        return self.candidates.everywhere()

    def _extra_victims(self, plan: list[Ask]) -> list[Ask] | None:
        """Further pods, on any node, that the asker's guarantee has room for. Upstream: calculateAdditionalVictims.

        None if the asker would end up above its guarantee.
        """
        usage, extras = WorkingCopy(self.guarantees), []
        for pod in plan:
            usage.take(pod)
        for pod in self._all_candidates():
            if pod in plan or not usage.takeable(pod.app.queue, self.request):
                continue
            usage.take(pod)
            if not usage.absorbs(pod):
                usage.undo_take(pod)
                break
            credit_before = dict(usage.own_credit() or {})
            usage.give(pod)
            if (usage.own_credit() or {}) != credit_before:
                extras.append(pod)
            else:
                usage.undo_give(pod)
                usage.undo_take(pod)
        is_checked = extras or self.scheduler.rules.credit_is_judged_whole
        if is_checked and usage.overdrawn(self.request):
            return None
        return extras

    def _choose_victims(self, listed: list[Ask]) -> Obstacle | None:
        """Set `victims` to those of the listed pods that are needed. Returns the obstacle, if there is one.

        The victims alone must cover the request, whatever is free on their node: Quirk.FREE_SPACE_IS_IGNORED.
        """
        assert self.node is not None
        if not listed:
            return Obstacle.NO_CANDIDATES
        has_room = fits(self.request, self.node.free)
        self.listed = listed if has_room else [pod for pod in listed if pod.node == self.node.name]
        falls_short = outweighs(self.request, total(pod.request for pod in self.listed))
        if falls_short:
            return Obstacle.VICTIMS_FALL_SHORT
        self.victims = _until_enough(self.request, self.listed)
        return None


def may_be_displaced(holder: Ask) -> bool:
    """Whether an ask of a higher priority drops this one's reservation, once that is stale."""
    if holder.template.required_node or holder.has_preempted:
        return False
    return not holder.app.queue.rules.old_reservation_is_never_displaced


def stale_at(holder: Ask) -> int:
    return holder.created + STALE_AFTER + 1


def _cost_of(plan: list[Ask], candidates: list[Ask]) -> Cost:
    """The node with the lowest cost is chosen. Upstream: predicateCheckResult.getSolutionScore.

    It looks at the node's first candidates, which need not be the plan's pods: Quirk.COST_COUNTS_OTHER_PODS.
    """
    if not candidates:
        return _NO_CANDIDATES_COST, len(plan)
    cost = len(plan)
    first = [pod.template for pod in candidates[: len(plan)]]
    if any(pod.originator for pod in first):
        cost += _ORIGINATOR_COST
    if not all(pod.preemptible for pod in first):
        cost += _NOT_PREEMPTIBLE_COST
    return cost, len(plan)


def _frees_what_is_lacking(pod: Ask, request: Resource, room: Resource) -> bool:
    return any(amount > 0 and room.get(name, 0) < request.get(name, 0) for name, amount in pod.request.items())


def _until_enough(request: Resource, listed: list[Ask]) -> list[Ask]:
    """The first pods, until they hold enough. More than is needed of one type is enough: Quirk.TOO_FEW_VICTIMS."""
    got: Resource = {}
    victims = []
    for pod in listed:
        if outweighs(request, got):
            victims.append(pod)
        add_to(got, pod.request)
    return victims
