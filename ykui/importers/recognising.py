"""Quick checks of a source, which tell whether an importer may want it. Only then is that importer's code loaded.

`registry.py` says which check belongs to which importer.
`readable_items` gives a source's YAML or JSON documents, or none if it cannot be parsed.
`whole_items` also accepts JSON that is cut off, and gives the documents that are complete.
"""

import re

from yksched.reading.items import Item
from ykui.importers.kubernetes.kinds import ALL_KINDS, POOL_KINDS
from ykui.importers.kubernetes.manifest import Typed, has_kind, objects_in
from ykui.importers.sources import Source
from ykui.importers.spark_logs.files import EVENT_NAME

# The command spark-submit, or a line that starts with "spark.". The byte \xbf ends a byte order mark.
_SPARK_WORDS = re.compile(rb"spark-submit|(?:^|[\r\n\xbf])\s{0,99}spark\.")


def is_dump(source: Source) -> bool:
    """Whether the source is one document that has the keys of a state dump."""
    items = source.readable_items()
    if len(items) != 1 or not isinstance(items[0].data, dict) or "kind" in items[0].data:
        return False
    keys = items[0].data
    has_state = any(key in keys for key in ("applications", "nodes", "queues"))
    return "timestamp" in keys or ("partitions" in keys and has_state)


def is_event_log(source: Source) -> bool:
    """Whether the source is one of Spark's event logs. One from standard input is recognised by its first event."""
    return source.event_log is not None or EVENT_NAME.match(source.data) is not None


def is_watch(source: Source) -> bool:
    """Whether the source is the output of kubectl get --watch.

    With --output-watch-events it has events. Without that option, it is recognised by an object that is listed twice.
    """
    uids = set()
    for document in source.whole_items():
        if is_watch_event(document):
            return True
        if not isinstance(document.data, dict) or not isinstance(document.data.get("metadata"), dict):
            return False
        uid = document.exactly("metadata").exactly("uid").text()
        if uid and uid in uids:
            return True
        uids.add(uid)
    return False


def is_watch_event(document: Item) -> bool:
    return isinstance(document.data, dict) and document.data.keys() == {"type", "object"}


def may_hold_an_install(source: Source) -> bool:
    """Whether the source may hold a queue config or a part of an install.

    Any source may, except the output of kubectl --watch, and Kubernetes objects that all fail the check below.
    """
    if is_watch(source):
        return False
    documents = source.readable_items()
    if not documents or not all(is_object(document) for document in documents):
        return True
    return any(may_be_part_of_an_install(each) for document in documents for each in objects_in(document))


def may_be_part_of_an_install(each: Typed) -> bool:
    """Whether `kubernetes/kinds.py` does not list the object's kind, or its name starts with yunikorn-.

    A `Typed` is a Kubernetes object (`item`) with its API group and its kind.
    """
    return (each.group, each.kind) not in ALL_KINDS or each.item["metadata"]["name"].text().startswith("yunikorn-")


def has_pools(source: Source) -> bool:
    """Whether the source has a NodePool of Karpenter or a ClusterConfig of eksctl."""
    for document in source.readable_items():
        if is_object(document) and any((each.group, each.kind) in POOL_KINDS for each in objects_in(document)):
            return True
    return False


def is_object(document: Item) -> bool:
    """Whether it is a Kubernetes object with both `kind` and `apiVersion`, or a list of objects with a `kind`."""
    if not has_kind(document):
        return False
    return isinstance(document.data, list) or bool(document["apiVersion"])


def may_have_workloads(source: Source) -> bool:
    if may_be_for_spark_submit(source) or is_watch(source):
        return True
    return any(has_kind(item) for item in source.readable_items())


def may_be_for_spark_submit(source: Source) -> bool:
    """Whether it may be a script with spark-submit commands, or a file of Spark's properties."""
    return not source.is_json and not source.in_folder and _SPARK_WORDS.search(source.data) is not None
