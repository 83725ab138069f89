"""Reads the SparkApplication and the SparkCluster of Apache's own operator, and gives the pods that they make.

`kinds.py` names `read_application` and `read_cluster` as their readers.
A field that no `KnownFields` below has is listed as left out.
A `Pods` is a group of like pods for the scenario, and `Submission` works out those of one Spark job.
`cluster` is the Kubernetes cluster, and never the Spark cluster.
"""

from collections.abc import Iterator

from attrs import evolve

from yksched.scenario.model import MAX_PODS
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.manifest import KnownFields, Manifest
from ykui.importers.kubernetes.pods import Pods, make_pods
from ykui.importers.kubernetes.requests import Container
from ykui.importers.kubernetes.template import read_partial_template
from ykui.importers.kubernetes.workloads import NO_AUTOSCALING, NOT_RUNNING, RUNS_FOR_EVER
from ykui.importers.kubernetes.workloads.spark import SparkConf, Submission

_STATES_THAT_ARE_OVER = (
    *("Succeeded", "Failed", "SchedulingFailure", "DriverEvicted", "ResourceReleased"),
    *("DriverStartTimedOut", "ExecutorsStartTimedOut", "DriverReadyTimedOut", "TerminatedWithoutReleaseResources"),
)
_APPLICATION_FIELDS = KnownFields(
    "sparkConf driverSpec executorSpec mainClass jars pyFiles sparkRFiles applicationTolerations deploymentMode",
    harmless="""runtimeVersions files proxyUser driverArgs configMapSpecs driverServiceIngressList driverHttpRouteList
    driverGrpcRouteList""",
)
# The operator's "tolerations" are settings such as those for restarts. They have nothing to do with taints.
_TOLERATION_FIELDS = KnownFields(
    "", harmless="restartConfig resourceRetainPolicy resourceRetainDurationMillis ttlAfterStopMillis"
)
_POD_FIELDS = KnownFields("podTemplateSpec")
_CLUSTER_FIELDS = KnownFields("sparkConf clusterTolerations masterSpec workerSpec", harmless="runtimeVersions")
_ROLE_FIELDS = KnownFields("statefulSetSpec", harmless="statefulSetMetadata serviceSpec serviceMetadata")


def read_application(cluster: Cluster, app: Manifest) -> Iterator[Pods]:
    """The driver and the executors of one job. A job that is over has none."""
    notes = cluster.notes
    spec = app.spec.required()
    if _is_over(app):
        notes.omit(NOT_RUNNING, app.title)
        return
    submission = Submission(cluster, app, SparkConf(spec["sparkConf"].entries(), spec), _language(app))
    driver = submission.template("driver", spec["driverSpec"]["podTemplateSpec"])
    executor = submission.template("executor", spec["executorSpec"]["podTemplateSpec"])
    _APPLICATION_FIELDS.report_others(spec, notes, app.title)
    _TOLERATION_FIELDS.report_others(spec["applicationTolerations"], notes, app.title)
    _POD_FIELDS.report_others(spec["driverSpec"], notes, app.title)
    _POD_FIELDS.report_others(spec["executorSpec"], notes, app.title)
    yield from submission.pods(driver, executor)


def _is_over(manifest: Manifest) -> bool:
    return manifest.status["currentState"]["currentStateSummary"].text() in _STATES_THAT_ARE_OVER


def _language(app: Manifest) -> str:
    """The job's language. The first of these fields that is set holds the program, as in SparkAppSubmissionWorker."""
    for key, language in (("jars", "Java"), ("pyFiles", "Python"), ("sparkRFiles", "R")):
        if app.spec[key].text():
            return language
    return "Java"


def read_cluster(cluster: Cluster, owner: Manifest) -> Iterator[Pods]:
    """A standalone cluster: one StatefulSet for the master, and one for the workers."""
    notes = cluster.notes
    spec = owner.spec.required()
    if _is_over(owner):
        notes.omit(NOT_RUNNING, owner.title)
        return
    sizes = spec["clusterTolerations"]["instanceConfig"]
    if sizes["minWorkers"].number() < sizes["maxWorkers"].number():
        notes.omit(NO_AUTOSCALING, owner.title)
    notes.assume(RUNS_FOR_EVER, owner.title)
    yield _cluster_pods(cluster, owner, "master", 1)
    yield _cluster_pods(cluster, owner, "worker", sizes["initWorkers"].number(highest=MAX_PODS))
    _CLUSTER_FIELDS.report_others(spec, notes, owner.title)


def _cluster_pods(cluster: Cluster, owner: Manifest, role: str, count: int) -> Pods:
    """The pods of the master or of the workers. The operator adds no requests to those of the user's template."""
    own = owner.spec[f"{role}Spec"]
    template = read_partial_template(own["statefulSetSpec"]["template"], cluster.notes, owner.title)
    needs = template.needs
    if role not in (container.name for container in needs.containers):
        needs = needs.with_container(Container(role))
    scheduler = owner.spec["sparkConf"].exactly("spark.kubernetes.scheduler.name").text()
    template = evolve(template.with_labels({"spark-role": role}), needs=needs, scheduler=scheduler)
    _ROLE_FIELDS.report_others(own, cluster.notes, owner.title)
    return make_pods(cluster, owner, template, role, count).changed(restart=True)  # A lost pod is created again.
