"""The cost of a remedy: the apps that do worse with it than without it.

`changed` is the trial with the remedy, and `unchanged` is the same run without it.
A trial notes times: `starts` has them for each group of pods, and `preemptions` and `failures` for each app.
Its `known_until` is the simulated time up to which it has run.
"""

from collections import defaultdict
from collections.abc import Iterable

from yksched.explain.remedies.results import Cost, Loss
from yksched.explain.remedies.trials import Trial


def cost_of(changed: Trial, unchanged: Trial, until: int) -> Cost:
    """Compares two trials that began at the same moment, up to `until` or as far as both have run."""
    until = min(until, changed.known_until, unchanged.known_until)
    jobs = changed.simulation.workload.jobs
    delays, not_started = _late_starts(changed, unchanged, until)
    losses = []
    for app in sorted({*delays, *not_started, *changed.preemptions, *changed.failures}):
        job = jobs[app]
        if job.killed and not unchanged.simulation.workload.jobs[app].killed:
            continue  # The remedy is to end this app, so that is not listed as a loss.
        more_preempted = _count(changed.preemptions[app], until) - _count(unchanged.preemptions[app], until)
        loss = Loss(
            app=app,
            queue=_queue_of(app, unchanged),
            fails=_has_failed(app, changed, until) and not _has_failed(app, unchanged, until),
            preempted=max(0, more_preempted),
            not_started=not_started[app],
            delayed=len(delays[app]),
            longest_delay=max(delays[app], default=0),
        )
        if any(_severity(loss)):
            losses.append(loss)
    return Cost(until, tuple(sorted(losses, key=_severity, reverse=True)))


def _late_starts(changed: Trial, unchanged: Trial, until: int) -> tuple[dict[str, list[int]], dict[str, int]]:
    """By app: the delay of each pod that starts later, and the number of pods that no longer start.

    The pods of a group are alike. So the first to start in one run is compared with the first in the other, and so on.
    """
    delays: dict[str, list[int]] = defaultdict(list)
    not_started: dict[str, int] = defaultdict(int)
    for group, times in unchanged.starts.items():
        before = [time for time in times if time <= until]
        after = [time for time in changed.starts[group] if time <= until]
        delays[group.app] += [new - old for old, new in zip(before, after, strict=False) if new > old]
        not_started[group.app] += max(0, len(before) - len(after))
    return delays, not_started


def _count(times: Iterable[int], until: int) -> int:
    return sum(time <= until for time in times)


def _has_failed(app: str, trial: Trial, until: int) -> bool:
    return app in trial.failures and trial.failures[app] <= until


def _queue_of(app: str, trial: Trial) -> str:
    admission = trial.simulation.workload.jobs[app].admission
    if admission is None:
        return ""
    return admission.queue


def _severity(loss: Loss) -> tuple[int, ...]:
    """A key to sort by, with the worst kind of loss first. It is all zeros if the app loses nothing."""
    return (loss.fails, loss.preempted, loss.not_started, loss.longest_delay)
