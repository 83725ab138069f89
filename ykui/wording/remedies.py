"""Remedies as text and as JSON: what to change, when the pod then starts, and who pays."""

from collections.abc import Iterator
from typing import Any

from attrs import asdict

from yksched.cluster.shim import DEFAULT_POD_SLOTS, POD_SLOTS
from yksched.config.model import ANYONE
from yksched.explain.remedies.candidates import AllowUser, EndApp, PackNodes, TurnOnPreemption
from yksched.explain.remedies.model import Change, LaterFix, Loss, Remedies, Remedy
from yksched.explain.remedies.node_changes import AddNodes, EnlargeNode, Uncordon
from yksched.explain.remedies.queue_changes import (
    AllowMoreApps,
    QueueChange,
    RaiseGuarantee,
    RaiseMaximum,
    RaiseUserLimit,
    SetProperty,
)
from yksched.resources import Resource, times
from yksched.scenario.writing import event_to_data
from ykui.wording.blockers import quantities, quirk_lines
from ykui.wording.text import Section, SectionKind, amounts, clock, listing, plural, section, span

# WAS why.wording.changes
# What a remedy tells the operator to do. Each kind of `Change` is one such thing, and has its words here.
#
# In a change, `old` and `new` are a value before and after it. If they are resources, `new` has only those that change.
# `remedies.py` joins the instructions of one remedy, and adds what they achieve and cost.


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


# WAS why.wording.remedies
# Remedies as text and as JSON: what to change, when the pod then starts, and who pays.
#
# `ykui why` and the debugger show them below the explanation of a pod.
# `Remedies` is the result so far of a search for remedies. Its `t` is the time that was asked about, here called `now`.
# A `Remedy` has changes that are made at the time `at`, which can be before `now`. The pod then starts at `starts_at`.
# A `LaterFix` is a quirk that harms the pod, and that a later release of YuniKorn does not have.

_LOSSES_SHOWN = 3


def tried_sections(remedies: Remedies) -> list[Section]:
    """What was learned by trying copies of the run: remedies, and what a later release would do."""
    parts = section("What would unblock it", remedy_lines(remedies), SectionKind.REMEDY)
    return parts + section("In a later release", map(later_fix_line, remedies.later_fixes), SectionKind.QUIRK)


def remedy_lines(remedies: Remedies) -> list[str]:
    """The lines of "What would unblock it". There are none for a pod that needs no remedy.

    The search is `done` when it has stopped. It is also `cut_short` if it stopped because its processor time ran out.
    """
    if not remedies.needed:
        return []
    lines = []
    for number, remedy in enumerate(remedies.found, 1):
        change, outcome = what_to_change(remedy, remedies.t), _outcome(remedy, remedies.t)
        lines.append(f"{number}. {change} {outcome} {who_pays(remedy)}")
    if not remedies.done:
        return [*lines, "Trying changes on a copy of the run…"]
    if not lines and not remedies.cut_short:
        lines.append(_none_helps(remedies))
    lines.append(_without_a_change(remedies))
    if remedies.cut_short:
        lines.append("The time ran out before the search was complete. 'ykui why --remedy-time' allows more.")
    return [line for line in lines if line]


def what_to_change(remedy: Remedy, now: int) -> str:
    """One sentence. It says so if the change had to be made before `now`."""
    words = "; and ".join(instruction(change) for change in remedy.changes)
    if remedy.at >= now:
        return f"{words[0].upper()}{words[1:]}."
    if remedy.at == 0:
        return f"From the start of the run: {words}."
    return f"Earlier, at {clock(remedy.at)}: {words}."


def _outcome(remedy: Remedy, now: int) -> str:
    """When the pod starts with this remedy."""
    if remedy.starts_at < now:
        return f"Had it been so, the pod would have started at {clock(remedy.starts_at)}."
    if remedy.at < now:
        return f"Had it been so, the pod would start at {clock(remedy.starts_at)}."
    words = f"The pod then starts {span(remedy.starts_at - now)} later, at {clock(remedy.starts_at)}"
    if remedy.starts_at == now:
        words = "The pod then starts at once"
    if remedy.pods_ahead:
        words += f", with {plural(remedy.pods_ahead, 'other pod')} going first"
    return f"{words}."


def who_pays(remedy: Remedy) -> str:
    """What the change costs by itself, and which apps do worse than without it.

    The runs with and without the change were compared up to the time `cost.until`.
    """
    cost = remedy.cost
    prices = list(_own_prices(remedy))
    prices += [_loss(loss) for loss in cost.losses[:_LOSSES_SHOWN]]
    if more := len(cost.losses[_LOSSES_SHOWN:]):
        prices.append(f"{plural(more, 'more app does', 'more apps do')} worse")
    end = clock(cost.until)
    if cost.losses:
        return f"Who pays, up to {end}: {'; '.join(prices)}."
    if prices:
        return f"Who pays: {'; '.join(prices)}. No other app does worse up to {end}."
    return f"No other app does worse up to {end}."


def _own_prices(remedy: Remedy) -> Iterator[str]:
    """What the changes cost by themselves, such as more nodes, apart from their effect on other apps."""
    for change in remedy.changes:
        if isinstance(change, AddNodes):
            yield f"the cluster grows by {plural(change.nodes.size, 'node')}"
        if isinstance(change, EnlargeNode):
            yield f"{change.node} must be replaced by a larger machine"
        if isinstance(change, EndApp):
            yield f"{change.app} loses {_pods_of(change)}"


def _pods_of(ended: EndApp) -> str:
    counts = {"running pod": ended.running, "pending pod": ended.pending}
    return listing([plural(count, noun) for noun, count in counts.items() if count])


def _loss(loss: Loss) -> str:
    """How one app does worse with the remedy than without it. The counts are of its pods."""
    if loss.fails:
        return f"{loss.app} fails"
    harms = []
    if loss.preempted:
        harms.append(f"{plural(loss.preempted, 'more pod')} preempted")
    if loss.not_started:
        harms.append(f"{plural(loss.not_started, 'more pod')} still waiting")
    if loss.delayed:
        harms.append(f"{plural(loss.delayed, 'pod')} started up to {span(loss.longest_delay)} later")
    return f"{loss.app} in {loss.queue} has {listing(harms)}"


def _none_helps(remedies: Remedies) -> str:
    if not remedies.tried:
        return "ykui knows no change that could start it sooner."
    return f"No change started it sooner, in {plural(remedies.tried, 'try', 'tries')} on a copy of the run."


def _without_a_change(remedies: Remedies) -> str:
    """What becomes of the pod if nothing is changed. It is empty if the search did not find that out."""
    if remedies.starts_anyway_at is not None:
        return f"Without a change, it starts at {clock(remedies.starts_anyway_at)}."
    if remedies.never_starts:
        return "Without a change, it never starts."
    # The run without a change was simulated only up to the time `looked_until`.
    if remedies.looked_until is not None and remedies.looked_until > remedies.t:
        return f"Without a change, it still waits at {clock(remedies.looked_until)}."
    return ""


def later_fix_line(fix: LaterFix) -> str:
    """What the quirk does to this pod, as a run without it has shown."""
    outcome = f"starts at {clock(fix.starts_at)}"
    if fix.spared:  # The pod was a victim, and is none in the run without the quirk.
        outcome = "is not preempted"
    return f"{quirk_lines([fix.quirk])[0]} In a run without it, this pod {outcome}."


def remedies_json(remedies: Remedies) -> dict[str, Any]:
    """The keys that remedies add to the JSON of `ykui why`."""
    if not remedies.needed:
        return {"remedies": []}
    found = [_remedy_json(remedy, remedies.t) for remedy in remedies.found]
    result = {
        "remedies": found,
        "remedies_cut_short": remedies.cut_short,
        "starts_anyway_at": remedies.starts_anyway_at,
    }
    if found:
        result["unblock"] = found[0]["change"]
    return result


def _remedy_json(remedy: Remedy, now: int) -> dict[str, Any]:
    return {
        "change": what_to_change(remedy, now),
        "at": remedy.at,
        "starts_at": remedy.starts_at,
        "who_pays": who_pays(remedy),
        "losses": [asdict(loss) for loss in remedy.cost.losses],
        "events": [event_to_data(event) for event in remedy.events],  # They make the change in a scenario.
    }
