"""Gathers all traps of a scenario. `ykui check` shows them as warnings, and `ykui import` shows those of the apps."""

from collections.abc import Iterator

from yksched.cluster import with_kubernetes_defaults
from yksched.errors import Problem
from yksched.scenario import Reconfigure, Scenario
from ykui.check.admission_traps import admission_traps
from ykui.check.config_traps import config_traps
from ykui.check.pool_traps import boot_traps, pool_traps
from ykui.check.size_traps import AllNodes, gang_traps, pod_traps


def scenario_traps(scenario: Scenario) -> Iterator[Problem]:
    """The traps of its configs, the `config` events that YuniKorn would refuse, and the traps of its apps and pools."""
    for config in (scenario.config, scenario.rollout):
        if config is not None:
            yield from config.warnings
            yield from config_traps(config)
    for event in scenario.events:
        if isinstance(event.change, Reconfigure) and event.change.problems:
            cause = f"YuniKorn will refuse this config: {event.change.problems[0]}"
            yield Problem(scenario.file, cause, event.line, "event")
    yield from workload_traps(scenario)


def workload_traps(scenario: Scenario) -> Iterator[Problem]:
    """The traps of the scenario's apps and pools."""
    scenario = with_kubernetes_defaults(scenario)  # With the shim, this adds unwritten facts, such as pod slots.
    nodes = AllNodes(scenario)
    yield from pool_traps(scenario)
    for app in scenario.apps:
        for trap in (*gang_traps(app, nodes), *pod_traps(app, nodes), *boot_traps(app, nodes)):
            yield trap.located(scenario.file, f"app {app.id}")
    yield from admission_traps(scenario)
