"""A gang's task groups and terms, from the annotations of its first pod. Upstream: the shim's cache/utils.go."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from attrs import evolve

from yksched.constraints import Constraints
from yksched.errors import InputError
from yksched.reading.items import Item
from yksched.resources import Resource
from yksched.scenario.apps import DEFAULT_GANG_TIMEOUT, MAX_PODS, PodGroup
from yksched.units import SECOND
from ykui.importers.kubernetes.go_json import (
    parse_annotation,
    require_text,
    require_texts,
    require_whole_number,
    with_keys,
)
from ykui.importers.notes import WAITS, Notes
from ykui.kubernetes.constraints import keeps_apart, read_constraints, unmodelled_affinity, unmodelled_features
from ykui.kubernetes.disruption import is_evictable
from ykui.kubernetes.metadata import TASK_GROUPS, YUNIKORN
from ykui.kubernetes.priority import is_preemptible
from ykui.kubernetes.requests import read_quantities

_PARAMETERS = f"{YUNIKORN}schedulingPolicyParameters"
_TIMEOUT = "placeholderTimeoutInSeconds"
_STYLE = "gangSchedulingStyle"
_TASK_GROUP_KEYS = (
    *("name", "minMember", "minResource", "labels", "annotations"),
    *("nodeSelector", "tolerations", "affinity", "topologySpreadConstraints"),
)


class GangTerms(NamedTuple):
    hard: bool = False  # At the timeout the app fails, rather than going on without its gang.
    timeout: int = DEFAULT_GANG_TIMEOUT


def task_group(name: str, members: int, size: Resource, nodes: Constraints, *, apart: bool = False) -> PodGroup:
    """The placeholders of one task group. If they are kept `apart`, a node takes only one of them."""
    return PodGroup(
        name=f"tg-{name}",
        resources=size | {"pods": 1},
        count=members,
        constraints=nodes,
        max_per_node=int(apart and members > 1),
        task_group=name,
        placeholder=True,
    )


def read_task_groups(annotations: Mapping[str, str], notes: Notes, subject: str) -> tuple[PodGroup, ...]:
    """The placeholders that the annotation asks for. If one group is bad there are none, as in the shim."""
    try:
        listed = parse_annotation(annotations.get(TASK_GROUPS, ""))
        return tuple(_read_task_group(each, notes, subject) for each in listed)
    except InputError as error:
        notes.skip(f"A gang whose task-groups YuniKorn cannot read, so the app goes on without one ({error})", subject)
        return ()


def _read_task_group(typed: Item, notes: Notes, subject: str) -> PodGroup:
    """Raises InputError if the shim would refuse it."""
    item = with_keys(typed, *_TASK_GROUP_KEYS)
    for key in item.entries():
        if key not in _TASK_GROUP_KEYS:
            notes.skip(f"The key {key} of a task group, which YuniKorn ignores", subject)
    name = require_text(item["name"]).name()
    members = require_whole_number(item["minMember"]).number(lowest=1, highest=MAX_PODS)
    size = item["minResource"].required()
    if size["pods"] or (size["cpu"] and size["vcore"]):
        raise size.fault("may not name pods, or both cpu and vcore")
    for key in ("labels", "annotations", "nodeSelector"):
        require_texts(item[key])
    for toleration in item["tolerations"]:
        require_text(toleration["value"])

    apart = keeps_apart(item["affinity"], item["labels"].texts())
    unmodelled = unmodelled_affinity(item["affinity"], is_kept_apart=apart)
    for feature in unmodelled + unmodelled_features(item):
        notes.omit(feature, f"the placeholders of {subject}")
    group = task_group(name, members, read_quantities(size), read_constraints(item), apart=apart)
    annotations = item["annotations"].texts()
    # The PriorityClass of the app's first pod is applied later.
    return evolve(
        group, preemptible=is_preemptible(annotations, by_its_class=True), evictable=is_evictable(annotations)
    )


def read_gang_terms(annotations: Mapping[str, str], notes: Notes, subject: str) -> GangTerms:
    """Reads the annotation schedulingPolicyParameters."""
    terms = GangTerms()
    for pair in annotations.get(_PARAMETERS, "").split(" "):
        key, _, value = pair.partition("=")
        if key == _STYLE and value in ("Hard", "Soft"):
            terms = terms._replace(hard=value == "Hard")
        elif key == _TIMEOUT and re.fullmatch(r"\+?[0-9]{1,9}", value) and int(value) > 0:
            terms = terms._replace(timeout=int(value) * SECOND)
        elif pair:
            understood = f"{_TIMEOUT}=N and {_STYLE}=Hard or Soft"
            notes.skip(f"The parameter {pair}, which YuniKorn ignores (it reads {understood})", subject)
    return terms


def time_left(timeout: int, placed_at: list[int | None], now: int, notes: Notes, subject: str) -> int:
    """What is left of a gathering gang's timeout, and at least a second.

    The timer started when a placeholder first got a node. `placed_at` has None where the input does not tell when.
    """
    known = [time for time in placed_at if time is not None]
    if known:
        spent = max(0, now - min(known))
        return max(SECOND, timeout - spent)
    if placed_at:
        notes.assume(
            "A gang has its whole timeout left, since the input does not tell when that began", subject, touches=WAITS
        )
    return timeout
