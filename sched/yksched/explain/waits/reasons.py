"""Finds the hold of a pending ask: its reason for waiting, with the queue, user or size of pod that it is about."""

from bisect import bisect_left
from collections.abc import Hashable
from typing import NamedTuple

from attrs import frozen

from yksched.explain import findings
from yksched.explain.blockers import Blockers
from yksched.explain.findings import Finding, Reason
from yksched.resources import Resource, fits
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.nodes import Node, NodeSize, Veto
from yksched.scheduler.state.scheduler import Scheduler

# WAS explain.waits.allowed_nodes
# The nodes that Kubernetes allows a pod to use, sorted so that many requests can be judged against them quickly.
#
# holds.py makes an `AllowedNodes` for each set of constraints. It is good only until the scheduler changes.


class AllowedNodes:
    """The nodes that pass the pod's selectors, taints and `max_per_node`, whether they have room or not."""

    def __init__(self, scheduler: Scheduler, template: PodTemplate) -> None:
        nodes = list(scheduler.nodes.by_name.values())
        if template.required_node:
            nodes = [node for node in nodes if node.name == template.required_node]
        self.checked = len(nodes)  # The number of nodes that were checked, as a measure of work.
        # The veto of the first node. If no node is allowed, holds.py gives this as the reason.
        self.first_veto = next((node.predicate_veto(template) for node in nodes), None)
        allowed = [node for node in nodes if not node.predicate_veto(template)]
        self.by_name = {node.name: node for node in allowed}
        self.open = [node for node in allowed if node.is_open]
        self.reserved = [node for node in allowed if node.reservations]
        self.cordoned = [node for node in allowed if node.cordoned and not node.reservations]
        self._sizes = {node.size for node in allowed}
        self._free: dict[tuple[frozenset[NodeSize], str], list[int]] = {}  # What `_free_amounts` has worked out.

    def most_lacking(self, request: Resource) -> tuple[str, Veto]:
        """For a request that fits on no node: the resource that most nodes lack, and the veto FULL or TOO_SMALL.

        In a tie, it is the first resource of the request. Nodes that are too small count only if all are.
        """
        large_enough = frozenset(size for size in self._sizes if fits(request, size.capacity))
        lacking = {}  # By resource, the number of nodes that lack it. If all are too small, the number of sizes.
        for name, asked in request.items():
            if large_enough:
                lacking[name] = bisect_left(self._free_amounts(large_enough, name), asked)
            else:
                lacking[name] = sum(size.capacity.get(name, 0) < asked for size in self._sizes)
        resource = max(lacking, key=lacking.__getitem__)
        if large_enough:
            return resource, Veto.FULL
        return resource, Veto.TOO_SMALL

    def _free_amounts(self, sizes: frozenset[NodeSize], name: str) -> list[int]:
        """What each node of these sizes has free of one resource, the least first."""
        if (sizes, name) not in self._free:
            nodes = [node for node in self.by_name.values() if node.size in sizes]
            self._free[sizes, name] = sorted(node.free.get(name, 0) for node in nodes)
        return self._free[sizes, name]


def any_has_room(nodes: list[Node], request: Resource) -> bool:
    return any(fits(request, node.free) for node in nodes)


# WAS explain.waits.holds
# Finds the hold of a pending ask: its reason for waiting, with the queue, user or size of pod that it is about.
#
# The `Sampler` in sampler.py looks up holds all through a run.
# It needs a great number of them, so the nodes get a quicker check here than in the explanation of one pod.
# `Blockers` goes through the checks that an ask must pass, and gives a finding for the first one that fails.


class Hold(NamedTuple):
    """Why a pod waits. A profile adds up the waits that have equal holds."""

    reason: Reason | None  # None for the time that an imported pod had waited before the run began.
    queue: str | None = None
    owner: str | None = None  # The user or the group.
    resource: str | None = None  # What is short.
    amount: int | None = None  # For `no_node`: how much of it the pod asks for.
    # For `no_node`: the veto of the nodes that are closest to taking the pod. None without any node.
    veto: Veto | None = None


BEFORE_THE_RUN = Hold(None)
IN_SHIM = Hold(Reason.NOT_ARRIVED)  # The pod exists, but the shim has not given it to the core yet.
SWAPPING = Hold(Reason.SWAPPING)
GANG_WAITING = Hold(Reason.GANG_WAITING)
IN_LINE = Hold(Reason.IN_LINE)  # Nothing stops the pod, but its turn has not come.


@frozen(kw_only=True)
class _NoNodeHold(Finding):
    """A finding that only wraps a hold. `Blockers` needs a finding from `_NodeCheck`, and `Holds.of` unwraps it."""

    reason: Reason = Reason.NO_NODE
    hold: Hold


class Holds:
    """Finds the hold of each pending ask. Make a new one whenever the scheduler has changed."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._node_check = _NodeCheck()
        self._blockers = Blockers(scheduler, check_nodes=self._node_check.finding_for)

    @property
    def nodes_checked(self) -> int:
        """The number of nodes that were checked so far. The sampler uses it to count its work."""
        return self._node_check.nodes_checked

    def of(self, ask: Ask) -> Hold:
        """The hold of a pending ask. It comes from the first check that stops the ask."""
        finding = self._blockers.of(ask)
        match finding:
            case findings.OverLimit():
                resource = next((each.resource for each in finding.over), None)
                return Hold(finding.reason, finding.queue, finding.user or finding.group, resource)
            case findings.MaxApplications():
                return Hold(finding.reason, finding.queue)
            case findings.Backoff():
                return Hold(finding.reason, ask.app.queue.path)
            case _NoNodeHold():
                return finding.hold
        return Hold(finding.reason)


class _NodeCheck:
    """Says why no node takes an ask. Unlike the whole explanation, it does not look for the best node."""

    def __init__(self) -> None:
        self.nodes_checked = 0
        self._allowed: dict[Hashable, AllowedNodes] = {}

    def finding_for(self, scheduler: Scheduler, ask: Ask) -> Finding:
        """`Blockers` calls this when only the nodes are left to check. `InLine` means that one would take the ask."""
        template, request = ask.template, ask.request
        allowed = self._allowed_for(scheduler, template)
        self.nodes_checked += allowed.checked
        if not allowed.by_name:
            return _NoNodeHold(hold=Hold(Reason.NO_NODE, veto=allowed.first_veto))
        own_node = allowed.by_name.get(template.required_node or ask.reserved or "")
        # A pod that requires a node ends that node's reservation, so it needs only room.
        if (own_node and fits(request, own_node.free)) or any_has_room(allowed.open, request):
            return findings.InLine()
        if any_has_room(allowed.reserved, request):
            return _NoNodeHold(hold=Hold(Reason.NO_NODE, veto=Veto.RESERVED))
        if any_has_room(allowed.cordoned, request):
            return _NoNodeHold(hold=Hold(Reason.NO_NODE, veto=Veto.CORDONED))
        resource, veto = allowed.most_lacking(request)
        return _NoNodeHold(hold=Hold(Reason.NO_NODE, resource=resource, amount=request[resource], veto=veto))

    def _allowed_for(self, scheduler: Scheduler, template: PodTemplate) -> AllowedNodes:
        """The nodes whose predicates allow the pod. Pods with equal constraints share them, whatever they request."""
        key: Hashable = (template.shape.constraints, template.required_node)
        if template.max_per_node:  # Then it matters where the other pods of its group run.
            key = template
        allowed = self._allowed.get(key)
        if allowed is None:
            allowed = self._allowed[key] = AllowedNodes(scheduler, template)
        return allowed
