"""How YuniKorn's shim reads labels and annotations. As there, a bad value is passed over; here that is said."""

import json
import re
from collections.abc import Mapping
from typing import Any

from yksched.errors import InputError
from yksched.resources import Resource
from yksched.scenario import values
from yksched.scenario.model import DEFAULT_GANG_TIMEOUT, MAX_PODS, PodGroup
from yksched.units import SECOND
from ykui.importers.draft import Notes
from ykui.importers.items import Item, Source
from ykui.importers.kubernetes.model import YUNIKORN
from ykui.importers.kubernetes.specs import constraints_of, quantities

Metadata = Mapping[str, str]
_GROUP_KEYS = {
    key.lower(): key for key in ("name", "minMember", "minResource", "nodeSelector", "tolerations", "affinity")
}
_TIMEOUT, _STYLE = "placeholderTimeoutInSeconds", "gangSchedulingStyle"


def app_id(labels: Metadata, annotations: Metadata, namespace: str) -> str:
    key = f"{YUNIKORN}app-id"
    given = labels.get(key) or annotations.get(key) or labels.get("applicationId") or labels.get("spark-app-selector")
    return given or f"yunikorn-{namespace}-autogen"[:63]


def queue(labels: Metadata, annotations: Metadata) -> str:
    return labels.get(f"{YUNIKORN}queue") or annotations.get(f"{YUNIKORN}queue") or labels.get("queue", "")


def is_placeholder(labels: Metadata, annotations: Metadata) -> bool:
    marks = (
        annotations.get(f"internal.{YUNIKORN}placeholder"),
        annotations.get(f"{YUNIKORN}placeholder"),
        labels.get("placeholder"),
    )
    return "true" in marks


def _embedded(text: str) -> Item:
    """JSON inside an annotation. Raises InputError."""
    source = Source("", b"", by_hand=False)
    try:
        return Item(json.loads(text), source, (0,))
    except (ValueError, RecursionError):
        raise Item(None, source, ()).fault("not valid JSON") from None


def user(labels: Metadata, annotations: Metadata, notes: Notes, app: str) -> tuple[str, tuple[str, ...]]:
    try:
        info = _embedded(annotations.get(f"{YUNIKORN}user.info", "null"))
        if info:
            return info["user"].name(), tuple(group.name() for group in info["groups"])
    except InputError as error:
        notes.omit(f"A user.info annotation that YuniKorn cannot read ({error})", app)
    if name := labels.get(f"{YUNIKORN}username"):
        notes.assume("The username label gives the user, as it does up to YuniKorn 1.9", app)
        return name, ()
    notes.assume("The user is nobody; in a cluster it is whoever applies the manifest", app)
    return "nobody", ()


def task_groups(annotations: Metadata, notes: Notes, app: str) -> tuple[PodGroup, ...]:
    try:
        return tuple(map(_task_group, _embedded(annotations.get(f"{YUNIKORN}task-groups", "null"))))
    except InputError as error:
        notes.omit(f"A gang whose task-groups YuniKorn cannot read, so that the app goes on without one ({error})", app)
        return ()


def _task_group(written: Item) -> PodGroup:
    item = Item(
        {_GROUP_KEYS.get(key.lower(), key): each.data for key, each in written.entries().items()},
        written.source,
        written.path,
    )
    name, size = item["name"].name(), item["minResource"].required()
    if "pods" in size.entries() or {"cpu", "vcore"} <= size.entries().keys():
        raise size.fault("may not name pods, or both cpu and vcore")
    members = item["minMember"].required().number(lowest=1, highest=MAX_PODS)
    return PodGroup(
        f"tg-{name}",
        quantities(size) | {"pods": 1},
        members,
        constraints=constraints_of(item),
        task_group=name,
        placeholder=True,
    )


def gang_terms(annotations: Metadata, notes: Notes, app: str) -> tuple[bool, int]:
    """Whether it is hard, and its timeout."""
    hard, timeout = False, DEFAULT_GANG_TIMEOUT
    for pair in filter(None, annotations.get(f"{YUNIKORN}schedulingPolicyParameters", "").split(" ")):
        key, _, value = pair.partition("=")
        if key == _STYLE and value in ("Hard", "Soft"):
            hard = value == "Hard"
        elif key == _TIMEOUT and re.fullmatch(r"[0-9]{1,9}", value) and int(value):
            timeout = int(value) * SECOND
        else:
            notes.omit(
                f"The parameter {pair}, which YuniKorn ignores; it reads {_TIMEOUT}=N and {_STYLE}=Hard or Soft", app
            )
    return hard, timeout


def resource_tag(amounts: Resource) -> str:
    return json.dumps({"resources": {name: {"value": amount} for name, amount in amounts.items()}})


def namespace_tags(namespace: str, annotations: Metadata, notes: Notes) -> dict[str, str]:
    tags = {"namespace": namespace, "namespace.parentqueue": annotations.get(f"{YUNIKORN}parentqueue", "")}
    prefix = f"{YUNIKORN}namespace."
    old: dict[str, Any] = {
        name: annotations[key] for name in ("cpu", "memory") if (key := f"{prefix}max.{name}") in annotations
    }
    for key, fallback in (("quota", json.dumps(old)), ("guaranteed", "{}")):
        try:
            table = _embedded(annotations.get(prefix + key, fallback))
            if not all(isinstance(each.data, str) for each in table.entries().values()):
                raise table.fault("its values must be strings")
            tags[f"namespace.resource{key}"] = resource_tag(amounts) if (amounts := quantities(table)) else ""
        except InputError as error:
            notes.omit(f"A namespace.{key} annotation that YuniKorn ignores ({error})", namespace)
    try:
        tags["namespace.resourcemaxapps"] = str(values.whole_number(0)(annotations.get(f"{prefix}maxApps", "0")) or "")
    except ValueError as error:
        notes.omit(f"A namespace.maxApps annotation that YuniKorn ignores ({error})", namespace)
    return {key: value for key, value in tags.items() if value}
