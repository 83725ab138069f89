"""Reads the SparkApplication of Kubeflow's operator, and gives its pods. `kinds.py` names the reader."""

import re
from collections.abc import Iterator

from attrs import evolve

from yksched.reading.items import Item
from yksched.resources import Resource
from yksched.scenario.model import MAX_PODS, PodGroup
from ykui.importers.kubernetes import constraints
from ykui.importers.kubernetes import shim as gangs
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.constraints import read_selector, read_tolerations, unmodelled_features
from ykui.importers.kubernetes.manifest import KnownFields, Manifest
from ykui.importers.kubernetes.pods import Pods
from ykui.importers.kubernetes.requests import Needs, read_container, read_cores
from ykui.importers.kubernetes.shim import task_group
from ykui.importers.kubernetes.template import Template, read_grace_seconds, report_other_container_fields
from ykui.importers.kubernetes.workloads import NOT_RUNNING
from ykui.importers.kubernetes.workloads import spark as conf
from ykui.importers.kubernetes.workloads.spark import SparkConf, Submission

# WAS importers.kubernetes.spark.kubeflow_gang
# The task groups that Kubeflow's Spark operator makes (its internal/scheduler/yunikorn).
#
# It works them out from fewer fields than Spark does for the pods. So placeholders are often too small, too few, or
# unable to use the pods' nodes. The import keeps these faults, because the user needs to see them.
#
# `spec` is the spec of a SparkApplication, and `own` is its part for the driver or for the executors.
# An `Item` is false if its value is absent. `exactly(key)` gives a value without a check for typing mistakes in the
# key.
# `item.read(parse, default)` parses the value, or gives the default if it is absent. `holding(data)` makes a new item.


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


# WAS importers.kubernetes.spark.kubeflow
# Reads the SparkApplication of Kubeflow's operator, and gives its pods. `kinds.py` names the reader.
#
# The operator turns the spec into Spark's properties. Spark makes the pods, and then the operator's webhook adds to
# them.
# This file follows the same order. A field that no `KnownFields` below has is listed as left out.
# A `Submission` plays Spark's part: it makes the pods from the properties and from the user's pod templates.
# Names in brackets are those of the operator's code.
# An `Item` is false if its value is absent. `item.holding(data)` is an item with other data at the same place.

_ROLES = ("driver", "executor")
_STATES_THAT_ARE_OVER = ("COMPLETED", "FAILED", "SUSPENDING", "SUSPENDED")
_SPEC_FIELDS = KnownFields(
    """suspend type mode sparkConf volumes driver executor nodeSelector memoryOverheadFactor batchScheduler
    batchSchedulerOptions dynamicAllocation""",
    harmless="""sparkVersion proxyUser image imagePullPolicy imagePullSecrets mainClass mainApplicationFile arguments
    hadoopConf sparkConfigMap hadoopConfigMap deps restartPolicy failureRetries retryInterval pythonVersion monitoring
    timeToLiveSeconds sparkUIOptions driverIngressOptions driverPodDisruptionBudget""",
)
_ROLE_FIELDS = KnownFields(
    """template cores coreRequest memory memoryOverhead gpu labels annotations affinity tolerations schedulerName
    sidecars initContainers nodeSelector terminationGracePeriodSeconds priorityClassName instances""",
    harmless="""coreLimit memoryLimit image configMaps secrets env envVars envFrom envSecretKeyRefs volumeMounts
    podSecurityContext securityContext dnsConfig serviceAccount hostAliases shareProcessNamespace podName javaOptions
    lifecycle kubernetesMaster serviceAnnotations serviceLabels ports deleteOnTermination""",
)
_BATCH_OPTION_FIELDS = KnownFields("queue")
_DYNAMIC_FIELDS = KnownFields(
    "enabled initialExecutors minExecutors", harmless="maxExecutors shuffleTrackingEnabled shuffleTrackingTimeout"
)


def read_application(cluster: Cluster, app: Manifest) -> Iterator[Pods]:
    """The driver and the executors of one job. There are none if it is suspended, over, or cannot be submitted."""
    notes = cluster.notes
    spec = app.spec.required()
    if spec["suspend"].flag() or app.status["applicationState"]["state"].text() in _STATES_THAT_ARE_OVER:
        notes.omit(NOT_RUNNING, app.title)
        return
    language = spec["type"].choice("Scala", "Java", "Python", "R")
    submission = Submission(cluster, app, SparkConf(_properties(app), spec), language)
    driver = _template(submission, "driver")
    executor = _template(submission, "executor")
    planned: tuple[PodGroup, ...] | None = None  # The task groups that the operator makes, if any.
    if _is_gang(app):
        try:
            planned = task_groups(spec)
        except UnreadableSizeError as error:
            notes.omit(f"A job that the Spark operator fails to submit, as it cannot read {error}", app.title)
            return
        if gangs.TASK_GROUPS in driver.annotations:
            notes.omit("Hand-written task groups, which the Spark operator overwrites", app.title)
    _report_the_rest(cluster, app)
    for pods in submission.pods(driver, executor):
        yield evolve(pods, task_groups=planned)


def _is_gang(app: Manifest) -> bool:
    """The operator makes task groups for every job that names YuniKorn as its batchScheduler."""
    return app.spec["batchScheduler"].text() == "yunikorn"


def _properties(app: Manifest) -> dict[str, Item]:
    """What the operator passes to spark-submit (buildSparkSubmitArgs). A later property replaces an earlier one."""
    spec = app.spec
    listed = [("spark.kubernetes.memoryOverheadFactor", spec["memoryOverheadFactor"])]
    listed += spec["sparkConf"].entries().items()
    listed += _prefixed("spark.kubernetes.node.selector", spec["nodeSelector"])
    listed.append(("spark.executor.instances", spec["executor"]["instances"] or default_instances(spec)))
    if spec["dynamicAllocation"]["enabled"].flag():
        listed += _prefixed("spark.dynamicAllocation", spec["dynamicAllocation"])
    for role in _ROLES:
        own = spec[role]
        listed += [(f"spark.{role}.{key}", own[key]) for key in ("cores", "memory", "memoryOverhead")]
        listed.append((f"spark.kubernetes.{role}.request.cores", own["coreRequest"]))
        listed.append((f"spark.kubernetes.{role}.podTemplateContainerName", own.holding(f"spark-kubernetes-{role}")))
        listed += _prefixed(f"spark.kubernetes.{role}.label", app.metadata["labels"])
        listed += _prefixed(f"spark.kubernetes.{role}.label", own["labels"])
        listed += _prefixed(f"spark.kubernetes.{role}.annotation", own["annotations"])
    return {key: value for key, value in listed if value}


def _prefixed(prefix: str, mapping: Item) -> list[tuple[str, Item]]:
    return [(f"{prefix}.{key}", value) for key, value in mapping.entries().items()]


def _template(submission: Submission, role: str) -> Template:
    """Spark's pod, with what the webhook adds (SparkPodDefaulter)."""
    spec = submission.owner.spec
    own = spec[role]
    template = submission.template(role, own["template"]).with_selector(read_selector(own["nodeSelector"]))
    if _is_gang(submission.owner):
        template = template.with_annotations({gangs.TASK_GROUP_NAME: f"spark-{role}"})
        if spec["batchSchedulerOptions"]["queue"]:
            template = template.with_labels({"queue": spec["batchSchedulerOptions"]["queue"].text()})
    return evolve(
        template,
        needs=_with_added_containers(template.needs, own),
        affinity=own["affinity"] or template.affinity,
        tolerations=template.tolerations + read_tolerations(own["tolerations"]),
        scheduler=(spec["batchScheduler"] or own["schedulerName"]).text(template.scheduler),
        priority_class=own["priorityClassName"].text(template.priority_class),
        grace_seconds=read_grace_seconds(own, template.grace_seconds),
    )


def _with_added_containers(needs: Needs, own: Item) -> Needs:
    """Adds the GPUs, sidecars and init containers of `own`, which is the spec's part for the driver or executor."""
    main, *others = needs.containers
    gpus = own["gpu"]["quantity"].number()
    if gpus:
        main = evolve(main, request=main.request | {own["gpu"]["name"].name(): gpus})
    needs = evolve(needs, containers=(main, *others))
    names = {container.name for container in (*needs.containers, *needs.init_containers)}
    for container in map(read_container, own["sidecars"]):
        if container.name not in names:
            needs = needs.with_container(container)
    for container in map(read_container, own["initContainers"]):
        if container.name not in names:
            needs = needs.with_init_container(container)
    return needs


def _report_the_rest(cluster: Cluster, app: Manifest) -> None:
    """Tells the user of each field that is not read, or that has no effect."""
    notes = cluster.notes
    spec = app.spec
    _SPEC_FIELDS.report_others(spec, notes, app.title)
    _BATCH_OPTION_FIELDS.report_others(spec["batchSchedulerOptions"], notes, app.title)
    _DYNAMIC_FIELDS.report_others(spec["dynamicAllocation"], notes, app.title)
    for role in _ROLES:
        _ROLE_FIELDS.report_others(spec[role], notes, app.title)
        for container in (*spec[role]["sidecars"], *spec[role]["initContainers"]):
            report_other_container_fields(container, notes, app.title)
    # This function expects a pod's spec. It is given only the volumes, which have the same form there.
    for feature in unmodelled_features(spec.holding({"volumes": spec["volumes"].data})):
        notes.omit(feature, app.title)
    if spec["batchSchedulerOptions"]["queue"] and not _is_gang(app):
        notes.omit("batchSchedulerOptions.queue, which has no effect without batchScheduler: yunikorn", app.title)
    if spec["batchScheduler"] and not _is_gang(app):
        notes.omit(f"The batchScheduler {spec['batchScheduler'].text()}, which is not yunikorn", app.title)
    if spec["mode"].text("cluster") != "cluster":
        notes.assume("The driver is a pod, as in cluster mode", app.title)
