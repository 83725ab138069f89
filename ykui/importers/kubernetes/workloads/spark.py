"""The driver and the executors that Spark makes of its properties and two pod templates.

A role is "driver" or "executor". Memory is in bytes, and the overhead is what a pod asks for beyond the Java heap.
"""

import math
import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from attrs import evolve

from yksched.files import MIB
from yksched.reading.items import Item
from yksched.reading.scalars import is_typo
from yksched.resources import Resource
from yksched.scenario.apps import MAX_PODS
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.pods import Pods, Template, make_pods, read_partial_template
from ykui.importers.kubernetes.workloads.spark_settings import driver_settings
from ykui.importers.notes import ALL_RESULTS, PREEMPTIONS
from ykui.importers.shared_work import shared_work
from ykui.kubernetes.objects import Manifest
from ykui.kubernetes.requests import Container, read_cores

SPARK_APP_ID = "{{APP_ID}}"  # Spark replaces this with the id of each submission.
CLIENT_DRIVER = "The driver of a job in client mode, which Spark does not make a pod"
LEAST_OVERHEAD = 384 * MIB
DEFAULT_MEMORY = 1024 * MIB
DEFAULT_EXECUTORS = 2
_SIZE_UNITS = "bkmgtp"

# Spark's properties for Kubernetes that are read, or that do not affect scheduling. It is slow to compile, so that
# waits until it is used.
_KNOWN_KUBERNETES_PROPERTIES = r"""(?x)
    spark\.kubernetes\.(
        namespace | memoryOverheadFactor | scheduler\.name | node\.selector\..* | appKillPodDeletionGracePeriod
      | container\.image.* | authenticate\..* | kerberos\..* | file\.upload\.path | context | pyspark\..* | hadoop\..*
      | submission\..* | report\..* | driverEnv\..* | local\.dirs\.tmpfs | trust\.certificates | configMap\..*
      | decommission\..* | dynamicAllocation\..* | resource\.type | submitInDriver | allocation\.[a-z]+\.[a-zA-Z]*imeout
      | (driver|executor)\.(
            label\..* | annotation\..* | node\.selector\..* | scheduler\.name | request\.cores | limit\.cores
          | podTemplateContainerName | container\.image | pod\.name | podNamePrefix | secrets\..* | secretKeyRef\..*
          | service\..* | master | deleteOnTermination | [a-zA-Z]*Timeout | terminationGracePeriodSeconds
          | (own|reuse|waitToReuse)PersistentVolumeClaim | volumes\.(emptyDir|hostPath|nfs)\..*
          | checkAllContainers | missingPodDetectDelta | [a-zA-Z]*Interval | enable[a-zA-Z]* | disableConfigMap
          | decommission[a-zA-Z]* | lostCheck\..* | useDriverPodIP | annotateExitException
        )
    )"""


def java_size(text: str, bare_unit: int = MIB) -> int:
    """A size as Spark reads it, where 512m is 512Mi. `bare_unit` is for a number that has no unit."""
    match = re.fullmatch(r"([0-9]{1,15})(?:([kmgtp])i?b?|(b))?", text.strip().lower())
    if not match:
        raise ValueError(f"'{text}' is not a size as Spark writes it, such as 512m or 4g")
    unit = match[2] or match[3]
    if not unit:
        return int(match[1]) * bare_unit
    return int(match[1]) << (10 * _SIZE_UNITS.index(unit))


def overhead_factor(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]*)?|\.[0-9]+", text.strip()):
        raise ValueError(f"'{text}' is not a factor, such as 0.4")
    return float(text)


def default_overhead_factor(language: str) -> float:
    """The overhead as a share of the heap. A program that runs outside the JVM gets more."""
    return 0.1 if language in ("Java", "Scala") else 0.4


class SparkConf:
    """The properties of one submission. `place` is where errors about a missing one point."""

    def __init__(self, properties: Mapping[str, Item], place: Item) -> None:
        self._properties = properties
        self._absent = place.holding(None)
        self._asked_for: set[str] = set()  # To find misspellings of them.

    def __getitem__(self, key: str) -> Item:
        """A property, named without the spark. at its start."""
        self._asked_for.add(f"spark.{key}")
        return self._properties.get(f"spark.{key}", self._absent)

    def under(self, prefix: str) -> dict[str, str]:
        """The properties whose names start with this prefix, each under the rest of its name."""
        prefix = f"spark.{prefix}."
        return {
            key.removeprefix(prefix): value.text() for key, value in self._properties.items() if key.startswith(prefix)
        }

    def unread(self) -> list[str]:
        """The properties that may affect scheduling and are not modelled, and misspellings of those read so far."""
        unread = []
        for key in self._properties:
            is_unknown = key.startswith("spark.kubernetes.") and not re.fullmatch(_KNOWN_KUBERNETES_PROPERTIES, key)
            is_misspelt = key not in self._asked_for and any(is_typo(key, known) for known in self._asked_for)
            if is_unknown or is_misspelt:
                unread.append(key)
        return unread

    @property
    def is_dynamic(self) -> bool:
        return self["dynamicAllocation.enabled"].flag()

    def first_executors(self) -> int:
        """How many executors the driver asks for at once. Upstream: getInitialTargetExecutorNumber."""
        if not self.is_dynamic:
            return self["executor.instances"].number(DEFAULT_EXECUTORS, highest=MAX_PODS)
        keys = ("executor.instances", "dynamicAllocation.initialExecutors", "dynamicAllocation.minExecutors")
        return max(self[key].number(highest=MAX_PODS) for key in keys)

    def request(self, role: str, language: str) -> Resource:
        """What Spark's own container asks for. Upstream: BasicDriverFeatureStep, BasicExecutorFeatureStep."""
        cores = self[f"kubernetes.{role}.request.cores"] or self[f"{role}.cores"]
        return {"vcore": read_cores(cores, 1000), "memory": self._memory(role, language)} | self._devices(role)

    def _memory(self, role: str, language: str) -> int:
        """The heap, the overhead, and for an executor also its memory for Python and outside the heap."""
        heap = whole_mebibytes(self[f"{role}.memory"].read(java_size, DEFAULT_MEMORY))
        given_factor = self[f"{role}.memoryOverheadFactor"] or self["kubernetes.memoryOverheadFactor"]
        factor = given_factor.read(overhead_factor, default_overhead_factor(language))
        least = self[f"{role}.minMemoryOverhead"].read(java_size, LEAST_OVERHEAD)
        parts = [heap, self[f"{role}.memoryOverhead"].read(java_size, max(least, math.floor(heap * factor)))]
        if role == "executor" and (language == "Python" or self["kubernetes.resource.type"].text() == "python"):
            parts.append(self["executor.pyspark.memory"].read(java_size, 0))
        if role == "executor" and self["memory.offHeap.enabled"].flag():
            parts.append(self["memory.offHeap.size"].read(partial(java_size, bare_unit=1), 0))
        return sum(map(whole_mebibytes, parts))

    def _devices(self, role: str) -> Resource:
        """GPUs and the like. Kubernetes knows each as vendor/name."""
        devices = {}
        for key in self.under(f"{role}.resource"):
            name, _, part = key.partition(".")
            if part != "amount":
                continue
            amount = self[f"{role}.resource.{key}"]
            vendor = self[f"{role}.resource.{name}.vendor"]
            if vendor:
                devices[f"{vendor.name()}/{name}"] = amount.number()
            elif amount.number():
                raise amount.fault(f"on Kubernetes this needs spark.{role}.resource.{name}.vendor, such as nvidia.com")
        return devices


def whole_mebibytes(size: int) -> int:
    return size // MIB * MIB


class Restart(Enum):
    """When an operator submits a job again."""

    NEVER = auto()
    ON_FAILURE = auto()
    ALWAYS = auto()  # Also when it ends, so it is a service.


def restart_of(policy: Item, retries: Item) -> Restart:
    chosen = policy.choice("Never", "Always", "OnFailure", "OnInfrastructureFailure")
    if chosen == "Always":
        return Restart.ALWAYS
    return Restart.ON_FAILURE if chosen != "Never" and retries.number() else Restart.NEVER


class Submission(NamedTuple):
    """One Spark job."""

    cluster: Cluster
    owner: Manifest
    conf: SparkConf
    language: str  # Java, Scala, Python or R.

    def template(self, role: str, given: Item) -> Template:
        """What Spark makes of the user's template, which may be absent."""
        conf = self.conf
        template = read_partial_template(given, self.cluster.notes, self.owner.title)
        template = template.with_labels(conf.under(f"kubernetes.{role}.label"))
        template = template.with_labels({"spark-app-selector": SPARK_APP_ID, "spark-role": role})
        template = template.with_annotations(conf.under(f"kubernetes.{role}.annotation"))
        template = template.with_selector(conf.under("kubernetes.node.selector"))
        template = template.with_selector(conf.under(f"kubernetes.{role}.node.selector"))
        scheduler = conf[f"kubernetes.{role}.scheduler.name"] or conf["kubernetes.scheduler.name"]
        return evolve(
            template,
            scheduler=scheduler.text(template.scheduler),
            needs=evolve(template.needs, containers=self._containers(role, template.needs.containers)),
        )

    def _containers(self, role: str, given: tuple[Container, ...]) -> tuple[Container, ...]:
        """Spark's own container comes first: the one that podTemplateContainerName names, or else the user's first.

        Spark overrides its request only for the resources that Spark sets.
        """
        wanted = self.conf[f"kubernetes.{role}.podTemplateContainerName"].text()
        main = next((each for each in given if each.name == wanted), None)
        main = main or next(iter(given), Container(wanted))
        others = [each for each in given if each is not main]
        request = self.conf.request(role, self.language)
        limit = {"memory": request["memory"]}
        if cores := self.conf[f"kubernetes.{role}.limit.cores"]:
            limit["vcore"] = read_cores(cores)
        return evolve(main, request=main.request | request, limit=main.limit | limit), *others

    def pods(self, driver: Template | None, executor: Template, restart: Restart = Restart.NEVER) -> Iterator[Pods]:
        """The driver, and then the executors. `driver` is None in client mode, where it runs outside the cluster."""
        cluster = self.cluster
        if restart is Restart.ALWAYS:
            cluster.note_endless(self.owner.title)
        if restart is Restart.ON_FAILURE:
            remark = "These start over at once whenever their driver is lost, with no limit"
            cluster.notes.assume(remark, self.owner.title, touches=PREEMPTIONS)
        run_time = None if restart is Restart.ALWAYS else cluster.run_time()
        executors = self._executors(executor, run_time)
        self._report_the_rest()
        if driver is None:
            cluster.notes.skip(CLIENT_DRIVER, self.owner.name)
            yield executors
            return
        driver_pod = make_pods(cluster, self.owner, driver, "driver").changed(originator=True)
        driver_pod = evolve(driver_pod, starts_over=restart is not Restart.NEVER)
        if not executors.group.most_pods:
            yield driver_pod.changed(duration=run_time)
            return
        remark = "A driver asks for its executors as soon as it starts, and ends with them"
        cluster.notes.assume(remark, self.owner.title)
        yield driver_pod.changed(until="executor")
        yield executors.changed(after="driver")

    def _executors(self, template: Template, run_time: int | None) -> Pods:
        """`run_time` is how long the job takes with all the executors that it may have."""
        conf, notes, title = self.conf, self.cluster.notes, self.owner.title
        if conf["kubernetes.driver.master"].text().startswith("local"):
            notes.assume("These have a local master, so the driver does all the work", title)
            return make_pods(self.cluster, self.owner, template, "executor", 0)
        first = conf.first_executors()
        spark = driver_settings(conf, self.owner.spec.exactly("sparkVersion").text())
        most = (spark.dynamic.max or max(1, first)) if spark.dynamic else first
        if run_time is None or not most:
            if spark.dynamic:
                notes.omit("The executors that dynamic allocation adds to a job that never ends", title)
            return make_pods(self.cluster, self.owner, template, "executor", first).changed(restart=True)
        if most > MAX_PODS or first > most:
            raise conf["dynamicAllocation.maxExecutors"].fault(f"must be from {first:,} to {MAX_PODS:,}")
        if spark.dynamic and spark.dynamic.max:
            notes.assume("With dynamic allocation, --duration is the run time on maxExecutors", title)
        elif spark.dynamic:
            notes.assume("Without maxExecutors, a job keeps its first number of executors", title, touches=ALL_RESULTS)
            spark = evolve(spark, dynamic=evolve(spark.dynamic, max=most))
        spark = evolve(spark, slots=1, rough=True, stages=shared_work(most, run_time, notes, title))
        return make_pods(self.cluster, self.owner, template, "executor", most).changed(count=first, spark=spark)

    def _report_the_rest(self) -> None:
        notes = self.cluster.notes
        for key in self.conf.unread():
            if ".volumes.persistentVolumeClaim." in key:
                notes.omit("Volumes and their zones", self.owner.title)
            else:
                notes.omit(f"The property {key}, which ykui does not read", self.owner.title)
