"""The taints of a recording's nodes, and those that its pods have shown that they tolerate.

A recording may have no tolerations. They are then inferred from the nodes on which an app's pods ran.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from yksched.constraints import Taint
from ykui.importers.dump.tolerations import PASSING_TAINTS
from ykui.recording.model import RecordedPod, Recording, Topic


def lasting_taints(details: Mapping[str, Any]) -> tuple[Taint, ...]:
    """The taints in a node's details, without those that only say that it is cordoned, unwell or about to leave."""
    return tuple(Taint(**taint) for taint in details["taints"] if not taint["key"].startswith(PASSING_TAINTS))


def taints_run_under(recording: Recording) -> Iterator[tuple[RecordedPod, tuple[Taint, ...]]]:
    """Each pod that started on a tainted node, with that node's taints."""
    for pod in recording.pods:
        if pod.node is None or pod.started_at is None:
            continue
        details = recording.timeline(Topic.NODE_DETAILS, pod.node).at_or_first(pod.started_at)
        if details and details["taints"]:
            yield pod, lasting_taints(details)
