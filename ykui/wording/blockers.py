"""What stops a pod: in a few sentences, or in a few words for a table."""

from collections.abc import Iterator, Sequence

from yksched.explain.findings import (
    AboveLargestNode,
    Backoff,
    Finding,
    GangFailed,
    GangWaiting,
    InLine,
    MaxApplications,
    NearMiss,
    NoNode,
    NoNodeYet,
    NotArrived,
    OverLimit,
    OverQuota,
    Reason,
    Rejected,
    ScatteredRoom,
    Swapping,
)
from ykui.wording.apps import rejection
from ykui.wording.clock import Clock
from ykui.wording.jobs import awaited_text
from ykui.wording.terms import quantities, quantity, sums, veto_counts
from ykui.wording.text import amount, amounts, listing, plural

_MOST_OBSTACLES = 6


def blocker(finding: Finding, clock: Clock) -> str:
    """Why a pod has not started."""
    match finding:
        case NoNodeYet():
            return "There is no node yet."
        case OverLimit():
            return _over_limit(finding)
        case NoNode():
            return _no_node(finding)
        case MaxApplications():
            return _max_applications(finding)
        case Backoff():
            return _backoff(finding, clock)
        case InLine():
            return _in_line(finding)
        case GangWaiting():
            return _gang_waiting(finding, clock)
        case GangFailed(stranded=True):
            return "Its swap with a placeholder was interrupted, and YuniKorn never tries it again."
        case GangFailed():
            return "Its hard gang timed out before every placeholder had a node, so the app failed."
        case Swapping():
            when = "" if finding.at is None else f" at {clock(finding.at)}"
            return f"It starts on {finding.node}{when}, when its placeholder {finding.placeholder} has left."
        case Rejected():
            return f"Its app was rejected. {rejection(finding)}"
        case OverQuota():
            return _over_quota(finding)
        case NotArrived():
            return _not_arrived(finding, clock)
    raise AssertionError(f"{finding.reason} stops no pod")


def in_short(finding: Finding, clock: Clock) -> str:
    """A few words to go beside the reason. Empty if the reason says enough."""
    match finding:
        case NoNodeYet():
            return "no node yet"
        case OverLimit(reason=Reason.CLUSTER_FULL):
            return sums(finding.over)
        case OverLimit():
            return f"{finding.user or finding.group or finding.queue}: {sums(finding.over)}"
        case NoNode(reserved_on=None):
            return veto_counts(finding.nodes)
        case NoNode():
            return f"holds {finding.reserved_on}; {veto_counts(finding.nodes)}"
        case MaxApplications():
            return f"{finding.queue}: {finding.running + finding.starting} of {finding.limit} apps"
        case Backoff():
            return f"until {clock(finding.until)}"
        case InLine():
            return f"fits on {finding.node}"
    return ""


def _over_limit(finding: OverLimit) -> str:
    """A limit stops a large pod even if it is not used up yet, so the sentence says whether it is."""
    used_up = any(each.used >= each.limit for each in finding.over)
    numbers = sums(finding.over)
    if finding.reason is Reason.CLUSTER_FULL:
        return f"The cluster {'is full' if used_up else 'has too little free'}: {numbers}, the sum of all nodes."
    standing = "is at" if used_up else "would go above"
    if finding.reason is Reason.QUEUE_MAX:
        return f"{finding.queue} {standing} its maximum: {numbers}."
    owner = f"user {finding.user}" if finding.user else f"group {finding.group}"
    return f"In {finding.queue}, {owner} {standing} its limit: {numbers}.{_still_counted(finding.gone)}"


def _over_quota(finding: OverQuota) -> str:
    quota = f"the ResourceQuota {finding.quota} of the namespace {finding.namespace}"
    if finding.lacks:
        return f"Kubernetes refuses it, since {quota} needs every container to state {listing(finding.lacks, 4)}."
    counted = "limits" if finding.counts_limits else "requests"
    return (
        f"Kubernetes does not create it, since it would exceed {quota}: {sums(finding.over)}. "
        f"That counts the {counted} of pending pods too. YuniKorn has not seen this pod."
    )


def _max_applications(finding: MaxApplications) -> str:
    allows = f"{finding.queue} allows {plural(finding.limit, 'app')} at a time"
    return f"{allows}, and has {finding.running} running and {finding.starting} starting.{_still_counted(finding.gone)}"


def _still_counted(apps: Sequence[str]) -> str:
    return f" The count includes {listing(apps)}, which left." if apps else ""


def _backoff(finding: Backoff, clock: Clock) -> str:
    return (
        f"Its app is backed off until {clock(finding.until)}, because {finding.misses} of its pods found no node. "
        f"None of its pods is tried until then. If this one were tried: {blocker(finding.otherwise, clock)}"
    )


def _in_line(finding: InLine) -> str:
    fits = f"would fit on {finding.node}"
    if finding.hidden_by:
        return f"It {fits}. But no cycle visits it since a reload changed {finding.hidden_by} between leaf and parent."
    if finding.starved:
        return f"It {fits}. But every cycle ends at {finding.ahead}, which is ahead of it."
    if finding.ahead:
        return f"Nothing blocks it: it {fits}. But {finding.ahead} goes first."
    return f"Nothing blocks it: it {fits}."


def _gang_waiting(finding: GangWaiting, clock: Clock) -> str:
    if finding.leaving:
        return f"It cannot use its task group's {plural(finding.leaving, 'placeholder')}, and waits until none is left."
    how = "The shim holds it back" if finding.in_shim else "It is not created"
    held = f"{how} until every placeholder of its gang has a node."
    if finding.placeholders_at is not None:
        return f"{held} They reach the scheduler at {clock(finding.placeholders_at)}."
    if finding.blocker is None:
        return f"{held} No placeholder is pending, so the gang can only time out."
    return f"{held} {finding.blocked} has none. {blocker(finding.blocker, clock)}"


def _not_arrived(finding: NotArrived, clock: Clock) -> str:
    if finding.killed:
        return "Its app was killed before it arrived."
    if finding.after_apps:
        return awaited_text(finding.after_apps, "Its app")
    if finding.executor:
        return "It does not exist. Its driver has not asked for so many executors."
    if finding.restart:
        return "It does not exist. A pod with this number is created only to replace one that is lost."
    if finding.at is None:
        so_far = f"So far, {finding.started} of {finding.needed} have."
        return f"It arrives after the pods of the group {finding.after} have started. {so_far}"
    when = clock(finding.at)
    if finding.in_shim and finding.app_submitted:
        return f"It exists, but the shim works only once a second. The scheduler gets it at {when}."
    if finding.in_shim:
        return f"The shim works only once a second, and has not seen its app yet. It will do so at {when}."
    return f"It arrives at {when}." if finding.app_submitted else f"Its app is submitted at {when}."


def _no_node(finding: NoNode) -> str:
    miss = finding.nearest
    if finding.required_node:
        return f"Its required node {finding.required_node} {obstacles(miss) if miss else 'does not exist'}."
    if miss is None:
        return "There are no nodes."
    sentences = [f"No node takes it: {veto_counts(finding.nodes)}."]
    if finding.scattered:
        sentences.append(_scattered(finding.scattered))
    sentences.append(f"The nearest miss, {miss.node}, {obstacles(miss)}.")
    if finding.reserved_on:
        sentences.append(f"The pod has reserved {finding.reserved_on}.")
    return " ".join(sentences)


def _scattered(room: ScatteredRoom) -> str:
    name = room.resource
    free = quantity(name, room.free)
    verb = "is" if free == "1 core" or " of " in free else "are"  # "3Gi of memory is", but "6 cores are".
    most, asked = amount(name, room.most_on_one_node), amount(name, room.asked)
    return f"{free} {verb} free, but at most {most} on one node, and it needs {asked}."


def too_large_lines(too_large: Sequence[AboveLargestNode]) -> list[str]:
    needs = []
    for each in too_large:
        largest = f"the largest node has {amount(each.resource, each.largest)}" if each.largest else "no node has any"
        needs.append(f"it needs {quantity(each.resource, each.asked)}, and {largest}")
    return [f"No node is large enough: {'; '.join(needs)}."] if needs else []


def obstacles(miss: NearMiss) -> str:
    """Everything that keeps a pod off one node. It follows the node's name."""
    return listing(list(_obstacles(miss)), _MOST_OBSTACLES)


def _obstacles(miss: NearMiss) -> Iterator[str]:
    if miss.too_small:
        capacity = {each.resource: each.limit for each in miss.lacks if each.asked > each.limit}
        yield f"is too small (it has {quantities(capacity)})"
    elif miss.lacks:
        occupied = f" (other schedulers' pods hold {amounts(miss.occupied)})" if miss.occupied else ""
        yield f"lacks {quantities({each.resource: each.short for each in miss.lacks})}{occupied}"
    if miss.reserved_for:
        yield f"is reserved for {miss.reserved_for}"
    if miss.cordoned:
        yield "is cordoned"
    if miss.missing_labels:
        yield f"lacks the label {listing([f'{key}={value}' for key, value in miss.missing_labels.items()])}"
    elif miss.selector:
        yield "does not meet the pod's node affinity"
    if miss.taint:
        yield f"has the taint {miss.taint}"
    if miss.max_per_node:
        yield f"already runs {plural(miss.max_per_node, 'pod')} of this group"
