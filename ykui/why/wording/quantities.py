"""Amounts of a resource, as they are said in a sentence.

The other modules of this folder use them. An amount of vcore is in thousandths of a core, and memory is in bytes.
"""

from collections.abc import Iterable, Mapping

from yksched.explain import APPLICATIONS, Excess
from ykui.text import amount, listing, ordered, plural

_ONE_CORE = 1000
_MOST_RESOURCES = 8


def quantity(resource: str, value: int) -> str:
    """Such as "6 cores", "3Gi of memory" or "2 nvidia.com/gpu"."""
    number = amount(resource, value)
    if resource == "vcore" and value == _ONE_CORE:
        return "1 core"
    if resource == "vcore":
        return f"{number} cores"
    if resource == APPLICATIONS:  # Not a real resource. It is used for a limit on the number of apps.
        return plural(value, "app")
    if resource == "pods":
        return plural(value, "pod slot")
    if number.replace(",", "").isdecimal():  # The number has no unit, such as Gi.
        return f"{number} {resource}"
    return f"{number} of {resource}"


def quantities(resources: Mapping[str, int]) -> str:
    """Such as "6 cores and 3Gi of memory"."""
    return listing([quantity(name, resources[name]) for name in ordered(resources)], _MOST_RESOURCES)


def sums(over: Iterable[Excess]) -> str:
    """For each resource that is over a limit: used + asked > limit. Such as "vcore 4 + 1 > 4"."""
    parts = []
    for each in over:
        name = each.resource
        parts.append(f"{name} {amount(name, each.used)} + {amount(name, each.asked)} > {amount(name, each.limit)}")
    return "; ".join(parts)
