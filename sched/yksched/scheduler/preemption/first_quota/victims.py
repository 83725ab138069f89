"""The choice of victims for quota preemption, which quota.py calls in a release with Quirk.QUOTA_OVERSHOOTS.

The victims can add up to more than the amount that must go.
`outweighs(a, b)` is upstream's test that `a` is more than `b`. It is false as soon as `b` has more of any one type
that both name, even if `b` has less of all the others.
"""

from yksched.resources import Resource, add_to, outweighs, take_from, within
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue


def choose_overshooting_victims(leaf: Queue, candidates: list[Ask], amount: Resource) -> list[Ask]:
    """Take candidates in order until they hold the amount. Upstream: QuotaPreemptionContext.preemptVictims in 1.8.

    A pod is spared if it alone is larger than the amount, or if the leaf would be below its guarantee without it.
    """
    got: Resource = {}
    usage_left = dict(leaf.usage)
    victims = []
    for pod in candidates:
        if not within(pod.request, amount):
            continue
        has_enough = not outweighs(amount, got)
        if has_enough:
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
