"""Makes an app of a history from one of Spark's event logs. The importer calls `Job.observed` for each log.

A log has the job's properties, from which the sizes of its pods follow, and the times of its executors.
A *resource profile* is one size of executor. Times are milliseconds of the wall clock.
A `SparkConf` gives the properties by their names without "spark.". A `Pods` is a template with its labels.
"""

from collections.abc import Mapping

from attrs import evolve

from yksched.errors import InputError, Problem
from ykui.importers.history.observed import Fate, ObservedApp, ObservedPod
from ykui.importers.history.seen import observed_app
from ykui.importers.items import Item
from ykui.importers.kubernetes.apps.building import AppBuilder
from ykui.importers.kubernetes.apps.grouping import Members
from ykui.importers.kubernetes.manifest import Manifest
from ykui.importers.kubernetes.pods.making import Pods, make_pods
from ykui.importers.kubernetes.shim.gangs import TASK_GROUP_NAME
from ykui.importers.kubernetes.spark.conf import SparkConf
from ykui.importers.kubernetes.spark.submission import Submission
from ykui.importers.spark_logs.events import EventLog
from ykui.importers.spark_logs.executors import Executor, executors_of, time_of, with_replacements_joined

_LANGUAGES = {"python": "Python", "r": "R"}
# The amounts of a resource profile that are in Mi, and the properties that say the same.
_MEMORY_PROPERTIES = {
    "memory": "spark.executor.memory",
    "memoryOverhead": "spark.executor.memoryOverhead",
    "pyspark.memory": "spark.executor.pyspark.memory",
    "offHeap": "spark.memory.offHeap.size",
}


class Job:
    """One Spark job. Each method raises InputError for a log that does not tell enough."""

    def __init__(self, log: EventLog, builder: AppBuilder) -> None:
        if not log.events("ApplicationStart") or not log.events("EnvironmentUpdate"):
            raise InputError(Problem(log.name, "has no start of a Spark job, or not its settings"))
        self._log = log
        self._builder = builder
        self._notes = builder.cluster.notes
        self._start_event = log.events("ApplicationStart")[0]
        # The item that holds the properties. An error in any of them names its place in the log.
        self._place = log.events("EnvironmentUpdate")[0]["Spark Properties"]
        self._properties = self._place.texts()
        self._started = time_of(self._start_event["Timestamp"])
        self.id = (self._start_event["App ID"] or self._start_event["App Name"]).name()
        if self._start_event["App Attempt ID"].text("1") != "1":
            self.id += f"-attempt-{self._start_event['App Attempt ID'].name()}"

    def observed(self) -> ObservedApp | None:
        """The job as an app with its driver and executors. None if it had no pods."""
        conf = self._conf({})
        if conf["master"].text().partition("[")[0] == "local":
            self._notes.omit("Jobs that ran on one machine, with a local master", self.id)
            return None
        ended = self._end()
        # A lost executor and the one that replaced it count as one executor, with the sum of their run times.
        executors = with_replacements_joined(executors_of(self._log, ended), self._notes, self.id)
        # The number of executors that the driver asks for as soon as it starts.
        first_count = conf.first_executors()
        if not conf.is_dynamic and conf["executor.instances"]:
            first_count = len(executors)
        # The job could do nothing until its first executor started, so its later times include that wait.
        # The wait is subtracted from them below, because a run of the scenario has its own waits.
        wait = 0
        if executors and first_count:
            wait = max(0, executors[0].started - self._started)

        templates = self._executor_templates(executors)
        pods = []
        for number, executor in enumerate(executors):
            created = self._started
            if number >= first_count:
                created = max(created, (executor.requested or executor.started) - wait)
            name = f"executor-{number}"
            pods.append(self._pod(name, templates[executor.profile], created, executor.started, executor.ended))
        members = list(templates.values())
        if self._has_driver_pod(conf):
            members.insert(0, self._template("driver", {}))
            driver_end = max([ended - wait, *(executor.ended for executor in executors)])
            driver = self._pod("driver-0", members[0], self._submitted(conf), self._started, driver_end)
            pods.insert(0, evolve(driver, is_named_driver=True))
        if not pods:
            return None
        return self._app(members, pods, conf)

    def _app(self, members: list[Pods], pods: list[ObservedPod], conf: SparkConf) -> ObservedApp:
        """The app with these `pods`. `members` are their templates, from which the queue and the user are read."""
        if self._log.is_compacted:
            self._notes.omit("The executors that the history server took out when it compacted these logs", self.id)
        app = self._builder.without_pods(Members(self.id, members))
        if not conf["master"].text("k8s").startswith("k8s"):
            self._notes.assume("These ran outside Kubernetes. Their pods are as Spark would make them there", self.id)
            app = evolve(app, queue=conf["yarn.queue"].text(), user=self._start_event["User"].text("nobody"))
        has_driver = pods[0].is_named_driver
        return evolve(observed_app(app, pods), has_unrelated_pods=not has_driver)

    def _end(self) -> int:
        """When the job ended. If the log has no event for that, it is the log's last time."""
        for event in self._log.events("ApplicationEnd"):
            return max(self._started, time_of(event["Timestamp"]))
        self._notes.assume("Cut off at the end: jobs that still ran, or had crashed, end with their log", self.id)
        return max(self._started, self._log.last_time)

    def _submitted(self, conf: SparkConf) -> int:
        """When the job was submitted, as far as the log tells.

        By default, a driver on Kubernetes overwrites spark.app.submitTime with the time of its own start.
        """
        return min(self._started, conf["app.submitTime"].number() or self._started)

    def _has_driver_pod(self, conf: SparkConf) -> bool:
        """Whether the driver ran in a pod. If it did not, it is noted as left out.

        The deploy mode alone does not tell. A driver in a pod logs "client" even if the job is in cluster mode.
        """
        is_in_a_pod = conf["kubernetes.submitInDriver"].flag() or conf["kubernetes.driver.pod.name"]
        if is_in_a_pod or conf["submit.deployMode"].text() != "client":
            return True
        self._notes.omit("The driver of a job in client mode, which Spark does not make a pod", self.id)
        return False

    def _pod(self, name: str, pods: Pods, created: int, started: int, ended: int) -> ObservedPod:
        return ObservedPod(
            name=f"{self.id}/{name}",
            template=evolve(pods.group, task_group=pods.annotations.get(TASK_GROUP_NAME)),
            created=created,
            started=started,
            ended=ended,
            fate=Fate.FINISHED,
        )

    def _executor_templates(self, executors: list[Executor]) -> dict[int, Pods]:
        """One template for each resource profile, by the profile's number."""
        templates = {}
        for executor in executors:
            if executor.profile not in templates:
                changes = {"spark.executor.cores": executor.cores} | self._profile(executor)
                templates[executor.profile] = self._template("executor", changes)
        return templates

    def _profile(self, executor: Executor) -> dict[str, str]:
        """The properties that would give an executor its size. Profile 0 is made of the job's own properties."""
        properties = {}
        if "spark.executor.resource.gpu.vendor" not in self._properties:
            properties["spark.executor.resource.gpu.vendor"] = "nvidia.com"  # Jobs outside Kubernetes name none.
        if executor.profile == 0:
            return properties
        properties["spark.kubernetes.executor.request.cores"] = executor.cores
        for event in self._log.events("ResourceProfileAdded"):
            if event["Resource Profile Id"].number() == executor.profile:
                for name, request in event["Executor Resource Requests"].entries().items():
                    properties |= _properties_of_request(name, request)
        return properties

    def _template(self, role: str, changes: Mapping[str, str]) -> Pods:
        """The pod that Spark makes for a driver or an executor, with these changes to the job's properties."""
        conf = self._conf(changes)
        # The code that makes Spark's pods expects a Kubernetes object as their owner. A log has none, so it is empty.
        nothing = self._place.holding(None)
        namespace = conf["kubernetes.namespace"].text("default")
        owner = Manifest("", "", self.id, namespace, title=self.id, item=nothing, metadata=nothing, spec=nothing)
        language = _LANGUAGES.get(conf["kubernetes.resource.type"].text(), "Java")
        cluster = self._builder.cluster
        template = Submission(cluster, owner, conf, language).template(role, nothing)
        return evolve(make_pods(cluster, owner, template, name=""), created=self._started)

    def _conf(self, changes: Mapping[str, str]) -> SparkConf:
        """The job's properties, with these changes."""
        return SparkConf(self._place.holding({**self._properties, **changes}).entries(), self._place)


def _properties_of_request(name: str, request: Item) -> dict[str, str]:
    """The properties that say the same as one amount of a resource profile."""
    amount = request["Amount"].number()
    if name in _MEMORY_PROPERTIES:
        return {_MEMORY_PROPERTIES[name]: f"{amount}m"}
    if name == "cores":  # The executor's own event gives its cores.
        return {}
    properties = {f"spark.executor.resource.{name}.amount": str(amount)}
    if request["Vendor"].text():
        properties[f"spark.executor.resource.{name}.vendor"] = request["Vendor"].text()
    return properties
