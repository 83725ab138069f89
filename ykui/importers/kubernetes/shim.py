"""How the shim and the admission controller read settings, namespaces and users.

They ignore a bad value, and at most log it. An import ignores it too, but tells the user.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from yksched.errors import InputError
from yksched.reading import scalars
from yksched.resources import Resource
from ykui.importers.draft import Draft
from ykui.importers.kubernetes.go_json import parse_annotation, require_text, require_texts, with_keys
from ykui.importers.notes import Notes
from ykui.kubernetes.metadata import YUNIKORN, Metadata
from ykui.kubernetes.requests import read_quantities

_FILTERING = "admissionController.filtering."
_NAMESPACE = f"{YUNIKORN}namespace."
_GO_TRUE = ("1", "t", "T", "true", "TRUE", "True")  # strconv.ParseBool


class ShimSettings(NamedTuple):
    """The settings that decide which pods YuniKorn gets, and how it groups them."""

    has_admission_controller: bool
    process_namespaces: tuple[Any, ...]  # Compiled patterns. If there are none, all namespaces are processed.
    bypass_namespaces: tuple[Any, ...]
    bypass_auth: bool
    unique_app_ids: bool
    gangs_disabled: bool

    @property
    def records_the_caller(self) -> bool:
        """Whether the user of a new pod is whoever created it, whatever its labels say."""
        return self.has_admission_controller and not self.bypass_auth

    def admits(self, labels: Mapping[str, str], namespace: str, namespace_annotations: Mapping[str, str]) -> bool:
        """Whether the admission controller gives a new pod to YuniKorn. Upstream: processPod."""
        if not self.has_admission_controller or labels.get("app") == "yunikorn":
            return False
        wish = namespace_annotations.get(f"{_NAMESPACE}enableYuniKorn")
        if wish is not None:
            return wish == "true"
        if any(pattern.search(namespace) for pattern in self.bypass_namespaces):
            return False
        return not self.process_namespaces or any(pattern.search(namespace) for pattern in self.process_namespaces)


def shim_settings(draft: Draft) -> ShimSettings:
    """The command line overrides the inputs, and the inputs override the Helm chart's defaults."""
    settings = draft.install.settings
    has_admission_controller = draft.options.admission_controller
    if has_admission_controller is None:
        has_admission_controller = draft.install.has_admission_controller is not False
    return ShimSettings(
        has_admission_controller=has_admission_controller,
        process_namespaces=_patterns(settings, f"{_FILTERING}processNamespaces", "", draft.notes),
        bypass_namespaces=_patterns(settings, f"{_FILTERING}bypassNamespaces", "^kube-system$", draft.notes),
        bypass_auth=settings.get("admissionController.accessControl.bypassAuth") in _GO_TRUE,
        unique_app_ids=settings.get(f"{_FILTERING}generateUniqueAppId") in _GO_TRUE,
        gangs_disabled=settings.get("service.disableGangScheduling") in _GO_TRUE,
    )


def _patterns(settings: Mapping[str, str], key: str, default: str, notes: Notes) -> tuple[Any, ...]:
    """Regular expressions with commas between them. If one is bad, the default applies, as in YuniKorn."""
    import re2

    quiet = re2.Options()
    quiet.log_errors = False
    patterns = [each.strip() for each in settings.get(key, default).split(",")]
    try:
        return tuple(re2.compile(pattern, quiet) for pattern in patterns if pattern)
    except re2.error:
        notes.skip("Settings with a bad regular expression, for which YuniKorn uses the default", key)
        return _patterns({}, key, default, notes)


def namespace_tags(namespace: str, annotations: Mapping[str, str], notes: Notes) -> dict[str, str]:
    """The tags that an app gets from its namespace's annotations. Upstream: the shim's cache/context.go."""
    tags = {"namespace": namespace}
    parent = annotations.get(f"{YUNIKORN}parentqueue")
    if parent:
        tags["namespace.parentqueue"] = parent
    quota = annotations.get(f"{_NAMESPACE}quota") or _quota_in_the_old_form(annotations)
    guarantee = annotations.get(f"{_NAMESPACE}guaranteed", "")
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
    """The annotations namespace.max.cpu and namespace.max.memory, as the JSON of namespace.quota."""
    amounts = {name: annotations.get(f"{_NAMESPACE}max.{name}") for name in ("cpu", "memory")}
    return json.dumps({name: amount for name, amount in amounts.items() if amount})


def _amounts(annotation: str, key: str, namespace: str, notes: Notes) -> Resource:
    """An annotation with amounts as JSON. `key` is the end of its name."""
    try:
        table = require_texts(parse_annotation(annotation))
        amounts = read_quantities(table)
    except InputError as error:
        notes.skip(f"A namespace.{key} annotation that YuniKorn ignores ({error})", namespace)
        return {}
    if table["vcore"]:
        remark = f"In namespace.{key}, vcore counts thousandths of a core, as in YuniKorn (cpu counts cores)"
        notes.assume(remark, namespace)
    return amounts


def _max_apps(annotations: Mapping[str, str], namespace: str, notes: Notes) -> int:
    """The namespace's limit on apps, or 0 for none."""
    try:
        return scalars.whole_number(0)(annotations.get(f"{_NAMESPACE}maxApps") or "0")
    except ValueError as error:
        notes.skip(f"A namespace.maxApps annotation that YuniKorn ignores ({error})", namespace)
        return 0


class User(NamedTuple):
    name: str = "nobody"
    groups: tuple[str, ...] = ()


def read_user(labels: Metadata, annotations: Metadata, notes: Notes, subject: str, *, is_caller_recorded: bool) -> User:
    """The app's user. With `is_caller_recorded` it is whoever applies the manifest, which an import cannot know."""
    annotation = annotations.get(f"{YUNIKORN}user.info")
    if annotation:
        return _annotated_user(annotation, notes, subject)
    labelled = labels.get(f"{YUNIKORN}username")
    if labelled and not is_caller_recorded:
        notes.assume("The username label gives the user, as it does up to YuniKorn 1.9", subject)
        return User(labelled)
    if labelled:
        notes.skip("The username label, which has no effect where the admission controller names the user", subject)
    if is_caller_recorded:
        notes.assume("The user is nobody. In a cluster it is whoever applies the manifest", subject)
    return User()


def _annotated_user(annotation: str, notes: Notes, subject: str) -> User:
    try:
        info = with_keys(parse_annotation(annotation), "user", "groups")
        return User(require_text(info["user"]).name(), tuple(require_text(group).name() for group in info["groups"]))
    except InputError as error:
        notes.skip(f"A user.info annotation that YuniKorn cannot read ({error})", subject)
        return User()
