"""Why an app went to its queue, or was rejected."""

from yksched.explain.findings import Rejected
from yksched.scheduler.admission import Admission, Refusal
from yksched.scheduler.placement import Answer, Outcome
from ykui.text import amounts

_OUTCOMES = {
    Outcome.TAKEN: "gave {path}, which was taken",
    Outcome.FILTERED: "does not apply: its filter leaves this user out",
    Outcome.NO_SOURCE: "gave nothing: the app has no {source}",
    Outcome.NO_SUCH_QUEUE: "gave {path}, which does not exist, and the rule has no 'create: true'",
    Outcome.NOT_A_LEAF: "gave {path}, which is a parent queue",
    Outcome.DRAINING: "gave {path}, which is draining",
    Outcome.NO_ACCESS: "gave {path}, but no submit or admin ACL on that path admits this user",
    Outcome.INVALID_NAME: "gave '{path}', which is not a valid queue name; that rejects the app at once",
    Outcome.PARENT_IS_LEAF: "gave the leaf {path} as a parent; that rejects the app at once",
    Outcome.OUTSIDE_ROOT: "gave {path}, which is outside root; that rejects the app at once",
    Outcome.CANNOT_CREATE: "gave {path}, which would go below a leaf or draining queue; that rejects the app at once",
}


def _answer(answer: Answer) -> str:
    rule = answer.rule
    name = " ".join(filter(None, ("rule", rule.name, rule.value))) if rule else "the fallback"
    source = f"tag '{rule.value}'" if rule and rule.value else "queue"
    return f"{name} {_OUTCOMES[answer.outcome].format(path=answer.path, source=source)}"


def rule_lines(admission: Admission) -> list[str]:
    return [f"  {number}. {_answer(answer)}" for number, answer in enumerate(admission.answers, 1)]


def rejection(finding: Rejected) -> str:
    admission = finding.admission
    match admission.refusal:
        case Refusal.INVALID_USER:
            return f"'{finding.user}' is not a valid user name."
        case Refusal.NO_RULES:
            return "One of the config's placement rules cannot be built, so YuniKorn has none and rejects every app."
        case Refusal.GANG_IN_FAIR_QUEUE:
            return f"It is a gang, and {admission.queue} sorts its apps by 'fair'; gangs need 'fifo'."
        case Refusal.GANG_ABOVE_MAXIMUM:
            total, ceiling = amounts(finding.gang_total), amounts(admission.ceiling)
            return f"Its gang needs {total} in all, and {admission.queue} may use at most {ceiling}."
    who = f"user {finding.user} (groups {', '.join(finding.groups)})"
    return f"No placement rule found a queue for {who}: {'; '.join(map(_answer, admission.answers))}."


def rejection_remedy(finding: Rejected) -> str:
    denied = [answer.path for answer in finding.admission.answers if answer.outcome is Outcome.NO_ACCESS]
    return (
        f"Add {finding.user} or one of its groups to the submitacl of {denied[0]}, or of a queue above it."
        if denied
        else ""
    )
