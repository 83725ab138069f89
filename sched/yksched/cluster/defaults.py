"""What every pod, node and app has on Kubernetes, although a scenario need not write it."""

from operator import attrgetter
from typing import Final

from attrs import evolve, fields_dict

from yksched.cluster.jobs import first_pod_of
from yksched.resources import Resource
from yksched.scenario.apps import AppGroup, PodGroup
from yksched.scenario.events import AddNodes, Event, ResizeNode
from yksched.scenario.model import Scenario
from yksched.scenario.nodes import NodeGroup
from yksched.scheduler.admission import FORCE_TAG

POD_SLOTS: Final = "pods"
DEFAULT_POD_SLOTS: Final = 110  # The kubelet's default.
_fields_of_pods: Final = attrgetter(*fields_dict(PodGroup))


def with_kubernetes_defaults(scenario: Scenario) -> Scenario:
    """The scenario as it is run. It is unchanged if it has no shim, or if it has these defaults already."""
    if not scenario.shim:
        return scenario
    return evolve(
        scenario,
        nodes=tuple(map(_nodes_with_defaults, scenario.nodes)),
        apps=tuple(map(_app_with_defaults, scenario.apps)),
        events=tuple(map(event_with_defaults, scenario.events)),
    )


def event_with_defaults(event: Event) -> Event:
    match event.change:
        case AddNodes(nodes):
            return evolve(event, change=AddNodes(_nodes_with_defaults(nodes)))
        case ResizeNode(name, capacity):
            return evolve(event, change=ResizeNode(name, _with_slots(capacity)))
    return event


def _nodes_with_defaults(nodes: NodeGroup) -> NodeGroup:
    if nodes.types:
        return evolve(nodes, types=tuple(evolve(each, capacity=_with_slots(each.capacity)) for each in nodes.types))
    return evolve(nodes, capacity=_with_slots(nodes.capacity))


def _with_slots(capacity: Resource) -> Resource:
    return capacity if POD_SLOTS in capacity else capacity | {POD_SLOTS: DEFAULT_POD_SLOTS}


def _app_with_defaults(app: AppGroup) -> AppGroup:
    gang = app.gang and evolve(app.gang, task_groups=tuple(map(_pods_with_defaults, app.gang.task_groups)))
    return evolve(app, pods=tuple(map(_pods_with_defaults, app.pods)), gang=gang, tags=_tags_of(app))


def _pods_with_defaults(group: PodGroup) -> PodGroup:
    """Every pod and placeholder takes one slot. Upstream: GetPodResource."""
    if group.resources.get(POD_SLOTS):
        return group
    name, resources, *others = _fields_of_pods(group)  # With so many fields, `evolve` takes twice as long.
    return PodGroup(name, resources | {POD_SLOTS: 1}, *others)


def _tags_of(app: AppGroup) -> dict[str, str]:
    """The shim sets FORCE_TAG only if the app's first pod already has a node, whatever the scenario says."""
    tags = {name: value for name, value in app.tags.items() if name.lower() != FORCE_TAG}
    if not any(name.lower() == "namespace" for name in tags):
        tags["namespace"] = "default"
    if _first_pod_is_running(app):
        tags[FORCE_TAG] = "true"
    return tags


def _first_pod_is_running(app: AppGroup) -> bool:
    running = [group for group in app.pods if group.running_on.pods]
    if not running:
        return False
    first = first_pod_of(app)
    return any(first and group.name == first.group and group.running_on.of(first.number) for group in running)
