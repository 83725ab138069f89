"""The tags that the shim gives an app from the annotations of its namespace (cache/context.go).

Placement rules read these tags, and a dynamic queue takes its limits from them.
"""

import json
from collections.abc import Mapping

from yksched.errors import InputError
from yksched.resources import Resource
from yksched.scenario import values
from ykui.importers.kubernetes.pods.requests import read_quantities
from ykui.importers.kubernetes.shim import YUNIKORN
from ykui.importers.kubernetes.shim.go_json import parse_annotation, require_texts
from ykui.importers.notes import Notes

_PREFIX = f"{YUNIKORN}namespace."


def namespace_tags(namespace: str, annotations: Mapping[str, str], notes: Notes) -> dict[str, str]:
    tags = {"namespace": namespace}
    parent = annotations.get(f"{YUNIKORN}parentqueue")
    if parent:
        tags["namespace.parentqueue"] = parent
    quota = annotations.get(f"{_PREFIX}quota") or _quota_in_the_old_form(annotations)
    guarantee = annotations.get(f"{_PREFIX}guaranteed", "")
    return tags | limit_tags(
        maximum=_amounts(quota, "quota", namespace, notes),
        guarantee=_amounts(guarantee, "guaranteed", namespace, notes),
        max_apps=_max_apps(annotations, namespace, notes),
    )


def limit_tags(maximum: Resource, guarantee: Resource, max_apps: int) -> dict[str, str]:
    """The tags from which a dynamic queue takes its limits."""
    tags = {}
    if maximum:
        tags["namespace.resourcequota"] = _resource_tag(maximum)
    if guarantee:
        tags["namespace.resourceguaranteed"] = _resource_tag(guarantee)
    if max_apps:
        tags["namespace.resourcemaxapps"] = str(max_apps)
    return tags


def _resource_tag(amounts: Resource) -> str:
    return json.dumps({"resources": {name: {"value": amount} for name, amount in amounts.items()}})


def _quota_in_the_old_form(annotations: Mapping[str, str]) -> str:
    """The quota from the older annotations namespace.max.cpu and namespace.max.memory, as the newer one's JSON."""
    quota = {}
    for name in ("cpu", "memory"):
        amount = annotations.get(f"{_PREFIX}max.{name}")
        if amount:
            quota[name] = amount
    return json.dumps(quota)


def _amounts(annotation: str, key: str, namespace: str, notes: Notes) -> Resource:
    """Reads an annotation that has amounts as JSON. `key` is the end of its name, for remarks.

    A bad annotation gives no amounts, and is listed as left out.
    """
    try:
        table = require_texts(parse_annotation(annotation))
        amounts = read_quantities(table)
    except InputError as error:
        notes.omit(f"A namespace.{key} annotation that YuniKorn ignores ({error})", namespace)
        return {}
    if table["vcore"]:
        remark = f"In namespace.{key}, vcore counts thousandths of a core, as in YuniKorn (cpu counts cores)"
        notes.assume(remark, namespace)
    return amounts


def _max_apps(annotations: Mapping[str, str], namespace: str, notes: Notes) -> int:
    """The namespace's limit on the number of apps. 0 means no limit."""
    try:
        # whole_number(0) makes a parser for numbers from 0 up.
        return values.whole_number(0)(annotations.get(f"{_PREFIX}maxApps") or "0")
    except ValueError as error:
        notes.omit(f"A namespace.maxApps annotation that YuniKorn ignores ({error})", namespace)
        return 0
