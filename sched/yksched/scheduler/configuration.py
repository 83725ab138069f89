"""Putting a valid config in force, at the start or at a reload. Upstream: updatePartitionDetails."""

from attrs import evolve

from yksched.config.model import Config, Partition, QueueConfig, RuleConfig, Settings
from yksched.config.properties import inherit, read_properties
from yksched.config.validation import unbuildable
from yksched.scheduler.limits import load_limits
from yksched.scheduler.preemption.quota import update_deadline
from yksched.scheduler.state.acl import parse_acl
from yksched.scheduler.state.queues import RECOVERY, Queue
from yksched.scheduler.state.scheduler import Scheduler


def configure(scheduler: Scheduler, config: Config) -> None:
    """Load the first config, or a new one. A config with the same text as the one in force changes nothing."""
    if _is_in_force(scheduler, config):
        return
    partition = config.default
    assert partition is not None
    is_reload = scheduler.config_text is not None
    if is_reload:
        try_out(scheduler, config)
        scheduler.may_remove_queues = True
    scheduler.config_text = config.text
    scheduler.placement_rules = _placement_rules(partition)
    scheduler.preemption = partition.preemption
    scheduler.quota_preemption = partition.quota_preemption and not scheduler.rules.no_quota_preemption
    scheduler.nodes.set_policy(partition.node_policy, partition.weights)
    _configure_queue(scheduler.root, partition.root, scheduler.now, is_new=not is_reload)
    if is_reload:
        _reset_recovery_queue(scheduler, partition)
    load_limits(scheduler.ledgers, partition.root, defer=scheduler.shortcuts.defer_wildcards)
    scheduler.sort_afresh()
    scheduler.caches.reset()


def try_out(scheduler: Scheduler, config: Config) -> None:
    """YuniKorn tries a reload on a scratch partition first, even one that it then refuses for a placement rule.

    With Quirk.LIMITS_LOAD_TWICE, that writes the config's limits to the real ledgers. Otherwise it has no effect.
    """
    if scheduler.rules.limits_load_twice and config.default and not _is_in_force(scheduler, config):
        load_limits(scheduler.ledgers, config.default.root, defer=scheduler.shortcuts.defer_wildcards)
        scheduler.caches.reset()


def _is_in_force(scheduler: Scheduler, config: Config) -> bool:
    return config.text == scheduler.config_text


def _placement_rules(partition: Partition) -> tuple[RuleConfig, ...]:
    """The config's rules, or the default rule if it has none.

    A first config with a broken rule loads, but with no rules at all: Quirk.BROKEN_RULE_DROPS_ALL_RULES.
    """
    if any(unbuildable(partition)):
        return ()
    return partition.rules or (RuleConfig("provided"),)


def _configure_queue(queue: Queue, config: QueueConfig, now: int, *, is_new: bool) -> None:
    """Overwrite a queue and all below it. Upstream: Queue.applyConf and PartitionContext.updateQueues."""
    old_maximum = queue.maximum if queue.parent else None
    old_delay = queue.properties.quota_delay
    queue.configured = True
    queue.draining = False
    queue.set_kind(is_leaf=config.is_leaf)
    queue.acls = parse_acl(config.submit_acl), parse_acl(config.admin_acl)
    _set_template(queue, config, is_new=is_new)
    _set_limits(queue, config.settings, is_new=is_new)
    _set_properties(queue, config.settings, is_new=is_new)
    if not is_new:
        update_deadline(queue, old_maximum, old_delay, now)

    wanted = {child.name.lower(): child for child in config.children}
    for name, child in wanted.items():
        child_is_new = name not in queue.children
        if child_is_new:
            queue.add_child(name, is_leaf=child.is_leaf, configured=True)
        _configure_queue(queue.children[name], child, now, is_new=child_is_new)
    for name in queue.children.keys() - wanted.keys():
        _drain(queue.children[name])


def _set_template(queue: Queue, config: QueueConfig, *, is_new: bool) -> None:
    """Only a new parent inherits a child template: Quirk.RELOAD_LOSES_INHERITED_TEMPLATE."""
    if queue.is_leaf:
        return
    inherited = queue.parent.template if is_new and queue.parent else None
    queue.template = config.template or inherited


def _set_limits(queue: Queue, settings: Settings, *, is_new: bool) -> None:
    """Any queue that is named root ignores its maximum and guarantee, and reads maxapplications only when it is new.

    That is Quirk.ANY_QUEUE_NAMED_ROOT_IS_SPECIAL.
    """
    if queue.name != "root":
        queue.set_resources(settings.maximum, settings.guarantee)
    if queue.name != "root" or is_new:
        queue.max_apps = settings.max_apps


def _set_properties(queue: Queue, settings: Settings, *, is_new: bool) -> None:
    rules = queue.rules
    if queue.parent and (is_new or not rules.reload_skips_inheritance):
        queue.written_properties = inherit(queue.parent.written_properties, settings.properties, rules)
    else:
        queue.written_properties = settings.properties
    if not queue.is_recovery or (is_new and rules.recovery_queue_takes_properties):
        queue.set_properties(read_properties(queue.written_properties, queue.properties, rules, is_leaf=queue.is_leaf))


def _reset_recovery_queue(scheduler: Scheduler, partition: Partition) -> None:
    """Every reload that has the recovery queue makes it a FIFO queue, even if the queue took its properties."""
    if any(child.name.lower() == RECOVERY for child in partition.root.children):
        queue = scheduler.root.children[RECOVERY]
        queue.set_properties(evolve(queue.properties, sort_policy="fifo"))


def _drain(queue: Queue) -> None:
    """The queue is no longer in the config. It runs its apps to their end, and takes no new ones."""
    if queue.configured:
        queue.draining = True
        for child in queue.children.values():
            _drain(child)
