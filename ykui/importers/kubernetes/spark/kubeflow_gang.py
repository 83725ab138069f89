"""The task groups that Kubeflow's Spark operator makes (its internal/scheduler/yunikorn).

It works them out from fewer fields than Spark does for the pods. So placeholders are often too small, too few, or
unable to use the pods' nodes. The import keeps these faults, because the user needs to see them.

`spec` is the spec of a SparkApplication, and `own` is its part for the driver or for the executors.
An `Item` is false if its value is absent. `exactly(key)` gives a value without a check for typing mistakes in the key.
`item.read(parse, default)` parses the value, or gives the default if it is absent. `holding(data)` makes a new item.
"""

import re

from yksched.resources import Resource
from yksched.scenario import MAX_PODS, PodGroup
from ykui.importers.items import Item
from ykui.importers.kubernetes.pods import constraints
from ykui.importers.kubernetes.pods.requests import read_cores
from ykui.importers.kubernetes.shim.gangs import task_group
from ykui.importers.kubernetes.spark import conf


class UnreadableSizeError(Exception):
    """Spark can read this size, but the operator cannot. It holds the size and a hint."""


def default_instances(spec: Item) -> Item:
    """The default that the operator's webhook writes into executor.instances: an item with 1, or an absent item."""
    properties = spec["sparkConf"]
    is_dynamic = spec["dynamicAllocation"]["enabled"].flag()
    if properties.exactly("spark.executor.instances").text() or is_dynamic:
        return spec.holding(None)
    return spec.holding(1)


def task_groups(spec: Item) -> tuple[PodGroup, ...]:
    """The placeholders for a SparkApplication's spec: the driver's, then the executors'. Raises UnreadableSizeError."""
    driver = _task_group(spec, "driver", 1)
    executors = _first_executors(spec)
    if not executors:
        return (driver,)
    return driver, _task_group(spec, "executor", executors)


def _first_executors(spec: Item) -> int:
    """The number of executors that the operator expects at the start."""
    instances = spec["executor"]["instances"] or default_instances(spec)
    dynamic = spec["dynamicAllocation"]
    if not dynamic["enabled"].flag():
        return instances.number(conf.DEFAULT_EXECUTORS, highest=MAX_PODS)
    counts = (instances, dynamic["initialExecutors"], dynamic["minExecutors"])
    return max(each.number(highest=MAX_PODS) for each in counts)


def _task_group(spec: Item, role: str, members: int) -> PodGroup:
    """The `members` placeholders of one role. The operator ignores the role's pod template here."""
    own = spec[role]
    selector = constraints.read_selector(spec["nodeSelector"]) | constraints.read_selector(own["nodeSelector"])
    nodes = constraints.make_constraints(selector, own["affinity"], constraints.read_tolerations(own["tolerations"]))
    apart = constraints.keeps_apart(own["affinity"], own["labels"].texts())
    return task_group(f"spark-{role}", members, _size(spec, role), nodes, apart=apart)


def _size(spec: Item, role: str) -> Resource:
    """The request of one placeholder, for the role driver or executor."""
    own = spec[role]
    heap = conf.DEFAULT_MEMORY
    if own["memory"] or spec["sparkConf"].exactly(f"spark.{role}.memory"):
        heap = _bytes(own["memory"])  # This is 0 if only sparkConf gives the memory.
    language = spec["type"].text("Scala")
    factor = spec["memoryOverheadFactor"].read(conf.overhead_factor, conf.default_overhead_factor(language))
    overhead = max(int(heap * factor), conf.LEAST_OVERHEAD)
    if own["memoryOverhead"]:
        overhead = _bytes(own["memoryOverhead"])
    memory = heap + overhead
    if role == "executor":
        memory += _executors_other_memory(spec["sparkConf"], language)
    # The default is one core, which is 1000 in vcore.
    return {"vcore": read_cores(own["coreRequest"] or own["cores"], 1000), "memory": conf.whole_mebibytes(memory)}


def _executors_other_memory(properties: Item, language: str) -> int:
    """An executor's memory for Python and outside the Java heap, in bytes."""
    memory = 0
    for_python = properties.exactly("spark.executor.pyspark.memory")
    if language == "Python" and for_python.text().isdecimal():
        # The operator accepts a number with no unit only here. It means Mi.
        memory += for_python.read(conf.java_size, 0)
    elif language == "Python":
        memory += _bytes(for_python)
    if properties.exactly("spark.memory.offHeap.enabled").text("false") != "false":
        memory += _bytes(properties.exactly("spark.memory.offHeap.size"))
    return memory


def _bytes(size: Item) -> int:
    """A size in bytes, or 0 if it is absent. Raises UnreadableSizeError if it has none of Java's units."""
    amount = size.read(conf.java_size, 0)
    if size and not re.fullmatch(r"[0-9]+(b|[kmgtp]b?)", size.text().lower()):
        raise UnreadableSizeError(f"the size {size.text()} (it needs a form such as 512m or 4g)")
    return amount
