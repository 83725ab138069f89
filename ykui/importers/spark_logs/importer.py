"""The importer of Spark's event logs. Each log becomes one app of a history."""

from collections.abc import Mapping

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.reading.items import Item
from ykui.importers.draft import Draft
from ykui.importers.history.model import Fate, History, ObservedApp, ObservedPod, observed_app
from ykui.importers.kubernetes.apps import AppBuilder, Members
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.pods import Pods, make_pods
from ykui.importers.kubernetes.shim import shim_settings
from ykui.importers.kubernetes.workloads.spark import CLIENT_DRIVER, SparkConf, Submission
from ykui.importers.notes import COST, WAITS, Notes
from ykui.importers.skipping import note_skipped, with_advice_to_skip
from ykui.importers.sources import InputFile
from ykui.importers.spark_logs.events import (
    EventLog,
    Executor,
    executors_of,
    read_log,
    time_of,
    with_replacements_joined,
)
from ykui.kubernetes.metadata import TASK_GROUP_NAME
from ykui.kubernetes.objects import Manifest

_LANGUAGES = {"python": "Python", "r": "R"}
# The amounts of a resource profile that are in Mi, and the properties that say the same.
_MEMORY_PROPERTIES = {
    "memory": "spark.executor.memory",
    "memoryOverhead": "spark.executor.memoryOverhead",
    "pyspark.memory": "spark.executor.pyspark.memory",
    "offHeap": "spark.memory.offHeap.size",
}


class SparkLogImporter:
    """The logs are read in `add_to`, one at a time."""

    shares_sources = False

    def __init__(self) -> None:
        self._sources: list[InputFile] = []

    def take(self, source: InputFile, notes: Notes) -> bool:
        source.refuse_arrival()
        self._sources.append(source)
        return True

    def add_to(self, draft: Draft) -> None:
        notes = draft.notes
        apps = self._apps(
            AppBuilder(draft.cluster or Cluster(draft), shim_settings(draft), now=0), draft.options.skips_bad
        )
        notes.assume("A job arrives when its driver started. An executor runs from when it registered with the driver")
        notes.omit(
            "What a log does not have: pod templates, tolerations, priorities, and what an operator adds to pods"
        )
        history = History(
            origin="Spark's event logs",
            file=self._sources[0].name,
            apps=apps,
            why_no_replay="A log begins when its driver runs, so it does not say how long the job waited.",
        )
        draft.add_history(history)

    def _apps(self, builder: AppBuilder, skips_bad: bool) -> list[ObservedApp]:
        """One app for each job. Bad logs are skipped here, so that huge good ones are read only once."""
        notes = builder.cluster.notes
        apps: dict[str, ObservedApp] = {}
        faults = []
        for source in self._sources:
            try:
                app = _Job(read_log(source), builder).observed()
            except InputError as error:
                if not skips_bad:
                    raise with_advice_to_skip(error, source) from None
                faults.append(error)
                note_skipped(error.problems, notes)
                continue
            if app is None:
                continue
            if app.id in apps:
                notes.skip("A second log of the same job", source.name)
            else:
                apps[app.id] = app
        if faults and not apps:
            raise faults[0]
        return list(apps.values())


class _Job:
    """One job, with the pods that Spark would make of its properties. A resource profile is one size of executor."""

    def __init__(self, log: EventLog, builder: AppBuilder) -> None:
        if not log.events("ApplicationStart") or not log.events("EnvironmentUpdate"):
            raise InputError(Problem(log.name, "has no start of a Spark job, or not its settings"))
        self._log = log
        self._builder = builder
        self._notes = builder.cluster.notes
        self._start_event = log.events("ApplicationStart")[0]
        self._place = log.events("EnvironmentUpdate")[0]["Spark Properties"]
        self._properties = self._place.texts()
        self._started = time_of(self._start_event["Timestamp"])
        self.id = (self._start_event["App ID"] or self._start_event["App Name"]).name()
        if self._start_event["App Attempt ID"].text("1") != "1":
            self.id += f"-attempt-{self._start_event['App Attempt ID'].name()}"

    def observed(self) -> ObservedApp | None:
        """The job as an app with its driver and executors, or None if it had no pods."""
        conf = self._conf({})
        if conf["master"].text().partition("[")[0] == "local":
            self._notes.skip("Jobs that ran on one machine, with a local master", self.id)
            return None
        ended = self._end()
        executors = with_replacements_joined(executors_of(self._log, ended), self._notes, self.id)
        is_static = not conf.is_dynamic and conf["executor.instances"]
        first_count = len(executors) if is_static else conf.first_executors()
        # The job could do nothing until its first executor started, so its later times include that wait.
        # The wait is subtracted from them below, because a run of the scenario has its own waits.
        wait = max(0, executors[0].started - self._started) if executors and first_count else 0

        templates = self._executor_templates(executors)
        pods = []
        for number, executor in enumerate(executors):
            requested = (executor.requested or executor.started) - wait
            created = self._started if number < first_count else max(self._started, requested)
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
        """`members` are the pods' templates, from which the shim reads the queue, the user and the gang."""
        if self._log.is_compacted:
            self._notes.omit("The executors that the history server took out when it compacted these logs", self.id)
        app = self._builder.without_pods(Members(self.id, members))
        if not conf["master"].text("k8s").startswith("k8s"):
            self._notes.assume(
                "These ran outside Kubernetes. Their pods are as Spark would make them there",
                self.id,
                touches=WAITS + COST,
            )
            app = evolve(app, queue=conf["yarn.queue"].text(), user=self._start_event["User"].text("nobody"))
        has_driver = pods[0].is_named_driver
        return evolve(observed_app(app, pods), has_unrelated_pods=not has_driver)

    def _end(self) -> int:
        for event in self._log.events("ApplicationEnd"):
            return max(self._started, time_of(event["Timestamp"]))
        self._notes.assume(
            "Cut off at the end: jobs that still ran, or had crashed, end with their log", self.id, touches=WAITS + COST
        )
        return max(self._started, self._log.last_time)

    def _submitted(self, conf: SparkConf) -> int:
        """By default, a driver on Kubernetes overwrites spark.app.submitTime with the time of its own start."""
        return min(self._started, conf["app.submitTime"].number() or self._started)

    def _has_driver_pod(self, conf: SparkConf) -> bool:
        """The deploy mode alone does not tell, since a driver in a pod logs "client" even in cluster mode."""
        is_in_a_pod = conf["kubernetes.submitInDriver"].flag() or conf["kubernetes.driver.pod.name"]
        if is_in_a_pod or conf["submit.deployMode"].text() != "client":
            return True
        self._notes.skip(CLIENT_DRIVER, self.id)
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
        # Pods need a Kubernetes object as their owner, and a log has none.
        nothing = self._place.holding(None)
        namespace = conf["kubernetes.namespace"].text("default")
        owner = Manifest("", "", self.id, namespace, title=self.id, item=nothing, metadata=nothing, spec=nothing)
        language = _LANGUAGES.get(conf["kubernetes.resource.type"].text(), "Java")
        cluster = self._builder.cluster
        template = Submission(cluster, owner, conf, language).template(role, nothing)
        return evolve(make_pods(cluster, owner, template, name=""), created=self._started)

    def _conf(self, changes: Mapping[str, str]) -> SparkConf:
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
