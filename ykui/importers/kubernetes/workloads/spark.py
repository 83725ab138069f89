"""The driver and the executors that Spark makes of its properties and two pod templates."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import partial

from attrs import evolve, frozen

from yksched.files import MIB
from yksched.reading.items import Item, is_slip
from yksched.resources import Resource
from yksched.scenario.model import MAX_PODS
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.manifest import Manifest
from ykui.importers.kubernetes.pods import Pods, make_pods
from ykui.importers.kubernetes.requests import Container, read_cores
from ykui.importers.kubernetes.shim import SPARK_APP_ID
from ykui.importers.kubernetes.template import Template, read_partial_template
from ykui.importers.kubernetes.workloads import NO_AUTOSCALING

# WAS importers.kubernetes.spark.conf
# Spark's properties, and the sizes and counts that Spark works out from them.
#
# Every reader of a Spark job asks a `SparkConf` for its pods' requests. Memory is in bytes.
# The *overhead* is the memory that a pod asks for beyond the Java heap. Names in brackets are those of Spark's code.
# An `Item` is one value of the input. `item.read(parse, default)` parses it, or gives the default if it is absent.

LEAST_OVERHEAD = 384 * MIB
DEFAULT_MEMORY = 1024 * MIB
DEFAULT_EXECUTORS = 2
_SIZE_UNITS = "bkmgtp"  # Bytes, kilobytes and so on. Each is 1024 times the one before.

# Spark's properties for Kubernetes that are read, or that do not affect scheduling.
_KNOWN_KUBERNETES_PROPERTIES = re.compile(
    r"""spark\.kubernetes\.(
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
    )""",
    re.VERBOSE,
)


def java_size(text: str, bare_unit: int = MIB) -> int:
    """A size as Spark reads it, in bytes. Here 512m is 512Mi. `bare_unit` is the unit of a number that has none."""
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
    if language in ("Java", "Scala"):
        return 0.1
    return 0.4


class SparkConf:
    """The properties of one submission. A `role` is driver or executor.

    `place` is the item that holds them in the input. A property that is not set gives an absent item, which is false.
    The names of the properties that were asked for are remembered, so that `unread` can find misspellings of them.
    """

    def __init__(self, properties: Mapping[str, Item], place: Item) -> None:
        self._properties = properties
        self._absent = place.holding(None)
        self._asked_for: set[str] = set()

    def __getitem__(self, key: str) -> Item:
        """A property, named without the spark. at its start."""
        self._asked_for.add(f"spark.{key}")
        return self._properties.get(f"spark.{key}", self._absent)

    def under(self, prefix: str) -> dict[str, str]:
        """The properties whose names start with this prefix, each under the rest of its name."""
        prefix = f"spark.{prefix}."
        found = {}
        for key, value in self._properties.items():
            if key.startswith(prefix):
                found[key.removeprefix(prefix)] = value.text()
        return found

    def unread(self) -> list[str]:
        """The properties that may affect scheduling and are not modelled, and misspellings of those read so far."""
        unread = []
        for key in self._properties:
            is_unknown = key.startswith("spark.kubernetes.") and not _KNOWN_KUBERNETES_PROPERTIES.fullmatch(key)
            is_misspelt = key not in self._asked_for and any(is_slip(key, known) for known in self._asked_for)
            if is_unknown or is_misspelt:
                unread.append(key)
        return unread

    @property
    def is_dynamic(self) -> bool:
        return self["dynamicAllocation.enabled"].flag()

    def first_executors(self) -> int:
        """How many executors the driver asks for at once (getInitialTargetExecutorNumber)."""
        if not self.is_dynamic:
            return self["executor.instances"].number(DEFAULT_EXECUTORS, highest=MAX_PODS)
        keys = ("executor.instances", "dynamicAllocation.initialExecutors", "dynamicAllocation.minExecutors")
        return max(self[key].number(highest=MAX_PODS) for key in keys)

    def request(self, role: str, language: str) -> Resource:
        """What Spark's own container asks for (BasicDriverFeatureStep and BasicExecutorFeatureStep)."""
        cores = self[f"kubernetes.{role}.request.cores"] or self[f"{role}.cores"]
        # The default is one core, which is 1000 in vcore.
        return {"vcore": read_cores(cores, 1000), "memory": self._memory(role, language)} | self._devices(role)

    def _memory(self, role: str, language: str) -> int:
        """The heap, the overhead, and for an executor also its memory for Python and outside the heap."""
        heap = whole_mebibytes(self[f"{role}.memory"].read(java_size, DEFAULT_MEMORY))
        given_factor = self[f"{role}.memoryOverheadFactor"] or self["kubernetes.memoryOverheadFactor"]
        factor = given_factor.read(overhead_factor, default_overhead_factor(language))
        least = self[f"{role}.minMemoryOverhead"].read(java_size, LEAST_OVERHEAD)
        parts = [heap, self[f"{role}.memoryOverhead"].read(java_size, max(least, math.floor(heap * factor)))]
        if role == "executor" and language == "Python":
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
    """The size in bytes, rounded down to a whole Mi."""
    return size // MIB * MIB


# WAS importers.kubernetes.spark.submission
# The driver and the executors that Spark makes of its properties and two pod templates.
#
# The readers of both operators, of spark-submit and of event logs all use it. A `role` is driver or executor.
# A `Pods` is a group of like pods for the scenario, and `changed` gives a changed copy. A `Template` is a pod template,
# and its `needs` has the containers.


@frozen
class Submission:
    """One Spark job. `owner` is the object that describes it, and its `language` is Java, Scala, Python or R.

    `conf` has its properties, whose names are written without the "spark." at their start.
    """

    cluster: Cluster
    owner: Manifest
    conf: SparkConf
    language: str

    def template(self, role: str, given: Item) -> Template:
        """What Spark makes of the user's template, which may be absent. Spark's own container comes first in it."""
        conf = self.conf
        template = read_partial_template(given, self.cluster.notes, self.owner.title)
        template = template.with_labels(conf.under(f"kubernetes.{role}.label"))
        # SPARK_APP_ID stands for the job's id. apps/grouping.py replaces it with the owner's name.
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
        """The pod's containers, with Spark's own first.

        Spark uses the container that podTemplateContainerName names, or else the first one.
        Spark's request overrides that container's request. Types that Spark does not set, such as GPUs, are kept.
        """
        wanted = self.conf[f"kubernetes.{role}.podTemplateContainerName"].text()
        main = next((each for each in given if each.name == wanted), None)
        main = main or next(iter(given), Container(wanted))
        others = [each for each in given if each is not main]
        return evolve(main, request=main.request | self.conf.request(role, self.language)), *others

    def pods(self, driver: Template | None, executor: Template) -> Iterator[Pods]:
        """The job's pods. The executors arrive after the driver has started, and the driver runs until they end.

        `driver` is None in client mode, where the driver runs outside the cluster.
        An executor runs for the time that --duration gives. If it is lost, it is created again (`restart`).
        """
        cluster = self.cluster
        count = self.conf.first_executors()
        self._report_the_rest()
        executors = make_pods(cluster, self.owner, executor, "executor", count)
        executors = executors.changed(duration=cluster.duration, restart=True)
        if driver is None:
            cluster.notes.omit("The driver of a job in client mode, which Spark does not make a pod", self.owner.name)
            yield executors
            return
        driver_pod = make_pods(cluster, self.owner, driver, "driver").changed(originator=True)
        if not count:
            yield driver_pod.changed(duration=cluster.duration)
            return
        remark = "Executors arrive as soon as their driver starts, and the driver ends with them"
        cluster.notes.assume(remark, self.owner.title)
        yield driver_pod.changed(until="executor")
        yield executors.changed(after="driver")

    def _report_the_rest(self) -> None:
        notes = self.cluster.notes
        if self.conf.is_dynamic:
            notes.omit(NO_AUTOSCALING, self.owner.title)
        for key in self.conf.unread():
            if ".volumes.persistentVolumeClaim." in key:
                notes.omit("Volumes and their zones", self.owner.title)
            else:
                notes.omit(f"The property {key}, which ykui does not read", self.owner.title)
