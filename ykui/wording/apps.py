"""Why an app went to its queue or was rejected, and the state of its gang."""

from collections.abc import Iterator

from yksched.explain.apps import Gang, OtherQueue, TaskGroup
from yksched.explain.findings import Rejected
from yksched.scheduler.admission import Admission, Refusal
from yksched.scheduler.placement import Answer, Outcome
from ykui.wording.clock import Clock
from ykui.wording.terms import quantities
from ykui.wording.text import amounts, listing, plural, span

_AT_ONCE = "That rejects the app at once"
# Each follows the name of a rule.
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
    """A numbered row for each placement rule that was asked."""
    return [f"  {number}. {_what_it_gave(answer)}" for number, answer in enumerate(admission.answers, 1)]


def _what_it_gave(answer: Answer) -> str:
    rule = answer.rule
    if rule is None:  # root.default or the recovery queue, which are tried when no rule gives a queue.
        name, source = "the fallback", "queue"
    elif rule.value:
        name, source = f"rule {rule.name} {rule.value}", f"tag '{rule.value}'"
    else:
        name, source = f"rule {rule.name}", "queue"
    return f"{name} {_OUTCOMES[answer.outcome].format(path=answer.path, source=source)}"


def rejection(finding: Rejected) -> str:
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
    answers = "; ".join(map(_what_it_gave, admission.answers))
    return f"No placement rule found a queue for user {finding.user} (groups {', '.join(finding.groups)}): {answers}."


def other_queue_lines(other: OtherQueue | None) -> list[str]:
    if other is None:
        return []
    return [f"The app asked for the queue {other.asked}, but the placement rules put it in {other.placed}."]


def gang_lines(gang: Gang | None, now: int, clock: Clock) -> Iterator[str]:
    if gang is None:
        return
    if gang.gathering:
        yield f"The whole gang needs {quantities(gang.total)} at the same time."
    if gang.lost:
        no_timeout = " With none left on a node, its timeout has stopped." if gang.deadline is None else ""
        yield f"It has lost {plural(gang.lost, 'placeholder')}, and none is made again.{no_timeout}"
    if gang.over_quota:
        yield "A ResourceQuota had no room for all its placeholders beside its pods, so it went on as an ordinary app."
    elif gang.timed_out:
        outcome = "failed" if gang.hard else "went on as an ordinary app"
        yield f"It timed out after {span(gang.timeout)}, and {outcome}."
    elif gang.deadline is not None:
        yield _deadline(gang, gang.deadline, now, clock)
    if gang.gathering or gang.deadline is not None:
        yield from map(_task_group_row, gang.groups)
    yield from oversize_lines(gang)


def _deadline(gang: Gang, deadline: int, now: int, clock: Clock) -> str:
    if gang.completing:
        return f"Its app is Completing, so the placeholders that are left expire at {clock(deadline)}."
    if not gang.gathering:
        return f"It has gathered. Placeholders that are still unused at {clock(deadline)} expire."
    outcome = "fails" if gang.hard else "goes on as an ordinary app"
    return f"It has {span(deadline - now)} left to gather. At {clock(deadline)} it {outcome}."


def _task_group_row(group: TaskGroup) -> str:
    missing = f"; missing {listing(group.missing)}" if group.missing else ""
    return f"  {group.name}: {group.held} of {group.members} placeholders hold a node{missing}"


def oversize_lines(gang: Gang) -> Iterator[str]:
    for group in gang.groups:
        for pods in group.oversized:
            yield (
                f"The {pods.group} pods ({amounts(pods.request)}) are larger than their placeholders "
                f"({amounts(group.size)}). So YuniKorn throws those away, and the pods wait like any other."
            )
