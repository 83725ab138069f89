"""Finds a pod in the scenario by its name, whether it has arrived or not."""

from attrs import frozen

from yksched.cluster.jobs import Job
from yksched.cluster.workload import Workload
from yksched.reading.fields import suggestion
from yksched.scenario.apps import PodGroup

_MOST_DIGITS = 11  # The most digits in a pod's number. No scenario has enough pods to need more.
# To suggest a name in place of a wrong one, at most this number of apps, and of pods in each group, is compared.
_APPS_TO_SUGGEST_FROM = 500
_PODS_TO_SUGGEST_FROM = 20


class UnknownPodError(LookupError):
    """The scenario has no such pod. The message suggests one."""


@frozen
class PodInScenario:
    """Which pod a name means: its app's job, its group, and its `number` in the group, counted from 0."""

    job: Job
    group: PodGroup
    number: int


def find_pod(workload: Workload, name: str) -> PodInScenario:
    """Raises UnknownPodError if the scenario can never have a pod of this name."""
    found = _by_listed_name(workload, name) or _by_generated_name(workload, name)
    if found is None:
        raise UnknownPodError(f"there is no pod called '{name}'{_hint(workload, name)}")
    return found


def _by_listed_name(workload: Workload, name: str) -> PodInScenario | None:
    """An imported pod keeps the name that it had in its cluster."""
    for job in workload.jobs.values():
        for group in job.spec.all_groups:
            if name in group.names:
                return PodInScenario(job, group, group.names.index(name))
    return None


def _by_generated_name(workload: Workload, name: str) -> PodInScenario | None:
    """Any other pod is called app/group-number."""
    app_id, _, rest = name.rpartition("/")
    group_name, _, digits = rest.rpartition("-")
    job = workload.jobs.get(app_id)
    is_number = digits.isdecimal() and len(digits) <= _MOST_DIGITS
    if job is None or not is_number or digits != str(int(digits)):  # A generated number has no leading zero.
        return None
    number = int(digits)
    for group in job.spec.all_groups:
        # A pod that replaces a lost one gets a new number, from `count` upwards.
        is_made_again = group.restart or (group.placeholder and workload.scenario.shim)
        can_exist = number < group.count or is_made_again
        # The first pods of a group have the names in `group.names`, if any, and get no generated name.
        if group.name == group_name and can_exist and number >= len(group.names):
            return PodInScenario(job, group, number)
    return None


def _hint(workload: Workload, name: str) -> str:
    """The end of the message for a wrong name: a name that is like it, or else an example."""
    app_id = name.rpartition("/")[0]
    jobs = [workload.jobs[each] for each in (app_id, name) if each in workload.jobs]
    names = []
    for job in jobs or list(workload.jobs.values())[:_APPS_TO_SUGGEST_FROM]:
        for group in job.spec.all_groups:
            names += group.pod_names(job.id, range(min(group.count, _PODS_TO_SUGGEST_FROM)))
    if not names:
        return ""
    if "/" not in name and (like_an_app := suggestion(name, list(workload.jobs)[:_APPS_TO_SUGGEST_FROM])):
        return like_an_app
    return suggestion(name, names) or f"; pods have names like '{names[0]}'"
