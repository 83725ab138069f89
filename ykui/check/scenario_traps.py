"""What a scenario allows, but will not go as its author meant."""

from collections.abc import Iterator
from functools import cache

from attrs import evolve

from yksched.constraints import NODE_NAME, Constraints, Toleration
from yksched.engine.simulation import Simulation
from yksched.errors import Problem
from yksched.explain.pods import rejection_of
from yksched.resources import Resource, fits, left, times, total
from yksched.scenario.model import AppGroup, NodeGroup, PodGroup, Reconfigure, ResizeNode, Scenario
from yksched.scheduler.admission import ImpossibleQueueError, submit
from ykui.check.config_traps import config_traps
from ykui.text import amounts, those_that_hold
from ykui.why.wording.admission import rejection


def scenario_traps(scenario: Scenario) -> Iterator[Problem]:
    yield from config_traps(scenario.config) if scenario.config.file else ()
    for event in scenario.events:
        if isinstance(event.change, Reconfigure) and event.change.problems:
            cause = f"YuniKorn will refuse this config: {event.change.problems[0]}"
            yield Problem(scenario.file, cause, event.line, "event")
    yield from workload_traps(scenario)


def workload_traps(scenario: Scenario) -> Iterator[Problem]:
    cluster = _Cluster(scenario)
    for app in scenario.apps:
        for line, cause in (*_gang_traps(app, cluster), *_homeless(app, cluster)):
            yield Problem(scenario.file, cause, line, f"app {app.id}")
    yield from _rejected(scenario)


class _Cluster:
    """Every node that the scenario ever has, at each size that it has."""

    def __init__(self, scenario: Scenario) -> None:
        self.groups = scenario.all_nodes
        self.by_name = {name: group for group in self.groups for name in group.names()}
        for event in scenario.events:
            if isinstance(change := event.change, ResizeNode):
                resized = NodeGroup(change.name, change.capacity)
                old = self.by_name[change.name]
                self.groups.append(evolve(resized, occupied=old.occupied, labels=old.labels, taints=old.taints))
        self.room = total(times(_room(group), group.size) for group in self.groups)
        self._eligible = cache(self._count_eligible)

    def eligible(self, pods: PodGroup) -> list[tuple[NodeGroup, int]]:
        """The nodes that its selector, affinity and tolerations allow, as groups with a count."""
        return self._eligible(pods.constraints, pods.required_node)

    def _count_eligible(self, constraints: Constraints, required: str | None) -> list[tuple[NodeGroup, int]]:
        by_name = any(each.key == NODE_NAME for term in constraints.affinity for each in term)
        found = []
        for group in [self.by_name[required]] if required else self.groups:
            if constraints.untolerated(group.taints):
                continue
            if by_name or required:
                names = [required] if required else group.names()
                count = sum(constraints.selects(name, group.labels) for name in names)
            else:
                count = group.size * constraints.selects(group.name, group.labels)
            found += [(group, count)] if count else []
        return found


def _room(group: NodeGroup) -> Resource:
    return left(group.capacity, group.occupied)


def _homeless(app: AppGroup, cluster: _Cluster) -> Iterator[tuple[int, str]]:
    for pods in app.all_groups:
        if pods.count <= pods.running_on.pods:
            continue
        eligible = cluster.eligible(pods)
        if not cluster.groups:
            yield pods.line, f"{pods.name} fits no node: there are none"
        elif not eligible:
            yield pods.line, f"{pods.name} fits no node: {_wants(pods, cluster)}"
        elif not any(fits(pods.resources, _room(group)) for group, _ in eligible):
            most = {name: max(_room(group).get(name, 0) for group, _ in eligible) for name in pods.resources}
            asks = f"it asks for {amounts(pods.resources)}, and the nodes it may use have at most {amounts(most)}"
            yield pods.line, f"{pods.name} fits no node: {asks}"


def _wants(pods: PodGroup, cluster: _Cluster) -> str:
    own = pods.constraints
    if tainted := cluster.eligible(evolve(pods, constraints=evolve(own, tolerations=(Toleration(),)))):
        taint = own.untolerated(tainted[0][0].taints)
        return f"each that it selects has a taint that it does not tolerate, such as {taint}"
    labels = ", ".join(f"{key}={value}" for key, value in own.selector)
    return "none " + " and ".join(
        those_that_hold({f"has the labels {labels}": labels, "meets its affinity": own.affinity})
    )


def _gang_traps(app: AppGroup, cluster: _Cluster) -> Iterator[tuple[int, str]]:
    if app.gang is None:
        return
    sizes = {group.task_group: group.resources for group in app.gang.task_groups}
    for pods in app.pods:
        if pods.task_group and not fits(pods.resources, sizes[pods.task_group]):
            held, asked = amounts(sizes[pods.task_group]), amounts(pods.resources)
            sized = f"({held}) are smaller than the {pods.name} pods ({asked})"
            yield pods.line, f"the placeholders {sized}, so YuniKorn throws them away and the gang holds nothing"
    if not fits(app.gang.total, cluster.room):
        room = amounts({name: cluster.room.get(name, 0) for name in app.gang.total})
        yield app.line, f"its gang cannot fit: it needs {amounts(app.gang.total)}, and all nodes together have {room}"
        return
    for pods in app.gang.task_groups:
        places = sum(count * _places(pods.resources, _room(group)) for group, count in cluster.eligible(pods))
        if 0 < places < pods.count:
            yield pods.line, f"its gang cannot fit: the nodes hold {places:,} of {pods.count:,} {pods.name} members"


def _places(request: Resource, room: Resource) -> int:
    return max(0, min(room.get(name, 0) // amount for name, amount in request.items() if amount))


def _rejected(scenario: Scenario) -> Iterator[Problem]:
    """Only apps that are submitted under the first config."""
    reload = min((each.at for each in scenario.events if isinstance(each.change, Reconfigure)), default=None)
    apps = tuple(evolve(app, count=None) for app in scenario.apps if app.size and (reload is None or app.at < reload))
    simulation = Simulation(evolve(scenario, nodes=(), events=(), apps=apps))
    for job in sorted(simulation.workload.jobs.values(), key=lambda job: job.submit_at):
        try:
            job.admission = submit(simulation.scheduler, job.submission(first=True))
        except ImpossibleQueueError as error:
            yield Problem(scenario.file, str(error), job.spec.line, f"app {job.id}")
            continue
        if job.admission.refusal:
            cause = f"it will be rejected. {rejection(rejection_of(job))}"
            yield Problem(scenario.file, cause, job.spec.line, f"app {job.id}")
