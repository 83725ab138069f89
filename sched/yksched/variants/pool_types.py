"""Chooses some of a pool's instance types, by patterns such as m6i.*+r6i.2xlarge."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from yksched.scenario.nodes import NodeType
from yksched.variants.values import unknown

_SEPARATORS = re.compile(r"[+,\s]+")  # In a sweep, a comma separates the values.
OFFERING = "@"  # In a name, as in m5.large@spot, this is followed by the labels that set it apart from m5.large.


def type_patterns(text: str) -> tuple[str, ...]:
    patterns = tuple(filter(None, _SEPARATORS.split(text)))
    if not patterns:
        raise ValueError("name at least one type, as in m6i.*+r6i.2xlarge")
    return patterns


def chosen_types(types: Sequence[NodeType], patterns: Sequence[str]) -> tuple[NodeType, ...]:
    """Raises ValueError if a pattern matches none of them."""
    names = [_plain_name(each) for each in types]
    chosen: set[str] = set()
    for pattern in patterns:
        matches = [name for name in names if name == pattern or fnmatchcase(name, pattern)]
        if not matches:
            families = {re.sub(r"\..*", ".*", name) for name in names}
            fault = unknown("type in the pool that matches", pattern, names if "*" not in pattern else families)
            raise ValueError(f"{fault} (types can only narrow what the pool allows)")
        chosen.update(matches)
    return tuple(each for each in types if _plain_name(each) in chosen)


def _plain_name(node_type: NodeType) -> str:
    return node_type.name.partition(OFFERING)[0]
