"""How long real pods wait: for their gang to gather, and then for a node."""

from collections.abc import Iterator

from yksched.cluster.workload import Workload
from yksched.scheduler.state.asks import Ask


def wait_until(workload: Workload, ask: Ask, time: int) -> int | None:
    """None for a placeholder, and for a pod that arrived running."""
    if ask.order is None or ask.template.placeholder:
        return None
    job = workload.jobs[ask.app.id]
    if job.spec.gang and job.gathered_at is not None:
        group = job.groups[ask.template.group]
        if group.spec.after is None and ask.arrived == group.arrives_at:
            return time - ask.arrived + job.gathered_at - job.submit_at
    return time - ask.arrived


def unfinished_waits(workload: Workload, time: int) -> Iterator[tuple[str, list[int]]]:
    """By app, the wait so far of each real pod that has not started, held back by its gang or not."""
    for job in workload.jobs.values():
        asks = (workload.pods[name] for name in job.pods)
        waits = [wait for ask in asks if not ask.started and (wait := wait_until(workload, ask, time)) is not None]
        if job.admission and job.gathered_at is None and not job.stopped:
            waits += [time - job.submit_at] * sum(group.count for group in job.spec.pods if group.after is None)
        if waits:
            yield job.id, waits
