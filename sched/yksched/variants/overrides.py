"""Overrides: a path such as `nodes.gpu.count`, with a new value as the user typed it.

They come from the option `--set`. Each path leads to a `Target`, which parses the value and changes a `Draft`.
A *draft* here is an editable copy of the scenario's settings. The new scenario is made from it after all changes.
"""

from collections.abc import Iterable, Mapping
from fractions import Fraction

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.reading.fields import Report, one_of
from yksched.rules import RELEASES
from yksched.scenario.model import Scenario
from yksched.scenario.references import check_references
from yksched.variants.draft import Draft, Target, decimal, unknown
from yksched.variants.load import with_load
from yksched.variants.node_targets import node_target, pool_fault
from yksched.variants.queue_targets import queue_target


def _set_release(draft: Draft, release: str) -> None:
    draft.rules = RELEASES[release]


def _set_load(draft: Draft, load: Fraction) -> None:
    draft.load = load


def _set_node_policy(draft: Draft, policy: str) -> None:
    draft.config.set_node_policy(policy)


_SIMPLE_TARGETS = {
    "nodesortpolicy": Target(one_of("fair", "binpacking"), _set_node_policy),
    "yunikorn": Target(one_of(*RELEASES), _set_release),
    "load": Target(decimal, _set_load),
}


def check_override(scenario: Scenario, path: str, values: Iterable[str]) -> None:
    """Raise InputError if the path names no setting, or if a value cannot be parsed. No config is validated."""
    try:
        target = _target(path, scenario)
        for value in values:
            target.parse(value)
    except ValueError as error:
        raise InputError(Problem(f"--set {path}", str(error))) from None


def with_overrides(scenario: Scenario, overrides: Mapping[str, str]) -> Scenario:
    """The changed scenario. Raises InputError if an override is wrong, or if YuniKorn would refuse the config."""
    draft = Draft(scenario)
    for path, value in overrides.items():
        check_override(scenario, path, [value])
        target = _target(path, scenario)
        target.apply(draft, target.parse(value))

    if draft.rules != scenario.rules:
        scenario = scenario.with_rules(draft.rules)
    if draft.config_is_edited:
        scenario = scenario.with_config(draft.config.finish())
    if draft.load != 1:  # The load is a factor for the number of apps.
        scenario = with_load(scenario, draft.load)
    if tuple(draft.nodes) != scenario.nodes:
        scenario = evolve(scenario, nodes=tuple(draft.nodes))
        _check_nodes(scenario)
    return scenario


def _target(path: str, scenario: Scenario) -> Target:
    first, _, rest = path.partition(".")
    if first == "nodes":
        return node_target(rest, scenario)
    if first == "queues":
        return queue_target(rest, scenario)
    if path in _SIMPLE_TARGETS:
        return _SIMPLE_TARGETS[path]
    if path in ("release", "version"):
        raise ValueError("there is no such setting; did you mean 'yunikorn'?")
    raise unknown("setting", first, ["nodes", "queues", *_SIMPLE_TARGETS])


def _check_nodes(scenario: Scenario) -> None:
    """With fewer nodes, a pod or an event may name one that is no longer there."""
    report = Report(scenario.file)
    for group in scenario.nodes:
        fault = pool_fault(group)
        if fault:
            report.problems.append(Problem(scenario.file, fault, group.line))
    check_references(scenario, report)
    report.raise_any()
