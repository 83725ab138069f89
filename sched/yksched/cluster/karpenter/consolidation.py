"""Whether some nodes could go if their pods moved: to the other nodes, and to at most one new node that costs less."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import Final, NamedTuple

from yksched.cluster.karpenter.catalogue import cost_of
from yksched.cluster.karpenter.packing import NewNode, Plan
from yksched.cluster.karpenter.reasons import Hindrance, Obstacle
from yksched.cluster.karpenter.state import Claim, Need, NodePool, State
from yksched.resources import Resource, add_to, times
from yksched.scheduler.state.asks import NEVER

_MOST_AT_ONCE: Final = 100


class Choice(NamedTuple):
    """Nodes that can go."""

    claims: Sequence[Claim]
    replacement: NewNode | None = None
    destinations: tuple[str, ...] = ()  # The nodes that are to take their pods.
    nominated: tuple[str, ...] = ()  # Those, and the nodes on which the same plan put waiting pods.


def judge(state: State, claims: Sequence[Claim]) -> Choice | Obstacle:
    plan = Plan(state, NEVER, without=claims)
    if plan.obstacle:
        return plan.obstacle
    node = next(iter(plan.new_nodes), None)
    if node:
        cheaper = node.types & node.pool.catalogue.cheaper_than_all([claim.type for claim in claims])
        if not cheaper:
            return Obstacle(Hindrance.NOT_CHEAPER, type=node.type.name, price=node.type.price)
        node.types = cheaper
    return Choice(claims, node, tuple(sorted(plan.destinations)), tuple(plan.old_nodes))


def still_holds(state: State, choice: Choice) -> bool:
    """Whether a fresh plan comes to the same: no new node, or one that may be of all the same types."""
    plan = Plan(state, NEVER, without=choice.claims)
    if plan.obstacle:
        return False
    old, new = choice.replacement, next(iter(plan.new_nodes), None)
    if old is None or new is None:
        return old is new
    return old.pool is new.pool and not old.types & ~new.types


def several(state: State, candidates: Sequence[Claim]) -> Choice | None:
    """The longest run of two or more of the first candidates that a bisection finds."""
    best = None
    fewest, most = 2, min(len(candidates), _MOST_AT_ONCE)
    while fewest <= most:
        count = (fewest + most) // 2
        choice = judge(state, candidates[:count])
        if isinstance(choice, Choice) and _beats_keeping_one(choice):
            best, fewest = choice, count + 1
        else:
            most = count - 1
    return best


def _beats_keeping_one(choice: Choice) -> bool:
    """If one of the old nodes would do as the replacement, only cheaper types stay. Returns whether any does."""
    node = choice.replacement
    if node is None:
        return True
    catalogue = node.pool.catalogue
    old = {claim.type.name or claim.pool.spec.name for claim in choice.claims}
    for each in catalogue.listed(node.types):
        if (each.name or node.pool.spec.name) in old:
            node.types &= catalogue.cheaper_than(cost_of(each))
            break
    return bool(node.types)


def single(state: State, candidates: Sequence[Claim]) -> Choice | None:
    """The first candidate that can go. The pools take turns."""
    by_pool: dict[NodePool, list[Claim]] = {}
    for claim in candidates:
        by_pool.setdefault(claim.pool, []).append(claim)
    sieve = _Sieve(state)
    for claims in zip_longest(*by_pool.values()):
        for claim in claims:
            if claim is not None and (state.is_plain or sieve.may_save(claim)):
                choice = judge(state, [claim])
                if isinstance(choice, Choice):
                    return choice
    return None


class _Sieve:
    """Rules out most nodes without a plan, and never one that could go. It holds until anything changes.

    It lets each shape have all the room of the cluster to itself. The pods that are still left must fit a cheaper type.
    """

    def __init__(self, state: State) -> None:
        self._state = state
        self._room: dict[Need, int] = {}  # How many such pods the quiet nodes would take.

    def may_save(self, claim: Claim) -> bool:
        state = self._state
        pods: dict[Need, int] = {}
        for batch in claim.batches():
            need = state.need_of(batch.template.shape)
            pods[need] = pods.get(need, 0) + len(batch.pods)
        left_over: Resource = {}
        for need, count in pods.items():
            elsewhere = self._room_for(need) - need.room.get(claim.name, 0)
            if count > elsewhere:
                add_to(left_over, times(need.shape.request, count - elsewhere))
        if not left_over:
            return True
        catalogues = (pool.catalogue for pool in state.pools)
        return any(each.holding(left_over, each.cheaper_than_all([claim.type])) for each in catalogues)

    def _room_for(self, need: Need) -> int:
        if need not in self._room:
            claims, now = self._state.claims, self._state.scheduler.now
            room = need.room.items()
            self._room[need] = sum(count for name, count in room if name not in claims or claims[name].quiet_at <= now)
        return self._room[need]
