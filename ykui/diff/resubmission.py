"""What a new config would do to pinned apps if they were submitted again.

A reload leaves running apps where they are. So a new ACL or placement rule shows no effect on an imported cluster,
although it may reject the same apps the next time. They are therefore submitted again, to a cluster without nodes.
"""

from attrs import evolve, frozen

from yksched.cluster.defaults import with_kubernetes_defaults
from yksched.config.model import Config, RuleConfig
from yksched.decisions import Op
from yksched.engine.simulation import Simulation
from yksched.results.changes import Harm
from yksched.results.model import LockedOut
from yksched.results.running import locked_out_at_the_start
from yksched.scenario.apps import AppGroup
from yksched.scenario.model import Scenario
from yksched.scheduler.admission import FORCE_TAG
from ykui.diff.settings import with_setting

_TAKE_THE_QUEUE_ASKED_FOR = (RuleConfig("provided", create=True),)

Placements = dict[str, str | None]  # The queue of each app, or None if it is rejected.


@frozen
class Resubmission:
    """A pinned app that would fare differently under the two configs. A queue of None means that it is rejected."""

    app: str
    before: str | None
    after: str | None
    locked_out: tuple[LockedOut, ...] = ()  # Its running pods that could then newly never start.

    @property
    def harm(self) -> Harm | None:
        if self.after is None:
            return Harm.REJECTED
        return Harm.STARVED if self.locked_out else None


class Resubmitter:
    """Submits the pinned apps of a scenario as new apps, under any config."""

    def __init__(self, scenario: Scenario, config: Config) -> None:
        """`config` is the one that the apps now run under."""
        pinned = evolve(scenario, apps=tuple(app for app in scenario.apps if app.pinned), nodes=(), events=())
        # The shim would only delay the submissions. The tags that it adds are kept.
        self._scenario = evolve(with_kubernetes_defaults(pinned), shim=False, rollout=None, until=0)
        self._apps = tuple(map(_as_new, self._scenario.apps))
        self._submitted: dict[str, Placements] = {}  # By the text of the config.
        by_rules = self._submit(config)
        # A dump can lack the tag by which a rule placed an app. New rules cannot be tried for such an app.
        self.not_placed_by_rules = [
            app_id for app in self._apps for app_id in app.ids() if by_rules[app_id] != app.queue.lower()
        ]

    def placements(self, config: Config) -> Placements:
        """An app in `not_placed_by_rules` skips the rules and asks for its own queue, so that ACLs are still tried."""
        queues = dict(self._submit(config))
        if self.not_placed_by_rules:
            as_asked = self._submit(with_setting(config, ("rules",), _TAKE_THE_QUEUE_ASKED_FOR))
            queues.update((app_id, as_asked[app_id]) for app_id in self.not_placed_by_rules)
        return queues

    def differences(self, before: Config, after: Config) -> list[Resubmission]:
        old, new = self.placements(before), self.placements(after)
        locked_out = self._locked_out(after, new)
        already = self._locked_out(before, old) if locked_out else {}
        newly = {app_id: pods for app_id, pods in locked_out.items() if app_id not in already}
        return [
            Resubmission(app_id, old[app_id], new[app_id], newly.get(app_id, ()))
            for app_id in old
            if old[app_id] != new[app_id] or app_id in newly
        ]

    def _locked_out(self, config: Config, placements: Placements) -> dict[str, tuple[LockedOut, ...]]:
        """Unlike a reload, this makes the dynamic queues anew, from the config's child templates."""
        placed = tuple(
            evolve(app, id=app_id, count=None, queue=queue)
            for app in self._scenario.apps
            for app_id in app.ids()
            if (queue := placements[app_id])
        )
        return locked_out_at_the_start(evolve(self._scenario, config=config, apps=placed))

    def _submit(self, config: Config) -> Placements:
        if not self._apps:
            return {}
        if config.text in self._submitted:
            return self._submitted[config.text]
        simulation = Simulation(evolve(self._scenario, config=config, apps=self._apps))
        count = sum(app.size for app in self._apps)
        queues = self._submitted[config.text] = {}
        while len(queues) < count:  # All submissions come before any pod arrives, and no pod is needed.
            for decision in simulation.step():
                if decision.op in (Op.ACCEPT, Op.REJECT):
                    queues[decision.subject] = decision.queue
        return queues


def _as_new(app: AppGroup) -> AppGroup:
    """It loses the tag that forces YuniKorn to accept it, which only an app with a pod on a node has."""
    tags = {key: value for key, value in app.tags.items() if key.lower() != FORCE_TAG}
    return evolve(app, pinned=False, started=False, at=0, every=0, age=0, tags=tags)
