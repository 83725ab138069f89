"""The taints of a recording's nodes, and the taints of the nodes on which its pods ran.

A recording may have no tolerations. `templates.py` then infers them from the nodes on which an app's pods ran.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from yksched.constraints import Taint
from ykui.importers.dump.tolerations import PASSING_TAINTS
from ykui.recording.model import RecordedPod, Recording, Topic


def lasting_taints(details: Mapping[str, Any]) -> tuple[Taint, ...]:
    """A node's taints, without those that only say that it is cordoned, unhealthy or about to leave.

    `details` are the node's labels and taints at one time, as the recording has them.
    """
    return tuple(Taint(**taint) for taint in details["taints"] if not taint["key"].startswith(PASSING_TAINTS))


def taints_run_under(recording: Recording) -> Iterator[tuple[RecordedPod, tuple[Taint, ...]]]:
    """Each pod that started on a tainted node, with that node's taints."""
    for pod in recording.pods:
        if pod.node is None or pod.started_at is None:
            continue
        # The details at the pod's start. If the node's were first recorded later than that, those first ones are used.
        details = recording.timeline(Topic.NODE_DETAILS, pod.node).at_or_first(pod.started_at)
        if details and details["taints"]:
            yield pod, lasting_taints(details)
