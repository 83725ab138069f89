"""Spark's properties, and the sizes and counts that Spark works out from them.

Every reader of a Spark job asks a `SparkConf` for its pods' requests. Memory is in bytes.
The *overhead* is the memory that a pod asks for beyond the Java heap. Names in brackets are those of Spark's code.
An `Item` is one value of the input. `item.read(parse, default)` parses it, or gives the default if it is absent.
"""

import math
import re
from collections.abc import Mapping
from functools import partial

from yksched.files import MIB
from yksched.resources import Resource
from yksched.scenario import MAX_PODS
from ykui.importers.items import Item, is_slip
from ykui.importers.kubernetes.pods.requests import read_cores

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
