"""The driver and executors of a SparkApplication, of Kubeflow's operator or of Apache's."""

import math
import re
from collections.abc import Iterator
from functools import partial

from attrs import evolve

from yksched.files import MIB
from yksched.resources import Resource, total
from yksched.scenario.model import MAX_PODS, PodGroup
from yksched.units import kubernetes_quantity
from ykui.importers.items import Item
from ykui.importers.kubernetes import specs
from ykui.importers.kubernetes.model import YUNIKORN, Cluster, Manifest, Pods
from ykui.importers.kubernetes.templates import changed, priority_class, with_priority

_LEAST_OVERHEAD = 384 * MIB
_DEFAULT_MEMORY = 1024 * MIB
_DEFAULT_EXECUTORS = 2


def _java_size(text: str, bare: int = MIB) -> int:
    """Here 512m is 512Mi."""
    match = re.fullmatch(r"([0-9]{1,15})(?:([kmgtp])i?b?|(b))?", text.strip().lower())
    if not match:
        raise ValueError(f"'{text}' is not a size as Spark writes it, such as 512m or 4g")
    return int(match[1]) * (1024 ** ("kmgtp".index(match[2]) + 1) if match[2] else 1 if match[3] else bare)


def _factor(text: str) -> float:
    if not 0 <= float(text) < 1000:
        raise ValueError(f"'{text}' is not a factor, such as 0.4")
    return float(text)


class _Spark:
    def __init__(self, cluster: Cluster, app: Manifest) -> None:
        self.cluster, self.app, self.spec = cluster, app, app.spec.required()
        self.conf = self.spec["sparkConf"].entries()
        self.absent = Item(None, app.item.source, app.item.path)
        self.is_gang = self.spec["batchScheduler"].text() == "yunikorn"
        self.language = self.spec["type"].text("Python" if self.spec["pyFiles"] else "Scala")

    def setting(self, key: str) -> Item:
        return self.conf.get(f"spark.{key}", self.absent)

    def prefixed(self, prefix: str) -> dict[str, str]:
        prefix = f"spark.kubernetes.{prefix}."
        found = {key.removeprefix(prefix): each.text() for key, each in self.conf.items() if key.startswith(prefix)}
        return {key: text.replace("{{APP_ID}}", self.app.name) for key, text in found.items()}

    def executors(self) -> int:
        dynamic = self.spec["dynamicAllocation"]
        counts = [self.spec["executor"]["instances"] or self.setting("executor.instances")]
        if not (dynamic["enabled"] or self.setting("dynamicAllocation.enabled")).flag():
            return counts[0].number(_DEFAULT_EXECUTORS, highest=MAX_PODS)
        self.cluster.draft.notes.omit("Autoscaling, beyond the first executors or workers", str(self.app))
        counts += (
            dynamic[key] or self.setting(f"dynamicAllocation.{key}") for key in ("initialExecutors", "minExecutors")
        )
        return max(each.number(highest=MAX_PODS) for each in counts)

    def size(self, role: str, *, for_placeholder: bool = False) -> Resource:
        """Of Spark's own container. The operator sizes a placeholder without the overheads given in sparkConf."""
        own = self.spec[role]
        extra = (lambda _: self.absent) if for_placeholder else self.setting
        cores = (
            own["coreRequest"]
            or extra(f"kubernetes.{role}.request.cores")
            or own["cores"]
            or self.setting(f"{role}.cores")
        )
        memory = (own["memory"] or self.setting(f"{role}.memory")).read(_java_size, _DEFAULT_MEMORY)
        factor = (
            extra(f"{role}.memoryOverheadFactor")
            or self.spec["memoryOverheadFactor"]
            or extra("kubernetes.memoryOverheadFactor")
        )
        overhead = max(
            _LEAST_OVERHEAD,
            math.floor(memory * factor.read(_factor, 0.1 if self.language in ("Java", "Scala") else 0.4)),
        )
        memory += (own["memoryOverhead"] or extra(f"{role}.memoryOverhead")).read(_java_size, overhead)
        if role == "executor" and self.language == "Python":
            memory += self.setting("executor.pyspark.memory").read(_java_size, 0)
        if role == "executor" and self.setting("memory.offHeap.enabled").flag():
            memory += self.setting("memory.offHeap.size").read(partial(_java_size, bare=1), 0)
        return {
            "vcore": cores.read(partial(kubernetes_quantity, "vcore"), 1000),
            "memory": memory // MIB * MIB,
            "pods": 1,
        }

    def gpus(self, role: str) -> Resource:
        gpu, vendor = self.spec[role]["gpu"], self.setting(f"{role}.resource.gpu.vendor")
        if gpu:
            return {gpu["name"].name(): gpu["quantity"].number()}
        return {f"{vendor.name()}/gpu": self.setting(f"{role}.resource.gpu.amount").number()} if vendor else {}

    def scheduling(self, role: str) -> Item:
        """The role's own keys over those of its pod template, in the form of a pod's spec."""
        own = self.spec[role]
        template = (own["template"] or self.spec[f"{role}Spec"]["podTemplateSpec"])["spec"]
        keys = ("tolerations", "affinity", "priorityClassName", "initContainers", "schedulerName")
        merged = {key: (own[key] or template[key]).data for key in keys} | {"containers": own["sidecars"].data}
        merged["nodeSelector"] = self.prefixed("node.selector") | self.prefixed(f"{role}.node.selector")
        for holder in (template, self.spec, own):
            merged["nodeSelector"] |= holder["nodeSelector"].texts()
        return Item(merged | {"volumes": self.spec["volumes"].data}, own.source, own.path)

    def pods(self, role: str, count: int) -> Pods:
        own, spec, notes = self.spec[role], self.scheduling(role), self.cluster.draft.notes
        labels = {"spark-app-selector": self.app.name} | self.app.item["metadata"]["labels"].texts()
        labels |= self.prefixed(f"{role}.label") | own["labels"].texts()
        annotations = self.prefixed(f"{role}.annotation") | own["annotations"].texts()
        if self.is_gang:
            annotations[f"{YUNIKORN}task-group-name"] = f"spark-{role}"
            if queue := self.spec["batchSchedulerOptions"]["queue"].text():
                annotations[f"{YUNIKORN}queue"] = queue
        for feature in specs.unmodelled(spec):
            notes.omit(feature, str(self.app))
        if self.setting(f"kubernetes.{role}.podTemplateFile"):
            notes.omit("Pod template files", str(self.app))
        request = specs.request_of(
            spec, self.cluster.request_defaults.get(self.app.namespace), main=total((self.size(role), self.gpus(role)))
        )
        group = PodGroup(role, request, count, constraints=specs.constraints_of(spec))
        group = with_priority(group, spec, annotations, priority_class(self.cluster, spec))
        scheduler = (
            "yunikorn" if self.is_gang else spec["schedulerName"].text(self.setting("kubernetes.scheduler.name").text())
        )
        return Pods(group, labels, annotations, scheduler)

    def task_group(self, pods: PodGroup) -> PodGroup:
        size = self.size(pods.name, for_placeholder=True)
        return PodGroup(
            f"tg-spark-{pods.name}",
            size,
            pods.count,
            constraints=pods.constraints,
            task_group=f"spark-{pods.name}",
            placeholder=True,
        )


def read_spark(cluster: Cluster, app: Manifest) -> Iterator[Pods]:
    spark, duration = _Spark(cluster, app), cluster.draft.duration
    if app.item["status"]["applicationState"]["state"].text() in ("COMPLETED", "FAILED"):
        cluster.draft.notes.omit("Jobs that are suspended or done", app.name)
        return
    driver, others = spark.pods("driver", 1), [spark.pods("executor", count)] if (count := spark.executors()) else []
    if spark.is_gang:
        driver = evolve(driver, task_groups=tuple(spark.task_group(each.group) for each in (driver, *others)))
        if f"{YUNIKORN}task-groups" in driver.annotations:
            cluster.draft.notes.omit("Hand-written task groups, which the Spark operator overwrites", app.name)
    cluster.draft.notes.assume(
        "Executors arrive as soon as their driver starts, and the driver ends with them", app.name
    )
    yield changed(driver, until="executor") if others else changed(driver, duration=duration)
    yield from (changed(each, after="driver", duration=duration, restart=True) for each in others)
