"""A live cluster's state, loaded into the simulator so that it can be asked why pods wait."""

from collections.abc import Mapping, Set

from yksched.config import Config
from yksched.constraints import Taint
from yksched.engine import History
from yksched.explain import Blockers, Finding, PodAnswer, explain_pod
from yksched.rules import Rules
from yksched.scenario import Scenario
from ykui.importers.draft import Draft
from ykui.importers.dump.converting import add_state
from ykui.importers.dump.records import AskState, ClusterState
from ykui.importers.dump.shim_cache import ShimCache
from ykui.importers.items import Item, Source
from ykui.live.tolerations import with_tolerations

_NAME = "the cluster's state"  # Error messages show this in place of a file's name.


class Mirror:
    """A simulation that stands still at the state of one poll. It runs no cycle, and only answers questions.

    `cache` is the shim's part of a dump, with labels, taints and selectors.
    `tolerated` has, by app, the taints that its pods are known to tolerate.
    `history` holds the simulation.
    Raises InputError if the state cannot be loaded into the simulator.
    """

    def __init__(
        self, state: ClusterState, config: Config, rules: Rules, cache: ShimCache, tolerated: Mapping[str, Set[Taint]]
    ) -> None:
        draft = Draft()
        # This fills the draft, and gives each pod's name in the simulator, by the key of its ask.
        # That is the pod's real name, unless two namespaces use that name. `origin` only names the place of an error.
        self._names = add_state(draft, state, cache, origin=Item(None, Source(_NAME, b""), (0,)))
        waiting = self._waiting_by_name(state)
        apps = [with_tolerations(app, tolerated.get(app.id, set()), waiting) for app in draft.apps.values()]
        scenario = Scenario(config, tuple(draft.nodes.values()), tuple(apps), file=_NAME, rules=rules)
        self.history = History(scenario, checkpoints=False)
        self.history.run_due_actions()  # This adds the nodes and the pods.
        self._blockers = Blockers(self.history.simulation.scheduler)  # It finds what stops each ask.

    def _waiting_by_name(self, state: ClusterState) -> dict[str, AskState]:
        """The pending asks, by the names that their pods have in the simulator."""
        waiting = {}
        for app in state.apps:
            for ask in app.pending:
                if ask.key in self._names:
                    waiting[self._names[ask.key]] = ask
        return waiting

    def finding(self, ask: AskState) -> Finding | None:
        """The first check that stops the ask. None if it does not wait in the simulator."""
        simulated = self.history.simulation.workload.pods.get(self._names.get(ask.key, ""))
        if simulated is None or simulated.node:
            return None
        return self._blockers.of(simulated)

    def answer(self, ask: AskState) -> PodAnswer | None:
        """The full explanation of the ask, which takes longer than `finding`.

        None if it does not wait in the simulator.
        """
        if self.finding(ask) is None:
            return None
        return explain_pod(self.history, self._names[ask.key])
