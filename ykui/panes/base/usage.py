"""How full a queue or a node is, and how its resources are named and grouped. Several panes use this."""

from attrs import frozen

from yksched.resources import Amounts
from yksched.results import is_gpu


@frozen
class Usage:
    """What a bar shows. Both numbers are shares of the whole, from 0 to 1."""

    used: float
    guarantee: float | None = None


def share_of(part: Amounts, whole: Amounts, resource: str) -> float:
    """The share of one resource. It is 0 if the whole has none of it."""
    if not whole.get(resource):
        return 0.0
    return part.get(resource, 0) / whole[resource]


def resource_label(resource: str) -> str:
    """A short name: cpu for vcore, and gpu for nvidia.com/gpu."""
    if resource == "vcore":
        return "cpu"
    return resource.rpartition("/")[2]


def gpus_among(amounts: Amounts) -> list[str]:
    return sorted(filter(is_gpu, amounts))


def others_among(amounts: Amounts) -> list[str]:
    """The resources that have no column of their own in the tables: all but cpu, memory, pod slots and GPUs."""
    return sorted(name for name in amounts if name not in ("vcore", "memory", "pods") and not is_gpu(name))
