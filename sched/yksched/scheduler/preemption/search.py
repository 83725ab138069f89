"""One search for victims in other queues. It changes nothing, and keeps its steps for whoever asks why."""

from enum import StrEnum, auto
from functools import cached_property

from yksched.resources import Resource, add_to, fits, outweighs, total, within_signed
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.preemption.candidates import Candidates
from yksched.scheduler.preemption.credit import Guarantees, WorkingCopy
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node, Veto
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import MINUTE, SECOND

STALE_AFTER = 120 * MINUTE + 2 * SECOND


class Obstacle(StrEnum):
    """Why preemption does not help an ask."""

    # No attempt is made.
    NOT_TRIED = auto()
    SWITCHED_OFF = auto()
    NEVER_PREEMPTS = auto()
    ALREADY_PREEMPTED = auto()
    DELAY_NOT_OVER = auto()
    # The search fails.
    NO_GUARANTEE = auto()
    ABOVE_GUARANTEE = auto()
    NO_USABLE_NODE = auto()
    NO_CANDIDATES = auto()
    NO_NODE_CAN_BE_CLEARED = auto()
    VICTIMS_EXCEED_GUARANTEE = auto()
    VICTIMS_FALL_SHORT = auto()


class Search:
    """For quota, the ask is above its leaf's headroom; otherwise it is for space, and no node has room."""

    def __init__(self, scheduler: Scheduler, ask: Ask, *, for_quota: bool) -> None:
        self.scheduler = scheduler
        self.ask = ask
        self.for_quota = for_quota
        self.request = ask.request
        self._prune = scheduler.shortcuts.prune_searches
        self._sizes = scheduler.nodes.sizes_for(ask.template.shape)
        self.guarantees = Guarantees(ask.app.queue)
        self.stale: list[Ask] = []  # Reservations that the attempt drops, even if it fails.
        self.node: Node | None = None
        self.listed: list[Ask] = []
        self.victims: list[Ask] = []

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates(self.ask, WorkingCopy(self.guarantees))

    def run(self) -> Obstacle | None:
        if obstacle := self._entitlement():
            return obstacle
        self.stale = self._stale_reservations()
        usable = self._usable_nodes()
        if not usable:
            return Obstacle.NO_USABLE_NODE
        if not self.candidates.highest_priority:
            return Obstacle.NO_CANDIDATES
        plan = self._cheapest_plan(usable)
        if plan is None:
            return Obstacle.NO_NODE_CAN_BE_CLEARED
        extras = [] if self._prune and self._settles_it(plan) else self._extras(plan)
        return Obstacle.VICTIMS_EXCEED_GUARANTEE if extras is None else self._final_cut(plan + extras)

    def _entitlement(self) -> Obstacle | None:
        books = WorkingCopy(self.guarantees)
        credit = books.own_credit()
        if credit is None:
            return Obstacle.NO_GUARANTEE
        if within_signed(self.request, credit):
            return None
        if self.ask.app.queue.guarantee:  # Then no pod of another leaf counts towards its credit.
            return Obstacle.ABOVE_GUARANTEE
        books.give(self.ask)
        for pod in self.candidates.everywhere():
            books.take(pod)
        return Obstacle.ABOVE_GUARANTEE if books.overdrawn(self.request) else None

    def _stale_reservations(self) -> list[Ask]:
        cutoff = self.scheduler.now - STALE_AFTER
        holders = self.scheduler.reservations.values() if self.scheduler.oldest_reserving < cutoff else ()
        return [holder for holder in holders if holder.created < cutoff and self.may_displace(holder)]

    def may_displace(self, holder: Ask) -> bool:
        """Once the holder of that reservation is old enough."""
        protected = holder.template.required_node or holder.has_preempted or holder.reserved == self.ask.reserved
        return holder.template.priority < self.ask.template.priority and not protected

    def _usable_nodes(self) -> list[Node]:
        nodes = self.scheduler.nodes.by_name.values() if self._sizes else ()
        return [node for node in nodes if not self.unusable(node)]

    @quirk(Quirk.RESERVATION_SHIELDS_NODE)
    def unusable(self, node: Node) -> Veto | None:
        ask = self.ask
        if node.size not in self._sizes:
            return Veto.TOO_SMALL
        if node.cordoned:
            return Veto.CORDONED
        holders = node.reservations
        if holders and ask.name not in holders and not (self.stale and next(iter(holders.values())) in self.stale):
            return Veto.RESERVED
        return node.predicate_veto(ask.template)

    def _cheapest_plan(self, usable: list[Node]) -> list[Ask] | None:
        best: tuple[int, int] | None = None
        best_plan = None
        for node in sorted(usable, key=lambda node: node.name):
            has_room = fits(self.request, node.free)
            if not self.for_quota if has_room else self._prune and best and best <= (1, 1):
                continue  # No plan, or none that could be cheaper.
            here = self.candidates.among(node.pods.values())
            plan = [] if has_room else self._plan(node, here)
            if plan is not None and (best is None or (_cost(here, len(plan)), len(plan)) < best):
                best, best_plan, self.node = (_cost(here, len(plan)), len(plan)), plan, node
        return best_plan

    def _plan(self, node: Node, here: list[Ask]) -> list[Ask] | None:
        if self._prune and not fits(self.request, total([node.free, *(pod.request for pod in here)])):
            return None
        books, room, plan = WorkingCopy(self.guarantees), dict(node.free), []
        for pod in self._sift(node, here):
            if books.takeable(pod, self.request):
                books.take(pod)
                add_to(room, pod.request)
                plan.append(pod)
                if fits(self.request, room):
                    return plan
        return None

    def _sift(self, node: Node, here: list[Ask]) -> list[Ask]:
        """The pods that free something that is lacking, then the others."""
        books, room = WorkingCopy(self.guarantees), dict(node.free)
        helpers, set_aside = [], []
        for pod in here:
            if not books.takeable(pod, self.request):
                continue
            books.take(pod)
            if not books.absorbs(pod):
                break
            if any(
                amount > 0 and room.get(name, 0) < self.request.get(name, 0) for name, amount in pod.request.items()
            ):
                books.give(pod)
                add_to(room, pod.request)
                helpers.append(pod)
            else:
                books.take(pod, -1)
                set_aside.append(pod)
        return helpers + set_aside

    def _settles_it(self, plan: list[Ask]) -> bool:
        """Extras can neither overdraw a leaf with a guarantee of its own, nor be victims once the plan is enough."""
        got = total(pod.request for pod in plan)
        enough = self.request.keys() <= got.keys() and not outweighs(self.request, got)
        return enough and self.ask.app.queue.guarantee is not None

    def _extras(self, plan: list[Ask]) -> list[Ask] | None:
        books, extras = WorkingCopy(self.guarantees), []
        for pod in plan:
            books.take(pod)
        for pod in self.candidates.everywhere():
            if pod in plan or not books.takeable(pod, self.request):
                continue
            books.take(pod)
            if not books.absorbs(pod):
                books.take(pod, -1)
                break
            before = books.own_credit()
            books.give(pod)
            if books.own_credit() != before:
                extras.append(pod)
            else:
                books.give(pod, -1)
                books.take(pod, -1)
        return None if extras and books.overdrawn(self.request) else extras

    def _final_cut(self, listed: list[Ask]) -> Obstacle | None:
        assert self.node is not None
        if not listed:
            return Obstacle.NO_CANDIDATES
        anywhere = fits(self.request, self.node.free)
        self.listed = [pod for pod in listed if anywhere or pod.node == self.node.name]
        if _falls_short(self.request, self.listed):
            return Obstacle.VICTIMS_FALL_SHORT
        self.victims = _until_enough(self.request, self.listed)
        return None


@quirk(Quirk.COST_COUNTS_OTHER_PODS)
def _cost(candidates: list[Ask], plan_length: int) -> int:
    if not candidates:
        return 1 << 35
    first = [pod.template for pod in candidates[:plan_length]]
    originator, protected = any(pod.originator for pod in first), not all(pod.preemptible for pod in first)
    return plan_length + (originator << 33) + (protected << 34)


@quirk(Quirk.TOO_FEW_VICTIMS)
def _until_enough(request: Resource, listed: list[Ask]) -> list[Ask]:
    """One type that overshoots counts as enough."""
    got: Resource = {}
    victims = []
    for pod in listed:
        if outweighs(request, got):
            victims.append(pod)
        add_to(got, pod.request)
    return victims


@quirk(Quirk.FREE_SPACE_IS_IGNORED)
def _falls_short(request: Resource, listed: list[Ask]) -> bool:
    return outweighs(request, total(pod.request for pod in listed))
