"""The job managers and task managers of a FlinkDeployment. Upstream: the operator's FlinkConfigBuilder."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from math import ceil
from typing import Any

from attrs import evolve

from yksched.reading.items import Item
from yksched.resources import Resource
from yksched.scenario.apps import MAX_PODS
from yksched.units import kubernetes_quantity
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.pods import Pods, Template, make_pods, read_partial_template
from ykui.importers.notes import COST, WAITS, KnownFields
from ykui.kubernetes.objects import Manifest
from ykui.kubernetes.requests import Container, read_amount, read_cores, sized_container

_MAIN_CONTAINER = "flink-main-container"
_SPEC_FIELDS = KnownFields(
    "podTemplate jobManager taskManager job flinkConfiguration mode",
    harmless="image imagePullPolicy serviceAccount flinkVersion ingress logConfiguration restartNonce",
)
_MANAGER_FIELDS = KnownFields("resource resources replicas podTemplate")
# Flink's settings that affect scheduling, but that ykui does not read.
_UNREAD_SETTINGS = re.compile(r"external-resource|kubernetes\..*(tolerations|pod-template-file|arrays-by-name)")
_MEMORY_UNITS = "bkmgt"


def read_deployment(cluster: Cluster, owner: Manifest) -> Iterator[Pods]:
    spec = owner.spec.required()
    is_suspended = spec["job"]["state"].choice("running", "suspended") == "suspended"
    if is_suspended or owner.status["jobStatus"]["state"].text() in ("FINISHED", "FAILED"):
        cluster.note_inactive(owner.title)
        return
    flink = _Deployment(cluster, owner)
    job_managers = flink.pods("jobManager", spec["jobManager"]["replicas"].number(highest=MAX_PODS) or 1, cores=1)
    task_managers = flink.pods("taskManager", flink.task_manager_count(), cores=flink.slots)
    if spec["mode"].choice("native", "standalone") == "native":  # In this mode the job manager creates them.
        task_managers = task_managers.changed(after=job_managers.group.name)
    flink.report_the_rest()
    yield job_managers
    yield task_managers


class _Deployment:
    """One FlinkDeployment, with its settings."""

    def __init__(self, cluster: Cluster, owner: Manifest) -> None:
        self._cluster = cluster
        self._owner = owner
        self._spec = owner.spec
        self._settings = dict(_flattened(owner.spec["flinkConfiguration"]))
        # How many of Flink's tasks one task manager runs at a time.
        self.slots = self._setting("taskmanager.numberOfTaskSlots").number(1, lowest=1, highest=MAX_PODS)

    def _setting(self, key: str) -> Item:
        return self._settings.get(key, self._spec.holding(None))

    def task_manager_count(self) -> int:
        """The spec's `replicas`, or else as many as the job's parallelism needs."""
        replicas = self._spec["taskManager"]["replicas"].number(highest=MAX_PODS)
        if not self._spec["job"]:  # A session cluster.
            remark = "A Flink session has the task managers that its replicas say, whatever jobs it gets"
            self._cluster.notes.assume(remark, self._owner.name, touches=WAITS + COST)
            return replicas
        parallelism = self._spec["job"]["parallelism"] or self._setting("parallelism.default")
        return replicas or ceil(parallelism.number(1, highest=MAX_PODS) / self.slots)

    def pods(self, key: str, count: int, cores: int) -> Pods:
        """The pods of one role. `key` is their field in the spec, and `cores` is their default."""
        role = key.lower()
        own = self._spec[key]
        template = self._template(own, role)
        containers = template.needs.containers
        main = next((each for each in containers if each.name == _MAIN_CONTAINER), Container(_MAIN_CONTAINER))
        others = [each for each in containers if each.name != _MAIN_CONTAINER]
        if count:
            size = self._size(own, role, cores)
            limit = size | sized_container(role, own.exactly("resources")).limit
            main = evolve(main, request=main.request | size, limit=main.limit | limit)
        template = evolve(template, needs=evolve(template.needs, containers=(main, *others)))
        _MANAGER_FIELDS.report_others(own, self._cluster.notes, self._owner.title)
        return make_pods(self._cluster, self._owner, template, role, count).changed(restart=True)

    def _template(self, own: Item, role: str) -> Template:
        """The common pod template, merged with the role's own and with the metadata in the settings."""
        common = self._spec["podTemplate"]
        merged = (own["podTemplate"] or common).holding(_merged(common.data, own["podTemplate"].data))
        template = read_partial_template(merged, self._cluster.notes, self._owner.title)
        template = template.with_labels(_pairs(self._setting(f"kubernetes.{role}.labels")))
        template = template.with_labels({"app": self._owner.name, "component": role})
        template = template.with_annotations(_pairs(self._setting(f"kubernetes.{role}.annotations")))
        return template.with_selector(_pairs(self._setting(f"kubernetes.{role}.node-selector")))

    def _size(self, own: Item, role: str, cores: int) -> Resource:
        """The main container's request: from `resources`, or else the older `resource`, or else Flink's settings."""
        resources = own.exactly("resources")
        newer = sized_container(role, resources).request
        older = own.holding(None) if newer else own.exactly("resource")
        cpu = older["cpu"] or self._setting(f"kubernetes.{role}.cpu.amount") or self._setting(f"kubernetes.{role}.cpu")
        memory = resources["requests"]["memory"] or resources["limits"]["memory"] or older["memory"]
        memory = memory or self._setting(f"{role}.memory.process.size")
        if not memory:
            raise own.fault(f"needs its memory, in resource.memory or the setting {role}.memory.process.size")
        size = {"vcore": read_cores(cpu, cores * 1000)}
        if older["ephemeralStorage"]:
            size["ephemeral-storage"] = read_amount(older["ephemeralStorage"])
        return size | newer | {"memory": memory.read(_memory_size, 0)}

    def report_the_rest(self) -> None:
        notes = self._cluster.notes
        title = self._owner.title
        self._cluster.note_endless(title)
        _SPEC_FIELDS.report_others(self._spec, notes, title)
        for key, value in self._settings.items():
            if key.endswith("job.autoscaler.enabled") and value.flag():
                self._cluster.note_autoscaling(title)
            if _UNREAD_SETTINGS.match(key):
                notes.omit(f"The setting {key}, which ykui does not read", title)


def _flattened(settings: Item, prefix: str = "") -> Iterator[tuple[str, Item]]:
    """Flink's settings may be nested, or have dots in their keys."""
    for key, value in settings.entries().items():
        yield prefix + key, value
        if isinstance(value.data, dict):
            yield from _flattened(value, f"{prefix}{key}.")


def _merged(common: Any, own: Any) -> Any:
    """Where both have a value, `own` wins. Lists are merged by position."""
    if isinstance(common, dict) and isinstance(own, dict):
        return {key: _merged(common.get(key), own.get(key)) for key in common | own}
    if isinstance(common, list) and isinstance(own, list):
        return [_merged(*pair) for pair in zip_longest(common, own)]
    return common if own is None else own


def _pairs(setting: Item) -> dict[str, str]:
    """A setting such as queue:root.a,team:data."""
    if isinstance(setting.data, dict):
        return setting.texts()
    return setting.read(_parse_pairs, dict[str, str]())


def _parse_pairs(text: str) -> dict[str, str]:
    pairs = {}
    # A comma inside quotes, as in a gang's JSON, belongs to the value.
    for pair in re.findall(r"""(?:'[^']*'|"[^"]*"|[^,])+""", text):
        key, colon, value = _unquoted(pair).partition(":")
        if not colon:
            raise ValueError(f"'{pair}' is not key:value")
        pairs[key.strip()] = _unquoted(value)
    return pairs


def _unquoted(text: str) -> str:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    return text


def _memory_size(text: str) -> int:
    """Flink's form, in which 2048m and 2G are both 2Gi, or else Kubernetes' form."""
    match = re.fullmatch(r"([0-9]{1,15})\s*(?:([kmgt])b?|b)?", text.strip().lower())
    if match:
        return int(match[1]) << (10 * _MEMORY_UNITS.index(match[2] or "b"))
    quantity = text.replace(" ", "").upper().removesuffix("B").replace("I", "i")
    return kubernetes_quantity("memory", quantity, round_up=True)
