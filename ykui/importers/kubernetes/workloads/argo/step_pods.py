"""The pod that Argo makes for a step that runs a container. Upstream: workflow/controller/workflowpod.go."""

from collections.abc import Iterator, Mapping
from typing import Any

from attrs import evolve

from yksched.reading.items import Item, Source
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.pods import Pods, make_pods, read_template
from ykui.importers.kubernetes.workloads.argo.expressions import VARIABLE, Variables, filled
from ykui.importers.notes import PREEMPTIONS, WAITS, Notes
from ykui.kubernetes.disruption import DO_NOT_DISRUPT
from ykui.kubernetes.objects import Manifest

KIND = "step of a workflow"  # A step's pod is read as if it were an object of this kind.

_CONTAINER_KEYS = ("name", "resources", "restartPolicy")


class StepPod:
    """Puts the pod together from its template, the steps or DAG that call it, and the workflow's spec."""

    def __init__(self, workflow: Manifest, caller: Item, template: Item, variables: Variables, notes: Notes) -> None:
        self._workflow = workflow
        self._caller = caller
        self._template = template
        self._variables = variables
        self._notes = notes

    def data(self) -> dict[str, Any]:
        """A pod template, with the step's retries beside it. It has only what affects scheduling."""
        workflow = self._workflow.spec
        sources = (workflow["podMetadata"], workflow["templateDefaults"]["metadata"], self._template["metadata"])
        metadata: dict[str, dict[str, str]] = {"labels": {}, "annotations": {}}
        for source in sources:
            for key, known in metadata.items():
                known |= self._filled(source[key].holding(source[key].texts()))
        if workflow["podDisruptionBudget"]:
            remark = "A workflow's podDisruptionBudget allows no disruption, so its pods are not evictable"
            self._notes.assume(remark, self._workflow.title)
            metadata["annotations"][DO_NOT_DISRUPT] = "true"
        spec = self._spec()
        for patch in (workflow["podSpecPatch"], self._own("podSpecPatch")):
            spec = _patched(spec, self._patch(patch))
        retries = self._own("retryStrategy") or workflow["retryStrategy"]
        return {
            "pod": {"metadata": metadata, "spec": spec},
            "retries": self._filled(retries.holding({"limit": retries["limit"].data})) if retries else None,
        }

    def _own(self, key: str) -> Item:
        return self._template.exactly(key) or self._workflow.spec["templateDefaults"].exactly(key)

    def _spec(self) -> dict[str, Any]:
        workflow = self._workflow.spec
        parts = {
            key: self._own(key) or self._caller[key] or workflow[key]
            for key in ("nodeSelector", "affinity", "tolerations")
        }
        parts["schedulerName"] = self._own("schedulerName") or workflow["schedulerName"]
        parts["priorityClassName"] = self._own("priorityClassName") or workflow["podPriorityClassName"]
        parts["resources"] = self._own("podResources") or workflow["podResources"]
        spec = {key: self._filled(part) for key, part in parts.items() if part}
        # Argo's own containers ask for nothing by default. A patch may give them requests.
        containers = [{"name": "wait"}, *self._main_containers(), *map(self._container, self._own("sidecars"))]
        init_containers = [{"name": "init"}, *map(self._container, self._own("initContainers"))]
        return spec | {"containers": containers, "initContainers": init_containers}

    def _main_containers(self) -> list[dict[str, Any]]:
        if self._template["containerSet"]:
            return [self._container(each) for each in self._template["containerSet"]["containers"].required()]
        key = "script" if self._template["script"] else "container"
        default = self._container(self._workflow.spec["templateDefaults"][key])
        return [_patched(default, self._container(self._template[key])) | {"name": "main"}]

    def _container(self, container: Item) -> dict[str, Any]:
        return {key: self._filled(container[key]) for key in _CONTAINER_KEYS if container[key]}

    def _patch(self, patch: Item) -> dict[str, Any]:
        text = filled(patch, self._variables)
        if VARIABLE.search(text):
            self._notes.omit("A podSpecPatch that is known only when the workflow runs", self._workflow.title)
            return {}
        documents = documents_in(patch, text) if text else []
        return {key: each.data for document in documents for key, each in document.entries().items()}

    def _filled(self, item: Item) -> Any:
        """The data with its variables filled in, and without the values that are not known."""
        if isinstance(item.data, dict):
            entries = {key: self._filled(each) for key, each in item.entries().items()}
            return {key: value for key, value in entries.items() if value is not None}
        if isinstance(item.data, list):
            return [self._filled(each) for each in item]
        if not isinstance(item.data, str) or "{{" not in item.data:
            return item.data
        text = filled(item, self._variables)
        unknown = VARIABLE.findall(text)
        for name in unknown:
            note_unknown(name, self._workflow, self._notes)
        return None if unknown else text


def note_unknown(variable: str, workflow: Manifest, notes: Notes) -> None:
    notes.omit(f"Variables of {workflow.title} whose values are not known before it runs", variable.strip())


def documents_in(field: Item, text: str) -> list[Item]:
    """The YAML in a field's text, once that is filled in."""
    place = f"{field.source.name}:{field.source.line_at(field.path) or 1}: {field.path[-1]}"
    return Source(place, text.encode()).items()


def _patched(original: Any, patch: Any) -> Any:
    """Kubernetes' strategic merge: mappings are merged, and containers by their names. Other lists are replaced."""
    if not isinstance(original, dict) or not isinstance(patch, Mapping):
        return patch
    merged = original | {key: _patched(original.get(key), value) for key, value in patch.items()}
    for key in original.keys() & patch.keys() & {"containers", "initContainers"}:
        if isinstance(patch[key], list) and all(isinstance(each, dict) for each in patch[key]):
            by_name = {str(each.get("name")): each for each in original[key]}
            for each in patch[key]:
                by_name[str(each.get("name"))] = _patched(by_name.get(str(each.get("name"))), each)
            merged[key] = list(by_name.values())
    return merged


def read_step(cluster: Cluster, step: Manifest) -> Iterator[Pods]:
    """Without a retryStrategy, a step whose pod is lost fails."""
    notes = cluster.notes
    template = read_template(step.spec["pod"], notes, step.title)
    pods = make_pods(cluster, step, template, "main").changed(duration=cluster.run_time())
    notes.assume("Argo's own containers ask for nothing, as by default", touches=WAITS)
    retries = step.spec["retries"]
    if not retries:
        yield evolve(pods, backoff_limit=0)
        return
    notes.assume("A step with a retryStrategy is tried again at once when its pod is lost", touches=PREEMPTIONS)
    yield evolve(pods.changed(restart=True), backoff_limit=retries["limit"].number() if retries["limit"] else None)
