"""Finds the placement rules that cannot work as meant. `config_traps.py` makes warnings of them.

Each rule is tried by itself with a made-up app, the *probe*.
"""

from collections.abc import Iterator

from attrs import evolve

from yksched.config import FilterConfig, Partition, RuleConfig, unbuildable
from yksched.scheduler import Answer, Outcome, Scheduler, Submission, submit
from ykui.check.traps import Trap

# The probe has this text as its id, its queue, its user and the value of each tag.
_PROBE = "probe"


def placement_traps(partition: Partition, scheduler: Scheduler) -> Iterator[tuple[int, Trap]]:
    """Each trap with the number of its rule. The scheduler has loaded the partition.

    This replaces the scheduler's placement rules and submits apps to it, so the caller must not use it afterwards.
    """
    broken_rules = list(unbuildable(partition))  # They pass validation, but YuniKorn fails when it builds them.
    for broken in broken_rules:
        cause = f"{broken.cause}; YuniKorn then starts with no rules and rejects every app, or refuses the reload"
        yield broken.number, Trap(broken.rule.source.line, cause)
    if broken_rules:
        return
    for number, rule in enumerate(partition.rules, 1):
        fault = _fault_for_every_app(rule, scheduler)
        if fault:
            yield number, Trap(rule.source.line, fault)
        for trap in _filter_traps(rule):
            yield number, trap


def _filter_traps(rule: RuleConfig) -> Iterator[Trap]:
    """Looks at the filters of the rule and of its parent rules, which together are its `chain`."""
    for link in rule.chain():
        kind = link.filter.type
        if kind.lower() == "deny" and kind != "deny":
            cause = f"the filter type '{kind}' acts as allow; write deny in lower case"
            yield Trap(link.source.line_of("filter", "type"), cause)


def _fault_for_every_app(rule: RuleConfig, scheduler: Scheduler) -> str | None:
    """Tries the rule with the probe. Returns a fault that any other app would meet too, or None if there is none."""
    answer = _try_rule(rule, scheduler)
    # `answer.path` is the queue that the rule gave. If the probe's text is not in it, every app gets this queue.
    is_the_same_for_all = _PROBE not in answer.path
    is_missing = answer.outcome is Outcome.NO_SUCH_QUEUE
    if is_the_same_for_all and is_missing:
        return f"it places no app: {answer.path} does not exist, and the rule has no 'create: true'"
    if is_the_same_for_all and answer.outcome in (Outcome.PARENT_IS_LEAF, Outcome.CANNOT_CREATE):
        return f"it rejects every app that reaches it: it needs a parent at {answer.path}, and finds a leaf"
    if answer.outcome is Outcome.OUTSIDE_ROOT:
        return f"it rejects every app that reaches it: {answer.path} is outside root"
    if rule.parent and answer.path.startswith("root.root."):
        return "a fixed parent of 'root' means the queue root.root, not root; drop the parent"
    parent = scheduler.queue(answer.path.rpartition(".")[0])
    is_user_without_queue = is_missing and rule.name.lower() == "user"
    if is_user_without_queue and parent and not parent.children:
        return f"it places no app: {parent.path} has no children, and the rule has no 'create: true'"
    return None


def _try_rule(rule: RuleConfig, scheduler: Scheduler) -> Answer:
    """What the rule alone gives an app that has every tag and passes every filter."""
    scheduler.placement_rules = (_without_filters(rule),)
    tags = {link.value: _PROBE for link in rule.chain()}  # The `value` of a tag rule is the tag that it reads.
    return submit(scheduler, Submission(id=_PROBE, queue=_PROBE, user=_PROBE, tags=tags)).answers[0]


def _without_filters(rule: RuleConfig) -> RuleConfig:
    if rule.parent is None:
        return evolve(rule, filter=FilterConfig())
    return evolve(rule, filter=FilterConfig(), parent=_without_filters(rule.parent))
