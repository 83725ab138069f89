"""What a pending ask waits for, in a form that can be added up.

A run needs a great many of these, so the nodes get a quicker check here than in the explanation of one pod.
"""

from bisect import bisect_left
from collections.abc import Hashable
from typing import Final, NamedTuple

from attrs import frozen

from yksched.cluster.workload import Workload
from yksched.explain.autoscaler import ScaleUps, ScaleUpStatus
from yksched.explain.blockers import Blockers
from yksched.explain.findings import LACKS_A_NODE, Backoff, Finding, InLine, MaxApplications, OverLimit, Reason
from yksched.explain.nodes import real_nodes
from yksched.resources import Resource, fits
from yksched.scheduler.predicates import Veto, predicate_veto
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.nodes import Node, NodeSize
from yksched.scheduler.state.scheduler import Scheduler

WaitKind = Reason | ScaleUpStatus | None


class WaitCause(NamedTuple):
    reason: Reason | None  # None for the time that an imported pod had waited before the run began.
    queue: str | None = None
    owner: str | None = None  # The user, the group or the ResourceQuota.
    resource: str | None = None  # What is short.
    amount: int | None = None  # For `no_node`: how much of it the pod asks for.
    veto: Veto | None = None  # For `no_node`: that of the nodes that come nearest. None if there is no node.
    autoscaler: ScaleUpStatus | None = None  # NODE_IS_BOOTING or POOL_AT_MAX, for a pod that lacks a node.
    pool: str | None = None  # The one at its maximum, or at its limit of `resource`.
    after_eviction: bool | None = None  # True if the pod takes the place of one that consolidation evicted.

    @property
    def kind(self) -> WaitKind:
        return self.autoscaler or self.reason


BEFORE_THE_RUN: Final = WaitCause(None)
IN_SHIM: Final = WaitCause(Reason.NOT_ARRIVED)
SWAPPING: Final = WaitCause(Reason.SWAPPING)
GANG_WAITING: Final = WaitCause(Reason.GANG_WAITING)
IN_LINE: Final = WaitCause(Reason.IN_LINE)


class CauseFinder:
    """Finds the cause of each pending ask's wait. Make a new one whenever the run has changed."""

    def __init__(self, workload: Workload) -> None:
        self._node_check = _NodeCheck()
        self._blockers = Blockers(workload.scheduler, check_nodes=self._node_check.finding_for)
        self._scale_ups = ScaleUps(workload)

    @property
    def items_checked(self) -> int:
        """Nodes and planned pods so far, as a measure of the work done."""
        return self._node_check.nodes_checked + self._scale_ups.items_planned

    def of(self, ask: Ask) -> WaitCause:
        """The scheduler's own cause, which identical pods share."""
        match finding := self._blockers.of(ask):
            case OverLimit():
                resource = next((each.resource for each in finding.over), None)
                return WaitCause(finding.reason, finding.queue, finding.user or finding.group, resource)
            case MaxApplications():
                return WaitCause(finding.reason, finding.queue)
            case Backoff():
                return WaitCause(finding.reason, ask.app.queue.path)
            case _NoNodeCause():
                return finding.cause
        return WaitCause(finding.reason)

    def with_autoscaler(self, ask: Ask, cause: WaitCause) -> WaitCause:
        """The cause for this very pod. A node may be on its way for some pods of a group, and not for others."""
        if cause.reason not in LACKS_A_NODE:
            return cause
        awaited = self._scale_ups.awaited(ask, a_node_has_room=cause.veto is Veto.RESERVED)
        if awaited is None:
            return cause
        return WaitCause(cause.reason, resource=awaited.limit, autoscaler=awaited.status, pool=awaited.pool)


@frozen(kw_only=True)
class _NoNodeCause(Finding):
    """Carries a cause through `Blockers`."""

    reason: Reason = Reason.NO_NODE
    cause: WaitCause


def _no_node(veto: Veto | None, resource: str | None = None, amount: int | None = None) -> Finding:
    return _NoNodeCause(cause=WaitCause(Reason.NO_NODE, resource=resource, amount=amount, veto=veto))


class _NodeCheck:
    """Says why no node takes an ask, without looking for the nearest one."""

    def __init__(self) -> None:
        self.nodes_checked = 0
        self._allowed: dict[Hashable, _AllowedNodes] = {}

    def finding_for(self, scheduler: Scheduler, ask: Ask) -> Finding:
        template, request = ask.template, ask.request
        allowed = self._allowed_for(scheduler, template)
        self.nodes_checked += allowed.checked
        if not allowed.by_name:
            return _no_node(allowed.first_veto)
        # A pod that requires a node ends that node's reservation, so it needs only room.
        own_node = allowed.by_name.get(template.required_node or ask.reserved or "")
        if (own_node and fits(request, own_node.free)) or _any_has_room(allowed.open, request):
            return InLine()
        if _any_has_room(allowed.reserved, request):
            return _no_node(Veto.RESERVED)
        if _any_has_room(allowed.cordoned, request):
            return _no_node(Veto.CORDONED)
        resource, veto = allowed.most_lacking(request)
        return _no_node(veto, resource, request[resource])

    def _allowed_for(self, scheduler: Scheduler, template: PodTemplate) -> "_AllowedNodes":
        """Pods with equal constraints share the result, whatever they request."""
        key = template if template.depends_on_pods else (template.shape.constraints, template.required_node)
        allowed = self._allowed.get(key)
        if allowed is None:
            allowed = self._allowed[key] = _AllowedNodes(scheduler, template)
        return allowed


class _AllowedNodes:
    """The nodes whose predicates allow a pod, indexed so that many requests can be judged against them."""

    def __init__(self, scheduler: Scheduler, template: PodTemplate) -> None:
        nodes = real_nodes(scheduler)
        if template.required_node:
            nodes = [node for node in nodes if node.name == template.required_node]
        allowed = [node for node in nodes if not predicate_veto(node, template)]
        self.checked = len(nodes)
        self.first_veto = predicate_veto(nodes[0], template) if nodes else None
        self.by_name = {node.name: node for node in allowed}
        self.open = [node for node in allowed if node.is_open]
        self.reserved = [node for node in allowed if node.reservations]
        self.cordoned = [node for node in allowed if node.cordoned and not node.reservations]
        self._sizes = {node.size for node in allowed}
        self._free: dict[tuple[frozenset[NodeSize], str], list[int]] = {}

    def most_lacking(self, request: Resource) -> tuple[str, Veto]:
        """For a request that fits nowhere: the resource that most nodes lack, or in a tie the first.

        Nodes that are too small count only if all are.
        """
        sizes = frozenset(size for size in self._sizes if fits(request, size.capacity))
        if sizes:
            return max(request, key=lambda name: bisect_left(self._sorted_free(sizes, name), request[name])), Veto.FULL
        too_small = {name: sum(size.capacity.get(name, 0) < request[name] for size in self._sizes) for name in request}
        return max(too_small, key=too_small.__getitem__), Veto.TOO_SMALL

    def _sorted_free(self, sizes: frozenset[NodeSize], resource: str) -> list[int]:
        if (sizes, resource) not in self._free:
            nodes = [node for node in self.by_name.values() if node.size in sizes]
            self._free[sizes, resource] = sorted(node.free.get(resource, 0) for node in nodes)
        return self._free[sizes, resource]


def _any_has_room(nodes: list[Node], request: Resource) -> bool:
    return any(fits(request, node.free) for node in nodes)
