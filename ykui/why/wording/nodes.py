"""The sentences that say why no node takes a pod. The other modules of this folder build on them.

A `NearMiss` has everything that keeps the pod off one node.
Its `lacks` has an entry for each resource of which the node has too little. `short` is the amount that is missing.
"""

from collections.abc import Iterable, Iterator, Mapping

from yksched.explain import AboveLargestNode, NearMiss, NoNode, ScatteredRoom
from yksched.scheduler import Veto
from ykui.text import amount, amounts, listing, plural
from ykui.why.wording.quantities import quantities, quantity

# Each text can follow "3 nodes are".
# The word "full" is avoided, because a node that lacks room for one large pod can be half empty.
VETOES = {
    Veto.TOO_SMALL: "too small",
    Veto.FULL: "short of room",
    Veto.RESERVED: "reserved for another pod",
    Veto.CORDONED: "cordoned",
    Veto.SELECTOR: "not selected",
    Veto.TAINT: "tainted",
    Veto.MAX_PER_NODE: "at max_per_node",
}
_MOST_OBSTACLES = 6


def veto_counts(counts: Mapping[Veto, int]) -> str:
    """Such as "4 too small, 1 cordoned"."""
    return ", ".join(f"{counts[veto]:,} {VETOES[veto]}" for veto in Veto if counts.get(veto))


def no_node(finding: NoNode) -> str:
    """Counts the nodes by veto, and describes the node that comes nearest to taking the pod."""
    miss = finding.nearest
    if miss is None and finding.required_node:
        return f"Its required node {finding.required_node} does not exist."
    if miss is None:
        return "There are no nodes."
    if finding.required_node:
        return f"Its required node {miss.node} {obstacles(miss)}."
    sentences = [f"No node takes it: {veto_counts(finding.nodes)}."]
    if finding.scattered:
        sentences.append(_scattered(finding.scattered))
    sentences.append(f"The nearest miss, {miss.node}, {obstacles(miss)}.")
    if finding.reserved_on:
        sentences.append(f"The pod has reserved {finding.reserved_on}.")
    return " ".join(sentences)


def _scattered(room: ScatteredRoom) -> str:
    """For a resource of which the nodes have enough free together, but no single node has."""
    name = room.resource
    free = quantity(name, room.free)
    verb = "are"
    if free == "1 core" or " of " in free:  # "3Gi of memory is", but "6 cores are".
        verb = "is"
    most, asked = amount(name, room.most_on_one_node), amount(name, room.asked)
    return f"{free} {verb} free, but at most {most} on one node, and it needs {asked}."


def too_large_lines(too_large: Iterable[AboveLargestNode]) -> list[str]:
    """Says that the pod is larger than every node. `too_large` has the resources for which that is so, if any."""
    needs = []
    for each in too_large:
        largest = "no node has any"
        if each.largest:
            largest = f"the largest node has {amount(each.resource, each.largest)}"
        needs.append(f"it needs {quantity(each.resource, each.asked)}, and {largest}")
    if not needs:
        return []
    return [f"No node is large enough: {'; '.join(needs)}."]


def obstacles(miss: NearMiss) -> str:
    """Everything that keeps a pod off one node. It follows the node's name in a sentence."""
    return listing(list(_obstacles(miss)), _MOST_OBSTACLES)


def _obstacles(miss: NearMiss) -> Iterator[str]:
    if miss.too_small:
        capacity = {each.resource: each.limit for each in miss.lacks if each.asked > each.limit}
        yield f"is too small (it has {quantities(capacity)})"
    elif miss.lacks:
        yield _lack_of_room(miss)
    if miss.reserved_for:
        yield f"is reserved for {miss.reserved_for}"
    if miss.cordoned:
        yield "is cordoned"
    if miss.missing_labels:
        labels = [f"{key}={value}" for key, value in miss.missing_labels.items()]
        yield f"lacks the label {listing(labels)}"
    elif miss.selector:  # The node has the labels that the pod names, but the pod does not select it.
        yield "does not meet the pod's node affinity"
    if miss.taint:
        yield f"has the taint {miss.taint}"
    if miss.max_per_node:
        yield f"already runs {plural(miss.max_per_node, 'pod')} of this group"


def _lack_of_room(miss: NearMiss) -> str:
    words = f"lacks {quantities({each.resource: each.short for each in miss.lacks})}"
    if miss.occupied:
        words += f" (other schedulers' pods hold {amounts(miss.occupied)})"
    return words
