"""What a remedy tells the operator to do. Each kind of `Change` is one such thing, and has its words here.

In a change, `old` and `new` are a value before and after it. If they are resources, `new` has only those that change.
`remedies.py` joins the instructions of one remedy, and adds what they achieve and cost.
"""

from yksched.cluster import DEFAULT_POD_SLOTS, POD_SLOTS
from yksched.config import ANYONE
from yksched.explain.remedies import (
    AddNodes,
    AllowMoreApps,
    AllowUser,
    Change,
    EndApp,
    EnlargeNode,
    PackNodes,
    QueueChange,
    RaiseGuarantee,
    RaiseMaximum,
    RaiseUserLimit,
    SetProperty,
    TurnOnPreemption,
    Uncordon,
)
from yksched.resources import Resource, times
from ykui.text import amounts, listing, plural
from ykui.why.wording.quantities import quantities


def instruction(change: Change) -> str:
    """Such as "uncordon node-1". It has no capital and no full stop, so that several can be joined."""
    match change:
        case QueueChange(unlisted=None):  # The config lists the queue already.
            return _for_queue(change)
        case QueueChange():
            return f"{_for_queue(change)} (add that queue to the config)"
        case RaiseUserLimit():
            return f"raise the limit of {_owner(change)} in {change.queue} {_by_and_to(change.old, change.new)}"
        case AllowUser():
            return f"add {change.user} to the submitacl of {change.queue}"
        case PackNodes():
            return "set the nodesortpolicy to binpacking"
        case TurnOnPreemption():
            return "switch preemption on"
        case AddNodes():
            return _add_nodes(change)
        case Uncordon():
            return f"uncordon {listing(change.nodes)}"
        case EnlargeNode():
            return f"enlarge the node {change.node} {_by_and_to(change.old, change.new)}"
        case EndApp():
            return _end_app(change)
    raise AssertionError(f"{change} has no sentence")


def _for_queue(change: QueueChange) -> str:
    match change:
        case RaiseMaximum():
            return f"raise the maximum of {change.queue} {_by_and_to(change.old, change.new)}"
        case RaiseGuarantee() if change.old:  # The queue has a guarantee of one of these resources already.
            return f"raise the guarantee of {change.queue} {_by_and_to(change.old, change.new)}"
        case RaiseGuarantee():
            return f"give {change.queue} a guarantee of {quantities(change.new)}"
        case AllowMoreApps():
            return f"raise maxapplications of {change.queue} from {change.old} to {change.new}"
        case SetProperty():
            return f"set {change.name} of {change.queue} to {change.value}"
    raise AssertionError(f"{change} has no sentence")


def _by_and_to(old: Resource, new: Resource) -> str:
    """Says how much is added, and what the new amount is."""
    more = {name: value - old.get(name, 0) for name, value in new.items()}
    return f"by {quantities(more)}, to {amounts(new)}"


def _owner(change: RaiseUserLimit) -> str:
    """Whose limit it is. `change.kind` is "user" or "group", and `change.owner` is the name."""
    if change.owner == ANYONE:
        return f"{change.kind} '*'"
    return f"{change.kind} {change.owner}"


def _add_nodes(change: AddNodes) -> str:
    """Such as "add 2 nodes like node-1 with 8 cores each (16 cores in all)".

    `change.like` names a node or a pool of the same kind as the new nodes. It is None if none of those suits the pod.
    """
    group = change.nodes
    words = f"add {plural(group.size, 'node')}"
    if group.count is None:  # A group without a count is one node, which has the name of the group.
        words = f"add the node {group.name}"
    if change.like:
        words += f" like {change.like}"
    capacity = dict(group.capacity)
    # The usual number of pod slots is not worth saying, unless the node has no other resource.
    if capacity.get(POD_SLOTS) == DEFAULT_POD_SLOTS and len(capacity) > 1:
        del capacity[POD_SLOTS]
    words += f" with {quantities(capacity)}"
    if group.size > 1:
        cores = {name: value for name, value in times(group.capacity, group.size).items() if name == "vcore"}
        words += " each"
        if cores:
            words += f" ({quantities(cores)} in all)"
    if group.labels and not change.like:
        labels = [f"{key}={value}" for key, value in group.labels.items()]
        words += f", labelled {listing(labels)}"
    return words


def _end_app(change: EndApp) -> str:
    words = f"end the app {change.app} in {change.queue}"
    if change.reserved:
        words += f", which has reserved {change.reserved}"
    return words
