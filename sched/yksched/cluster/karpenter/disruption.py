"""The one loop that chooses the nodes to remove, for all pools.

It tries each `Method` in turn. After a choice it waits 15 s and takes a second look. If that confirms the choice it
starts again at once, and if no method acts it sleeps for 10 s. So with the default budget a pool of up to ten nodes
loses one every 25 s.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Final

from yksched.cluster.karpenter import consolidation
from yksched.cluster.karpenter.consolidation import Choice
from yksched.cluster.karpenter.reasons import Method, Removal
from yksched.cluster.karpenter.state import Claim, NodePool, State
from yksched.scheduler.state.asks import NEVER
from yksched.sharing import Copyable
from yksched.units import MINUTE, SECOND

SECOND_LOOK: Final = 15 * SECOND
SHORTEST_DRAIN: Final = 5 * SECOND
LONGEST_REST: Final = 5 * MINUTE
_SLEEP: Final = 10 * SECOND
_METHODS: Final = tuple(Method)


class Disruptor(Copyable):
    def __init__(self, state: State) -> None:
        self._state = state
        self._consolidates = any(pool.bounds.consolidate for pool in state.pools)
        self._wakes_at = _SLEEP
        self.chosen: Removal | None = None  # What waits for its second look.
        self._choice = Choice(())

        # A method that found nothing rests until Karpenter notices a change, or five minutes have passed.
        self._resting: set[Method] = set()
        self._noticed_changes = 0

        # What tells whether the next round can differ from the last.
        self._version = -1
        self._ripens_at = NEVER  # When the next node becomes quiet, or loses its nomination.
        self._had_candidates = False
        self._has_missed_changes = False  # A method has rested through them.

    def take_turn(self, remove: Callable[[Choice, Removal], None]) -> None:
        state, now = self._state, self._state.scheduler.now
        self._catch_up(now)
        if now < self._wakes_at:
            return
        methods = _METHODS
        if chosen := self.chosen:
            self.chosen = None
            self._version = -1
            if choice := self._confirmed(chosen.method, self._choice):
                remove(choice, _removal(chosen.method, choice, chosen.chosen_at))
            else:
                methods = _METHODS[_METHODS.index(chosen.method) + 1 :]
        self._wakes_at = now + _SLEEP
        if methods is not _METHODS:
            self._try(methods)
        elif state.is_plain or self._deadline_after(now) <= now:
            self._round()

    def deadline(self) -> int:
        """When a round may next find something, if the run does not change."""
        return self._deadline_after(self._wakes_at)

    def rests_until(self) -> int | None:
        """When single nodes are next judged, if they are not judged now."""
        state = self._state
        if Method.SINGLE not in self._resting or self._noticed_changes != state.noticed_changes:
            return None
        return _first_round(self._wakes_at, state.changed_at + LONGEST_REST)

    def _deadline_after(self, next_round: int) -> int:
        if self.chosen or self._state.version != self._version:
            return next_round
        due = self._ripens_at
        if self._has_missed_changes:
            due = min(due, self._state.changed_at + LONGEST_REST)
        return NEVER if due == NEVER else _first_round(next_round, due)

    def _catch_up(self, now: int) -> None:
        """Pass over the rounds that were skipped. All they did was to begin a new rest every five minutes."""
        if self._wakes_at >= now:
            return
        state, next_round = self._state, _first_round(self._wakes_at, now)
        renewed_at = _first_round(self._wakes_at, state.changed_at + LONGEST_REST)
        if self._had_candidates and renewed_at < next_round:
            state.changed_at = renewed_at + (next_round - 1 - renewed_at) // LONGEST_REST * LONGEST_REST
        self._wakes_at = next_round

    def _round(self) -> None:
        state, now = self._state, self._state.scheduler.now
        is_different = state.version != self._version or now >= self._ripens_at
        self._version = state.version
        self._ripens_at = self._next_to_ripen()
        self._had_candidates = False
        has_rested = self._try(_METHODS)
        self._has_missed_changes = has_rested and (is_different or self._has_missed_changes)

    def _try(self, methods: Sequence[Method]) -> bool:
        """Until one of them chooses. Returns whether any had candidates, but rested."""
        state, now = self._state, self._state.scheduler.now
        free_to_go = [claim for claim in state.claims.values() if claim.may_go_at() <= now]
        has_rested = False
        for method in methods:
            candidates = [claim for claim in free_to_go if _is_for(method, claim)]
            if not candidates:
                continue
            self._had_candidates = True
            if self._rests(method):
                has_rested = True
            elif choice := self._choose(method, candidates):
                self._choice, self.chosen = choice, _removal(method, choice, now)
                self._wakes_at = now + SECOND_LOOK
                break
        return has_rested

    def _rests(self, method: Method) -> bool:
        state, now = self._state, self._state.scheduler.now
        if now - state.changed_at >= LONGEST_REST:
            state.changed_at = now
            self._resting.clear()
        if self._noticed_changes != state.noticed_changes:
            self._noticed_changes = state.noticed_changes
            self._resting.clear()
        return method in self._resting

    def _choose(self, method: Method, candidates: list[Claim]) -> Choice | None:
        """The nodes that save the most for the least disruption come first."""
        candidates.sort(key=lambda claim: (-claim.cost / claim.weight, claim.name))
        allowed = _within_budgets(method, candidates)
        if method is Method.EMPTY:
            return Choice(allowed) if allowed else None
        search = consolidation.several if method is Method.MULTI else consolidation.single
        choice = search(self._state, allowed)
        if choice is None and len(allowed) == len(candidates):
            self._resting.add(method)
        return choice

    def _confirmed(self, method: Method, choice: Choice) -> Choice | None:
        """Of empty nodes, those go that still qualify. The nodes of a consolidation go together or not at all."""
        state, now = self._state, self._state.scheduler.now
        left = [claim for claim in choice.claims if claim.name in state.claims and claim.may_go_at() <= now]
        allowed = _within_budgets(method, [claim for claim in left if _is_for(method, claim)])
        if method is Method.EMPTY:
            return Choice(allowed) if allowed else None
        is_whole = len(allowed) == len(choice.claims)
        return choice if is_whole and consolidation.still_holds(state, choice) else None

    def _next_to_ripen(self) -> int:
        claims, now = self._state.claims.values(), self._state.scheduler.now
        if not self._consolidates:
            times = [claim.may_go_at() for claim in claims if not claim.pods]
        else:  # A node that has become quiet can also take the pods of another.
            times = [claim.quiet_at if claim.quiet_at > now else claim.may_go_at() for claim in claims]
        return min([time for time in times if time > now], default=NEVER)


def _is_for(method: Method, claim: Claim) -> bool:
    bounds = claim.pool.bounds
    if not bounds.lets_nodes_go:
        return False
    return not claim.pods if method is Method.EMPTY else bounds.consolidate and bool(claim.pods)


def _within_budgets(method: Method, candidates: Sequence[Claim]) -> list[Claim]:
    """`SINGLE` removes only one, so any of a pool's nodes may be that one."""
    left: dict[NodePool, int] = {}
    allowed = []
    for claim in candidates:
        pool = claim.pool
        if pool not in left:
            left[pool] = pool.budget(empty=method is Method.EMPTY) - pool.tainted
        if left[pool] > 0:
            allowed.append(claim)
            if method is not Method.SINGLE:
                left[pool] -= 1
    return allowed


def _removal(method: Method, choice: Choice, chosen_at: int) -> Removal:
    prices = [claim.type.price for claim in choice.claims if claim.type.price is not None]
    new_type = choice.replacement.type if choice.replacement else None
    return Removal(
        method=method,
        nodes=tuple(claim.name for claim in choice.claims),
        chosen_at=chosen_at,
        price=sum(prices) if len(prices) == len(choice.claims) else None,
        destinations=choice.destinations,
        new_type=new_type.name if new_type else None,
        new_price=new_type.price if new_type else None,
    )


def _first_round(next_round: int, time: int) -> int:
    """The first that is not before this time, if all are 10 s apart."""
    return next_round + max(0, -(-(time - next_round) // _SLEEP)) * _SLEEP
