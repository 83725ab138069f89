"""What YuniKorn loads without complaint, but does not do what its author meant."""

from collections.abc import Iterator
from itertools import permutations

from attrs import evolve

from yksched.config.model import Config, FilterConfig, Partition, QueueConfig, RuleConfig, Settings
from yksched.config.properties import KNOWN
from yksched.config.rule_validation import unbuildable
from yksched.config.wrappers import Found
from yksched.errors import Problem
from yksched.reading.document import Value
from yksched.reading.fields import name_in, suggestion
from yksched.resources import Resource, positive
from yksched.scheduler.admission import submit
from yksched.scheduler.configuration import configure
from yksched.scheduler.placement import Outcome, Submission
from yksched.scheduler.preemption.credit import Guarantees
from yksched.scheduler.shortcuts.switches import ALL_SHORTCUTS
from yksched.scheduler.state.acl import parse_acl
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler
from ykui.text import listing

Trap = tuple[int, str, str]  # Line, place, cause.
_PROBE = "probe"
_PLAUSIBLE_BYTES = 2**30
_MOST_PAIRED = 1000


def wrapper_traps(found: Found, file: str) -> Iterator[Problem]:
    if found.document is None:
        yield Problem(file, "the config is empty, so YuniKorn uses its default: a queue for each namespace", found.line)
    yield from found.warnings


def config_traps(config: Config) -> Iterator[Problem]:
    if config.default is None:
        line = config.partitions[0].source.line if config.partitions else 1
        yield Problem(config.file, "there is no partition called default, where Kubernetes pods run", line)
    for partition in config.partitions:
        for line, where, cause in _partition_traps(partition):
            yield Problem(config.file, cause, line, where)


def _partition_traps(partition: Partition) -> Iterator[Trap]:
    written = dict(partition.root.walk())
    scheduler = _loaded(partition)
    queues = {queue: config for path, config in written.items() if (queue := scheduler.queue(path))}
    for path, config in written.items():
        for line, cause in _queue_traps(path, config):
            yield line, f"queue {path}", cause
    if "cpu" in partition.weights:
        line = partition.source.line_of("nodesortpolicy", "resourceweights", "cpu")
        yield line, f"partition {partition.name}", "the weight of cpu counts for nothing: YuniKorn calls it vcore"
    yield from _closed_queues(queues)
    yield from _rule_traps(partition, scheduler)
    for queue, cause in _undefended(scheduler):
        yield queues[queue].source.line_of("resources", "guaranteed"), f"queue {queue.path}", cause


def _loaded(partition: Partition) -> Scheduler:
    scheduler = Scheduler(ALL_SHORTCUTS)
    configure(scheduler, Config((evolve(partition, name="default"),)))
    return scheduler


def _queue_traps(path: str, queue: QueueConfig) -> Iterator[tuple[int, str]]:
    source = queue.source
    yield from _settings_traps(queue.settings, source)
    if template := source.get("childtemplate"):
        yield from _settings_traps(queue.template, template) if queue.template else ()
        if queue.is_leaf:
            yield template.line, "its childtemplate is ignored, since it is a leaf; add 'parent: true'"
    for limit in queue.limits:
        yield from _amount_traps(limit.resources, limit.source.get("maxresources"))
    if queue.limits and path != path.lower():
        cause = f"its limits never apply, because they are filed under '{path}' and looked for under '{path.lower()}'"
        yield source.line_of("limits"), f"{cause}; write the path's names in lower case"
    for key, text in (("submitacl", queue.submit_acl), ("adminacl", queue.admin_acl)):
        acl = parse_acl(text)
        names = text.replace(",", " ").split()
        if dropped := [name for name in names if not acl.everyone and name not in acl.users | acl.groups]:
            yield source.line_of(key), f"{key} ignores {listing(dropped)}, which YuniKorn does not take as a name"


def _settings_traps(settings: Settings, source: Value) -> Iterator[tuple[int, str]]:
    resources = source.get("resources")
    for key, amounts in (("max", settings.maximum), ("guaranteed", settings.guarantee)):
        yield from _amount_traps(amounts, resources.get(key) if resources else None)
    if settings.maximum and not positive(settings.maximum):
        yield source.line_of("resources", "max"), "a max of all zeros limits nothing"
    for key, text in settings.properties.items():
        line = source.line_of("properties", key)
        try:
            KNOWN[key][1](text)
        except KeyError:
            yield line, f"the unknown property '{key}' is ignored{suggestion(key, KNOWN)}"
        except ValueError as error:
            yield line, f"{key} is ignored, and the default is used: {error}"


def _amount_traps(amounts: Resource | None, source: Value | None) -> Iterator[tuple[int, str]]:
    if not amounts or source is None:
        return
    if "cpu" in amounts:
        yield source.line_of("cpu"), "cpu counts for nothing: YuniKorn calls it vcore"
    if 0 < amounts.get("memory", 0) < _PLAUSIBLE_BYTES and name_in(source, "memory").strip().isdecimal():
        yield source.line_of("memory"), f"memory has no unit, so it is {amounts['memory']:,} bytes; add Mi or Gi"


def _closed_queues(queues: dict[Queue, QueueConfig]) -> Iterator[Trap]:
    def is_open(queue: Queue) -> bool:
        return any(acl.admits_anyone for each in queue.lineage for acl in each.acls)

    closed = {queue for queue in queues if not any(map(is_open, queue.subtree()))}
    for queue, config in queues.items():
        if queue in closed and queue.parent not in closed:
            cause = "no submit ACL on its path admits anyone, so it rejects every app; add a submitacl"
            yield config.source.line, f"queue {queue.path}", cause


def _rule_traps(partition: Partition, scheduler: Scheduler) -> Iterator[Trap]:
    broken = list(unbuildable(partition))
    for number, link, fault in broken:
        cause = f"{fault}; YuniKorn then starts with no rules and rejects every app, or refuses the reload"
        yield link.source.line, f"placement rule {number}", cause
    for number, rule in enumerate(() if broken else partition.rules, 1):
        if verdict := _hopeless(rule, scheduler):
            yield rule.source.line, f"placement rule {number}", verdict
        for link in rule.chain():
            if link.filter.type.lower() == "deny" != link.filter.type:
                cause = f"the filter type '{link.filter.type}' acts as allow; write deny in lower case"
                yield link.source.line_of("filter", "type"), f"placement rule {number}", cause


def _unfiltered(rule: RuleConfig) -> RuleConfig:
    return evolve(rule, filter=FilterConfig(), parent=_unfiltered(rule.parent) if rule.parent else None)


def _hopeless(rule: RuleConfig, scheduler: Scheduler) -> str | None:
    """Submit an app to this rule alone, and look for an answer that no other app would better."""
    chain = rule.chain()
    scheduler.placement_rules = (_unfiltered(rule),)
    probe = Submission(_PROBE, _PROBE, _PROBE, tags={link.value: _PROBE for link in chain})
    answer = submit(scheduler, probe).answers[0]
    if _PROBE not in answer.path and answer.outcome is Outcome.NO_SUCH_QUEUE:
        return f"it places no app: {answer.path} does not exist, and the rule has no 'create: true'"
    if _PROBE not in answer.path and answer.outcome in (Outcome.PARENT_IS_LEAF, Outcome.CANNOT_CREATE):
        return f"it rejects every app that reaches it: it needs a parent at {answer.path}, and finds a leaf"
    if answer.outcome is Outcome.OUTSIDE_ROOT:
        return f"it rejects every app that reaches it: {answer.path} is outside root"
    if answer.path.startswith("root.root.") and rule.parent:
        return "a fixed parent of 'root' means the queue root.root, not root; drop the parent"
    above = scheduler.queue(answer.path.rpartition(".")[0])
    if answer.outcome is Outcome.NO_SUCH_QUEUE and above and not above.children and rule.name.lower() == "user":
        return f"it places no app: {above.path} has no children, and the rule has no 'create: true'"
    return None


def _undefended(scheduler: Scheduler) -> Iterator[tuple[Queue, str]]:
    """Guarantees that order the queues, but that preemption will not win back or protect."""
    tree = [queue for queue in scheduler.root.subtree() if queue.configured]
    guaranteed = [queue for queue in tree if queue.guarantee]
    for queue in guaranteed:
        fence = next((each for each in queue.lineage if each.properties.preemption_policy == "fence"), scheduler.root)
        rivals = [each for each in fence.subtree() if (each.is_leaf or not each.children) and queue not in each.lineage]
        if not scheduler.preemption:
            yield queue, "preemption cannot defend its guarantee: it is switched off in the partition"
        elif fence.parent and not rivals:
            yield queue, f"preemption cannot defend its guarantee: the fence on {fence.path} leaves no victim in reach"
        elif rivals and all(each.is_leaf and each.properties.preemption_policy == "disabled" for each in rivals):
            yield queue, "preemption cannot defend its guarantee: every other queue in reach has preemption disabled"
    for queue, asker in permutations(guaranteed[:_MOST_PAIRED], 2) if scheduler.preemption else ():
        if asker.is_leaf and queue not in asker.lineage and Guarantees(asker).voids(queue):
            yield queue, f"its guarantee does not protect it from {asker.path}, whose path begins with the same letters"
