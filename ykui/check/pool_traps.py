"""Finds the traps of a scenario that has pools. `scenario_traps.py` calls it, and each trap becomes a warning."""

from collections.abc import Iterator

from yksched.errors import Problem
from yksched.resources import fits
from yksched.scenario import AppGroup, NodeGroup, PodGroup, Scenario
from yksched.units import duration_text
from ykui.check.size_traps import AllNodes
from ykui.check.traps import Trap


def pool_traps(scenario: Scenario) -> Iterator[Problem]:
    """The traps that concern all pools together. Each is reported once, at the first pool."""
    if not scenario.pools:
        return
    causes = []
    if _never_has_a_node(scenario):
        causes.append(
            "the cluster has no node and will never grow, because YuniKorn marks no pod for the autoscaler "
            "until there is a node; give a pool 'min: 1', or add one node of any size"
        )
    if _spreads_pods(scenario) and any(_can_shrink(pool) for pool in scenario.pools):
        causes.append(
            "the node sort policy is fair, which spreads pods over all nodes, so few become empty and are removed; "
            "set nodesortpolicy to binpacking"
        )
    first = scenario.pools[0]
    for cause in causes:
        yield Trap(first.line, cause).located(scenario.file, f"pool {first.name}")


def _never_has_a_node(scenario: Scenario) -> bool:
    """Whether no group of nodes has a node at the start, and no pool has a `min` above 0."""
    return not any(group.size or (group.autoscale and group.autoscale.min) for group in scenario.all_nodes)


def _spreads_pods(scenario: Scenario) -> bool:
    """Whether the node sort policy is fair. A `rollout` replaces the config at time 0, so it is the one to read."""
    partition = (scenario.rollout or scenario.config).default
    return partition is not None and partition.node_policy != "binpacking"


def _can_shrink(pool: NodeGroup) -> bool:
    return pool.autoscale is not None and pool.autoscale.min < pool.autoscale.max


def boot_traps(app: AppGroup, nodes: AllNodes) -> Iterator[Trap]:
    """Warns if the app's gang times out before a new node of a pool can boot.

    This matters only for a *hard* gang, whose app fails at the timeout.
    """
    gang = app.gang
    if gang is None or not gang.hard:
        return
    for placeholders in gang.task_groups:
        pool = _pool_for(placeholders, nodes)
        if pool is not None and pool.autoscale is not None and gang.timeout <= pool.autoscale.boot:
            cause = (
                f"its hard gang times out after {duration_text(gang.timeout)}, but a node of the pool {pool.name} "
                f"takes {duration_text(pool.autoscale.boot)} to boot; if only part of the gang fits at first, it fails"
            )
            yield Trap(app.line, cause)
            return


def _pool_for(pods: PodGroup, nodes: AllNodes) -> NodeGroup | None:
    """The first pool whose nodes suit these pods, since the autoscaler grows that one. None if no pool suits them."""
    # These are the groups of nodes that the pods' constraints allow. `room` is what one such node has free for them.
    for each in nodes.eligible(pods):
        if each.group.autoscale is not None and fits(pods.resources, each.room):
            return each.group
    return None
