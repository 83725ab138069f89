"""What a reader must know before trusting a verdict: what was not tested, left out, or only assumed."""

from collections.abc import Collection, Iterator

from yksched.reading.scalars import suggestion
from yksched.resources import Resource
from yksched.results.conditions import Condition, is_within
from yksched.results.judge import Untested
from yksched.results.model import LockedOut, Need, Quota, Result
from yksched.results.running import Overuse
from yksched.scenario.model import Caveat, Scenario, Topic
from ykui.wording.clock import Clock
from ykui.wording.text import amounts, plural

_UNTESTED = {
    Untested.NO_APPS: "no app is in {queue}",
    Untested.NO_WAITS: "no pod in {queue} had to be scheduled, so there are no waits",
    Untested.ALL_LEFT_OUT: "no wait in {queue} can be known",
    Untested.NONE_START: "no waiting pod in {queue} ever starts, so there are no waits to compare",
    Untested.NO_DEADLINES: "no app in {queue} has a deadline",
    Untested.NO_RUNTIMES: "no runtime in {queue} can be known",
    Untested.END_NOT_KNOWN: "it cannot be known when some apps in {queue} finish",
    Untested.NEVER_ENDS: "the run would never end, and pods in {queue} were still waiting, or preempted or evicted",
    Untested.TRACE_ENDS: "the second trace ends while pods wait that had started in the first",
    Untested.CRASH: "the real scheduler would have crashed",
}
_UNTESTED_FOR_AN_APP = {
    Untested.NO_APPS: "the run has no app called {app}",
    Untested.NO_DEADLINES: "{app} has no deadline",
    Untested.NO_RUNTIMES: "the runtime of {app} cannot be known",
    Untested.END_NOT_KNOWN: "it cannot be known when {app} finishes",
}
_NEEDS = {Need.POD: "each needs", Need.WITH_DRIVER: "with its driver, each needs", Need.GANG: "the hard gang needs"}


def untested_text(untested: Untested, condition: Condition) -> str:
    if condition.app and untested in _UNTESTED_FOR_AN_APP:
        return _UNTESTED_FOR_AN_APP[untested].format(app=condition.app)
    return _UNTESTED[untested].format(queue=condition.queue)


def name_hint(condition: Condition, final: Result) -> str:
    """For a condition that is about no app, what it may have meant."""
    return suggestion(condition.app, final.apps) if condition.app else suggestion(condition.queue, final.queues)


def ran_on_note(clock: Clock, *finals: Result) -> str:
    """Empty, unless one of these final results comes from running on past the horizon."""
    if all(final.ran_on_to_ms is None for final in finals):
        return ""
    horizon = f"{'by' if clock.zero else 'after'} {clock.in_prose(finals[0].horizon_ms)}"
    return f"To learn what becomes of the apps that had not finished {horizon}, the run went on with no new apps."


def left_out_note(final: Result) -> str:
    """Empty if every wait is known."""
    left_out = final.left_out
    if not left_out.pods:
        return ""
    causes = []
    if left_out.cut_off:
        causes.append(f"{left_out.cut_off:,} had not started when the recording ended")
    if left_out.deleted:
        causes.append(f"{left_out.deleted:,} never started before being deleted")
    pods = sum(app.started + app.stuck for app in final.apps.values()) + left_out.deleted
    return (
        f"The waits of {left_out.pods:,} of {plural(pods, 'pod')} cannot be known and are left out: "
        f"{', and '.join(causes)}. Their lower bounds can miss a target, but never meet one."
    )


def locked_out_text(pods: LockedOut) -> str:
    """Such as "3 running pods (replica) could never start again: each needs vcore 2, and the maximum of ... is 1"."""
    noun, again = ("running pod", " again") if pods.are_running else ("pod", "")
    subject = f"{plural(pods.pods, noun)} ({pods.group}) could never start{again}"
    if pods.quota is None:
        return f"{subject}: the scheduler no longer visits the queue, which has changed between leaf and parent"
    need, limit = excess(pods.need, pods.quota)
    return (
        f"{subject}: {_NEEDS[pods.kind_of_need]} {amounts(need)}, and the {quota_name(pods.quota)} is {amounts(limit)}"
    )


def overuse_text(overuse: Overuse) -> str:
    usage, limit = excess(overuse.usage, overuse.quota)
    used, allowed = [amounts(usage, "")], [amounts(limit, "")]
    if overuse.quota.max_apps:
        used.append(plural(overuse.apps, "app"))
        allowed.append(plural(overuse.quota.max_apps, "app"))
    return (
        f"The new {quota_name(overuse.quota)} ({', '.join(filter(None, allowed))}) is below today's usage "
        f"({', '.join(filter(None, used))}), so new work waits until enough has ended."
    )


def quota_name(quota: Quota) -> str:
    return f"limit for {quota.owner} in {quota.queue}" if quota.owner else f"maximum of {quota.queue}"


def excess(resources: Resource, quota: Quota) -> tuple[Resource, Resource]:
    """The amounts that are above the quota, and the quota's own amounts of those types."""
    names = [name for name, limit in quota.resources.items() if resources.get(name, 0) > limit]
    return {name: resources[name] for name in names}, {name: quota.resources[name] for name in names}


def caveat_notes(
    scenario: Scenario, result: Result, topics: Collection[Topic], queues: Collection[str] = ("root",)
) -> Iterator[str]:
    """The caveats of an import that touch an answer which is about these topics, in these queues."""
    for caveat in scenario.caveats:
        if any(topic in topics for topic in caveat.touches) and _touches(caveat, result, queues):
            yield f"From the import: {caveat.text}"


def _touches(caveat: Caveat, result: Result, queues: Collection[str]) -> bool:
    if not caveat.queues and not caveat.apps:
        return True
    of_apps = [result.apps[app].queue or "root" for app in caveat.apps if app in result.apps]
    return any(
        is_within(touched, queue) or is_within(queue, touched)
        for touched in (*caveat.queues, *of_apps)
        for queue in queues
    )
