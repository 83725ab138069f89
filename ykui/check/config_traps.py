"""The traps of a config: what YuniKorn loads, but ignores, misreads or cannot honour."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from attrs import evolve

from yksched.config.install.layers import USES_DEFAULT
from yksched.config.model import (
    GUARANTEE_TAG,
    Config,
    ConfigSource,
    FilterConfig,
    Partition,
    QueueConfig,
    RuleConfig,
    Settings,
)
from yksched.config.properties import known_properties, quota_delay_key
from yksched.config.validation import unbuildable
from yksched.errors import Problem
from yksched.reading.document import Value
from yksched.reading.fields import name_in
from yksched.reading.scalars import suggestion
from yksched.resources import Resource, positive
from yksched.rules.releases import RELEASES, Rules
from yksched.scheduler.admission import FORCE_TAG, submit
from yksched.scheduler.caches.invalidation import Caches
from yksched.scheduler.caches.switches import ALL_SHORTCUTS
from yksched.scheduler.configuration import configure
from yksched.scheduler.placement import Answer, Outcome, Submission
from yksched.scheduler.state.acl import parse_acl
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler
from ykui.wording.text import listing

_PLAUSIBLE_BYTES = 2**30  # Less memory than this, with no unit, was probably meant as megabytes.
_CANNOT_DEFEND = "preemption cannot defend its guarantee"
_PROBE = "probe"  # The id, queue, user and every tag of the made-up app with which a placement rule is tried.
# All the tags that the shim gives an app, in lower case. Upstream: getAppMetadata and Context.addApplication.
_SHIM_TAGS = (
    "namespace",
    "namespace.parentqueue",
    "namespace.resourcequota",
    "namespace.resourcemaxapps",
    GUARANTEE_TAG,
    FORCE_TAG,
    "imagepullsecrets",
    "yunikorn.apache.org/creationtime",
    "yunikorn.apache.org/schedulingpolicyparameters",
    "yunikorn.apache.org/task-groups",
)


class Trap(NamedTuple):
    """Something that is allowed, but does not do what its author meant."""

    line: int  # 0 if it is not known.
    cause: str

    def located(self, file: str, where: str) -> Problem:
        return Problem(file, self.cause, self.line or None, where)


def source_traps(source: ConfigSource) -> Iterator[Problem]:
    """The traps of the file around a config, such as a ConfigMap. The config need not be valid."""
    yield from source.warnings
    if source.document is None and not source.warnings and not source.errors:
        yield Problem(source.file, f"the config is empty, {USES_DEFAULT}", source.line)


def config_traps(config: Config, *, with_shim: bool = True) -> Iterator[Problem]:
    """Without the shim, an app can have any tag."""
    if not config.partitions:
        yield Problem(config.file, "YuniKorn finds no partitions in this config, so no pod can run", 1)
    elif config.default is None:
        cause = "there is no partition called default, where Kubernetes pods run"
        yield Problem(config.file, cause, config.partitions[0].source.line or None)
    for partition in config.partitions:
        for where, trap in _partition_traps(partition, config.rules, with_shim):
            yield trap.located(config.file, where)


def _partition_traps(partition: Partition, rules: Rules, with_shim: bool) -> Iterator[tuple[str, Trap]]:
    if "cpu" in partition.weights:
        line = partition.source.line_of("nodesortpolicy", "resourceweights", "cpu")
        cause = "the weight of cpu counts for nothing: YuniKorn calls it vcore"
        yield f"partition {partition.name}", Trap(line, cause)
    for path, written in partition.root.walk():
        for trap in _queue_traps(path, written, rules):
            yield f"queue {path}", trap

    scheduler = Scheduler(Caches(ALL_SHORTCUTS), rules)
    configure(scheduler, Config((evolve(partition, name="default"),)))  # A scheduler loads no other partition.
    sources = {path.lower(): written.source for path, written in partition.root.walk()}
    for queue in _closed_queues(scheduler.root):
        cause = "no submit ACL on its path admits anyone, so it rejects every app; add a submitacl"
        yield f"queue {queue.path}", Trap(sources[queue.path].line, cause)
    for queue, cause in _undefended_guarantees(scheduler):
        yield f"queue {queue.path}", Trap(sources[queue.path].line_of("resources", "guaranteed"), cause)
    # This must come last: it replaces the scheduler's rules, and its probes may add queues.
    for number, trap in _placement_traps(partition, scheduler, with_shim):
        yield f"placement rule {number}", trap


def _queue_traps(path: str, queue: QueueConfig, rules: Rules) -> Iterator[Trap]:
    source = queue.source
    yield from _settings_traps(queue.settings, source, rules)
    if template := source.get("childtemplate"):
        yield from _settings_traps(queue.template or Settings(), template, rules)
        if queue.is_leaf:
            yield Trap(template.line, "its childtemplate is ignored, since it is a leaf; add 'parent: true'")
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


def _acl_traps(key: str, text: str, source: Value) -> Iterator[Trap]:
    acl = parse_acl(text)
    kept = acl.users | acl.groups
    dropped = [name for name in text.replace(",", " ").split() if name not in kept]
    if dropped and not acl.everyone:
        yield Trap(source.line_of(key), f"{key} ignores {listing(dropped)}, which YuniKorn does not take as a name")


def _settings_traps(settings: Settings, source: Value, rules: Rules) -> Iterator[Trap]:
    resources = source.entries_under("resources")
    yield from _amount_traps(settings.maximum, resources.get("max"))
    yield from _amount_traps(settings.guarantee, resources.get("guaranteed"))
    if settings.maximum and not positive(settings.maximum):
        yield Trap(source.line_of("resources", "max"), "a max of all zeros limits nothing")
    for key, text in settings.properties.items():
        if cause := _why_ignored(key, text, rules):
            yield Trap(source.line_of("properties", key), cause)


def _amount_traps(amounts: Resource | None, source: Value | None) -> Iterator[Trap]:
    if not amounts or source is None:
        return
    if "cpu" in amounts:
        yield Trap(source.line_of("cpu"), "cpu counts for nothing: YuniKorn calls it vcore")
    memory = amounts.get("memory", 0)
    has_no_unit = name_in(source, "memory").strip().isdecimal()
    if has_no_unit and 0 < memory < _PLAUSIBLE_BYTES:
        yield Trap(source.line_of("memory"), f"memory has no unit, so it is {memory:,} bytes; add Mi or Gi")


def _why_ignored(key: str, text: str, rules: Rules) -> str | None:
    known = known_properties(rules)
    if key not in known:
        return _why_unknown(key, rules)
    try:
        known[key].parse(text)
    except ValueError as error:
        return f"{key} is ignored, and the default is used: {error}"
    return None


def _why_unknown(key: str, rules: Rules) -> str:
    readers = [other for other in RELEASES.values() if key in known_properties(other)]
    if not readers:
        return f"the unknown property '{key}' is ignored{suggestion(key, known_properties(rules))}"
    ignored = f"YuniKorn {rules.release} ignores the property '{key}'"
    if key == quota_delay_key(readers[0]) and not rules.no_quota_preemption:  # This property was renamed.
        return f"{ignored}; in this release its name is '{quota_delay_key(rules)}'"
    return f"{ignored}; it works in {listing([other.release for other in readers])}"


def _closed_queues(queue: Queue) -> Iterator[Queue]:
    """The highest queues in and below which nobody may submit. An ACL also opens all the queues below its own."""
    if _admits_someone(queue):
        return
    if not any(map(_admits_someone, queue.subtree())):
        yield queue
        return
    for child in queue.children.values():
        yield from _closed_queues(child)


def _admits_someone(queue: Queue) -> bool:
    return any(acl.admits_anyone for acl in queue.acls)


def _undefended_guarantees(scheduler: Scheduler) -> Iterator[tuple[Queue, str]]:
    """Such a guarantee still affects the order in which queues are visited."""
    guaranteed = [queue for queue in scheduler.root.subtree() if queue.guarantee]
    if not scheduler.preemption:
        yield from ((queue, f"{_CANNOT_DEFEND}: it is switched off in the partition") for queue in guaranteed)
        return
    yield from _without_victims(guaranteed, scheduler.root)
    yield from _mistaken_for_an_ancestor(guaranteed)


def _without_victims(guaranteed: list[Queue], root: Queue) -> Iterator[tuple[Queue, str]]:
    """A victim must be in another queue inside the same fence, and that queue must allow preemption."""
    # Both count the childless queues at or below each queue. An empty parent counts, as it can get dynamic leaves.
    leaves: Counter[Queue] = Counter()
    unprotected: Counter[Queue] = Counter()
    for queue in root.subtree():
        if queue.children:
            continue
        leaves.update(queue.lineage)
        if not queue.is_leaf or queue.properties.preemption_policy != "disabled":
            unprotected.update(queue.lineage)

    for queue in guaranteed:
        fence = next((each for each in queue.lineage if each.properties.preemption_policy == "fence"), root)
        has_others_in_reach = leaves[fence] > leaves[queue]
        if not has_others_in_reach and fence is not root:
            yield queue, f"{_CANNOT_DEFEND}: the fence on {fence.path} leaves no victim in reach"
        elif has_others_in_reach and unprotected[fence] == unprotected[queue]:
            yield queue, f"{_CANNOT_DEFEND}: every other queue in reach has preemption disabled"


def _mistaken_for_an_ancestor(guaranteed: list[Queue]) -> Iterator[tuple[Queue, str]]:
    """root.ab takes root.a for its ancestor, and ignores that one's guarantee: Quirk.NAME_PREFIX_VOIDS_GUARANTEE."""
    by_path = {queue.path: queue for queue in guaranteed}
    threats: dict[Queue, list[str]] = defaultdict(list)
    for path in [queue.path for queue in guaranteed if queue.is_leaf]:
        for length, next_character in enumerate(path):
            if next_character != "." and path[:length] in by_path:
                threats[by_path[path[:length]]].append(path)
    for queue, paths in threats.items():
        yield queue, f"its guarantee does not protect it from {listing(paths)}, whose path begins with the same letters"


def _placement_traps(partition: Partition, scheduler: Scheduler, with_shim: bool) -> Iterator[tuple[int, Trap]]:
    broken_rules = list(unbuildable(partition))
    for broken in broken_rules:
        cause = f"{broken.cause}; YuniKorn then starts with no rules and rejects every app, or refuses the reload"
        yield broken.number, Trap(broken.rule.source.line, cause)
    if broken_rules:
        return
    for number, rule in enumerate(partition.rules, 1):
        if fault := _fault_for_every_app(rule, scheduler):
            yield number, Trap(rule.source.line, fault)
        for link in rule.chain():
            kind = link.filter.type
            if kind.lower() == "deny" and kind != "deny":
                cause = f"the filter type '{kind}' acts as allow; write deny in lower case"
                yield number, Trap(link.source.line_of("filter", "type"), cause)
            if with_shim and link.name.lower() == "tag" and link.value.lower() not in _SHIM_TAGS:
                yield number, Trap(link.source.line_of("value"), _tag_is_never_set(link.value, link is rule))


def _tag_is_never_set(tag: str, is_outermost: bool) -> str:
    effect = "the rule places no app" if is_outermost else "the parent rule gives no queue"
    hint = suggestion(tag, _SHIM_TAGS[:2]) or "; no label or annotation of a pod becomes a tag, but its namespace does"
    return f"Kubernetes never sets the tag '{tag}', so {effect}{hint}"


def _fault_for_every_app(rule: RuleConfig, scheduler: Scheduler) -> str | None:
    answer = _probe(rule, scheduler)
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
    if is_missing and rule.name.lower() == "user" and parent and not parent.children:
        return f"it places no app: {parent.path} has no children, and the rule has no 'create: true'"
    return None


def _probe(rule: RuleConfig, scheduler: Scheduler) -> Answer:
    """What the rule alone gives an app that has every tag and passes every filter."""
    scheduler.placement_rules = (_without_filters(rule),)
    tags = {link.value: _PROBE for link in rule.chain()}
    return submit(scheduler, Submission(id=_PROBE, queue=_PROBE, user=_PROBE, tags=tags)).answers[0]


def _without_filters(rule: RuleConfig) -> RuleConfig:
    return evolve(rule, filter=FilterConfig(), parent=rule.parent and _without_filters(rule.parent))
