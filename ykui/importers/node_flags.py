"""Nodes that are given on the command line."""

from yksched.reading.fields import suggestion
from yksched.scenario import values
from yksched.scenario.model import MAX_NODES, NodeGroup
from yksched.units import kubernetes_quantity

EXAMPLE = "count=4,cpu=8,memory=32Gi,gpu=1,label=zone=a,taint=spot=true:NoSchedule"
DEFAULT_LABELS = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
_RESOURCES = {"cpu": "vcore", "gpu": "nvidia.com/gpu", "gpus": "nvidia.com/gpu"}
_RESOURCES |= {name: name for name in ("vcore", "memory", "pods", "ephemeral-storage")}
_POD_SLOTS = 110


def parse_nodes(text: str) -> NodeGroup:
    """Raises ValueError, with the cause."""
    once: dict[str, str] = {}
    labels, taints = dict(DEFAULT_LABELS), []
    for part in filter(None, map(str.strip, text.split(","))):
        key, _, value = (each.strip() for each in part.partition("="))
        if not value:
            raise ValueError(f"'{part}' is not key=value; write something like {EXAMPLE}")
        if key in ("label", "labels") and "=" in value:
            labels[values.name(value.partition("=")[0])] = values.printable(value.partition("=")[2])
        elif key in ("taint", "taints"):
            taints.append(values.taint(value))
        elif key not in ("name", "count", *_RESOURCES) and "/" not in key and not key.startswith("hugepages-"):
            hint = suggestion(key, ("name", "count", "taint", *_RESOURCES)) or "; write a label as label=key=value"
            raise ValueError(f"'{part}' is not understood{hint}")
        elif once.setdefault(_RESOURCES.get(key, key), value) != value:
            raise ValueError(f"{key} is given twice")
    name, count = values.name(once.pop("name", "node")), values.whole_number(1, MAX_NODES)(once.pop("count", "1"))
    if not {"vcore", "memory"} <= once.keys():
        raise ValueError(f"cpu and memory are needed, as in {EXAMPLE}")
    if once["memory"].isdecimal() and int(once["memory"]) < 2**20:
        raise ValueError(f"memory={once['memory']} would be bytes; add a unit, such as Gi")
    capacity = {values.name(key): kubernetes_quantity(key, value) for key, value in once.items()}
    return NodeGroup(name, {"pods": _POD_SLOTS} | capacity, count, labels=labels, taints=tuple(taints))
