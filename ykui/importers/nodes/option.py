"""Reads one --nodes option. A fault is a ValueError with its cause."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from attrs import define, field

from yksched.constraints import Taint
from yksched.files import MIB
from yksched.reading import scalars
from yksched.reading.scalars import suggestion
from yksched.resources import Resource
from yksched.scenario import values
from yksched.scenario.nodes import MAX_NODES, idle_time
from yksched.units import kubernetes_quantity, milliseconds
from ykui.importers.nodes.instance_types import GPU, InstanceType, instance_types

EXAMPLE = "count=4,cpu=8,memory=32Gi,gpu=1,label=zone=a,taint=spot=true:NoSchedule"
DEFAULT_LABELS = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
POD_SLOTS = 110  # The kubelet's default.

_ALIASES = {"cpu": "vcore", "gpu": GPU, "gpus": GPU}
_RESOURCES = ("vcore", "memory", "pods", "ephemeral-storage", *_ALIASES)


@define
class NodesOption:
    """With a `max` it describes a pool. None means that a key was not given."""

    name: str | None = None
    count: int | None = None
    type: InstanceType | None = None
    min: int | None = None
    max: int | None = None
    boot: int | None = None  # Milliseconds, as is `idle`.
    idle: int | None = None
    price: float | None = None  # For one node and one hour.
    resources: Resource = field(factory=dict)
    labels: dict[str, str] = field(factory=dict)
    taints: list[Taint] = field(factory=list)

    @property
    def tells_the_size(self) -> bool:
        return self.type is not None or ("vcore" in self.resources and "memory" in self.resources)

    def refuse_if_incomplete(self) -> None:
        """Only an option that changes a pool of the input files may be incomplete."""
        if not self.tells_the_size:
            raise ValueError(f"cpu and memory, or an instance type, are needed, as in {EXAMPLE}")
        if self.max is None and (self.min, self.boot, self.idle) != (None, None, None):
            raise ValueError("min, boot and idle are for a pool, which needs max too")
        if self.max is None and self.count == 0:
            raise ValueError("count=0 is for a pool, which needs max too")


def _instance_type(text: str) -> InstanceType:
    known = instance_types()
    if text not in known:
        raise ValueError(f"ykui does not know the instance type '{text}'; give cpu and memory instead")
    return known[text]


def _price(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,12})?", text):
        raise ValueError(f"'{text}' is not a price for one node and one hour, such as 0.38")
    return float(text)


_SETTINGS: Mapping[str, Callable[[str], Any]] = {
    "name": scalars.name,
    "count": scalars.whole_number(0, MAX_NODES),
    "type": _instance_type,
    "min": scalars.whole_number(0, MAX_NODES),
    "max": scalars.whole_number(1, MAX_NODES),
    "boot": milliseconds,
    "idle": idle_time,
    "price": _price,
}


def parse_nodes(text: str) -> NodesOption:
    option = NodesOption()
    for part in text.split(","):
        if part.strip():
            _add_part(option, part.strip())
    if option.name is None:
        option.refuse_if_incomplete()
    if option.max is not None and max(option.min or 0, option.count or 0) > option.max:
        raise ValueError("neither min nor count may be above max")
    return option


def _add_part(option: NodesOption, part: str) -> None:
    key, _, value = (each.strip() for each in part.partition("="))
    if not value:
        raise ValueError(f"'{part}' is not key=value; write something like {EXAMPLE}")
    if key in ("label", "labels") and "=" in value:
        label, _, text = value.partition("=")
        option.labels[scalars.name(label)] = scalars.printable(text)
    elif key in ("taint", "taints"):
        option.taints.append(values.taint(value))
    elif key in _SETTINGS:
        if getattr(option, key) is not None:
            raise ValueError(f"{key} is given twice")
        setattr(option, key, _SETTINGS[key](value))
    elif key in _RESOURCES or "/" in key or key.startswith("hugepages-"):
        _add_resource(option, key, value)
    else:
        hint = suggestion(key, (*_SETTINGS, "taint", *_RESOURCES)) or "; write a label as label=key=value"
        raise ValueError(f"'{part}' is not understood{hint}")


def _add_resource(option: NodesOption, key: str, value: str) -> None:
    name = scalars.name(_ALIASES.get(key, key))
    if name in option.resources:
        raise ValueError(f"{key} is given twice")
    if name == "memory" and value.isdecimal() and int(value) < MIB:
        raise ValueError(f"memory={value} would be bytes; add a unit, such as Gi")
    option.resources[name] = kubernetes_quantity(name, value)
