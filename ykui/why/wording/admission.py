"""The sentences that say why an app went to its queue, or was rejected.

`ykui why`, `ykui check` and the debugger show them. An `Admission` is the scheduler's record of one submission, with
the `Answer` that each placement rule gave.
"""

from yksched.explain import OtherQueue, Rejected
from yksched.scheduler import Admission, Answer, Outcome, Refusal
from ykui.text import amounts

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
