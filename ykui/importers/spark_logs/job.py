"""One log's job as an app of a history, with the pods that Spark would make of its properties."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.files import MIB
from yksched.reading.items import Item
from yksched.scenario.apps import PodGroup
from ykui.importers.history.model import Fate, ObservedApp, ObservedPod, observed_app
from ykui.importers.kubernetes.apps import AppBuilder, Members
from ykui.importers.kubernetes.budgets import under_budgets
from ykui.importers.kubernetes.pods import Pods, make_pods
from ykui.importers.kubernetes.workloads.spark import (
    CLIENT_DRIVER,
    DEFAULT_MEMORY,
    SparkConf,
    Submission,
    java_size,
    whole_mebibytes,
)
from ykui.importers.notes import COST, WAITS
from ykui.importers.spark_logs.events import EventLog, Executor, executors_of, time_of, with_replacements_joined
from ykui.importers.spark_logs.work import LoggedWork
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
_REDACTED = "*********(redacted)"
_AFFECTS_PODS = r"""(?x) spark\.(
    yarn\.queue | kubernetes\.(namespace | scheduler\. | node\.selector\.)
  | kubernetes\.(driver|executor)\.(label\. | annotation\.yunikorn | node\.selector\. | scheduler\.)
)"""


class LoggedJob(NamedTuple):
    app: ObservedApp
    name: str  # Its spark.app.name, which the runs of a daily job share.
    spark_id: str  # All attempts share it.
    attempt: int
    started_at: int
    ended_at: int
    is_whole: bool  # Its log has its end.
    startup: int | None  # Of an executor, at most. None if the log does not tell, or the app has no use for it.


def job_of(log: EventLog, builder: AppBuilder) -> LoggedJob | None:
    """None if it had no pods."""
    if not log.events("ApplicationStart") or not log.events("EnvironmentUpdate"):
        raise InputError(Problem(log.name, "has no start of a Spark job, or not its settings"))
    return _Job(log, builder).logged()


class _Job:
    """A resource profile is one size of executor."""

    def __init__(self, log: EventLog, builder: AppBuilder) -> None:
        self._log = log
        self._builder = builder
        self._notes = builder.cluster.notes
        self._start_event = log.events("ApplicationStart")[0]
        self._place = log.events("EnvironmentUpdate")[0]["Spark Properties"]
        self._started = log.started_at
        self._spark_id = (self._start_event["App ID"] or self._start_event["App Name"]).name()
        self._attempt = self._start_event["App Attempt ID"].number(1)
        self.id = self._spark_id if self._attempt == 1 else f"{self._spark_id}-attempt-{self._attempt}"
        self._properties = self._known_properties()

    def _known_properties(self) -> dict[str, str]:
        """Spark hides each value that looks like a secret, which a name such as token-service is enough for."""
        known = {}
        for key, value in self._place.texts().items():
            if value != _REDACTED:
                known[key] = value
            elif re.match(_AFFECTS_PODS, key):
                self._notes.omit(f"The value of {key}, which is unknown because Spark redacted it", self.id)
        return known

    def logged(self) -> LoggedJob | None:
        conf = self._conf({})
        if conf["master"].text().partition("[")[0] == "local":
            self._notes.skip("Jobs that ran on one machine, with a local master", self.id)
            return None
        ended = self._end()
        executors = executors_of(self._log, ended)
        templates = self._executor_templates(executors)
        driver = self._template("driver", {}) if self._has_driver_pod(conf) else None
        if driver is None and not executors:
            return None
        driver, templates = self._under_budgets(driver, templates, conf.first_executors() or 1)
        work = LoggedWork(self._log, conf, executors, {each: _group_of(pods) for each, pods in templates.items()})
        groups = work.groups(ended)
        self._note_what_is_known(conf, has_work=bool(groups), has_executors=bool(executors))
        if not groups:
            executors = with_replacements_joined(executors, self._notes, self.id)
        pods = self._observed_pods(conf, driver, executors, templates, ended)
        app = self._app([*([driver] if driver else []), *templates.values()], pods, conf)
        if groups:
            app = evolve(app, pod_groups=_with_driver(groups, driver, app, delay=work.asked_at - self._started))
        return LoggedJob(
            app=app,
            name=self._start_event["App Name"].text(),
            spark_id=self._spark_id,
            attempt=self._attempt,
            started_at=self._started,
            ended_at=ended,
            is_whole=bool(self._log.events("ApplicationEnd")),
            startup=work.startup if groups else None,
        )

    def _under_budgets(
        self, driver: Pods | None, templates: dict[int, Pods], executors: int
    ) -> tuple[Pods | None, dict[int, Pods]]:
        """A PodDisruptionBudget counts the job's pods together."""
        counted = [pods.changed(count=executors) for pods in templates.values()] + ([driver] if driver else [])
        judged = [pods.changed(count=1) for pods in under_budgets(self._builder.cluster, counted)]
        return judged.pop() if driver else None, dict(zip(templates, judged, strict=True))

    def _note_what_is_known(self, conf: SparkConf, *, has_work: bool, has_executors: bool) -> None:
        notes = self._notes
        if not has_work:
            if has_executors:
                remark = "Without all their tasks, these keep the executors that they had, each for as long as it ran"
                notes.assume(remark, self.id, touches=WAITS)
        elif not self._log.stages.has_tasks:
            remark = "These logs have no tasks, so the executors' time is shared among those that run, which is rougher"
            notes.assume(remark, self.id, touches=WAITS)
        else:
            notes.assume("Each task takes as long as it did, and the driver asks for executors by its settings")
            if conf["scheduler.mode"].text().upper() == "FAIR":
                notes.omit("Spark's own fair pools; the earliest stage gets each free slot", self.id, touches=WAITS)

    def _observed_pods(
        self, conf: SparkConf, driver: Pods | None, executors: list[Executor], templates: Mapping[int, Pods], ended: int
    ) -> list[ObservedPod]:
        """The pods that the job really had. They stand for a job without tasks, or one that began before --from."""
        is_static = not conf.is_dynamic and conf["executor.instances"]
        first_count = len(executors) if is_static else conf.first_executors()
        # The job could do nothing until its first executor started, so its later times include that wait.
        # The wait is subtracted from them below, because a run of the scenario has its own waits.
        wait = max(0, executors[0].started - self._started) if executors and first_count else 0
        pods = []
        if driver is not None:
            driver_end = max([ended - wait, *(executor.ended for executor in executors)])
            pod = self._pod("driver-0", driver, self._submitted(conf), self._started, driver_end)
            pods.append(evolve(pod, is_named_driver=True))
        numbers = {profile: count() for profile in templates}
        for position, executor in enumerate(executors):
            requested = (executor.requested or executor.started) - wait
            created = self._started if position < first_count else max(self._started, requested)
            name = f"{_name_of(executor.profile)}-{next(numbers[executor.profile])}"
            pods.append(self._pod(name, templates[executor.profile], created, executor.started, executor.ended))
        return pods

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
        return max(self._started, self._log.last_time)

    def _submitted(self, conf: SparkConf) -> int:
        """By default, a driver on Kubernetes overwrites spark.app.submitTime with the time of its own start.

        All attempts on YARN log the time of the first.
        """
        if self._attempt > 1:
            return self._started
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
            template=evolve(_group_of(pods), name=""),
            created=created,
            started=started,
            ended=ended,
            fate=Fate.FINISHED,
        )

    def _executor_templates(self, executors: list[Executor]) -> dict[int, Pods]:
        """One template for each resource profile, by its number. Profile 0 is made of the job's properties."""
        cores = {executor.profile: str(executor.cores) for executor in reversed(executors)}
        templates = {}
        for profile in sorted({0, *cores}):
            changes = {"spark.executor.cores": cores[profile]} if profile in cores else {}
            if "spark.executor.resource.gpu.vendor" not in self._properties:
                changes["spark.executor.resource.gpu.vendor"] = "nvidia.com"  # Jobs outside Kubernetes name none.
            if profile:
                changes |= {"spark.kubernetes.executor.request.cores": cores[profile]} | self._profile(profile, changes)
            templates[profile] = self._template("executor", changes).changed(name=_name_of(profile))
        return templates

    def _profile(self, number: int, changes: Mapping[str, str]) -> dict[str, str]:
        """The properties that would give an executor of this profile its size.

        It has only the devices that it asks for. But its overhead is that of profile 0 unless it says otherwise,
        however large its own heap is. Upstream: getResourcesForClusterManager.
        """
        plain = self._conf({**changes, "spark.executor.pyspark.memory": "0", "spark.memory.offHeap.enabled": "false"})
        heap = whole_mebibytes(plain["executor.memory"].read(java_size, DEFAULT_MEMORY))
        overhead = plain.request("executor", _language_of(plain))["memory"] - heap
        properties = {"spark.executor.memoryOverhead": f"{overhead // MIB}m"}
        devices = [key for key in plain.under("executor.resource") if key.endswith(".amount")]
        properties |= {f"spark.executor.resource.{key}": "0" for key in devices}
        if event := self._log.profile(number):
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
        cluster = self._builder.cluster
        template = Submission(cluster, owner, conf, _language_of(conf)).template(role, nothing)
        pods = evolve(make_pods(cluster, owner, template, name=""), created=self._started)
        # Only an executor that is decommissioned uses its grace period. Any other JVM of Spark exits at once.
        return pods if role == "executor" and conf["decommission.enabled"].flag() else pods.changed(grace=None)

    def _conf(self, changes: Mapping[str, str]) -> SparkConf:
        return SparkConf(self._place.holding({**self._properties, **changes}).entries(), self._place)


def _language_of(conf: SparkConf) -> str:
    return _LANGUAGES.get(conf["kubernetes.resource.type"].text(), "Java")


def _name_of(profile: int) -> str:
    return f"profile{profile}-executor" if profile else "executor"


def _group_of(pods: Pods) -> PodGroup:
    request = {name: amount for name, amount in pods.group.resources.items() if amount}
    return evolve(pods.group, resources=request, task_group=pods.annotations.get(TASK_GROUP_NAME))


def _with_driver(
    executors: Sequence[PodGroup], driver: Pods | None, app: ObservedApp, delay: int
) -> tuple[PodGroup, ...]:
    """All groups of the app. The driver begins to ask for executors `delay` after its start."""
    groups = [evolve(group, delay=round(delay, -2), after="driver" if driver else None) for group in executors]
    if driver is not None:
        groups.insert(0, evolve(_group_of(driver), name="driver", originator=True, until=executors[0].name))
    task_groups = {group.task_group for group in app.gang.task_groups} if app.gang else set()
    return tuple(group if group.task_group in task_groups else evolve(group, task_group=None) for group in groups)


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
