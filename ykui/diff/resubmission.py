"""What a new config would do to pinned apps if they were submitted again.

A reload leaves running apps where they are. So a new ACL or placement rule shows no effect on an imported cluster,
although it may reject the same apps the next time that they are submitted.
`ykui diff` therefore submits them again, in a simulation without nodes, and reports where each would go.
"""

from attrs import evolve, frozen

from yksched.cluster import with_kubernetes_defaults
from yksched.config import Config, RuleConfig
from yksched.decisions import Op
from yksched.engine import Simulation
from yksched.scenario import AppGroup, Scenario
from yksched.scheduler import FORCE_TAG
from ykui.diff.settings import with_setting

# Placement rules that put each app into the queue that it names, and create that queue if it is missing.
_TAKE_THE_QUEUE_ASKED_FOR = (RuleConfig("provided", create=True),)

Placements = dict[str, str | None]  # The queue of each app, or None if it is rejected.


@frozen
class Resubmission:
    """A pinned app that the two configs would place differently. A queue of None means that it is rejected."""

    app: str
    before: str | None
    after: str | None


class Resubmitter:
    """Submits the pinned apps of a scenario as new apps, under any config."""

    def __init__(self, scenario: Scenario, config: Config) -> None:
        """`config` is the one that the apps now run under."""
        # The shim is left out, because it would only delay the submissions. The tags that it adds are kept.
        self._scenario = scenario = evolve(with_kubernetes_defaults(scenario), shim=False)
        self._apps = tuple(_as_new(app) for app in scenario.apps if app.pinned)
        by_rules = self._submit(config)
        # The ids of the apps that the present rules do not put into the queue that they are in.
        # A dump can lack the tag by which a rule placed an app. New rules cannot be tried for such an app.
        self.not_placed_by_rules: list[str] = []
        for app in self._apps:
            self.not_placed_by_rules += [app_id for app_id in app.ids() if by_rules[app_id] != app.queue.lower()]

    def placements(self, config: Config) -> Placements:
        """The queue that each pinned app would get under this config.

        An app in `not_placed_by_rules` skips the config's rules, and asks for its own queue. So ACLs are still tried.
        """
        queues = self._submit(config)
        if self.not_placed_by_rules:
            # `("rules",)` names the field of the partition that is replaced.
            as_asked = self._submit(with_setting(config, ("rules",), _TAKE_THE_QUEUE_ASKED_FOR))
            for app_id in self.not_placed_by_rules:
                queues[app_id] = as_asked[app_id]
        return queues

    def differences(self, before: Config, after: Config) -> list[Resubmission]:
        old, new = self.placements(before), self.placements(after)
        return [Resubmission(app, old[app], new[app]) for app in old if old[app] != new[app]]

    def _submit(self, config: Config) -> Placements:
        """Submit the apps to a cluster without nodes, and note which queue accepts each."""
        scenario = evolve(self._scenario, config=config, rollout=None, apps=self._apps, nodes=(), events=(), until=0)
        simulation = Simulation(scenario)
        count = sum(app.size for app in self._apps)
        queues: Placements = {}
        while len(queues) < count:  # All submissions come before any pod arrives, and no pod is needed.
            for decision in simulation.step():
                if decision.op in (Op.ACCEPT, Op.REJECT):
                    queues[decision.subject] = decision.queue
        return queues


def _as_new(app: AppGroup) -> AppGroup:
    """A pinned app, as if it were submitted at time 0. It loses the tag that forces YuniKorn to accept it.

    In a real cluster, only an app with a pod that is already on a node has that tag. A new app does not.
    """
    tags = {key: value for key, value in app.tags.items() if key.lower() != FORCE_TAG}
    return evolve(app, pinned=False, started=False, at=0, every=0, age=0, tags=tags)
