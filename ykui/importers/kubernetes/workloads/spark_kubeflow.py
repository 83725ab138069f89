"""The SparkApplication of Kubeflow's Spark operator.

The operator turns the spec into Spark's properties, Spark makes the pods, and the operator's webhook adds to them.
`own` is the spec's part for one role, the driver or the executors.
"""

import re
from collections.abc import Iterator

from attrs import evolve

from yksched.reading.items import Item
from yksched.resources import Resource
from yksched.scenario.apps import MAX_PODS, PodGroup
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.gangs import task_group
from ykui.importers.kubernetes.pods import Pods, Template, read_grace_seconds, report_other_container_fields
from ykui.importers.kubernetes.workloads.spark import (
    DEFAULT_EXECUTORS,
    DEFAULT_MEMORY,
    LEAST_OVERHEAD,
    SparkConf,
    Submission,
    default_overhead_factor,
    java_size,
    overhead_factor,
    restart_of,
    whole_mebibytes,
)
from ykui.importers.notes import WAITS, KnownFields
from ykui.kubernetes.constraints import (
    keeps_apart,
    make_constraints,
    read_selector,
    read_tolerations,
    unmodelled_features,
)
from ykui.kubernetes.disruption import DO_NOT_DISRUPT
from ykui.kubernetes.metadata import TASK_GROUP_NAME, TASK_GROUPS
from ykui.kubernetes.objects import Manifest
from ykui.kubernetes.requests import Needs, read_container, read_cores

_ROLES = ("driver", "executor")
_STATES_THAT_ARE_OVER = ("COMPLETED", "FAILED", "SUSPENDING", "SUSPENDED")
_SPEC_FIELDS = KnownFields(
    """suspend type mode sparkConf volumes driver executor nodeSelector memoryOverheadFactor batchScheduler
    batchSchedulerOptions dynamicAllocation restartPolicy driverPodDisruptionBudget sparkVersion""",
    harmless="""proxyUser image imagePullPolicy imagePullSecrets mainClass mainApplicationFile arguments
    hadoopConf sparkConfigMap hadoopConfigMap deps failureRetries retryInterval pythonVersion monitoring
    timeToLiveSeconds sparkUIOptions driverIngressOptions""",
)
_ROLE_FIELDS = KnownFields(
    """template cores coreRequest memory memoryOverhead gpu labels annotations affinity tolerations schedulerName
    sidecars initContainers nodeSelector terminationGracePeriodSeconds priorityClassName instances
    coreLimit memoryLimit kubernetesMaster""",
    harmless="""image configMaps secrets env envVars envFrom envSecretKeyRefs volumeMounts
    podSecurityContext securityContext dnsConfig serviceAccount hostAliases shareProcessNamespace podName javaOptions
    lifecycle serviceAnnotations serviceLabels ports deleteOnTermination""",
)
_BATCH_OPTION_FIELDS = KnownFields("queue")
_DYNAMIC_FIELDS = KnownFields(
    "enabled initialExecutors minExecutors maxExecutors", harmless="shuffleTrackingEnabled shuffleTrackingTimeout"
)


def read_application(cluster: Cluster, app: Manifest) -> Iterator[Pods]:
    notes = cluster.notes
    spec = app.spec.required()
    if spec["suspend"].flag() or app.status["applicationState"]["state"].text() in _STATES_THAT_ARE_OVER:
        cluster.note_inactive(app.title)
        return
    language = spec["type"].choice("Scala", "Java", "Python", "R")
    submission = Submission(cluster, app, SparkConf(_properties(app), spec), language)
    driver = _template(submission, "driver")
    executor = _template(submission, "executor")
    planned: tuple[PodGroup, ...] | None = None
    if _is_gang(app):
        try:
            planned = _task_groups(spec)
        except _UnreadableSizeError as error:
            notes.skip(f"A job that the Spark operator fails to submit, as it cannot read {error}", app.title)
            return
        notes.assume(
            "The Spark operator runs with controller.batchScheduler.enable=true. By default it does not, "
            "and then it makes no gang and sets no queue",
            app.title,
            touches=WAITS,
        )
        if TASK_GROUPS in driver.annotations:
            notes.skip("Hand-written task groups, which the Spark operator overwrites", app.title)
    _report_the_rest(cluster, app)
    if spec["driverPodDisruptionBudget"].flag():
        notes.assume("The Spark operator runs with --enable-driver-pdb, so the driver is not evictable", app.title)
        driver = driver.with_annotations({DO_NOT_DISRUPT: "true"})
    restart = restart_of(spec["restartPolicy"]["type"], spec["restartPolicy"]["onFailureRetries"])
    for pods in submission.pods(driver, executor, restart):
        yield evolve(pods, task_groups=planned)


def _is_gang(app: Manifest) -> bool:
    """With its batch scheduler enabled, the operator makes task groups for every job that names YuniKorn."""
    return app.spec["batchScheduler"].text() == "yunikorn"


def _properties(app: Manifest) -> dict[str, Item]:
    """What the operator passes to spark-submit, where a later property wins. Upstream: buildSparkSubmitArgs."""
    spec = app.spec
    listed = [("spark.kubernetes.memoryOverheadFactor", spec["memoryOverheadFactor"])]
    listed += spec["sparkConf"].entries().items()
    listed += _prefixed("spark.kubernetes.node.selector", spec["nodeSelector"])
    listed.append(("spark.executor.instances", spec["executor"]["instances"] or _default_instances(spec)))
    if spec["dynamicAllocation"]["enabled"].flag():
        listed += _prefixed("spark.dynamicAllocation", spec["dynamicAllocation"])
    listed.append(("spark.kubernetes.driver.master", spec["driver"]["kubernetesMaster"]))
    for role in _ROLES:
        own = spec[role]
        listed += [(f"spark.{role}.{key}", own[key]) for key in ("cores", "memory", "memoryOverhead")]
        listed.append((f"spark.kubernetes.{role}.request.cores", own["coreRequest"]))
        listed.append((f"spark.kubernetes.{role}.limit.cores", own["coreLimit"]))
        listed.append((f"spark.kubernetes.{role}.podTemplateContainerName", own.holding(f"spark-kubernetes-{role}")))
        listed += _prefixed(f"spark.kubernetes.{role}.label", app.metadata["labels"])
        listed += _prefixed(f"spark.kubernetes.{role}.label", own["labels"])
        listed += _prefixed(f"spark.kubernetes.{role}.annotation", own["annotations"])
    return {key: value for key, value in listed if value}


def _default_instances(spec: Item) -> Item:
    """What the operator's webhook writes into executor.instances, if anything."""
    properties = spec["sparkConf"]
    is_dynamic = spec["dynamicAllocation"]["enabled"].flag()
    is_given = properties.exactly("spark.executor.instances").text() or is_dynamic
    return spec.holding(None if is_given else 1)


def _prefixed(prefix: str, mapping: Item) -> list[tuple[str, Item]]:
    return [(f"{prefix}.{key}", value) for key, value in mapping.entries().items()]


def _template(submission: Submission, role: str) -> Template:
    """Spark's pod, with what the webhook adds. Upstream: SparkPodDefaulter."""
    spec = submission.owner.spec
    own = spec[role]
    template = submission.template(role, own["template"]).with_selector(read_selector(own["nodeSelector"]))
    if _is_gang(submission.owner):
        template = template.with_annotations({TASK_GROUP_NAME: f"spark-{role}"})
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
    main, *others = needs.containers
    gpus = own["gpu"]["quantity"].number()
    if gpus:
        main = evolve(main, request=main.request | {own["gpu"]["name"].name(): gpus})
    if own["memoryLimit"]:
        main = evolve(main, limit=main.limit | {"memory": own["memoryLimit"].read(java_size, 0)})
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
    notes = cluster.notes
    spec = app.spec
    _SPEC_FIELDS.report_others(spec, notes, app.title)
    _BATCH_OPTION_FIELDS.report_others(spec["batchSchedulerOptions"], notes, app.title)
    _DYNAMIC_FIELDS.report_others(spec["dynamicAllocation"], notes, app.title)
    for role in _ROLES:
        _ROLE_FIELDS.report_others(spec[role], notes, app.title)
        for container in (*spec[role]["sidecars"], *spec[role]["initContainers"]):
            report_other_container_fields(container, notes, app.title)
    # The volumes have the same form as in a pod's spec.
    for feature in unmodelled_features(spec.holding({"volumes": spec["volumes"].data})):
        notes.omit(feature, app.title)
    if spec["batchSchedulerOptions"]["queue"] and not _is_gang(app):
        notes.skip("batchSchedulerOptions.queue, which has no effect without batchScheduler: yunikorn", app.title)
    if spec["batchScheduler"] and not _is_gang(app):
        notes.omit(f"The batchScheduler {spec['batchScheduler'].text()}, which is not yunikorn", app.title)
    if spec["mode"].text("cluster") != "cluster":
        notes.assume("The driver is a pod, as in cluster mode", app.title)


class _UnreadableSizeError(Exception):
    """Spark can read this size, but the operator cannot."""


def _task_groups(spec: Item) -> tuple[PodGroup, ...]:
    """The operator's placeholders. Upstream: internal/scheduler/yunikorn.

    It reads fewer fields than Spark does, so placeholders are often too small, too few, or unable to use the pods'
    nodes. The import keeps these faults, because the user needs to see them.
    """
    driver = _task_group(spec, "driver", 1)
    executors = _first_executors(spec)
    return (driver, _task_group(spec, "executor", executors)) if executors else (driver,)


def _first_executors(spec: Item) -> int:
    """The number of executors that the operator expects at the start."""
    instances = spec["executor"]["instances"] or _default_instances(spec)
    dynamic = spec["dynamicAllocation"]
    if not dynamic["enabled"].flag():
        return instances.number(DEFAULT_EXECUTORS, highest=MAX_PODS)
    counts = (instances, dynamic["initialExecutors"], dynamic["minExecutors"])
    return max(each.number(highest=MAX_PODS) for each in counts)


def _task_group(spec: Item, role: str, members: int) -> PodGroup:
    """The placeholders of one role. The operator ignores the role's pod template here."""
    own = spec[role]
    selector = read_selector(spec["nodeSelector"]) | read_selector(own["nodeSelector"])
    nodes = make_constraints(selector, own["affinity"], read_tolerations(own["tolerations"]))
    apart = keeps_apart(own["affinity"], own["labels"].texts())
    return task_group(f"spark-{role}", members, _placeholder_size(spec, role), nodes, apart=apart)


def _placeholder_size(spec: Item, role: str) -> Resource:
    own = spec[role]
    has_memory = own["memory"] or spec["sparkConf"].exactly(f"spark.{role}.memory")
    heap = _bytes(own["memory"]) if has_memory else DEFAULT_MEMORY  # It is 0 if only sparkConf gives the memory.
    language = spec["type"].text("Scala")
    factor = spec["memoryOverheadFactor"].read(overhead_factor, default_overhead_factor(language))
    overhead = _bytes(own["memoryOverhead"]) if own["memoryOverhead"] else max(int(heap * factor), LEAST_OVERHEAD)
    memory = heap + overhead
    if role == "executor":
        memory += _other_executor_memory(spec["sparkConf"], language)
    return {"vcore": read_cores(own["coreRequest"] or own["cores"], 1000), "memory": whole_mebibytes(memory)}


def _other_executor_memory(properties: Item, language: str) -> int:
    """The memory for Python, and that outside the Java heap."""
    memory = 0
    for_python = properties.exactly("spark.executor.pyspark.memory")
    if language == "Python" and for_python.text().isdecimal():
        # The operator accepts a number with no unit only here. It means Mi.
        memory += for_python.read(java_size, 0)
    elif language == "Python":
        memory += _bytes(for_python)
    if properties.exactly("spark.memory.offHeap.enabled").text("false") != "false":
        memory += _bytes(properties.exactly("spark.memory.offHeap.size"))
    return memory


def _bytes(size: Item) -> int:
    """A size as the operator reads it, or 0 if it is absent."""
    amount = size.read(java_size, 0)
    if size and not re.fullmatch(r"[0-9]+(b|[kmgtp]b?)", size.text().lower()):
        raise _UnreadableSizeError(f"the size {size.text()} (it needs a form such as 512m or 4g)")
    return amount
