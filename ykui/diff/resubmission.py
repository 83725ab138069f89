"""What a new config would do to pinned apps if they were submitted again.

A reload leaves running apps where they are. So a new ACL or placement rule shows no effect on an imported cluster,
although it may turn away the very same apps tomorrow.
"""

from attrs import evolve, frozen

from yksched.config.model import Config
from yksched.decisions import Op
from yksched.engine.simulation import Simulation
from yksched.scenario.model import AppGroup, Scenario

# The shim gives this tag only to an app whose pod is already on a node. It lets the app in whatever the rules say.
_FORCE_TAG = "application.create.force"


@frozen
class Resubmission:
    """A pinned app that the two configs would place differently. A queue of None means that it is rejected."""

    app: str
    before: str | None
    after: str | None


def resubmissions(scenario: Scenario, before: Config, after: Config) -> list[Resubmission]:
    old, new = placements(scenario, before), placements(scenario, after)
    return [Resubmission(app, old[app], new[app]) for app in old if old[app] != new[app]]


def placements(scenario: Scenario, config: Config) -> dict[str, str | None]:
    """The queue that each pinned app would get under this config, as a new app."""
    apps = tuple(_as_new(app) for app in scenario.apps if app.pinned)
    simulation = Simulation(evolve(scenario, config=config, rollout=None, apps=apps, nodes=(), events=(), until=0))
    count = sum(app.size for app in apps)
    queues: dict[str, str | None] = {}
    while len(queues) < count:  # All submissions come before any pod arrives, and no pod is needed.
        for decision in simulation.step():
            if decision.op in (Op.ACCEPT, Op.REJECT):
                queues[decision.subject] = decision.queue
    return queues


def _as_new(app: AppGroup) -> AppGroup:
    tags = {key: value for key, value in app.tags.items() if key.lower() != _FORCE_TAG}
    return evolve(app, pinned=False, started=False, at=0, every=0, age=0, tags=tags)
