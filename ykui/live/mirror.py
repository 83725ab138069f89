"""A snapshot of a real cluster, loaded into the simulator so that it can be asked why pods wait."""

from collections.abc import Mapping, Set

from attrs import evolve

from yksched.config.model import Config
from yksched.constraints import Taint
from yksched.engine.time_machine import TimeMachine
from yksched.explain.blockers import Blockers
from yksched.explain.findings import Finding, PodAnswer, Reason
from yksched.explain.nodes import find_node_without_details
from yksched.explain.pods import explain_pod
from yksched.rules.releases import Rules
from yksched.scenario.apps import AppGroup, PodGroup
from yksched.scenario.model import Scenario
from yksched.scheduler.state.asks import Ask
from ykui.importers.draft import Draft
from ykui.importers.snapshot import add_snapshot
from ykui.importers.tolerations import tolerations_for, with_tolerations
from ykui.observed.allocation_log import AllocationLog, blamed_taint_keys
from ykui.observed.snapshot import AskState, Snapshot
from ykui.wording.clock import Clock

Tolerated = Mapping[str, Set[Taint]]  # By app, the taints that its pods have ever been seen to run under.


class Mirror:
    """A simulation that runs no cycle, and only answers questions. Raises InputError if the snapshot does not load."""

    def __init__(self, snapshot: Snapshot, config: Config, rules: Rules, tolerated: Tolerated) -> None:
        self.clock = Clock(Clock.real(0, 0).local(snapshot.now), is_exact=False)  # Time 0 is that of the snapshot.
        draft = Draft()
        self._names = add_snapshot(draft, snapshot)
        pending = (ask for app in snapshot.apps for ask in app.pending)
        logs = {self._names[ask.key]: ask.log for ask in pending if ask.key in self._names}
        apps = tuple(_tolerating(app, tolerated.get(app.id, set()), logs) for app in draft.apps.values())
        scenario = Scenario(config, tuple(draft.nodes.values()), apps, file="the cluster's state", rules=rules)
        self._machine = TimeMachine(scenario, checkpoints=False)
        self._machine.run_due_actions()  # This adds the nodes and the pods.
        self._blockers = Blockers(self._machine.simulation.scheduler)
        self._reasons = Blockers(self._machine.simulation.scheduler, check_nodes=find_node_without_details)

    def close(self) -> None:
        """Frees its memory at once. It answers nothing afterwards."""
        self._machine.simulation.close()

    def finding(self, ask: AskState) -> Finding | None:
        """The first check that stops the ask. None if it does not wait in the simulator."""
        simulated = self._waiting(ask)
        return self._blockers.of(simulated) if simulated else None

    def reason(self, ask: AskState) -> Reason | None:
        """That of its finding, without the search for the nearest node."""
        simulated = self._waiting(ask)
        return self._reasons.of(simulated).reason if simulated else None

    def answer(self, ask: AskState) -> PodAnswer:
        """The full explanation of an ask that has a finding. It takes longer."""
        return explain_pod(self._machine, self._names[ask.key])

    def _waiting(self, ask: AskState) -> Ask | None:
        simulated = self._machine.simulation.workload.pods.get(self._names.get(ask.key, ""))
        return None if simulated is None or simulated.node else simulated


def _tolerating(app: AppGroup, taints: Set[Taint], logs: Mapping[str, AllocationLog]) -> AppGroup:
    """One snapshot shows only where an app runs now. This adds the tolerations that were learned over time."""
    pods = tuple(_group_tolerating(group, taints, logs) for group in app.pods)
    if app.gang is None:
        return evolve(app, pods=pods)
    placeholders = tuple(_group_tolerating(group, taints, logs) for group in app.gang.task_groups)
    return evolve(app, pods=pods, gang=evolve(app.gang, task_groups=placeholders))


def _group_tolerating(group: PodGroup, taints: Set[Taint], logs: Mapping[str, AllocationLog]) -> PodGroup:
    """The pods of one app can differ, so a taint that a pod's own log blames is never tolerated."""
    own_logs = [logs[name] for name in group.names if name in logs]
    if not own_logs:
        return group
    blamed = set().union(*map(blamed_taint_keys, own_logs))
    candidates = dict.fromkeys([*group.constraints.tolerations, *tolerations_for(taints)])
    return with_tolerations(group, (each for each in candidates if each.key not in blamed))
