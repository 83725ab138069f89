"""Works out --nodes options on which the apps can run, for an import that has no nodes."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterable

from yksched.constraints import NODE_NAME, Constraints, Requirement
from yksched.files import MIB
from yksched.resources import Resource
from yksched.scenario.apps import AppGroup, PodGroup
from yksched.scheduler.predicates import pods_per_node
from yksched.units import quantity_text
from ykui.importers.nodes.instance_types import GPU
from ykui.importers.nodes.kinds import open_label_values
from ykui.importers.nodes.option import DEFAULT_LABELS, POD_SLOTS
from ykui.kubernetes.requests import largest
from ykui.wording.text import ordered

_GIB = 1024 * MIB
_SMALLEST_NODE = {"vcore": 4000, "memory": 16 * _GIB}
# A suggested size is a power of two times this unit.
_UNITS = {"vcore": 1000, "memory": _GIB}
_KEYS = {"vcore": "cpu", GPU: "gpu"}  # How --nodes spells these types.
_MOST_OPTIONS = 10

_Labels = tuple[tuple[str, str], ...]


def suggested_options(apps: Iterable[AppGroup]) -> str:
    """One option for each set of labels that pods select. Together they have room for any one app."""
    # For each set of labels, lists of groups. The groups of one list need their room at the same time.
    by_labels: defaultdict[_Labels, list[list[PodGroup]]] = defaultdict(list)
    for app in apps:
        # Placeholders give their room to the real pods, so the two are not needed at once.
        at_once: defaultdict[tuple[_Labels, bool], list[PodGroup]] = defaultdict(list)
        for group in app.all_groups:
            at_once[_labels_for(group.constraints), group.placeholder].append(group)
        for (labels, _), groups in at_once.items():
            by_labels[labels].append(groups)
    options = [f"--nodes {shlex.quote(_option(labels, needs))}" for labels, needs in by_labels.items()]
    return " ".join(options[:_MOST_OPTIONS])


def _labels_for(constraints: Constraints) -> _Labels:
    """Labels that meet the selector and the first term of the affinity."""
    wanted = [Requirement(key, "In", (value,)) for key, value in constraints.selector]
    for term in constraints.affinity[:1]:
        wanted += [each for each in term if each.key != NODE_NAME]
    labels = open_label_values({each.key: () for each in wanted}, wanted)
    return tuple(sorted(labels.items() - DEFAULT_LABELS.items()))


def _option(labels: _Labels, needs: list[list[PodGroup]]) -> str:
    size = largest([_SMALLEST_NODE, *(group.resources for groups in needs for group in groups)])
    for name, unit in _UNITS.items():
        size[name] = unit * 2 ** math.ceil(math.log2(size[name] / unit))
    size["pods"] = POD_SLOTS
    count = max(sum(_nodes_for(group, size) for group in groups) for groups in needs)

    parts = [f"count={max(1, count)}"]
    for name in ordered(size):
        if name != "pods" and size[name]:
            parts.append(f"{_KEYS.get(name, name)}={quantity_text(name, size[name])}")
    parts += [f"label={key}={value}" for key, value in labels]
    return ",".join(parts)


def _nodes_for(group: PodGroup, size: Resource) -> int:
    """A group with a delay needs none, since it reuses the room of earlier ones."""
    if group.delay:
        return 0
    return math.ceil(group.count / pods_per_node(group.resources, size, group.max_per_node))
