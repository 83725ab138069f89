"""Building the queue tree from a config, changing it at a reload, and queues that come and go with their apps."""

from yksched.config.model import Config, Partition, QueueConfig, RuleConfig, Settings
from yksched.config.properties import inherit, parse_properties
from yksched.config.rule_validation import unbuildable
from yksched.resources import Resource, positive
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.limits.loading import load_limits
from yksched.scheduler.preemption.quota import update_deadline
from yksched.scheduler.state.acl import parse_acl
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


def configure(scheduler: Scheduler, config: Config) -> None:
    partition = config.default
    assert partition is not None
    if config.text == scheduler.config_text:
        return
    first = scheduler.config_text is None
    scheduler.config_text = config.text
    scheduler.placement_rules = _rules(partition)
    scheduler.preemption, scheduler.quota_preemption = partition.preemption, partition.quota_preemption
    scheduler.nodes.set_policy(partition.node_policy, partition.weights)
    _apply(scheduler.root, partition.root, scheduler.now, new=first)
    load_limits(scheduler.ledgers, partition.root)
    scheduler.sort_afresh()
    scheduler.forget_shortcuts()


@quirk(Quirk.BROKEN_RULE_DROPS_ALL_RULES)
def _rules(partition: Partition) -> tuple[RuleConfig, ...]:
    return () if any(unbuildable(partition)) else partition.rules or (RuleConfig("provided"),)


def _apply(queue: Queue, config: QueueConfig, now: int, *, new: bool) -> None:
    old_maximum = queue.maximum if queue.parent else None
    old_delay = queue.properties.quota_delay
    queue.configured, queue.draining, queue.is_leaf = True, False, config.is_leaf
    queue.acls = parse_acl(config.submit_acl), parse_acl(config.admin_acl)
    _apply_template(queue, config, new=new)
    _apply_limits(queue, config.settings, new=new)
    queue.written_properties = inherit(
        queue.parent.written_properties if queue.parent else {}, config.settings.properties
    )
    queue.properties = parse_properties(queue.written_properties)
    queue.apply_priority_policy()
    if not new:
        update_deadline(queue, old_maximum, old_delay, now)
    wanted = {child.name.lower(): child for child in config.children}
    for name, child in wanted.items():
        if fresh := name not in queue.children:
            queue.children[name] = Queue(name, queue, child.is_leaf, configured=True)
        _apply(queue.children[name], child, now, new=fresh)
    for name in queue.children.keys() - wanted.keys():
        _drain(queue.children[name])


@quirk(Quirk.RELOAD_LOSES_INHERITED_TEMPLATE)
def _apply_template(queue: Queue, config: QueueConfig, *, new: bool) -> None:
    if not queue.is_leaf:
        queue.template = config.template or (queue.parent.template if new and queue.parent else None)


@quirk(Quirk.ANY_QUEUE_NAMED_ROOT_IS_SPECIAL)
def _apply_limits(queue: Queue, settings: Settings, *, new: bool) -> None:
    if queue.name != "root":
        set_resources(queue, settings.maximum, settings.guarantee)
    if queue.name != "root" or new:
        queue.max_apps = settings.max_apps


@quirk(Quirk.ZERO_MAXIMUM_LIMITS_NOTHING)
def set_resources(queue: Queue, maximum: Resource | None, guarantee: Resource | None) -> None:
    queue.maximum = maximum if maximum and positive(maximum) else None
    queue.guarantee = guarantee if guarantee and positive(guarantee) else None


def _drain(queue: Queue) -> None:
    if queue.configured:
        queue.draining = True
        for child in queue.children.values():
            _drain(child)


@quirk(Quirk.DYNAMIC_QUEUES_INHERIT_NO_PROPERTIES)
def add_dynamic_queue(parent: Queue, name: str, *, is_leaf: bool) -> Queue:
    queue = parent.children[name] = Queue(name, parent, is_leaf, configured=False)
    if not is_leaf:
        queue.template = parent.template
    elif template := parent.template:
        set_resources(queue, template.maximum, template.guarantee)
        queue.max_apps = template.max_apps
        queue.written_properties = template.properties
        queue.properties = parse_properties(template.properties)
    queue.refresh()
    return queue


def remove_unused_queues(queue: Queue) -> bool:
    """The periodic clean-up, children first. Returns whether any queue went."""
    removed = False
    for child in list(queue.children.values()):
        removed |= remove_unused_queues(child)
        if (child.draining or not child.configured) and not (child.apps or child.children):
            queue.drop_child(child)
            removed = True
    return removed
