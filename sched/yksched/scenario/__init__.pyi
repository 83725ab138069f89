from . import values
from .apps import DEFAULT_GANG_TIMEOUT, AppGroup, Gang, NodePerPod, PodGroup
from .events import AddNodes, Cordon, Event, Kill, Reconfigure, RemoveNode, ResizeNode
from .model import DEFAULT_GRACE, MAX_APPS, MAX_NODES, MAX_PODS, Scenario
from .nodes import DEFAULT_BOOT, DEFAULT_IDLE, Autoscale, NodeGroup, numbered, stem_of
from .reader import is_scenario, load_scenario, parse_scenario, read_scenario, validated
from .versions import version_of
from .writing import event_to_data, scenario_to_yaml

__all__ = [
    "DEFAULT_BOOT",
    "DEFAULT_GANG_TIMEOUT",
    "DEFAULT_GRACE",
    "DEFAULT_IDLE",
    "MAX_APPS",
    "MAX_NODES",
    "MAX_PODS",
    "AddNodes",
    "AppGroup",
    "Autoscale",
    "Cordon",
    "Event",
    "Gang",
    "Kill",
    "NodeGroup",
    "NodePerPod",
    "PodGroup",
    "Reconfigure",
    "RemoveNode",
    "ResizeNode",
    "Scenario",
    "event_to_data",
    "is_scenario",
    "load_scenario",
    "numbered",
    "parse_scenario",
    "read_scenario",
    "scenario_to_yaml",
    "stem_of",
    "validated",
    "values",
    "version_of",
]
