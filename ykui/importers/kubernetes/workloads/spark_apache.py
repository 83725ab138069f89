"""The SparkApplication and the SparkCluster of Apache's own Spark operator."""

from collections.abc import Iterator

from attrs import evolve

from yksched.scenario.apps import MAX_PODS
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.pods import Pods, make_pods, read_partial_template
from ykui.importers.kubernetes.workloads.spark import SparkConf, Submission, restart_of
from ykui.importers.notes import KnownFields
from ykui.kubernetes.objects import Manifest
from ykui.kubernetes.requests import Container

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
    "restartConfig", harmless="resourceRetainPolicy resourceRetainDurationMillis ttlAfterStopMillis"
)
_POD_FIELDS = KnownFields("podTemplateSpec")
_CLUSTER_FIELDS = KnownFields("sparkConf clusterTolerations masterSpec workerSpec", harmless="runtimeVersions")
_ROLE_FIELDS = KnownFields("statefulSetSpec", harmless="statefulSetMetadata serviceSpec serviceMetadata")


def read_application(cluster: Cluster, app: Manifest) -> Iterator[Pods]:
    notes = cluster.notes
    spec = app.spec.required()
    if _is_over(app):
        cluster.note_inactive(app.title)
        return
    submission = Submission(cluster, app, SparkConf(spec["sparkConf"].entries(), spec), _language(app))
    driver = submission.template("driver", spec["driverSpec"]["podTemplateSpec"])
    executor = submission.template("executor", spec["executorSpec"]["podTemplateSpec"])
    _APPLICATION_FIELDS.report_others(spec, notes, app.title)
    _TOLERATION_FIELDS.report_others(spec["applicationTolerations"], notes, app.title)
    _POD_FIELDS.report_others(spec["driverSpec"], notes, app.title)
    _POD_FIELDS.report_others(spec["executorSpec"], notes, app.title)
    restarts = spec["applicationTolerations"]["restartConfig"]
    yield from submission.pods(driver, executor, restart_of(restarts["restartPolicy"], restarts["maxRestartAttempts"]))


def _is_over(manifest: Manifest) -> bool:
    return manifest.status["currentState"]["currentStateSummary"].text() in _STATES_THAT_ARE_OVER


def _language(app: Manifest) -> str:
    """The first of these fields that is set holds the program. Upstream: SparkAppSubmissionWorker."""
    for key, language in (("jars", "Java"), ("pyFiles", "Python"), ("sparkRFiles", "R")):
        if app.spec[key].text():
            return language
    return "Java"


def read_cluster(cluster: Cluster, owner: Manifest) -> Iterator[Pods]:
    """A standalone cluster: one StatefulSet for the master, and one for the workers."""
    spec = owner.spec.required()
    if _is_over(owner):
        cluster.note_inactive(owner.title)
        return
    sizes = spec["clusterTolerations"]["instanceConfig"]
    if sizes["minWorkers"].number() < sizes["maxWorkers"].number():
        cluster.note_autoscaling(owner.title)
    cluster.note_endless(owner.title)
    yield _cluster_pods(cluster, owner, "master", 1)
    yield _cluster_pods(cluster, owner, "worker", sizes["initWorkers"].number(highest=MAX_PODS))
    _CLUSTER_FIELDS.report_others(spec, cluster.notes, owner.title)


def _cluster_pods(cluster: Cluster, owner: Manifest, role: str, count: int) -> Pods:
    """The operator adds no requests to those of the user's template."""
    own = owner.spec[f"{role}Spec"]
    template = read_partial_template(own["statefulSetSpec"]["template"], cluster.notes, owner.title)
    needs = template.needs
    if role not in (container.name for container in needs.containers):
        needs = needs.with_container(Container(role))
    scheduler = owner.spec["sparkConf"].exactly("spark.kubernetes.scheduler.name").text()
    template = evolve(template.with_labels({"spark-role": role}), needs=needs, scheduler=scheduler)
    _ROLE_FIELDS.report_others(own, cluster.notes, owner.title)
    return make_pods(cluster, owner, template, role, count).changed(restart=True)
