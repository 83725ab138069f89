"""What stops a pod, and what would unblock it."""

from collections.abc import Iterator, Mapping

from yksched.explain import findings
from yksched.explain.findings import APPLICATIONS, Excess, Finding, NearMiss, Reason
from yksched.scheduler.state.nodes import Veto
from ykui.text import amount, amounts, clock, listing, plural
from ykui.why.wording.admission import rejection, rejection_remedy

VETOES = {
    Veto.TOO_SMALL: "too small",
    Veto.FULL: "full",
    Veto.RESERVED: "reserved for another pod",
    Veto.CORDONED: "cordoned",
    Veto.SELECTOR: "not selected",
    Veto.TAINT: "tainted",
    Veto.MAX_PER_NODE: "at max_per_node",
}


def veto_counts(counts: Mapping[Veto, int]) -> str:
    return ", ".join(f"{counts[veto]:,} {VETOES[veto]}" for veto in Veto if counts.get(veto))


def _sum(over: tuple[Excess, ...]) -> str:
    return "; ".join(
        "{} {} + {} > {}".format(
            each.resource, *(amount(each.resource, n) for n in (each.used, each.asked, each.limit))
        )
        for each in over
    )


def _shortfall(over: tuple[Excess, ...]) -> str:
    return " and ".join(f"{each.resource} {amount(each.resource, each.short)}" for each in over)


def _holder(finding: findings.OverLimit) -> str:
    return f"user {finding.user}" if finding.user else f"group {finding.group}"


def obstacles(miss: NearMiss) -> Iterator[str]:
    if miss.too_small:
        over = (each for each in miss.lacks if each.asked > each.limit)
        yield "is too small: " + ", ".join(
            f"{each.resource} {amount(each.resource, each.asked)} > {amount(each.resource, each.limit)}"
            for each in over
        )
    elif miss.lacks:
        foreign = f" (other schedulers' pods hold {amounts(miss.occupied)})" if miss.occupied else ""
        yield f"is short of {_shortfall(miss.lacks)}{foreign}"
    if miss.reserved_for:
        yield f"is reserved for {miss.reserved_for}"
    if miss.cordoned:
        yield "is cordoned"
    if miss.selector:
        labels = [f"{key}={value}" for key, value in miss.missing_labels.items()]
        yield f"lacks the label {listing(labels)}" if labels else "does not meet the pod's node affinity"
    if miss.taint:
        yield f"has the taint {miss.taint}"
    if miss.max_per_node:
        yield f"already runs {plural(miss.max_per_node, 'pod')} of this group"


def blocker(finding: Finding) -> str:
    """One or two sentences, for a pod that does not run."""
    match finding:
        case findings.OverLimit(reason=Reason.QUEUE_MAX):
            return f"{finding.queue} is at its maximum: {_sum(finding.over)}."
        case findings.OverLimit(reason=Reason.CLUSTER_FULL):
            return f"The cluster is full: {_sum(finding.over)}, the sum of all nodes."
        case findings.OverLimit():
            gone = f" {listing(finding.gone)} left, but still counts." if finding.gone else ""
            return f"In {finding.queue}, {_holder(finding)} is at its limit: {_sum(finding.over)}.{gone}"
        case findings.NoNode():
            return _no_node(finding)
        case findings.MaxApplications():
            counts = f"{finding.running} running, {finding.starting} starting"
            gone = f" {listing(finding.gone)} left, but still counts as starting." if finding.gone else ""
            return f"{finding.queue} allows {plural(finding.limit, 'app')} at a time and has {counts}.{gone}"
        case findings.Backoff():
            cause = f"because {finding.misses} of its pods found no node"
            return f"Its app is backed off until {clock(finding.until)}, {cause}; none of its pods is tried meanwhile."
        case findings.InLine():
            return _in_line(finding)
        case findings.GangWaiting():
            return _gang_waiting(finding)
        case findings.GangFailed(stranded=True):
            return "Its swap lost its node and its app completed meanwhile, so it is never tried again."
        case findings.GangFailed():
            return "Its hard gang timed out before every placeholder had a node, so the app failed."
        case findings.Swapping():
            when = f" at {clock(finding.at)}" if finding.at is not None else ""
            return f"It starts on {finding.node}{when}, when its placeholder {finding.placeholder} has left."
        case findings.Rejected():
            return f"Its app was rejected. {rejection(finding)}"
        case findings.NotArrived():
            return _not_arrived(finding)
    raise AssertionError(f"{finding.reason} stops no pod")


def _no_node(finding: findings.NoNode) -> str:
    miss = finding.nearest
    if miss is None:
        return (
            f"Its required node {finding.required_node} is not there."
            if finding.required_node
            else "There are no nodes."
        )
    if finding.required_node:
        return f"Its required node {miss.node} {listing(list(obstacles(miss)))}."
    reserved = f" It has reserved {finding.reserved_on}." if finding.reserved_on else ""
    nearest = f"The nearest miss, {miss.node}, {listing(list(obstacles(miss)))}."
    return f"No node takes it: {veto_counts(finding.nodes)}. {nearest}{reserved}"


def _in_line(finding: findings.InLine) -> str:
    if finding.hidden_by:
        return f"It would fit on {finding.node}, but no cycle visits it since {finding.hidden_by} changed its kind."
    if finding.starved:
        return f"It would fit on {finding.node}, but every cycle ends at {finding.ahead}, which is ahead of it."
    ahead = f"; {finding.ahead} goes first" if finding.ahead else ""
    return f"Nothing blocks it: it would fit on {finding.node}{ahead}."


def _gang_waiting(finding: findings.GangWaiting) -> str:
    if finding.leaving:
        return f"It is held until its task group's unusable placeholders have gone: {finding.leaving:,} to go."
    held = "It is not created until every placeholder of its gang has a node."
    if finding.blocker is None:
        return f"{held} None is pending, so the gang can only time out."
    return f"{held} {finding.blocked} has none. {blocker(finding.blocker)}"


def _not_arrived(finding: findings.NotArrived) -> str:
    if finding.killed:
        return "Its app was killed before it arrived."
    if finding.restart:
        return "It would take the place of a lost pod, and so many have not been lost."
    if finding.at is None:
        return f"It arrives after the group {finding.after} has started: {finding.started} of {finding.needed} so far."
    return f"{'It arrives' if finding.app_submitted else 'Its app is submitted'} at {clock(finding.at)}."


def in_short(finding: Finding) -> str:
    """For a table's cell, beside the reason."""
    match finding:
        case findings.OverLimit():
            who = finding.user or finding.group or finding.queue
            return _sum(finding.over) if finding.reason is Reason.CLUSTER_FULL else f"{who}: {_sum(finding.over)}"
        case findings.NoNode():
            return (f"holds {finding.reserved_on}; " if finding.reserved_on else "") + veto_counts(finding.nodes)
        case findings.MaxApplications():
            return f"{finding.queue}: {finding.running + finding.starting} of {finding.limit} apps"
        case findings.Backoff():
            return f"until {clock(finding.until)}"
        case findings.InLine():
            return f"fits on {finding.node}"
    return ""


def remedy(finding: Finding) -> str:
    """Empty where it is not plain."""
    match finding:
        case findings.OverLimit(reason=Reason.QUEUE_MAX):
            return f"Raise the maximum of {finding.queue} by {_shortfall(finding.over)}, or free as much in it."
        case findings.OverLimit(reason=Reason.CLUSTER_FULL):
            return f"Add or free at least {_shortfall(finding.over)}."
        case findings.OverLimit():
            more = "1 app" if finding.over[0].resource == APPLICATIONS else _shortfall(finding.over)
            return f"Raise the limit of {_holder(finding)} in {finding.queue} by {more}, or free as much."
        case findings.MaxApplications():
            needed = finding.running + finding.starting + 1
            return f"Raise maxapplications of {finding.queue} to {needed}, or wait for an app to finish."
        case findings.NoNode(nearest=NearMiss() as miss):
            return f"For {miss.node}: {listing(list(_node_remedies(miss)), 6)}."
        case findings.Backoff():
            return f"Were it tried: {blocker(finding.otherwise)}"
        case findings.GangWaiting(blocker=Finding() as cause):
            return remedy(cause)
        case findings.Rejected():
            return rejection_remedy(finding)
    return ""


def _node_remedies(miss: NearMiss) -> Iterator[str]:
    if miss.too_small:
        yield "ask for less, or use a larger node"
    elif miss.lacks:
        yield f"free {_shortfall(miss.lacks)}"
    if miss.reserved_for:
        yield f"delete {miss.reserved_for}, which has reserved it"
    if miss.cordoned:
        yield "uncordon it"
    if miss.selector:
        yield "label it, or change what the pod selects"
    if miss.taint:
        yield f"tolerate {miss.taint}"
    if miss.max_per_node:
        yield "raise max_per_node"
