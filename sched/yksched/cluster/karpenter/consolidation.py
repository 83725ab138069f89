"""Whether some nodes could go if their pods moved: to the other nodes, and to at most one new node that costs less."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, NamedTuple

from yksched.cluster.karpenter.catalogue import cost_of
from yksched.cluster.karpenter.packing import NewNode, Plan
from yksched.cluster.karpenter.reasons import Obstacle
from yksched.cluster.karpenter.state import Claim, NodePool, State
from yksched.resources import Resource, add_to, times
from yksched.scheduler.predicates import pods_per_node
from yksched.scheduler.state.asks import NEVER

_MOST_AT_ONCE: Final = 100


class Choice(NamedTuple):
    """Nodes that can go."""

    claims: Sequence[Claim]
    replacement: NewNode | None = None
    destinations: tuple[str, ...] = ()  # The nodes that are to take their pods.
    nominated: tuple[str, ...] = ()  # Those, and the nodes on which the same plan put waiting pods.


def judge(state: State, claims: Sequence[Claim], *, explains: bool = False) -> Choice | Obstacle:
    plan = Plan(state, NEVER, without=claims, explains=explains)
    if plan.obstacle:
        return plan.obstacle
    return Choice(claims, next(iter(plan.new_nodes), None), tuple(sorted(plan.destinations)), tuple(plan.old_nodes))


def still_holds(state: State, choice: Choice) -> bool:
    """Whether a fresh plan comes to the same: no new node, or one that may be of all the same types."""
    fresh = judge(state, choice.claims)
    if isinstance(fresh, Obstacle):
        return False
    old, new = choice.replacement, fresh.replacement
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
    for turn in range(max(map(len, by_pool.values()), default=0)):
        for claims in by_pool.values():
            if turn < len(claims) and (state.is_plain or _may_save(state, claims[turn])):
                choice = judge(state, [claims[turn]])
                if isinstance(choice, Choice):
                    return choice
    return None


def _may_save(state: State, claim: Claim) -> bool:
    """Rules out most nodes without a plan, and never one that could go.

    It lets each batch have all the quiet room to itself. The pods that are still left must fit a cheaper type.
    """
    room = state.room()
    others = ~(room.set_of(claim.name) | room.booting | state.not_quiet())
    left_over: Resource = {}
    for batch in claim.batches():
        shape, count = batch.template.shape, len(batch.pods)
        nodes = room.levels.may_hold(shape.request, room.open_to(shape.constraints) & others)
        while count > 0 and nodes:
            position = room.first_of(nodes)
            nodes ^= 1 << position
            count -= pods_per_node(shape.request, room.nodes[position].free, 0)
        if count > 0:
            add_to(left_over, times(shape.request, count))
    if not left_over:
        return True
    return any(pool.catalogue.holding(left_over, pool.catalogue.cheaper_than_all([claim.type])) for pool in state.pools)
