"""Finds the traps of a config that YuniKorn loads. `ykui check` shows each as a warning."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from attrs import evolve

from yksched.config.install.layers import USES_DEFAULT
from yksched.config.model import Config, ConfigSource, FilterConfig, Partition, QueueConfig, RuleConfig, Settings
from yksched.config.properties import known_properties, quota_delay_key
from yksched.config.validation import unbuildable
from yksched.errors import Problem
from yksched.reading.document import Value
from yksched.reading.fields import name_in, suggestion
from yksched.resources import Resource, positive
from yksched.rules.releases import RELEASES, Rules
from yksched.scheduler.admission import submit
from yksched.scheduler.caches.switches import ALL_SHORTCUTS
from yksched.scheduler.configuration import configure
from yksched.scheduler.placement import Answer, Outcome, Submission
from yksched.scheduler.state.acl import parse_acl
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler
from ykui.wording.text import listing

# WAS check.traps
# A trap is something that is allowed, but does not do what its author meant.
#
# The other files of this folder find traps. Each is shown to the user as a warning.


class Trap(NamedTuple):
    """The `line` is 0 if it is not known. The `cause` is the text of the warning."""

    line: int
    cause: str

    def located(self, file: str, where: str) -> Problem:
        """The warning with its whole place. `where` names the entry of the file, such as "queue root.a"."""
        return Problem(file, self.cause, self.line or None, where)


# WAS check.queue_traps
# Finds what is written on one queue, but is ignored or misread by YuniKorn.
#
# `config_traps.py` calls it for each queue. A `source` here is a part of the config's YAML, which knows its line
# numbers.

# Less memory than this, with no unit, was probably meant as megabytes.
_PLAUSIBLE_BYTES = 2**30


def queue_traps(path: str, queue: QueueConfig, rules: Rules) -> Iterator[Trap]:
    """All traps of this queue. `path` is the queue's path as it was written, with its capital letters."""
    source = queue.source
    yield from _settings_traps(queue.settings, source, rules)
    yield from _template_traps(queue, rules)
    yield from _acl_traps("submitacl", queue.submit_acl, source)
    yield from _acl_traps("adminacl", queue.admin_acl, source)
    for limit in queue.limits:
        yield from _amount_traps(limit.resources, limit.source.get("maxresources"))
    if queue.limits and path != path.lower():
        cause = (
            f"its limits never apply, because YuniKorn stores them under '{path}' "
            f"and looks for them under '{path.lower()}'; write the names in lower case"
        )
        yield Trap(source.line_of("limits"), cause)


def _template_traps(queue: QueueConfig, rules: Rules) -> Iterator[Trap]:
    source = queue.source.get("childtemplate")
    if source is None:
        return
    if queue.template:
        yield from _settings_traps(queue.template, source, rules)
    if queue.is_leaf:
        yield Trap(source.line, "its childtemplate is ignored, since it is a leaf; add 'parent: true'")


def _acl_traps(key: str, text: str, source: Value) -> Iterator[Trap]:
    """Warns of the names that YuniKorn drops when it reads the ACL `text`. `key` is the ACL's key in the config."""
    acl = parse_acl(text)
    if acl.everyone:
        return
    kept = acl.users | acl.groups
    dropped = [name for name in text.replace(",", " ").split() if name not in kept]
    if dropped:
        yield Trap(source.line_of(key), f"{key} ignores {listing(dropped)}, which YuniKorn does not take as a name")


def _settings_traps(settings: Settings, source: Value, rules: Rules) -> Iterator[Trap]:
    """The traps in the maximum, the guarantee and the properties of a queue or of a child template."""
    resources = source.entries_under("resources")
    yield from _amount_traps(settings.maximum, resources.get("max"))
    yield from _amount_traps(settings.guarantee, resources.get("guaranteed"))
    if settings.maximum and not positive(settings.maximum):
        yield Trap(source.line_of("resources", "max"), "a max of all zeros limits nothing")
    for key, text in settings.properties.items():
        cause = _why_ignored(key, text, rules)
        if cause:
            yield Trap(source.line_of("properties", key), cause)


def _why_ignored(key: str, text: str, rules: Rules) -> str | None:
    """Why this release ignores the property, or None if the release uses it."""
    known = known_properties(rules)
    if key not in known:
        return _unknown_property(key, rules)
    try:
        known[key].parse(text)
    except ValueError as error:
        return f"{key} is ignored, and the default is used: {error}"
    return None


def _unknown_property(key: str, rules: Rules) -> str:
    """The warning for a property that this release does not know. Another release may know it."""
    readers = [other for other in RELEASES.values() if key in known_properties(other)]
    if not readers:
        return f"the unknown property '{key}' is ignored{suggestion(key, known_properties(rules))}"
    ignored = f"YuniKorn {rules.release} ignores the property '{key}'"
    # The property for the delay of quota preemption was renamed. If this release has it, say what it is called there.
    if key == quota_delay_key(readers[0]) and not rules.no_quota_preemption:
        return f"{ignored}; in this release its name is '{quota_delay_key(rules)}'"
    return f"{ignored}; it works in {listing([other.release for other in readers])}"


def _amount_traps(amounts: Resource | None, source: Value | None) -> Iterator[Trap]:
    if not amounts or source is None:
        return
    if "cpu" in amounts:
        yield Trap(source.line_of("cpu"), "cpu counts for nothing: YuniKorn calls it vcore")
    memory = amounts.get("memory", 0)
    has_no_unit = name_in(source, "memory").strip().isdecimal()  # `name_in` gives the text as it was written.
    if has_no_unit and 0 < memory < _PLAUSIBLE_BYTES:
        yield Trap(source.line_of("memory"), f"memory has no unit, so it is {memory:,} bytes; add Mi or Gi")


# WAS check.guarantee_traps
# Finds the guarantees that preemption will not win back or protect. `config_traps.py` makes warnings of them.
#
# Such a guarantee still affects the order in which the queues are visited.
# A *fence* is a queue with the preemption policy `fence`. The pods below it can take no victim from outside it.

_CANNOT_DEFEND = "preemption cannot defend its guarantee"


def undefended_guarantees(scheduler: Scheduler) -> Iterator[tuple[Queue, str]]:
    """Each queue whose guarantee preemption cannot defend, with the cause. The scheduler has loaded the config."""
    guaranteed = [queue for queue in scheduler.root.subtree() if queue.guarantee]
    if not scheduler.preemption:
        for queue in guaranteed:
            yield queue, f"{_CANNOT_DEFEND}: it is switched off in the partition"
        return
    yield from _without_victims(guaranteed, scheduler.root)
    yield from _mistaken_for_an_ancestor(guaranteed)


def _without_victims(guaranteed: list[Queue], root: Queue) -> Iterator[tuple[Queue, str]]:
    """The queues with a guarantee that can never find a victim.

    A victim must be in another queue inside the same fence, and that queue must allow preemption.
    """
    # How many queues that can hold pods lie at or below each queue. An empty parent can get dynamic leaves.
    leaves: Counter[Queue] = Counter()
    # How many of those allow their pods to be preempted.
    unprotected: Counter[Queue] = Counter()
    for queue in root.subtree():
        if queue.children:
            continue
        leaves.update(queue.lineage)
        if not queue.is_leaf or queue.properties.preemption_policy != "disabled":
            unprotected.update(queue.lineage)

    for queue in guaranteed:
        fence = _fence(queue)
        # Another queue is "in reach" if it is inside the same fence.
        has_others_in_reach = leaves[fence] > leaves[queue]
        if not has_others_in_reach and fence is not root:
            yield queue, f"{_CANNOT_DEFEND}: the fence on {fence.path} leaves no victim in reach"
        elif has_others_in_reach and unprotected[fence] == unprotected[queue]:
            yield queue, f"{_CANNOT_DEFEND}: every other queue in reach has preemption disabled"


def _fence(queue: Queue) -> Queue:
    """The first fence among the queue itself, its parent, and so on upwards. It is root if there is no fence."""
    for each in queue.lineage:
        if each.properties.preemption_policy == "fence":
            return each
    return queue.lineage[-1]


def _mistaken_for_an_ancestor(guaranteed: list[Queue]) -> Iterator[tuple[Queue, str]]:
    """The queues whose path is, by chance, the start of the path of a leaf that has a guarantee too.

    This is Quirk.NAME_PREFIX_VOIDS_GUARANTEE: root.ab treats root.a as its ancestor, and ignores root.a's guarantee.
    """
    by_path = {queue.path: queue for queue in guaranteed}
    threats: dict[Queue, list[str]] = {}  # For each such queue, the paths of the leaves that ignore its guarantee.
    for leaf in guaranteed:
        if not leaf.is_leaf:
            continue
        for length, next_character in enumerate(leaf.path):
            prefix = leaf.path[:length]
            if next_character != "." and prefix in by_path:
                threats.setdefault(by_path[prefix], []).append(leaf.path)
    for queue, paths in threats.items():
        yield queue, f"its guarantee does not protect it from {listing(paths)}, whose path begins with the same letters"


# WAS check.placement_traps
# Finds the placement rules that cannot work as meant. `config_traps.py` makes warnings of them.
#
# Each rule is tried by itself with a made-up app, the *probe*.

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


# WAS check.config_traps
# Finds the traps of a config that YuniKorn loads. `ykui check` shows each as a warning.
#
# This file has the traps of partitions and of ACLs, and gathers those of queues, guarantees and placement rules.


def source_traps(source: ConfigSource) -> Iterator[Problem]:
    """The traps of the file that holds the config, such as a ConfigMap. The config need not be valid."""
    yield from source.warnings
    if source.document is None and not source.warnings and not source.errors:
        yield Problem(source.file, f"the config is empty, {USES_DEFAULT}", source.line)


def config_traps(config: Config) -> Iterator[Problem]:
    if config.default is None:
        yield _no_default_partition(config)
    for partition in config.partitions:
        yield from _partition_traps(partition, config)


def _no_default_partition(config: Config) -> Problem:
    if not config.partitions:
        return Problem(config.file, "YuniKorn finds no partitions in this config, so no pod can run", 1)
    cause = "there is no partition called default, where Kubernetes pods run"
    return Problem(config.file, cause, config.partitions[0].source.line or None)


def _partition_traps(partition: Partition, config: Config) -> Iterator[Problem]:
    file = config.file
    if "cpu" in partition.weights:
        line = partition.source.line_of("nodesortpolicy", "resourceweights", "cpu")
        trap = Trap(line, "the weight of cpu counts for nothing: YuniKorn calls it vcore")
        yield trap.located(file, f"partition {partition.name}")

    for path, queue_config in partition.root.walk():
        for trap in queue_traps(path, queue_config, config.rules):
            yield trap.located(file, f"queue {path}")

    # The other traps show only in a scheduler that has loaded the partition.
    scheduler = Scheduler(ALL_SHORTCUTS, config.rules)
    # The scheduler loads only the partition `default`, so each partition is given that name.
    configure(scheduler, Config((evolve(partition, name="default"),)))
    # For each queue, its part of the config's YAML, which knows its line numbers.
    sources = {path.lower(): queue_config.source for path, queue_config in partition.root.walk()}
    for queue in _closed_queues(scheduler.root):
        cause = "no submit ACL on its path admits anyone, so it rejects every app; add a submitacl"
        yield Trap(sources[queue.path].line, cause).located(file, f"queue {queue.path}")
    for queue, cause in undefended_guarantees(scheduler):
        line = sources[queue.path].line_of("resources", "guaranteed")
        yield Trap(line, cause).located(file, f"queue {queue.path}")
    # This comes last, since it submits apps, and those may add queues.
    for number, trap in placement_traps(partition, scheduler):
        yield trap.located(file, f"placement rule {number}")


def _closed_queues(queue: Queue) -> Iterator[Queue]:
    """The queues where nobody may submit an app, either to the queue itself or to any queue below it.

    If a parent is such a queue, its children are not listed. An ACL also admits its users to all queues below its own.
    """
    if _admits_someone(queue):
        return
    if not any(_admits_someone(each) for each in queue.subtree()):
        yield queue
        return
    for child in queue.children.values():
        yield from _closed_queues(child)


def _admits_someone(queue: Queue) -> bool:
    return any(acl.admits_anyone for acl in queue.acls)
