"""Argo's workflows. Only the objects that their `resource` templates create are imported, such as Spark jobs."""

import re
from collections.abc import Iterator, Mapping

from attrs import evolve

from yksched.files import MIB
from yksched.reading.items import Item, Source
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.notes import KnownFields
from ykui.kubernetes.objects import Manifest, objects_in

_VARIABLE = re.compile(r"\{\{([^{}]*)\}\}")
_LONGEST_FILLED_TEXT = MIB
_SPEC_FIELDS = KnownFields(
    "templates arguments",
    harmless="""entrypoint serviceAccountName ttlStrategy podGC imagePullSecrets securityContext archiveLogs metrics
    automountServiceAccountToken executor volumes workflowMetadata artifactRepositoryRef artifactGC""",
)


def read_workflow(cluster: Cluster, workflow: Manifest) -> Iterator[Manifest]:
    notes = cluster.notes
    spec = workflow.spec.required()
    if workflow.status["phase"].text():
        notes.omit("Workflows that have been started", workflow.title)
        return
    _SPEC_FIELDS.report_others(spec, notes, workflow.title)
    notes.omit("The pods of a workflow's own steps", workflow.title)
    calls = _calls(spec["templates"])
    if "" in calls:  # A step that names no template has a templateRef, which points to another object.
        notes.omit("Steps that call a WorkflowTemplate (one that is given is imported by itself)", workflow.title)
    if calls:
        notes.omit(
            "The order, loops and conditions of a workflow's steps: each runs once, at the start", workflow.title
        )

    variables = {"workflow.name": workflow.name, "workflow.namespace": workflow.namespace}
    variables |= _parameters(spec["arguments"], "workflow.parameters", {})
    for template in spec["templates"]:
        if template["resource"]["action"].text() not in ("create", "apply"):
            continue
        # A template that no step calls is the entry point, and gets the workflow's arguments.
        for arguments in calls.get(template["name"].text(), [spec["arguments"]]):
            inputs = _parameters(template["inputs"], "inputs.parameters", variables)
            inputs |= _parameters(arguments, "inputs.parameters", variables)
            yield from _created(cluster, workflow, template["resource"], variables | inputs)


def _calls(templates: Item) -> dict[str, list[Item]]:
    """The arguments of each step or task, under the name of the template that it calls."""
    calls: dict[str, list[Item]] = {}
    for template in templates:
        steps = list(template["dag"]["tasks"])
        for parallel_steps in template["steps"]:
            steps += parallel_steps
        for step in steps:
            calls.setdefault(step["template"].text(), []).append(step["arguments"])
    return calls


def _parameters(holder: Item, prefix: str, variables: Mapping[str, str]) -> dict[str, str]:
    """Each parameter under the name of its variable, such as inputs.parameters.size."""
    parameters = {}
    for parameter in holder["parameters"]:
        value = parameter["value"] or parameter["default"]
        if value and not isinstance(value.data, list | dict):
            parameters[f"{prefix}.{parameter['name'].text()}"] = _filled(value, variables)
    return parameters


def _filled(item: Item, variables: Mapping[str, str]) -> str:
    """The text with its variables filled in. One that is not known stays as it is."""
    text = item.text()
    added = sum(len(variables.get(name.strip(), "")) for name in _VARIABLE.findall(text))
    if added > _LONGEST_FILLED_TEXT:
        raise item.fault(f"its parameters add more text than the limit of {_LONGEST_FILLED_TEXT // MIB} MiB")
    return _VARIABLE.sub(lambda match: variables.get(match[1].strip(), match[0]), text)


def _created(cluster: Cluster, workflow: Manifest, resource: Item, variables: Mapping[str, str]) -> Iterator[Manifest]:
    """The objects in the manifest of a `resource` template, with the variables filled in."""
    manifest = resource["manifest"]
    if not manifest:
        cluster.notes.omit("Manifests that a workflow fetches from elsewhere", workflow.title)
        return
    text = _filled(manifest, variables)
    for name in _VARIABLE.findall(text):
        cluster.notes.omit(f"Variables of {workflow.title} whose values are not known before it runs", name.strip())
    # Without its braces, an unknown variable is plain text. That is an error only where a number is needed.
    text = _VARIABLE.sub(lambda match: match[1].strip(), text)

    place = f"{manifest.source.name}:{manifest.source.line_at(manifest.path) or 1}: manifest"
    for document in Source(place, text.encode()).items():
        for each in objects_in(document):
            made = each.manifest(workflow.arrival)
            yield evolve(made, namespace=made.metadata["namespace"].text(workflow.namespace))
