"""Makes a valid scenario of a draft, with the remarks that go with it.

This is the last part of an import. For a history, `history/finishing.py` does this, with some of these functions.
"""

import textwrap
from functools import cached_property

from attrs import frozen

from yksched.config import DEFAULT_CONFIG, Config, ConfigSource, build_config, runnable
from yksched.errors import InputError, Problem
from yksched.rules import Rules
from yksched.scenario import NodeGroup, Scenario, scenario_to_yaml, validated
from yksched.units import duration_text
from ykui.check.scenario_traps import workload_traps
from ykui.importers.draft import Draft
from ykui.importers.folding import fold_nodes, selected_labels, with_only_labels
from ykui.importers.install.release import choose_release
from ykui.importers.kubernetes.pods.constraints import HOSTNAME
from ykui.importers.nodes.flag import DEFAULT_LABELS
from ykui.importers.nodes.instance_types import TYPE_LABEL
from ykui.importers.notes import Notes
from ykui.text import Section, harmless

_MOST_WARNINGS = 20
_COMMENT_WIDTH = 120


@frozen(slots=False)
class Imported:
    """The result of an import. The `remarks` say what was assumed and what was left out, and warn of traps."""

    scenario: Scenario
    remarks: tuple[Section, ...]

    @cached_property
    def text(self) -> str:
        """The text of the scenario's file. The remarks are comments at its top."""
        lines = []
        for section in self.remarks:
            lines.append(f"# {section.heading}")
            for remark in section.lines:
                lines += textwrap.wrap(
                    harmless(remark), _COMMENT_WIDTH, initial_indent="# - ", subsequent_indent="#   "
                )
        return "\n".join([*lines, scenario_to_yaml(self.scenario)])


def finish(draft: Draft, name: str) -> Imported:
    """Chooses the release, builds and checks the scenario, and warns of its traps.

    `name` is the file that the scenario is meant for. Raises InputError.
    """
    rules = choose_release(draft)
    add_general_remarks(draft)
    scenario = Scenario(
        description="Imported by ykui.",
        rules=rules,
        config=config_of(draft, rules),
        rollout=_config(draft.rollout, rules),
        until=draft.options.until,
        nodes=node_groups(draft),
        apps=tuple(draft.apps.values()),
        file=name,
    )
    scenario = checked(scenario)
    add_warnings(scenario, draft.notes)
    return Imported(scenario, draft.notes.sections())


def checked(scenario: Scenario) -> Scenario:
    """The scenario, after the checks that a scenario's file gets when it is read. Raises InputError if one fails."""
    try:
        return validated(scenario)
    except InputError as error:
        problems = [
            Problem(scenario.file, f"cannot be made: {each.cause}", where=each.where) for each in error.problems
        ]
        raise InputError(*problems) from None


def add_warnings(scenario: Scenario, notes: Notes) -> None:
    for warning in _warnings(scenario):
        notes.warn(warning)


def config_of(draft: Draft, rules: Rules) -> Config:
    """The config that the inputs give, or else YuniKorn's default one."""
    return _config(draft.config, rules) or DEFAULT_CONFIG


def node_groups(draft: Draft) -> tuple[NodeGroup, ...]:
    """The draft's nodes and pools. Call it when all apps are in the draft, since pools are made to suit them."""
    for step in draft.last_steps:  # `nodes/importer.py` leaves a step here that makes the pools.
        step(draft)
    # A pool keeps only the labels that pods choose nodes by, and the one that names its type of machine.
    kept_labels = selected_labels(draft.apps.values()) | {TYPE_LABEL}
    pools = [with_only_labels(pool, kept_labels) for pool in draft.pools]
    return *fold_nodes(draft.nodes.values(), draft.apps.values()), *pools


def _config(source: ConfigSource | None, rules: Rules) -> Config | None:
    """None if no config is given. Raises InputError if it is invalid, or if no pod could run on it."""
    if source is None:
        return None
    return runnable(build_config(source, rules))


def add_general_remarks(draft: Draft) -> None:
    """Adds the remarks that any import may need: on the config, and on the apps and nodes that the draft has so far."""
    notes = draft.notes
    duration = draft.options.duration
    if draft.config is None:
        notes.assume("No input sets queues, so YuniKorn's default applies: a queue for each namespace")
    if draft.apps and duration is None:
        notes.assume("Pods run for ever; ykui import --duration gives them a run time")
    if draft.apps and duration is not None:
        notes.assume(f"Pods that end at all run for {duration_text(duration)}, from their start or from time 0")
    if draft.apps:
        notes.assume("A pod that is told to leave takes all of its terminationGracePeriodSeconds, 30s by default")
    if any(node.labels.keys() - {HOSTNAME, *DEFAULT_LABELS} for node in draft.nodes.values()):
        notes.omit("Node labels that no waiting pod selects by")


def _warnings(scenario: Scenario) -> list[str]:
    if scenario.apps and not scenario.all_nodes:
        from ykui.importers.nodes.suggesting import suggested_options  # Loaded late, as it is seldom needed.

        options = suggested_options(scenario.apps)
        return [f"There are no nodes, so no pod can run. Import Node objects or NodePools too, or give {options}"]
    warnings = [f"{trap.where}: {trap.cause}" for trap in workload_traps(scenario)]
    if len(warnings) > _MOST_WARNINGS:
        return [*warnings[:_MOST_WARNINGS], f"And {len(warnings) - _MOST_WARNINGS:,} more, which ykui check lists."]
    return warnings
