"""Make room by preempting a few large pods, rather than many young ones. Try it on spark-teams."""

from yksched import VictimView


def victim_key(pod: VictimView) -> tuple[bool, bool, int, int]:
    """Protected pods and drivers still go last. Among the others the largest goes first, and then the youngest."""
    return not pod.preemptible, pod.originator, -pod.request["vcore"], -pod.created
