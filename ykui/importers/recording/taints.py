"""The taints that the pods of a recording have shown that they tolerate."""

from collections.abc import Iterator

from yksched.constraints import Taint
from ykui.recording.model import RecordedPod, Recording, Topic

# Kubernetes puts such taints on a node that is cordoned or unwell. Pods that already run there stay, tolerant or not.
_PASSING = "node.kubernetes.io/"


def taints_run_under(recording: Recording) -> Iterator[tuple[RecordedPod, list[Taint]]]:
    """Each pod that started on a tainted node, with that node's taints."""
    for pod in recording.pods:
        if pod.node is None or pod.started_at is None:
            continue
        details = recording.timeline(Topic.NODE_DETAILS, pod.node).at_or_first(pod.started_at)
        if details and details["taints"]:
            yield pod, [Taint(**taint) for taint in details["taints"] if not taint["key"].startswith(_PASSING)]
