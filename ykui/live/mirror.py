"""A live cluster's state, loaded into the simulator so that it can be asked why pods wait."""

from yksched.config.model import Config
from yksched.engine.history import History
from yksched.explain.blockers import Blockers
from yksched.explain.findings import Finding, PodAnswer, Reason
from yksched.explain.pods import explain_pod
from yksched.scenario.model import Scenario
from ykui.importers.draft import Draft
from ykui.importers.dump.converting import add_state
from ykui.importers.dump.records import AskState, ClusterState
from ykui.importers.dump.shim_cache import ShimCache
from ykui.importers.items import Item

BLIND_SPOT = (
    "The REST API does not tell selectors, affinity or taints, so these may rule out nodes that look free here. "
    "A fork reads them from the state dump."
)


class Mirror:
    """Raises InputError if the simulator cannot take the state."""

    def __init__(self, state: ClusterState, config: Config, origin: Item) -> None:
        draft = Draft()
        nothing = Item(None, origin.source, (0,))
        self._names = add_state(draft, state, ShimCache(nothing), nothing)
        scenario = Scenario(config, tuple(draft.nodes.values()), tuple(draft.apps.values()), file=origin.source.name)
        self.history = History(scenario, checkpoints=False)
        self.history.run_due_actions()
        self._blockers = Blockers(self.history.simulation.scheduler)

    def finding(self, ask: AskState) -> Finding | None:
        own = self.history.simulation.workload.pods.get(self._names.get(ask.key, ""))
        return self._blockers.of(own) if own and not own.node else None

    def answer(self, ask: AskState) -> PodAnswer | None:
        return explain_pod(self.history, self._names[ask.key]) if self.finding(ask) else None


def is_uncertain(finding: Finding) -> bool:
    return finding.reason in (Reason.IN_LINE, Reason.NO_NODE, Reason.GANG_WAITING)
