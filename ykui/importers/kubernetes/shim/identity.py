"""Which app, queue and user a pod belongs to (the shim's common/utils).

The importers read these from a pod's labels and annotations, in the same order as the shim does.
"""

from collections.abc import Mapping

from attrs import frozen

from yksched.errors import InputError
from ykui.importers.kubernetes.shim import YUNIKORN
from ykui.importers.kubernetes.shim.go_json import parse_annotation, require_text, with_keys
from ykui.importers.notes import Notes

Metadata = Mapping[str, str]  # A pod's labels, or its annotations.

# The shim puts the pod's uid in place of this ending, so that each pod is an app of its own.
UNIQUE_ENDING = "-uniqueautogen"
# Spark puts the id of each submission in place of this.
SPARK_APP_ID = "{{APP_ID}}"

_LONGEST_ID = 63
_LONGEST_NAMESPACE_IN_UNIQUE_ID = 26


@frozen
class User:
    name: str = "nobody"
    groups: tuple[str, ...] = ()


def app_id(labels: Metadata, annotations: Metadata, namespace: str, *, generate_unique: bool = False) -> str:
    """The pod's app id. It may still have the UNIQUE_ENDING.

    Pods that name no id share one for their namespace, unless generateUniqueAppId (`generate_unique`) is on.
    """
    key = f"{YUNIKORN}app-id"
    given = labels.get(key) or annotations.get(key) or labels.get("applicationId") or labels.get("spark-app-selector")
    if given:
        return given
    if generate_unique:
        return namespace[:_LONGEST_NAMESPACE_IN_UNIQUE_ID] + UNIQUE_ENDING
    return f"yunikorn-{namespace}-autogen"[:_LONGEST_ID]


def with_uid(app_id: str, uid: str) -> str:
    """The id with the pod's uid in place of the UNIQUE_ENDING, if it has that."""
    if app_id.endswith(UNIQUE_ENDING):
        return f"{app_id.removesuffix(UNIQUE_ENDING)}-{uid}"
    return app_id


def queue(labels: Metadata, annotations: Metadata) -> str:
    """The queue that the pod asks for."""
    key = f"{YUNIKORN}queue"
    return labels.get(key) or annotations.get(key) or labels.get("queue", "")


def is_placeholder(labels: Metadata, annotations: Metadata) -> bool:
    marks = (
        annotations.get(f"internal.{YUNIKORN}placeholder"),
        annotations.get(f"{YUNIKORN}placeholder"),
        labels.get("placeholder"),
    )
    return "true" in marks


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
