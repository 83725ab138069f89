"""Reads the option --nodes. Each function raises ValueError with the cause."""

from attrs import define, field

from yksched.constraints import Taint
from yksched.files import MIB
from yksched.reading.fields import suggestion
from yksched.resources import Resource
from yksched.scenario import values
from yksched.scenario.model import MAX_NODES, NodeGroup
from yksched.units import kubernetes_quantity

EXAMPLE = "count=4,cpu=8,memory=32Gi,gpu=1,label=zone=a,taint=spot=true:NoSchedule"
DEFAULT_LABELS = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
POD_SLOTS = 110

_OTHER_NAMES = {"cpu": "vcore", "gpu": "nvidia.com/gpu", "gpus": "nvidia.com/gpu"}
_RESOURCES = ("vcore", "memory", "pods", "ephemeral-storage", *_OTHER_NAMES)
_SETTINGS = ("name", "count")


@define
class _Parts:
    """The parts of the option, sorted by what they are."""

    settings: dict[str, str] = field(factory=dict)
    resources: dict[str, str] = field(factory=dict)
    labels: dict[str, str] = field(factory=dict)
    taints: list[Taint] = field(factory=list)

    def add(self, part: str) -> None:
        key, _, value = (each.strip() for each in part.partition("="))
        if not value:
            raise ValueError(f"'{part}' is not key=value; write something like {EXAMPLE}")
        if key in ("label", "labels") and "=" in value:
            label, _, text = value.partition("=")
            self.labels[values.name(label)] = values.printable(text)
        elif key in ("taint", "taints"):
            self.taints.append(values.taint(value))
        elif key in _SETTINGS:
            _set_once(self.settings, key, value)
        elif key in _RESOURCES or "/" in key or key.startswith("hugepages-"):
            _set_once(self.resources, _OTHER_NAMES.get(key, key), value)
        else:
            hint = suggestion(key, (*_SETTINGS, "taint", *_RESOURCES)) or "; write a label as label=key=value"
            raise ValueError(f"'{part}' is not understood{hint}")


def _set_once(table: dict[str, str], key: str, value: str) -> None:
    if table.setdefault(key, value) != value:
        raise ValueError(f"{key} is given twice")


def parse_nodes(text: str) -> NodeGroup:
    parts = _Parts()
    for part in text.split(","):
        if part.strip():
            parts.add(part.strip())
    return NodeGroup(
        name=values.name(parts.settings.get("name", "node")),
        count=values.whole_number(1, MAX_NODES)(parts.settings.get("count", "1")),
        capacity=_capacity(parts.resources),
        labels=DEFAULT_LABELS | parts.labels,
        taints=tuple(parts.taints),
    )


def _capacity(resources: dict[str, str]) -> Resource:
    if "vcore" not in resources or "memory" not in resources:
        raise ValueError(f"cpu and memory are needed, as in {EXAMPLE}")
    memory = resources["memory"]
    if memory.isdecimal() and int(memory) < MIB:
        raise ValueError(f"memory={memory} would be bytes; add a unit, such as Gi")
    return {"pods": POD_SLOTS} | {values.name(key): kubernetes_quantity(key, text) for key, text in resources.items()}
