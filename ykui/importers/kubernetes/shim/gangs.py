"""A gang's task groups and terms, from the annotations of its first pod (the shim's cache/utils.go).

The *terms* are whether the gang is hard, and its timeout in milliseconds. `subject` is the app that a remark names.
When the timeout ends before the gang has gathered, a *hard* gang fails, and a soft one goes on as an ordinary app.
`go_json` reads the JSON in an annotation as strictly as the shim does, and raises InputError for what it would refuse.
"""

import re
from collections.abc import Mapping

from attrs import evolve, frozen

from yksched.constraints import Constraints
from yksched.errors import InputError
from yksched.resources import Resource
from yksched.scenario import DEFAULT_GANG_TIMEOUT, MAX_PODS, PodGroup
from yksched.units import SECOND
from ykui.importers.items import Item
from ykui.importers.kubernetes.pods import constraints
from ykui.importers.kubernetes.pods.priority import is_preemptible
from ykui.importers.kubernetes.pods.requests import read_quantities
from ykui.importers.kubernetes.shim import YUNIKORN, go_json
from ykui.importers.notes import Notes

TASK_GROUPS = f"{YUNIKORN}task-groups"
TASK_GROUP_NAME = f"{YUNIKORN}task-group-name"
_PARAMETERS = f"{YUNIKORN}schedulingPolicyParameters"
_TIMEOUT = "placeholderTimeoutInSeconds"
_STYLE = "gangSchedulingStyle"
_TASK_GROUP_KEYS = (
    *("name", "minMember", "minResource", "labels", "annotations"),
    *("nodeSelector", "tolerations", "affinity", "topologySpreadConstraints"),
)


@frozen
class GangTerms:
    hard: bool = False
    timeout: int = DEFAULT_GANG_TIMEOUT


def task_group(name: str, members: int, size: Resource, nodes: Constraints, *, apart: bool = False) -> PodGroup:
    """The placeholders of one task group. `nodes` says which nodes they can use.

    If they are kept `apart`, a node takes only one of them.
    """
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
    """The placeholders of each task group in the annotation. If one group is bad there are none, as in the shim."""
    try:
        listed = go_json.parse_annotation(annotations.get(TASK_GROUPS, ""))
        return tuple(_read_task_group(each, notes, subject) for each in listed)
    except InputError as error:
        notes.omit(f"A gang whose task-groups YuniKorn cannot read, so the app goes on without one ({error})", subject)
        return ()


def _read_task_group(typed: Item, notes: Notes, subject: str) -> PodGroup:
    """Reads one task group as the user wrote it. Raises InputError if the shim would refuse it."""
    item = go_json.with_keys(typed, *_TASK_GROUP_KEYS)
    for key in item.entries():
        if key not in _TASK_GROUP_KEYS:
            notes.omit(f"The key {key} of a task group, which YuniKorn ignores", subject)
    name = go_json.require_text(item["name"]).name()
    members = go_json.require_whole_number(item["minMember"]).number(lowest=1, highest=MAX_PODS)
    size = item["minResource"].required()
    if size["pods"] or (size["cpu"] and size["vcore"]):
        raise size.fault("may not name pods, or both cpu and vcore")
    for key in ("labels", "annotations", "nodeSelector"):
        go_json.require_texts(item[key])
    for toleration in item["tolerations"]:
        go_json.require_text(toleration["value"])

    apart = constraints.keeps_apart(item["affinity"], item["labels"].texts())
    unmodelled = constraints.unmodelled_affinity(item["affinity"], is_kept_apart=apart)
    for feature in unmodelled + constraints.unmodelled_features(item):
        notes.omit(feature, f"the placeholders of {subject}")
    group = task_group(name, members, read_quantities(size), constraints.read_constraints(item), apart=apart)
    # Only the annotations count here. apps/building.py later applies the PriorityClass of the app's first pod.
    return evolve(group, preemptible=is_preemptible(item["annotations"].texts(), by_its_class=True))


def read_gang_terms(annotations: Mapping[str, str], notes: Notes, subject: str) -> GangTerms:
    """Reads the annotation schedulingPolicyParameters. What YuniKorn would ignore in it is listed as left out."""
    terms = GangTerms()
    for pair in annotations.get(_PARAMETERS, "").split(" "):
        key, _, value = pair.partition("=")
        if key == _STYLE and value in ("Hard", "Soft"):
            terms = evolve(terms, hard=value == "Hard")
        elif key == _TIMEOUT and re.fullmatch(r"\+?[0-9]{1,9}", value) and int(value) > 0:
            terms = evolve(terms, timeout=int(value) * SECOND)
        elif pair:
            understood = f"{_TIMEOUT}=N and {_STYLE}=Hard or Soft"
            notes.omit(f"The parameter {pair}, which YuniKorn ignores (it reads {understood})", subject)
    return terms


def time_left(timeout: int, placed_at: list[int | None], now: int, notes: Notes, subject: str) -> int:
    """What is left of the timeout of a gang in a cluster. Its timer started when a placeholder first got a node.

    `placed_at` has the time at which each placed placeholder got its node, or None where the input does not tell.
    Those times and `now` are on the real cluster's clock. At least one second is always left.
    """
    known = [time for time in placed_at if time is not None]
    if known:
        spent = max(0, now - min(known))
        return max(SECOND, timeout - spent)
    if placed_at:
        notes.assume("A gang has its whole timeout left, since the input does not tell when that began", subject)
    return timeout
