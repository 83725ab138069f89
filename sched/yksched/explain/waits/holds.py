"""Finds the hold of a pending ask: its reason for waiting, with the queue, user or size of pod that it is about.

The sampler notes holds all through a run.
It needs very many, so the nodes get a quicker check here than in the explanation of one pod.
"""

from typing import NamedTuple

from attrs import frozen

from yksched.explain import findings
from yksched.explain.blockers import Blockers
from yksched.explain.findings import Finding, Reason
from yksched.resources import fits
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node, Veto
from yksched.scheduler.state.scheduler import Scheduler


class Hold(NamedTuple):
    """Waits with equal holds are added up."""

    reason: Reason | None  # None for the time that an imported pod had waited before the run began.
    queue: str | None = None
    owner: str | None = None  # The user or the group.
    resource: str | None = None  # What is short.
    amount: int | None = None  # For `no_node`: how much of it the pod asks for.
    veto: Veto | None = None  # For `no_node`: why the nodes that come nearest refuse it. None if there are none.


BEFORE_THE_RUN = Hold(None)
IN_SHIM = Hold(Reason.NOT_ARRIVED)  # The pod exists, but the shim has not given it to the core yet.
SWAPPING = Hold(Reason.SWAPPING)
GANG_WAITING = Hold(Reason.GANG_WAITING)
IN_LINE = Hold(Reason.IN_LINE)  # Nothing stops the pod, but its turn has not come.


@frozen(kw_only=True)
class _NoNodeHold(Finding):
    """Carries a hold through the checks of `Blockers`, in the place of the whole explanation."""

    reason: Reason = Reason.NO_NODE
    hold: Hold


class Holds:
    """Finds the hold of each pending ask. Make a new one whenever the scheduler has changed."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._node_check = _NodeCheck()
        self._blockers = Blockers(scheduler, check_nodes=self._node_check.finding_for)

    @property
    def nodes_checked(self) -> int:
        """A measure of the work done."""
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
    """Says why no node takes an ask. Unlike the whole explanation, it does not look for the node that fits best."""

    def __init__(self) -> None:
        self.nodes_checked = 0

    def finding_for(self, scheduler: Scheduler, ask: Ask) -> Finding:
        """`Blockers` calls this when only the nodes are left to check. `InLine` means that one would take the ask."""
        nodes = list(scheduler.nodes.by_name.values())
        required = ask.template.required_node
        if required:
            nodes = [node for node in nodes if node.name == required]
        self.nodes_checked += len(nodes)
        # A predicate is a check that Kubernetes makes, such as a selector or a taint.
        allowed = [node for node in nodes if not node.predicate_veto(ask.template)]
        if not allowed:
            veto = next((node.predicate_veto(ask.template) for node in nodes), None)
            return _NoNodeHold(hold=Hold(Reason.NO_NODE, veto=veto))
        # For the nodes with room: why each is closed to the ask. None stands for a node that is not closed.
        closed_for = {node.closed_to(ask) for node in allowed if fits(ask.request, node.free)}
        # A pod that requires a node ends that node's reservation, so it needs only room.
        if None in closed_for or (required and closed_for):
            return findings.InLine()
        for veto in (Veto.RESERVED, Veto.CORDONED):
            if veto in closed_for:
                return _NoNodeHold(hold=Hold(Reason.NO_NODE, veto=veto))
        return _NoNodeHold(hold=_lack_of_room(ask, allowed))


def _lack_of_room(ask: Ask, nodes: list[Node]) -> Hold:
    """The hold of an ask that fits on none of these nodes: they are full, or too small even when empty."""
    sizes = {node.size for node in nodes}
    large_enough = {size for size in sizes if fits(ask.request, size.capacity)}
    if large_enough:
        return _short_of(ask, [node.free for node in nodes if node.size in large_enough], Veto.FULL)
    return _short_of(ask, [size.capacity for size in sizes], Veto.TOO_SMALL)


def _short_of(ask: Ask, rooms: list[dict[str, int]], veto: Veto) -> Hold:
    """Names the resource that the most nodes lack. In a tie, that is the first of the request."""
    lacking = {name: sum(room.get(name, 0) < asked for room in rooms) for name, asked in ask.request.items()}
    resource = max(lacking, key=lambda name: lacking[name])
    return Hold(Reason.NO_NODE, resource=resource, amount=ask.request[resource], veto=veto)
