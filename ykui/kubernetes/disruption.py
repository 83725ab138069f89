"""What keeps Karpenter from evicting a pod: its annotation, or a PodDisruptionBudget that allows no disruption."""

import re

from yksched.reading.items import Item
from yksched.scenario.nodes import Budget
from ykui.kubernetes.metadata import Metadata

DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"

_GO_DURATION = re.compile(r"(?=.*[1-9])(?:[0-9.]+(?:ms|s|m|h))+")


def is_evictable(annotations: Metadata) -> bool:
    """Any value other than true or a length of time has no effect. Upstream: IsDoNotDisruptActive."""
    value = annotations.get(DO_NOT_DISRUPT)
    return value is None or not (value == "true" or _GO_DURATION.fullmatch(value))


def _amount(text: str) -> Budget:
    if not re.fullmatch(r"[0-9]{1,10}%?", text):
        raise ValueError(f"'{text}' is neither a number of pods nor a percentage")
    return Budget(int(text.removesuffix("%")), text.endswith("%"))


def allows_an_eviction(budget: Item, pods: int, *, are_replicas: bool) -> bool:
    """Whether this spec of a budget lets one pod go, while all `pods` that it selects are healthy.

    Only a plain minAvailable works for pods that are no replicas of something that scales, such as those of a Job.
    Kubernetes cannot tell how many of them to expect, and allows nothing. Upstream: getExpectedPodCount.
    """
    most_unavailable = budget["maxUnavailable"].read(_amount, None)
    least_available = budget["minAvailable"].read(_amount, None)
    if most_unavailable is not None:
        return are_replicas and most_unavailable.of(pods) > 0
    if least_available is None or (least_available.is_percent and not are_replicas):
        return False
    return least_available.of(pods) < pods
