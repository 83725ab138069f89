"""Reads the SparkApplication of Kubeflow's operator, and gives its pods. `kinds.py` names the reader.

The operator turns the spec into Spark's properties. Spark makes the pods, and then the operator's webhook adds to them.
This file follows the same order. A field that no `KnownFields` below has is listed as left out.
A `Submission` plays Spark's part: it makes the pods from the properties and from the user's pod templates.
Names in brackets are those of the operator's code.
An `Item` is false if its value is absent. `item.holding(data)` is an item with other data at the same place.
"""

from collections.abc import Iterator

from attrs import evolve

from yksched.scenario import PodGroup
from ykui.importers.items import Item
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.fields import KnownFields
from ykui.importers.kubernetes.manifest import Manifest
from ykui.importers.kubernetes.pods.constraints import read_selector, read_tolerations, unmodelled_features
from ykui.importers.kubernetes.pods.making import Pods
from ykui.importers.kubernetes.pods.requests import Needs, read_container
from ykui.importers.kubernetes.pods.template import Template, read_grace_seconds, report_other_container_fields
from ykui.importers.kubernetes.shim import gangs
from ykui.importers.kubernetes.spark.conf import SparkConf
from ykui.importers.kubernetes.spark.kubeflow_gang import UnreadableSizeError, default_instances, task_groups
from ykui.importers.kubernetes.spark.submission import Submission
from ykui.importers.kubernetes.workloads import NOT_RUNNING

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
