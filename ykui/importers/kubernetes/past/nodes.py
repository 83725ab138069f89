"""When each node joined, was cordoned and left, as far as its last state and its pods show that.

`apps.py` adds this to the history of the pods that kubectl listed. Times are milliseconds of the wall clock.
A `Sighting` is the last state in which kubectl showed an object, and `seen_at` is the time of that state.
"""

from collections.abc import Iterable, Sequence

from attrs import evolve

from yksched.scenario import NodeGroup
from yksched.units import SECOND
from ykui.importers.draft import Draft
from ykui.importers.dump.tolerations import PASSING_TAINTS
from ykui.importers.history.observed import NodeChange, ObservedNode, ObservedPod
from ykui.importers.kubernetes.past.sightings import Sighting
from ykui.importers.notes import Notes
from ykui.text import listing


def observed_nodes(sightings: Iterable[Sighting], pods: Sequence[ObservedPod], draft: Draft) -> dict[str, ObservedNode]:
    """The life of each node that was seen, by its name. It warns if pods ran on nodes that are not given."""
    last_starts: dict[str, int] = {}
    for pod in pods:
        if pod.node and pod.started:
            last_starts[pod.node] = max(pod.started, last_starts.get(pod.node, 0))
    nodes = {}
    for sighting in sightings:
        if sighting.manifest.kind == "Node":
            name = sighting.manifest.name
            nodes[name] = _node(draft.nodes[name], sighting, last_starts.get(name), draft.notes)
    missing = [name for name in last_starts if name not in draft.nodes]
    if nodes and missing:
        draft.notes.warn(
            f"Pods ran on nodes that are not given, so the replay has less room: {listing(missing)}. "
            "If an autoscaler removed them, add a pool with --nodes."
        )
    return nodes


def _node(group: NodeGroup, sighting: Sighting, last_start: int | None, notes: Notes) -> ObservedNode:
    """The life of one node. `group` is the node in its last state, and `last_start` is when its last pod started.

    A node that takes no pods now must have taken them until `last_start`. So it begins open, and is cordoned later.
    """
    left = None
    if sighting.is_deleted:
        left = sighting.seen_at
    node = ObservedNode(node=group, joined=sighting.manifest.created, left=left)
    # PASSING_TAINTS are the prefixes of temporary taints, which a node has while it is unhealthy or is being removed.
    lasting_taints = tuple(taint for taint in group.taints if not taint.key.startswith(PASSING_TAINTS))
    is_closed = group.cordoned or lasting_taints != group.taints
    if last_start is None or not is_closed:
        return node
    notes.assume("Nodes that are cordoned or unwell became so just after their last pod started", group.name)
    return evolve(
        node,
        node=evolve(group, cordoned=False, taints=lasting_taints),
        # Kubernetes' times are whole seconds, so the cordon comes safely after the last start.
        changes=[NodeChange(last_start + 2 * SECOND, group.capacity, cordoned=True)],
    )
