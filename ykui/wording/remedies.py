"""Remedies as text and as JSON: what to change, when the pod or the app then starts, and who pays."""

import shlex
from collections.abc import Iterator
from typing import Any

from attrs import asdict

from yksched.cluster.defaults import DEFAULT_POD_SLOTS, POD_SLOTS
from yksched.config.model import ANYONE
from yksched.explain.remedies.candidates import AllowUser, EndApp, PackNodes, TurnOnPreemption
from yksched.explain.remedies.limit_changes import RaiseUserLimit
from yksched.explain.remedies.model import Change, Finish, LaterFix, Loss, Remedies, Remedy
from yksched.explain.remedies.node_changes import AddNodes, EnlargeNode, RaisePoolLimits, ResizePool, Uncordon
from yksched.explain.remedies.queue_changes import AllowMoreApps, QueueChange, RaiseGuarantee, RaiseMaximum, SetProperty
from yksched.resources import Resource
from yksched.scenario.writing import event_to_data
from yksched.units import quantity_text
from ykui.wording.clock import Clock
from ykui.wording.terms import quantities, quantity, quirk_line
from ykui.wording.text import (
    Section,
    SectionKind,
    amounts,
    edit_command,
    listing,
    plural,
    section,
    set_arguments,
    span,
)

_LOSSES_SHOWN = 3
_MORE_TIME = "'ykui why --remedy-time' allows more."


def remedy_sections(remedies: Remedies, clock: Clock, pods: str = "its pods") -> list[Section]:
    """What was learned from copies of the run: remedies, and what a later release would do."""
    heading = f"What would start all {pods} sooner" if remedies.for_app else "What would unblock it"
    parts = section(heading, remedy_lines(remedies, clock), SectionKind.REMEDY)
    later_fixes = [later_fix_line(fix, clock) for fix in remedies.later_fixes]
    if remedies.later_fixes_cut_short:
        later_fixes.append(f"The time ran out before each later fix was tried. {_MORE_TIME}")
    return parts + section("In a later release", later_fixes, SectionKind.QUIRK)


def remedy_lines(remedies: Remedies, clock: Clock) -> list[str]:
    if not remedies.needed:
        return []
    lines = []
    for number, remedy in enumerate(remedies.found, 1):
        change = what_to_change(remedy, remedies.t, clock)
        outcome = _outcome(remedy, remedies, clock) + _finish(remedy.finish, clock)
        lines.append(f"{number}. {change} {outcome} {_who_pays(remedy, clock)}")
        if command := _edit_command(remedy):
            lines.append(f"     {command}")
        if command := _pool_command(remedy):
            lines.append(f"     {command}")
    if not remedies.done:
        return [*lines, "Trying changes on a copy of the run…"]
    if not lines and not remedies.cut_short:
        lines.append(_none_helps(remedies))
    lines += _without_a_change(remedies, clock)
    if remedies.cut_short:
        lines.append(f"The time ran out before the search was complete. {_MORE_TIME}")
    return lines


def what_to_change(remedy: Remedy, now: int, clock: Clock) -> str:
    """One sentence, which says so if the change had to be made before `now`."""
    words = "; and ".join(map(_instruction, remedy.changes))
    if remedy.at >= now:
        return f"{words[0].upper()}{words[1:]}."
    when = f"Earlier, at {clock(remedy.at)}" if remedy.at else "From the start of the run"
    return f"{when}: {words}."


def later_fix_line(fix: LaterFix, clock: Clock) -> str:
    outcome = "is not preempted" if fix.spared else f"starts at {clock(fix.starts_at)}"
    return f"{quirk_line(fix.quirk)} In a run without it, this pod {outcome}."


def remedies_json(remedies: Remedies, clock: Clock) -> dict[str, Any]:
    if not remedies.needed:
        return {"remedies": []}
    found = [_remedy_json(remedy, remedies.t, clock) for remedy in remedies.found]
    result: dict[str, Any] = {"remedies": found, "remedies_cut_short": remedies.cut_short}
    if remedies.starts_anyway_at is not None:
        result["starts_anyway_at"] = remedies.starts_anyway_at
    if found:
        result["unblock"] = found[0]["change"]
    return result


def _remedy_json(remedy: Remedy, now: int, clock: Clock) -> dict[str, Any]:
    return {
        "change": what_to_change(remedy, now, clock),
        "at": remedy.at,
        "starts_at": remedy.starts_at,
        "finishes_at": remedy.finish.at if remedy.finish else None,
        "who_pays": _who_pays(remedy, clock),
        "losses": [asdict(loss) for loss in remedy.cost.losses],
        "events": [event_to_data(event) for event in remedy.events],
        "edit": _edit_command(remedy),
    }


def _edit_command(remedy: Remedy) -> str | None:
    return edit_command(remedy.edit.overrides, remedy.edit.file) if remedy.edit else None


def _pool_command(remedy: Remedy) -> str | None:
    overrides = {
        f"nodes.{change.pool}.limits.{name}": quantity_text(name, limit)
        for change in remedy.changes
        if isinstance(change, RaisePoolLimits)
        for name, limit in change.new.items()
    }
    return shlex.join(["ykui", "edit", "NODEPOOL", *set_arguments(overrides)]) if overrides else None


def _instruction(change: Change) -> str:
    """Such as "uncordon node-1", with no capital and no full stop."""
    match change:
        case QueueChange(unlisted=None):
            return _change_queue(change)
        case QueueChange():
            return f"{_change_queue(change)} (add that queue to the config)"
        case RaiseUserLimit():
            owner = "'*'" if change.owner == ANYONE else change.owner
            return f"raise the limit of {change.kind} {owner} in {change.queue} {_by_and_to(change.old, change.new)}"
        case AllowUser():
            return f"add {change.user} to the submitacl of {change.queue}"
        case PackNodes():
            return "set the nodesortpolicy to binpacking"
        case TurnOnPreemption():
            return "switch preemption on"
        case AddNodes():
            return _add_nodes(change)
        case ResizePool():
            return _resize_pool(change)
        case RaisePoolLimits():
            return f"raise the limits of the pool {change.pool} {_by_and_to(change.old, change.new)}"
        case Uncordon():
            return f"uncordon {listing(change.nodes)}"
        case EnlargeNode():
            return f"enlarge the node {change.node} {_by_and_to(change.old, change.new)}"
        case EndApp():
            reserved = f", which has reserved {change.reserved}" if change.reserved else ""
            return f"end the app {change.app} in {change.queue}{reserved}"
    raise AssertionError(f"{change} has no sentence")


def _change_queue(change: QueueChange) -> str:
    match change:
        case RaiseMaximum():
            return f"raise the maximum of {change.queue} {_by_and_to(change.old, change.new)}"
        case RaiseGuarantee() if change.old:
            return f"raise the guarantee of {change.queue} {_by_and_to(change.old, change.new)}"
        case RaiseGuarantee():
            return f"give {change.queue} a guarantee of {quantities(change.new)}"
        case AllowMoreApps():
            return f"raise maxapplications of {change.queue} from {change.old} to {change.new}"
        case SetProperty():
            return f"set {change.name} of {change.queue} to {change.value}"
    raise AssertionError(f"{change} has no sentence")


def _by_and_to(old: Resource, new: Resource) -> str:
    more = {name: value - old.get(name, 0) for name, value in new.items()}
    return f"by {quantities(more)}, to {amounts(new)}"


def _add_nodes(change: AddNodes) -> str:
    """Such as "add 2 nodes like node-1 with 8 cores each (16 cores in all)"."""
    group = change.nodes
    words = f"add the node {group.name}" if group.count is None else f"add {plural(group.size, 'node')}"
    if change.like:
        words += f" like {change.like}"
    worth_saying = {
        name: each for name, each in group.capacity.items() if (name, each) != (POD_SLOTS, DEFAULT_POD_SLOTS)
    }
    words += f" with {quantities(worth_saying or group.capacity)}"
    if group.size > 1:
        words += " each"
        if "vcore" in group.capacity:
            words += f" ({quantity('vcore', group.capacity['vcore'] * group.size)} in all)"
    if group.labels and not change.like:
        words += f", labelled {listing([f'{key}={value}' for key, value in group.labels.items()])}"
    return words


def _resize_pool(change: ResizePool) -> str:
    old, new = change.old, change.new
    if new.min == old.min:
        return f"raise the max of the pool {change.pool} from {old.max} to {new.max}"
    and_the_max = f", and its max to {new.max}" if new.max > old.max else ""
    return f"raise the min of the pool {change.pool} from {old.min} to {new.min}{and_the_max}"


def _outcome(remedy: Remedy, remedies: Remedies, clock: Clock) -> str:
    now, subject = remedies.t, "its last pod" if remedies.for_app else "the pod"
    if remedy.starts_at < now:
        return f"Had it been so, {subject} would have started at {clock(remedy.starts_at)}."
    if remedy.at < now:
        return f"Had it been so, {subject} would start at {clock(remedy.starts_at)}."
    when = (
        "at once" if remedy.starts_at == now else f"{span(remedy.starts_at - now)} later, at {clock(remedy.starts_at)}"
    )
    ahead = f", with {plural(remedy.pods_ahead, 'other pod')} going first" if remedy.pods_ahead else ""
    return f"{subject.capitalize()} then starts {when}{ahead}."


def _finish(finish: Finish | None, clock: Clock) -> str:
    if finish is None:
        return ""
    sentence = f" With that, {finish.app} finishes at {clock(finish.at)}"
    if finish.due is None:
        return f"{sentence}."
    margin = span(abs(finish.due - finish.at))
    return f"{sentence}, {margin} late." if finish.at > finish.due else f"{sentence}, with {margin} to spare."


def _who_pays(remedy: Remedy, clock: Clock) -> str:
    losses, end = remedy.cost.losses, clock(remedy.cost.until)
    prices = [*_own_prices(remedy), *map(_loss, losses[:_LOSSES_SHOWN])]
    if more := len(losses[_LOSSES_SHOWN:]):
        prices.append(f"{plural(more, 'more app does', 'more apps do')} worse")
    if losses:
        return f"Who pays, up to {end}: {'; '.join(prices)}."
    if prices:
        return f"Who pays: {'; '.join(prices)}. No other app does worse up to {end}."
    return f"No other app does worse up to {end}."


def _own_prices(remedy: Remedy) -> Iterator[str]:
    """What the changes cost by themselves, apart from their effect on other apps."""
    for change in remedy.changes:
        match change:
            case AddNodes():
                yield f"the cluster grows by {plural(change.nodes.size, 'node')}"
            case ResizePool() if change.new.min > change.old.min:
                yield f"the pool keeps {plural(change.new.min, 'node')}, needed or not"
            case ResizePool():
                yield f"the pool may grow by {plural(change.new.max - change.old.max, 'more node')}"
            case RaisePoolLimits():
                yield f"the pool {change.pool} may grow that much more"
            case EnlargeNode():
                yield f"{change.node} must be replaced by a larger machine"
            case EndApp():
                counts = {"running pod": change.running, "pending pod": change.pending}
                yield f"{change.app} loses {listing([plural(count, noun) for noun, count in counts.items() if count])}"


def _loss(loss: Loss) -> str:
    if loss.fails:
        return f"{loss.app} fails"
    harms = []
    if loss.preempted:
        harms.append(f"{plural(loss.preempted, 'more pod')} preempted")
    if loss.not_started:
        harms.append(f"{plural(loss.not_started, 'more pod')} still waiting")
    if loss.delayed:
        harms.append(f"{plural(loss.delayed, 'pod')} started up to {span(loss.longest_delay)} later")
    results = [f"has {listing(harms)}"] if harms else []
    if loss.finishes_later:
        results.append(f"finishes {'at least ' if loss.unfinished else ''}{span(loss.finishes_later)} later")
    return f"{loss.app} in {loss.queue} {' and '.join(results)}"


def _none_helps(remedies: Remedies) -> str:
    if not remedies.tried:
        return "ykui knows no change that could start it sooner."
    return f"No change started it sooner, in {plural(remedies.tried, 'try', 'tries')} on a copy of the run."


def _without_a_change(remedies: Remedies, clock: Clock) -> Iterator[str]:
    subject = "its last pod" if remedies.for_app else "it"
    if remedies.starts_anyway_at is not None:
        verb = "started" if remedies.starts_anyway_at < remedies.t else "starts"
        yield f"Without a change, {subject} {verb} at {clock(remedies.starts_anyway_at)}."
    elif remedies.never_starts:
        yield f"Without a change, {subject} never starts."
    elif remedies.looked_until is not None and remedies.looked_until > remedies.t:
        yield f"Without a change, {subject} still waits at {clock(remedies.looked_until)}."
