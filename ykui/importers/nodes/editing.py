"""Writes the settings of pools back into the NodePools of a file, so that only the changed values differ."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple

from yksched.config.patching import PatchError, with_data
from yksched.config.rewriting import Rewritten, decoded
from yksched.errors import InputError, Problem
from yksched.files import read_file
from yksched.reading.document import MAX_YAML_BYTES, Data, parse_documents
from yksched.reading.items import Item, Source
from yksched.scenario.model import AutoscalerKind, Scenario
from yksched.scenario.nodes import NEVER, Budget, NodeGroup, NodeType
from yksched.units import SECOND, duration_text, quantity_text
from yksched.variants.node_settings import NODE_POOL_KEYS, NodeSetting, node_setting
from yksched.variants.overrides import blaming
from yksched.variants.pool_types import type_patterns
from ykui.importers.nodes.instance_types import GPU, TYPE_LABEL
from ykui.importers.nodes.karpenter import (
    CONSOLIDATING,
    NODE_POOL,
    ONLY_EMPTY,
    lasting_budgets,
    read_node_pool,
    trait_prefix,
)
from ykui.importers.notes import Notes
from ykui.kubernetes.objects import Manifest, is_object, objects_in
from ykui.wording.text import natural

_EMPTY, _UNDERUSED = "Empty", "Underutilized"
_REASONS = (_EMPTY, _UNDERUSED, "Drifted")


class _Change(NamedTuple):
    path: str
    text: str
    setting: NodeSetting
    value: Any


def rewrite_pools(path: Path, overrides: Mapping[str, str]) -> Rewritten:
    """The content with which the file's NodePools have these settings. Nothing is written.

    An import of the result has the pools that the same overrides make of an import of the file.
    """
    before = read_file(path, MAX_YAML_BYTES)
    text, encode = decoded(before, str(path))
    pools = _node_pools(Source(str(path), text.encode()))
    if not pools:
        raise InputError(Problem(str(path), f"has no NodePool, so it has no {next(iter(overrides))}"))
    scenario = Scenario(nodes=tuple(map(_as_entry, pools)), autoscaler=AutoscalerKind.KARPENTER)
    for change in sorted(_changes(overrides, scenario), key=lambda each: each.setting.turn):
        pool = _node_pools(Source(str(path), text.encode()))[change.setting.position]
        entry = _as_entry(pool)
        if change.setting.written(entry, change.value, scenario) != entry:
            text = _with_change(text, pool, change)
    return Rewritten(before, encode(text))


def _node_pools(source: Source) -> list[Manifest]:
    documents = filter(is_object, source.items())
    return [each.manifest() for document in documents for each in objects_in(document) if each.type == NODE_POOL]


def _as_entry(pool: Manifest) -> NodeGroup:
    (plan,) = read_node_pool(pool, Notes())
    # A limit may be on a resource that no known type has.
    resources = dict.fromkeys((GPU, *plan.autoscale.limits), 1)
    return NodeGroup(
        pool.name, resources, 0, autoscale=None if pool.spec["replicas"] else plan.autoscale, types=plan.types
    )


def _changes(overrides: Mapping[str, str], scenario: Scenario) -> Iterator[_Change]:
    for path, text in overrides.items():
        with blaming(path):
            if any(path == f"nodes.{pool.name}.types" and not pool.types for pool in scenario.nodes):
                raise ValueError(f"ykui knows none of this NodePool's types; add a requirement on {TYPE_LABEL} by hand")
            setting = node_setting(path.removeprefix("nodes."), scenario)
            if setting.key not in NODE_POOL_KEYS:
                raise ValueError(f"a NodePool has no {setting.key}; it has {', '.join(NODE_POOL_KEYS)}")
            yield _Change(path, text, setting, setting.parse(text))


def _with_change(text: str, pool: Manifest, change: _Change) -> str:
    """The whole document is patched, so that a value that others share through an anchor stays as it is for them."""
    file = pool.item.source.name
    number, *route = pool.item.path
    assert isinstance(number, int)
    # An import does not count empty documents.
    index = [index for index, each in enumerate(_documents(text, file)) if each is not None][number]
    wanted = copy.deepcopy(_documents(text, file)[index])
    with blaming(change.path):
        _write(reduce(getitem, route, wanted)["spec"], pool, change)
    try:
        return with_data(text, (index,), wanted, lambda changed: _documents(changed, file)[index])
    except (PatchError, InputError):
        cause = f"{pool.title} is written in a way that ykui cannot change in place; make the change by hand"
        raise InputError(Problem(file, cause)) from None


def _documents(text: str, file: str) -> list[Any]:
    return [each.bare() for each in parse_documents(text, file, as_kubectl=True, keep_empty=True)]


def _write(spec: Data, pool: Manifest, change: _Change) -> None:
    key, value = change.setting.key, change.value
    if key == "types":
        _write_types(spec["template"], pool, type_patterns(change.text), value)
    elif key == "max":
        _section(spec, "limits")["nodes"] = value
    elif key == "limits":
        _write_limit(spec, change.setting.resource, value)
    else:
        is_new = not spec.get("disruption")
        disruption = _section(spec, "disruption")
        if key == "consolidate":
            disruption["consolidationPolicy"] = CONSOLIDATING if value else ONLY_EMPTY
        elif key == "idle":
            disruption["consolidateAfter"] = _idle_text(value)
        else:
            reasons = (_EMPTY,) if key == "empty_budget" else (_EMPTY, _UNDERUSED)
            disruption["budgets"] = _budgets_with(value[0], reasons, pool.spec["disruption"]["budgets"])
        if is_new:  # Older releases of Karpenter require it in a `disruption`.
            disruption.setdefault("consolidateAfter", "0s")


def _section(owner: Data, key: str) -> Data:
    owner[key] = section = owner.get(key) or {}
    return section


def _idle_text(time: int) -> str:
    if time == NEVER:
        return "Never"
    if time % SECOND:
        raise ValueError("Karpenter takes only whole seconds")
    return duration_text(time)


def _write_limit(spec: Data, resource: str, amount: int | None) -> None:
    limits = _section(spec, "limits")
    name = "cpu" if resource == "vcore" else resource
    if amount is None:
        del limits[name]
        if not limits:
            del spec["limits"]
    else:
        text = quantity_text(resource, amount)
        limits[name] = int(text) if text.isdecimal() else text


def _budgets_with(budget: Budget, reasons: Sequence[str], budgets: Item) -> list[Data]:
    """Scheduled budgets stay. One that holds for other reasons too is split, unless that is only drift."""
    budgets = budgets if budgets else budgets.holding([{"nodes": "10%"}])
    holding = {reason: [each.path for each in lasting_budgets(budgets, reason)] for reason in (_EMPTY, _UNDERUSED)}
    written, covered = [], set()
    for entry in budgets:
        own = {reason for reason, paths in holding.items() if entry.path in paths}
        data = dict(entry.data)
        if own and own <= set(reasons):
            data["nodes"] = str(budget)
            covered |= own
        elif own.intersection(reasons):
            data["reasons"] = [each for each in data.get("reasons") or _REASONS if each not in reasons]
        if data not in written:
            written.append(data)
    if missing := [reason for reason in reasons if reason not in covered]:
        written.append({"nodes": str(budget), "reasons": missing})
    return written


def _write_types(template: Data, pool: Manifest, patterns: Sequence[str], types: Sequence[NodeType]) -> None:
    """As a requirement on the family or the size if the patterns allow, and otherwise on the instance type."""
    prefix = trait_prefix(pool.spec["template"]["spec"])
    key = TYPE_LABEL
    if all(re.fullmatch(r"[^.]+\.\*", each) for each in patterns):
        key = f"{prefix}family"
    elif all(re.fullmatch(r"\*\.[^.]+", each) for each in patterns):
        key = f"{prefix}size"
    node = _section(template, "spec")
    requirements = node["requirements"] = node.get("requirements") or []
    _refuse_too_few(types, pool)

    values = {each.labels[key] for each in types}
    own = next((each for each in requirements if each and (each["key"], each["operator"]) == (key, "In")), None)
    if own:
        own["values"] = [value for value in own["values"] if value in values]
    else:
        requirements.append({"key": key, "operator": "In", "values": sorted(values, key=natural)})


def _refuse_too_few(types: Sequence[NodeType], pool: Manifest) -> None:
    for requirement in pool.spec["template"]["spec"]["requirements"]:
        key, least = requirement["key"].name(), requirement["minValues"].number()
        values = {each.labels[key] for each in types if key in each.labels}
        if 0 < len(values) < least:
            raise ValueError(f"these types have {len(values)} of {key}, and {pool.title} has minValues: {least}")
