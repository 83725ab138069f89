"""Finds the traps of a config that YuniKorn loads. `ykui check` shows each as a warning.

This file has the traps of partitions and of ACLs, and gathers those of queues, guarantees and placement rules.
"""

from collections.abc import Iterator

from attrs import evolve

from yksched.config import Config, ConfigSource, Partition
from yksched.config.install import USES_DEFAULT
from yksched.errors import Problem
from yksched.scheduler import ALL_SHORTCUTS, Queue, Scheduler, configure
from ykui.check.guarantee_traps import undefended_guarantees
from ykui.check.placement_traps import placement_traps
from ykui.check.queue_traps import queue_traps
from ykui.check.traps import Trap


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
