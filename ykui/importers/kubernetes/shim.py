"""A gang's task groups and terms, from the annotations of its first pod (the shim's cache/utils.go)."""

import json
import re
from collections.abc import Mapping
from typing import Any

from attrs import evolve, frozen

from yksched.constraints import Constraints
from yksched.errors import InputError
from yksched.reading.items import Item
from yksched.resources import Resource
from yksched.scenario import values
from yksched.scenario.model import DEFAULT_GANG_TIMEOUT, MAX_PODS, PodGroup
from yksched.units import SECOND
from ykui.importers.draft import Draft, Notes
from ykui.importers.kubernetes import constraints
from ykui.importers.kubernetes.requests import read_quantities
from ykui.importers.kubernetes.template import is_preemptible
from ykui.importers.sources import Source
from ykui.kubernetes.metadata import TASK_GROUP_NAME as TASK_GROUP_NAME  # TEMP
from ykui.kubernetes.metadata import TASK_GROUPS as TASK_GROUPS  # TEMP
from ykui.kubernetes.metadata import UNIQUE_ENDING as UNIQUE_ENDING  # TEMP

# WAS importers.kubernetes.shim
# How YuniKorn's shim and its admission controller read labels, annotations and settings.
#
# They ignore a bad value, and at most write a line to their log. An import ignores it too, and tells the user.
from ykui.kubernetes.metadata import YUNIKORN as YUNIKORN  # TEMP
from ykui.kubernetes.metadata import Metadata as Metadata  # TEMP
from ykui.kubernetes.metadata import app_id as app_id  # TEMP
from ykui.kubernetes.metadata import is_placeholder as is_placeholder  # TEMP
from ykui.kubernetes.metadata import queue as queue  # TEMP
from ykui.kubernetes.metadata import with_uid as with_uid  # TEMP

# WAS importers.kubernetes.shim.go_json
# Reads JSON inside an annotation as strictly as the shim, which is written in Go.
#
# A value that the shim would refuse raises InputError. Each `require_` function returns its item if that is fine.
# An `Item` wraps a JSON value, which is its `data`. It is false if the value is absent or null.


def parse_annotation(text: str) -> Item:
    """The annotation's JSON as an item. An empty annotation gives an absent item."""
    # An item needs a source and a path, so this one has an empty source and the path of a first document.
    # `by_hand=False` turns off the check for typing mistakes in keys. `holding` gives a copy with other data.
    nowhere = Item(None, Source("", b"", by_hand=False), (0,))
    try:
        return nowhere.holding(json.loads(text or "null"))
    except (ValueError, RecursionError):
        raise nowhere.fault("not valid JSON") from None


def with_keys(item: Item, *keys: str) -> Item:
    """The mapping, with each of these keys spelt as given here. Go ignores upper and lower case in a JSON key."""
    proper = {key.lower(): key for key in keys}
    return item.holding({proper.get(key.lower(), key): value.data for key, value in item.entries().items()})


def require_text(item: Item) -> Item:
    if item and not isinstance(item.data, str):
        raise item.fault("must be text in quotes")
    return item


def require_texts(item: Item) -> Item:
    """A mapping whose values are all text."""
    for value in item.entries().values():
        require_text(value)
    return item


def require_whole_number(item: Item) -> Item:
    if type(item.required().data) is not int:
        raise item.fault("must be a whole number without quotes")
    return item


# WAS importers.kubernetes.shim.settings
# The settings beside the queues that change which pods YuniKorn gets, and how it groups them.
#
# YuniKorn's *admission controller* sees each new pod first. It can make YuniKorn the pod's scheduler, and record its
# user.

_FILTERING = "admissionController.filtering."
# The texts that Go, and so the shim, reads as true.
_GO_TRUE = ("1", "t", "T", "true", "TRUE", "True")


@frozen
class ShimSettings:
    """The settings that an import needs. The two fields for namespaces hold compiled regular expressions."""

    has_admission_controller: bool
    process_namespaces: tuple[Any, ...]  # If there are any, only the pods of these namespaces go to YuniKorn.
    bypass_namespaces: tuple[Any, ...]  # The pods of these namespaces are not given to YuniKorn.
    bypass_auth: bool  # The admission controller does not record who created a pod.
    unique_app_ids: bool  # Each pod that names no app id is an app of its own.
    gangs_disabled: bool

    @property
    def records_the_caller(self) -> bool:
        """Whether the user of a new pod is whoever created it, whatever its labels say."""
        return self.has_admission_controller and not self.bypass_auth

    def admits(self, labels: Mapping[str, str], namespace: str, namespace_annotations: Mapping[str, str]) -> bool:
        """Whether the admission controller gives a new pod to YuniKorn, as its function processPod does."""
        if not self.has_admission_controller or labels.get("app") == "yunikorn":
            return False
        wish = namespace_annotations.get(f"{YUNIKORN}namespace.enableYuniKorn")
        if wish is not None:
            return wish == "true"
        if any(pattern.search(namespace) for pattern in self.bypass_namespaces):
            return False
        return not self.process_namespaces or any(pattern.search(namespace) for pattern in self.process_namespaces)


def shim_settings(draft: Draft) -> ShimSettings:
    """The settings. The command line overrides the inputs, and the inputs override the Helm chart's defaults."""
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
    import re2  # Here, because an import without manifests does not need it.

    quiet = re2.Options()
    quiet.log_errors = False
    patterns = [each.strip() for each in settings.get(key, default).split(",")]
    try:
        return tuple(re2.compile(pattern, quiet) for pattern in patterns if pattern)
    except re2.error:
        notes.omit("Settings with a bad regular expression, for which YuniKorn uses the default", key)
        return _patterns({}, key, default, notes)


# WAS importers.kubernetes.shim.namespaces
# The tags that the shim gives an app from the annotations of its namespace (cache/context.go).
#
# Placement rules read these tags, and a dynamic queue takes its limits from them.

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


# WAS importers.kubernetes.shim.identity
# Which app, queue and user a pod belongs to (the shim's common/utils).
#
# The importers read these from a pod's labels and annotations, in the same order as the shim does.

# Spark puts the id of each submission in place of this.
SPARK_APP_ID = "{{APP_ID}}"


@frozen
class User:
    name: str = "nobody"
    groups: tuple[str, ...] = ()


def user(labels: Metadata, annotations: Metadata, notes: Notes, subject: str, *, is_caller_recorded: bool) -> User:
    """The user that the shim gives the pod's app. `subject` is the app that a remark names.

    With `is_caller_recorded`, the admission controller will set the user to whoever applies the manifest.
    An import cannot know who that is, so it gives the default user.
    """
    annotation = annotations.get(f"{YUNIKORN}user.info")
    if annotation:
        return _annotated_user(annotation, notes, subject)
    labelled = labels.get(f"{YUNIKORN}username")
    if labelled and not is_caller_recorded:
        notes.assume("The username label gives the user, as it does up to YuniKorn 1.9", subject)
        return User(labelled)
    if labelled:
        notes.omit("The username label, which has no effect where the admission controller names the user", subject)
    if is_caller_recorded:
        notes.assume("The user is nobody. In a cluster it is whoever applies the manifest", subject)
    return User()


def _annotated_user(annotation: str, notes: Notes, subject: str) -> User:
    try:
        info = with_keys(parse_annotation(annotation), "user", "groups")
        return User(require_text(info["user"]).name(), tuple(require_text(group).name() for group in info["groups"]))
    except InputError as error:
        notes.omit(f"A user.info annotation that YuniKorn cannot read ({error})", subject)
        return User()


# WAS importers.kubernetes.shim.gangs
# A gang's task groups and terms, from the annotations of its first pod (the shim's cache/utils.go).
#
# The *terms* are whether the gang is hard, and its timeout in milliseconds. `subject` is the app that a remark names.
# When the timeout ends before the gang has gathered, a *hard* gang fails, and a soft one goes on as an ordinary app.
# `go_json` reads the JSON in an annotation as strictly as the shim does, and raises InputError for what it would
# refuse.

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
        listed = parse_annotation(annotations.get(TASK_GROUPS, ""))
        return tuple(_read_task_group(each, notes, subject) for each in listed)
    except InputError as error:
        notes.omit(f"A gang whose task-groups YuniKorn cannot read, so the app goes on without one ({error})", subject)
        return ()


def _read_task_group(typed: Item, notes: Notes, subject: str) -> PodGroup:
    """Reads one task group as the user wrote it. Raises InputError if the shim would refuse it."""
    item = with_keys(typed, *_TASK_GROUP_KEYS)
    for key in item.entries():
        if key not in _TASK_GROUP_KEYS:
            notes.omit(f"The key {key} of a task group, which YuniKorn ignores", subject)
    name = require_text(item["name"]).name()
    members = require_whole_number(item["minMember"]).number(lowest=1, highest=MAX_PODS)
    size = item["minResource"].required()
    if size["pods"] or (size["cpu"] and size["vcore"]):
        raise size.fault("may not name pods, or both cpu and vcore")
    for key in ("labels", "annotations", "nodeSelector"):
        require_texts(item[key])
    for toleration in item["tolerations"]:
        require_text(toleration["value"])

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
