"""Turns a finding into the sentences that say what stops a pod."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from yksched.explain.findings import (
    APPLICATIONS,
    AboveLargestNode,
    Backoff,
    Excess,
    Finding,
    GangFailed,
    GangWaiting,
    InLine,
    MaxApplications,
    NearMiss,
    NoNode,
    NotArrived,
    OtherQueue,
    OverLimit,
    Reason,
    Rejected,
    ScatteredRoom,
    Swapping,
)
from yksched.explain.gangs import Gang, TaskGroup
from yksched.rules.catalogue import CATALOGUE, MASTER
from yksched.rules.quirks import Quirk
from yksched.scheduler.admission import Admission, Refusal
from yksched.scheduler.placement import Answer, Outcome
from yksched.scheduler.state.nodes import Veto
from ykui.wording.text import Section, SectionKind, amount, amounts, clock, listing, ordered, plural, section, span

# WAS why.wording.quantities
# Amounts of a resource, as they are said in a sentence.
#
# The other modules of this folder use them. An amount of vcore is in thousandths of a core, and memory is in bytes.

_ONE_CORE = 1000
_MOST_RESOURCES = 8


def quantity(resource: str, value: int) -> str:
    """Such as "6 cores", "3Gi of memory" or "2 nvidia.com/gpu"."""
    number = amount(resource, value)
    if resource == "vcore" and value == _ONE_CORE:
        return "1 core"
    if resource == "vcore":
        return f"{number} cores"
    if resource == APPLICATIONS:  # Not a real resource. It is used for a limit on the number of apps.
        return plural(value, "app")
    if resource == "pods":
        return plural(value, "pod slot")
    if number.replace(",", "").isdecimal():  # The number has no unit, such as Gi.
        return f"{number} {resource}"
    return f"{number} of {resource}"


def quantities(resources: Mapping[str, int]) -> str:
    """Such as "6 cores and 3Gi of memory"."""
    return listing([quantity(name, resources[name]) for name in ordered(resources)], _MOST_RESOURCES)


def sums(over: Iterable[Excess]) -> str:
    """For each resource that is over a limit: used + asked > limit. Such as "vcore 4 + 1 > 4"."""
    parts = []
    for each in over:
        name = each.resource
        parts.append(f"{name} {amount(name, each.used)} + {amount(name, each.asked)} > {amount(name, each.limit)}")
    return "; ".join(parts)


# WAS why.wording.quirks
# The sentences that name a quirk of YuniKorn, for an explanation in which the quirk plays a part.
#
# The `CATALOGUE` has each quirk's description, and the release that fixes it.


def quirk_lines(quirks: Iterable[Quirk]) -> list[str]:
    """One line for each quirk, without repeats."""
    lines = []
    for quirk in dict.fromkeys(quirks):
        line = f"This is a YuniKorn quirk ({quirk.label}). {CATALOGUE[quirk].sentence}"
        if fix := _fix(quirk):
            line += f" It is {fix}."
        lines.append(line)
    return lines


def quirk_section(quirks: Iterable[Quirk]) -> list[Section]:
    return section("Quirks", quirk_lines(quirks), SectionKind.QUIRK)


def _fix(quirk: Quirk) -> str:
    """Such as "fixed in 1.8 (YUNIKORN-3139)". Empty if no release has fixed the quirk."""
    entry = CATALOGUE[quirk]
    if entry.fixed_in is None:
        return ""
    words = f"fixed in {entry.fixed_in}"
    if entry.fixed_in == MASTER:  # Upstream's development branch.
        words += ", which is not released yet"
    if entry.ticket:
        words += f" ({entry.ticket})"
    return words


# WAS why.wording.admission
# The sentences that say why an app went to its queue, or was rejected.
#
# `ykui why`, `ykui check` and the debugger show them. An `Admission` is the scheduler's record of one submission, with
# the `Answer` that each placement rule gave.

_AT_ONCE = "That rejects the app at once"
# In a sentence, each text follows the name of a rule, such as "rule provided". `path` is the path of a queue.
_OUTCOMES = {
    Outcome.TAKEN: "gave {path}, which was taken",
    Outcome.FILTERED: "does not apply, because its filter leaves this user out",
    Outcome.NO_SOURCE: "gave nothing, because the app has no {source}",
    Outcome.NO_SUCH_QUEUE: "gave {path}, which does not exist, and the rule has no 'create: true'",
    Outcome.NOT_A_LEAF: "gave {path}, which is a parent queue",
    Outcome.DRAINING: "gave {path}, which is draining",
    Outcome.NO_ACCESS: "gave {path}, but no submit or admin ACL on that path admits this user",
    Outcome.INVALID_NAME: "gave '{path}', which is not a valid queue name. " + _AT_ONCE,
    Outcome.PARENT_IS_LEAF: "gave the leaf {path} as a parent. " + _AT_ONCE,
    Outcome.OUTSIDE_ROOT: "gave {path}, which is outside root. " + _AT_ONCE,
    Outcome.CANNOT_CREATE: "gave {path}, which would be below a leaf or a draining queue. " + _AT_ONCE,
}


def rule_lines(admission: Admission) -> list[str]:
    """One numbered row for each placement rule that was asked."""
    return [f"  {number}. {_what_it_gave(answer)}" for number, answer in enumerate(admission.answers, 1)]


def _what_it_gave(answer: Answer) -> str:
    """One rule's answer in words, such as "rule provided gave root.a, which was taken".

    An answer without a rule is the *fallback*: root.default or the recovery queue, tried when no rule gives a queue.
    `source` is what the rule reads from the app. That is the queue that the app asked for, or one of its tags.
    """
    rule = answer.rule
    name, source = "the fallback", "queue"
    if rule is not None:
        name = f"rule {rule.name}"
    if rule is not None and rule.value:
        name += f" {rule.value}"
        source = f"tag '{rule.value}'"
    return f"{name} {_OUTCOMES[answer.outcome].format(path=answer.path, source=source)}"


def rejection(finding: Rejected) -> str:
    """Why the app was rejected."""
    admission = finding.admission
    match admission.refusal:
        case Refusal.INVALID_USER:
            return f"'{finding.user}' is not a valid user name."
        case Refusal.NO_RULES:
            return "One of the config's placement rules cannot be built, so YuniKorn has none and rejects every app."
        case Refusal.GANG_IN_FAIR_QUEUE:
            return f"It is a gang, and {admission.queue} sorts its apps by 'fair'. Gangs need 'fifo'."
        case Refusal.GANG_ABOVE_MAXIMUM:
            total, ceiling = amounts(finding.gang_total), amounts(admission.ceiling)
            return f"Its gang needs {total} in all, and {admission.queue} may use at most {ceiling}."
    # The only refusal that is left is that no rule gave a queue.
    who = f"user {finding.user} (groups {', '.join(finding.groups)})"
    answers = "; ".join(_what_it_gave(answer) for answer in admission.answers)
    return f"No placement rule found a queue for {who}: {answers}."


def other_queue_lines(other: OtherQueue | None) -> list[str]:
    """Says that the app is not in the queue that it asked for. Empty if it is there, and `other` is then None."""
    if other is None:
        return []
    return [f"The app asked for the queue {other.asked}, but the placement rules put it in {other.placed}."]


# WAS why.wording.gangs
# The lines that describe the state of a gang. They are the section "Gang" for a pod, an app or a decision.
#
# A gang has until its `deadline` to gather. After that, a *hard* gang fails, and any other goes on as an ordinary app.
# If a gang has gathered, its deadline is the time at which its unused placeholders expire.


def gang_lines(gang: Gang | None, now: int) -> Iterator[str]:
    """Its deadline, and how many placeholders of each task group have a node."""
    if gang is None:
        return
    if gang.gathering:
        yield f"The whole gang needs {quantities(gang.total)} at the same time."
    yield _deadline(gang, now)
    if gang.gathering or gang.deadline is not None:
        yield from map(_task_group_row, gang.groups)
    yield from oversize_lines(gang)


def _deadline(gang: Gang, now: int) -> str:
    """What the gang's timeout has done, or will do. It is empty if no timer runs and none has run out."""
    if gang.timed_out and gang.hard:
        return f"It timed out after {span(gang.timeout)}, and failed."
    if gang.timed_out:
        return f"It timed out after {span(gang.timeout)}, and went on as an ordinary app."
    if gang.deadline is None:
        return ""
    deadline = clock(gang.deadline)
    if gang.completing:  # Completing is YuniKorn's state for an app that has no real pod left.
        return f"Its app is Completing, so the placeholders that are left expire at {deadline}."
    if not gang.gathering:
        return f"It has gathered. Placeholders that are still unused at {deadline} expire."
    time_left = f"It has {span(gang.deadline - now)} left to gather."
    if gang.hard:
        return f"{time_left} At {deadline} it fails."
    return f"{time_left} At {deadline} it goes on as an ordinary app."


def _task_group_row(group: TaskGroup) -> str:
    row = f"  {group.name}: {group.held} of {group.members} placeholders hold a node"
    if group.missing:
        row += f"; missing {listing(group.missing)}"
    return row


def oversize_lines(gang: Gang) -> Iterator[str]:
    """One line for each group of real pods that are larger than their placeholders, and so cannot use them."""
    for group in gang.groups:
        for pods in group.oversized:
            yield (
                f"The {pods.group} pods ({amounts(pods.request)}) are larger than their placeholders "
                f"({amounts(group.size)}). So YuniKorn throws those away, and the pods wait like any other."
            )


# WAS why.wording.nodes
# The sentences that say why no node takes a pod. The other modules of this folder build on them.
#
# A `NearMiss` has everything that keeps the pod off one node.
# Its `lacks` has an entry for each resource of which the node has too little. `short` is the amount that is missing.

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


# WAS why.wording.blockers
# Turns a finding into the sentences that say what stops a pod.
#
# `blocker` gives the main answer of `ykui why` and of the debugger, and `in_short` a cell of the table of pending pods.
# `sums` writes what is used, what is asked and the limit, as in "vcore 4 + 1 > 4".
# `veto_counts` writes why the nodes refuse the pod, as in "4 too small, 1 cordoned".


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
