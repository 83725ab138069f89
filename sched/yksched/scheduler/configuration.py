"""Building the queue tree from a config, and changing it at a reload. Upstream: updatePartitionDetails.

The simulation calls `configure` when a run begins, and an event calls it for each reload. The config must be valid.
It also sets the placement rules, the order of nodes, the switches of preemption, and the limits of users and groups.
The *recovery queue* is the one for forced apps that no rule places.
"""

from attrs import evolve

from yksched.config.model import Config, Partition, QueueConfig, RuleConfig, Settings
from yksched.config.properties import inherit, read_properties
from yksched.config.validation import unbuildable
from yksched.scheduler.admission import RECOVERY, is_recovery_queue, set_resources
from yksched.scheduler.limits import load_limits
from yksched.scheduler.preemption.quota_deadlines import update_deadline
from yksched.scheduler.state.acl import parse_acl
from yksched.scheduler.state.queues import Queue, apply_priority_policy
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
    load_limits(scheduler.ledgers, partition.root)
    scheduler.sort_afresh()
    scheduler.forget_shortcuts()


def try_out(scheduler: Scheduler, config: Config) -> None:
    """YuniKorn tries a reload on a scratch partition first, even one that it then refuses for a placement rule.

    With Quirk.LIMITS_LOAD_TWICE, that writes the config's limits to the real ledgers. Otherwise it has no effect.
    """
    if scheduler.rules.limits_load_twice and config.default and not _is_in_force(scheduler, config):
        load_limits(scheduler.ledgers, config.default.root)
        scheduler.forget_shortcuts()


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
    if queue.is_leaf != config.is_leaf:
        queue.is_leaf = config.is_leaf
        queue.changed_kind = True
    queue.acls = parse_acl(config.submit_acl), parse_acl(config.admin_acl)
    _set_template(queue, config, is_new=is_new)
    _set_limits(queue, config.settings, is_new=is_new)
    _set_properties(queue, config.settings, is_new=is_new)
    if not is_new:
        # This is the time from which pods are preempted to bring the queue down to its maximum.
        update_deadline(queue, old_maximum, old_delay, now)

    wanted = {child.name.lower(): child for child in config.children}
    for name, child in wanted.items():
        child_is_new = name not in queue.children
        if child_is_new:
            queue.children[name] = Queue(name, queue, child.is_leaf, configured=True)
        _configure_queue(queue.children[name], child, now, is_new=child_is_new)
    for name in queue.children.keys() - wanted.keys():
        _drain(queue.children[name])


def _set_template(queue: Queue, config: QueueConfig, *, is_new: bool) -> None:
    """Only a new parent inherits a child template: Quirk.RELOAD_LOSES_INHERITED_TEMPLATE."""
    if queue.is_leaf:
        return
    queue.template = config.template
    if config.template is None and is_new and queue.parent:
        queue.template = queue.parent.template


def _set_limits(queue: Queue, settings: Settings, *, is_new: bool) -> None:
    """Set the maximum, the guarantee and the limit on apps.

    Any queue that is named root ignores the first two, and reads the third only when it is new:
    Quirk.ANY_QUEUE_NAMED_ROOT_IS_SPECIAL.
    """
    if queue.name != "root":
        set_resources(queue, settings.maximum, settings.guarantee)
    if queue.name != "root" or is_new:
        queue.max_apps = settings.max_apps


def _set_properties(queue: Queue, settings: Settings, *, is_new: bool) -> None:
    """Set the queue's properties from its own and those that it inherits, and work out its priority again."""
    rules = queue.rules
    queue.written_properties = settings.properties
    if queue.parent and (is_new or not rules.reload_skips_inheritance):
        queue.written_properties = inherit(queue.parent.written_properties, settings.properties, rules)
    if not is_recovery_queue(queue) or (is_new and rules.recovery_queue_takes_properties):
        queue.properties = read_properties(queue.written_properties, queue.properties, rules, is_leaf=queue.is_leaf)
    apply_priority_policy(queue)


def _reset_recovery_queue(scheduler: Scheduler, partition: Partition) -> None:
    """Every reload that has the recovery queue makes it a FIFO queue, even if the queue took its properties."""
    if any(child.name.lower() == RECOVERY for child in partition.root.children):
        queue = scheduler.root.children[RECOVERY]
        queue.properties = evolve(queue.properties, sort_policy="fifo")


def _drain(queue: Queue) -> None:
    """The queue is no longer in the config. It runs its apps to their end, and takes no new ones."""
    if queue.configured:
        queue.draining = True
        for child in queue.children.values():
            _drain(child)
