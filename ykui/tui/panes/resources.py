"""How the panes name, group and compare resources."""

from collections.abc import Iterable

from yksched.resources import Amounts
from yksched.results.model import is_gpu
from ykui.wording.text import ordered


def share_of(part: Amounts, whole: Amounts, resource: str) -> float:
    return part.get(resource, 0) / whole[resource] if whole.get(resource) else 0.0


def resource_label(resource: str) -> str:
    """cpu for vcore, and gpu for nvidia.com/gpu."""
    return "cpu" if resource == "vcore" else resource.rpartition("/")[2]


def gpus_among(amounts: Amounts) -> list[str]:
    return sorted(filter(is_gpu, amounts))


def others_among(amounts: Amounts) -> list[str]:
    """The resources that have no column of their own."""
    return sorted(name for name in amounts if name not in ("vcore", "memory", "pods") and not is_gpu(name))


def selectable_resources(groups: Iterable[Iterable[str]]) -> list[str]:
    """Those that the key u goes through."""
    return ordered({"vcore"}.union(*groups) - {"pods"})
