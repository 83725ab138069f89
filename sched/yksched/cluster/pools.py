"""What the autoscaler knows: its pools, the nodes that are booting, and how long nodes have been empty."""

from __future__ import annotations

from typing import NamedTuple

from yksched.scenario.model import Autoscale, NodeGroup


class Pool:
    """An entry of the scenario's nodes that has `autoscale`."""

    def __init__(self, spec: NodeGroup, next_number: int, members: set[str]) -> None:
        self.spec = spec
        self.next_number = next_number  # The number in the name of its next node. A number is never used twice.
        self.members = members  # Its nodes in the cluster, and those that are booting.

    @property
    def bounds(self) -> Autoscale:
        assert self.spec.autoscale is not None
        return self.spec.autoscale

    @property
    def size(self) -> int:
        return len(self.members)

    @property
    def may_shrink(self) -> bool:
        return self.size > self.bounds.min


class NodeRequest(NamedTuple):
    """Why and when a node was added to a pool."""

    requested_at: int
    ready_at: int
    pod: str | None  # The marked pod that it was requested for. None if the pool was below its minimum.


class Autoscaler:
    """The autoscaler's memory. Each scan reads it and changes it."""

    def __init__(self, pools: list[Pool], pool_of: dict[str, Pool]) -> None:
        self.pools = pools  # In the order of the scenario.
        self.pool_of = pool_of  # By the name of each member.
        self.requests: dict[str, NodeRequest] = {}  # For each member that was not there at the start.
        self.booting: dict[str, Pool] = {}  # In the order of their requests.
        # For each empty node, the time since which every scan has found it empty.
        self.empty_since: dict[str, int] = {}
        # The number of nodes requested so far. Nodes that are ready together join in this order.
        self.request_count = 0

    @classmethod
    def of(cls, groups: list[NodeGroup]) -> Autoscaler:
        """The autoscaler at time 0, for these entries of the scenario's nodes."""
        pools = [Pool(group, group.size, set(group.names())) for group in groups]
        return cls(pools, {name: pool for pool in pools for name in pool.members})

    def request_node(self, pool: Pool, now: int, pod: str | None) -> str:
        """Returns the name of the new node, which is booting."""
        name = f"{pool.spec.name}-{pool.next_number}"
        pool.next_number += 1
        pool.members.add(name)
        self.pool_of[name] = self.booting[name] = pool
        self.requests[name] = NodeRequest(now, now + pool.bounds.boot, pod)
        self.request_count += 1
        return name

    def forget_node(self, name: str) -> None:
        """The node has left the cluster, whoever removed it."""
        pool = self.pool_of.pop(name, None)
        if pool is not None:
            pool.members.remove(name)
            self.requests.pop(name, None)
            self.empty_since.pop(name, None)

    def removal_time(self, name: str) -> int | None:
        """From when a scan may remove this empty node. None if it is not empty, or if its pool is at its minimum."""
        pool = self.pool_of[name]
        if name not in self.empty_since or not pool.may_shrink:
            return None
        return self.empty_since[name] + pool.bounds.idle
