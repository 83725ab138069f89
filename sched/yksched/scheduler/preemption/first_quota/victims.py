"""Quirk.QUOTA_OVERSHOOTS: the victims of quota preemption can add up to more than the amount that must go."""

from yksched.resources import Resource, add_to, outweighs, take_from, within
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue


def choose_overshooting_victims(leaf: Queue, candidates: list[Ask], amount: Resource) -> list[Ask]:
    """Upstream: QuotaPreemptionContext.preemptVictims of release 1.8."""
    got: Resource = {}
    usage_left = dict(leaf.usage)
    victims = []
    for pod in candidates:
        if not within(pod.request, amount):
            continue
        if not outweighs(amount, got):
            add_to(got, pod.request)
            continue
        usage_without_pod = dict(usage_left)
        take_from(usage_without_pod, pod.request)
        if leaf.guarantee and outweighs(leaf.guarantee, usage_without_pod):
            take_from(got, pod.request)  # Upstream spares the pod and subtracts it, so more of the later pods go.
            continue
        victims.append(pod)
        add_to(got, pod.request)
        usage_left = usage_without_pod
    return victims
