"""Turns a finding into the sentences that say what stops a pod.

`blocker` gives the main answer of `ykui why` and of the debugger, and `in_short` a cell of the table of pending pods.
`sums` writes what is used, what is asked and the limit, as in "vcore 4 + 1 > 4".
`veto_counts` writes why the nodes refuse the pod, as in "4 too small, 1 cordoned".
"""

from collections.abc import Sequence

from yksched.explain import (
    Backoff,
    Finding,
    GangFailed,
    GangWaiting,
    InLine,
    MaxApplications,
    NoNode,
    NotArrived,
    OverLimit,
    Reason,
    Rejected,
    Swapping,
)
from ykui.text import clock, listing, plural
from ykui.why.wording.admission import rejection
from ykui.why.wording.nodes import no_node, veto_counts
from ykui.why.wording.quantities import sums


def blocker(finding: Finding) -> str:
    """A few sentences that say why a pod has not started. The class of the finding decides which."""
    match finding:
        case OverLimit():
            return _over_limit(finding)
        case NoNode():
            return no_node(finding)
        case MaxApplications():
            return _max_applications(finding)
        case Backoff():
            return _backoff(finding)
        case InLine():
            return _in_line(finding)
        case GangWaiting():
            return _gang_waiting(finding)
        case GangFailed(stranded=True):
            return "Its swap with a placeholder was interrupted, and YuniKorn never tries it again."
        case GangFailed():
            return "Its hard gang timed out before every placeholder had a node, so the app failed."
        case Swapping():
            return _swapping(finding)
        case Rejected():
            return f"Its app was rejected. {rejection(finding)}"
        case NotArrived():
            return _not_arrived(finding)
    raise AssertionError(f"{finding.reason} stops no pod")


def _over_limit(finding: OverLimit) -> str:
    """For a pod that has no headroom: in the cluster, in a queue, or under the limit of its user or group.

    `finding.over` has an entry for each resource of which the pod asks too much.
    A limit stops a large pod even if it is not used up yet. The sentence says whether it is used up.
    """
    used_up = any(each.used >= each.limit for each in finding.over)
    numbers = sums(finding.over)
    if finding.reason is Reason.CLUSTER_FULL and used_up:
        return f"The cluster is full: {numbers}, the sum of all nodes."
    if finding.reason is Reason.CLUSTER_FULL:
        return f"The cluster has too little free: {numbers}, the sum of all nodes."
    standing = "would go above"
    if used_up:
        standing = "is at"
    if finding.reason is Reason.QUEUE_MAX:
        return f"{finding.queue} {standing} its maximum: {numbers}."
    owner = f"group {finding.group}"
    if finding.user:
        owner = f"user {finding.user}"
    return f"In {finding.queue}, {owner} {standing} its limit: {numbers}.{_still_counted(finding.gone)}"


def _still_counted(apps: Sequence[str]) -> str:
    """A sentence for apps that have left, but that YuniKorn still counts. It is empty if there are none."""
    if not apps:
        return ""
    return f" The count includes {listing(apps)}, which left."


def _max_applications(finding: MaxApplications) -> str:
    allows = f"{finding.queue} allows {plural(finding.limit, 'app')} at a time"
    return f"{allows}, and has {finding.running} running and {finding.starting} starting.{_still_counted(finding.gone)}"


def _backoff(finding: Backoff) -> str:
    """For a pod whose app is in a back-off. `finding.otherwise` is what would stop the pod without the back-off."""
    return (
        f"Its app is backed off until {clock(finding.until)}, because {finding.misses} of its pods found no node. "
        f"None of its pods is tried until then. If this one were tried: {blocker(finding.otherwise)}"
    )


def _in_line(finding: InLine) -> str:
    """For a pod that would fit on a node, but that no cycle has placed.

    `finding.ahead` is the other pod at which the next cycle ends. `starved` means that no cycle will reach this pod.
    `hidden_by` is a queue that a new config changed from a leaf to a parent, or the other way round.
    """
    fits = f"would fit on {finding.node}"
    if finding.hidden_by:
        return f"It {fits}. But no cycle visits it since a reload changed {finding.hidden_by} between leaf and parent."
    if finding.starved:
        return f"It {fits}. But every cycle ends at {finding.ahead}, which is ahead of it."
    if finding.ahead:
        return f"Nothing blocks it: it {fits}. But {finding.ahead} goes first."
    return f"Nothing blocks it: it {fits}."


def _gang_waiting(finding: GangWaiting) -> str:
    """For a real pod that waits for the placeholders of its gang to get their nodes, or to leave.

    `finding.leaving` is the number of placeholders that must leave first.
    `blocked` is the name of the first placeholder that has no node, and `blocker` is the finding about it.
    """
    if finding.leaving:
        return f"It cannot use its task group's {plural(finding.leaving, 'placeholder')}, and waits until none is left."
    held = "It is not created until every placeholder of its gang has a node."
    if finding.in_shim:
        held = "The shim holds it back until every placeholder of its gang has a node."
    if finding.placeholders_at is not None:
        return f"{held} They reach the scheduler at {clock(finding.placeholders_at)}."
    if finding.blocker is None:
        return f"{held} No placeholder is pending, so the gang can only time out."
    return f"{held} {finding.blocked} has none. {blocker(finding.blocker)}"


def _swapping(finding: Swapping) -> str:
    starts = f"It starts on {finding.node}"
    if finding.at is not None:
        starts += f" at {clock(finding.at)}"
    return f"{starts}, when its placeholder {finding.placeholder} has left."


def _not_arrived(finding: NotArrived) -> str:
    """For a pod that has not reached the scheduler. `finding.at` is when it will, or None if that is not known."""
    if finding.killed:
        return "Its app was killed before it arrived."
    if finding.restart:
        return "It does not exist. A pod with this number is created only to replace one that is lost."
    # The pod waits for another group of pods, whose name is `after`. `needed` of those pods must start first.
    if finding.at is None:
        so_far = f"So far, {finding.started} of {finding.needed} have."
        return f"It arrives after the pods of the group {finding.after} have started. {so_far}"
    if finding.in_shim and finding.app_submitted:
        return f"It exists, but the shim works only once a second. The scheduler gets it at {clock(finding.at)}."
    if finding.in_shim:
        return f"The shim works only once a second, and has not seen its app yet. It will do so at {clock(finding.at)}."
    if finding.app_submitted:
        return f"It arrives at {clock(finding.at)}."
    return f"Its app is submitted at {clock(finding.at)}."


def in_short(finding: Finding) -> str:
    """A few words that the table shows beside the reason. Empty if the reason alone says enough."""
    match finding:
        case OverLimit(reason=Reason.CLUSTER_FULL):
            return sums(finding.over)
        case OverLimit():
            return f"{finding.user or finding.group or finding.queue}: {sums(finding.over)}"
        case NoNode(reserved_on=None):
            return veto_counts(finding.nodes)
        case NoNode():
            return f"holds {finding.reserved_on}; {veto_counts(finding.nodes)}"  # The pod has reserved that node.
        case MaxApplications():
            return f"{finding.queue}: {finding.running + finding.starting} of {finding.limit} apps"
        case Backoff():
            return f"until {clock(finding.until)}"
        case InLine():
            return f"fits on {finding.node}"
    return ""
