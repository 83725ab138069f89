"""Makes a valid scenario of a draft, with the remarks that go with it."""

import textwrap
from functools import cached_property

from attrs import evolve, frozen

from yksched.config.loading import DEFAULT_CONFIG, build_config, runnable
from yksched.config.model import Config
from yksched.errors import InputError, Problem
from yksched.files import MIB
from yksched.reading.document import MAX_VALUES, MAX_YAML_BYTES
from yksched.reading.yaml_writing import yaml_text
from yksched.rules.releases import DEFAULT_RULES, Rules, nearest_release
from yksched.scenario.model import Scenario
from yksched.scenario.nodes import NodeGroup
from yksched.scenario.reading import validated
from yksched.scenario.writing import scenario_to_data
from yksched.units import duration_text
from ykui.check.scenario_traps import workload_traps
from ykui.importers.draft import Draft
from ykui.importers.folding import fold_nodes, selected_labels, with_only_labels
from ykui.importers.nodes.instance_types import TYPE_LABEL
from ykui.importers.nodes.option import DEFAULT_LABELS
from ykui.importers.nodes.prices import with_prices
from ykui.importers.nodes.suggesting import suggested_options
from ykui.importers.notes import ALL_RESULTS, NO_RESULT, PREEMPTIONS, Notes
from ykui.importers.scenarios import extended
from ykui.kubernetes.constraints import HOSTNAME
from ykui.wording.text import Section, harmless

_MOST_WARNINGS = 20
_COMMENT_WIDTH = 120


@frozen(slots=False)
class Imported:
    """A scenario, with remarks on what was assumed, what was left out, and what will probably go wrong."""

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
        data = scenario_to_data(self.scenario)
        text = "\n".join([*lines, yaml_text(data)])
        may_be_too_large = len(text) > 2 * MAX_VALUES  # Each value takes two characters or more.
        if may_be_too_large and (len(text.encode()) > MAX_YAML_BYTES or _count_values(data) > MAX_VALUES):
            limits = f"{MAX_YAML_BYTES // MIB} MiB or {MAX_VALUES:,} values"
            cause = f"would be past the limit of {limits}. Import less, as with --from and --to"
            raise InputError(Problem(self.scenario.file, cause))
        return text


def _count_values(data: object) -> int:
    """As the reader of YAML counts them."""
    if isinstance(data, dict):
        return 1 + len(data) + sum(map(_count_values, data.values()))
    return 1 + sum(map(_count_values, data)) if isinstance(data, list) else 1


def finish(draft: Draft, name: str) -> Imported:
    """Build and check the scenario of a draft that has no history. `name` is the file that it is meant for."""
    rules = choose_release(draft)
    add_general_remarks(draft)
    scenario = Scenario(
        description="Imported by ykui.",
        rules=rules,
        config=config_of(draft, rules),
        rollout=runnable(build_config(draft.rollout, rules)) if draft.rollout else None,
        start=draft.start,
        until=draft.options.until,
        nodes=node_groups(draft),
        autoscaler=draft.autoscaler,
        apps=tuple(draft.apps.values()),
        resource_quotas=tuple(draft.all_resource_quotas),
        file=name,
    )
    if draft.base:
        scenario = extended(draft.base, scenario, draft)
    caveats = tuple(dict.fromkeys((*scenario.caveats, *draft.notes.caveats())))
    scenario = checked(evolve(scenario, caveats=caveats))
    add_warnings(scenario, draft.notes)
    return Imported(scenario, draft.notes.sections())


def choose_release(draft: Draft) -> Rules:
    """That of --yunikorn or of the base scenario, or else the one nearest to the inputs' version, or the default."""
    notes = draft.notes
    version = draft.install.version
    told = f"{draft.install.version_origin} names version {version}"
    nearest = nearest_release(version or "")

    chosen = draft.base.rules if draft.base else draft.options.rules
    if chosen is not None:
        if nearest is not None and nearest.rules != chosen:
            reason = "as you asked" if draft.options.rules else "as in the scenario"
            notes.assume(f"The release is YuniKorn {chosen.release}, {reason}, although {told}")
        return chosen
    if nearest is None:
        reason = f"{told}, which is no release" if version else "no input names a version"
        notes.assume(f"The release is YuniKorn {DEFAULT_RULES.release}, since {reason}; --yunikorn chooses another")
        return DEFAULT_RULES
    reason = f"since {told}" if nearest.exact else f"the nearest that ykui models: {told}"
    notes.assume(f"The release is YuniKorn {nearest.rules.release}, {reason}")
    return nearest.rules


def add_general_remarks(draft: Draft) -> None:
    notes = draft.notes
    if draft.config is None and draft.base is None:
        notes.assume("No input sets queues, so YuniKorn's default applies: a queue for each namespace")
    if draft.apps:
        touches = ALL_RESULTS if draft.lacks_run_times or draft.has_dump else NO_RESULT
        notes.assume(_duration_remark(draft), touches=touches)
        remark = "A pod that is told to leave takes all of its terminationGracePeriodSeconds, 30s by default"
        notes.assume(remark, touches=PREEMPTIONS)
    if any(node.labels.keys() - {HOSTNAME, *DEFAULT_LABELS} for node in _new_nodes(draft)):
        notes.skip("Node labels that no pod selects by")


def _duration_remark(draft: Draft) -> str:
    pods = "The added pods" if draft.base or draft.history else "Pods"
    if draft.options.duration is None:
        return f"{pods} run for ever; ykui import --duration gives them a run time"
    return f"{pods} that end at all run for {duration_text(draft.options.duration)}, from their start or from time 0"


def config_of(draft: Draft, rules: Rules) -> Config:
    return runnable(build_config(draft.config, rules)) if draft.config else DEFAULT_CONFIG


def node_groups(draft: Draft) -> tuple[NodeGroup, ...]:
    """The new nodes and pools. All apps must be in the draft by now, since pools are chosen to suit them."""
    for step in draft.last_steps:
        step(draft)
    labels = selected_labels(draft.all_apps)
    pools = [with_only_labels(pool, labels | {TYPE_LABEL}) for pool in draft.pools]
    return *fold_nodes(with_prices(_new_nodes(draft), draft), labels), *pools


def _new_nodes(draft: Draft) -> list[NodeGroup]:
    in_base = {name for group in draft.base.nodes for name in group.names()} if draft.base else set()
    return [node for name, node in draft.nodes.items() if name not in in_base]


def checked(scenario: Scenario) -> Scenario:
    """The scenario, after the checks that it would get as a file."""
    try:
        return validated(scenario)
    except InputError as error:
        problems = [
            Problem(scenario.file, f"cannot be made: {each.cause}", where=each.where) for each in error.problems
        ]
        raise InputError(*problems) from None


def add_warnings(scenario: Scenario, notes: Notes) -> None:
    if scenario.apps and not scenario.all_nodes:
        options = suggested_options(scenario.apps)
        notes.warn(f"There are no nodes, so no pod can run. Import Node objects or NodePools too, or give {options}")
        return
    traps = list(workload_traps(scenario))
    for trap in traps[:_MOST_WARNINGS]:
        notes.warn(f"{trap.where}: {trap.cause}")
    if len(traps) > _MOST_WARNINGS:
        notes.warn(f"And {len(traps) - _MOST_WARNINGS:,} more, which ykui check lists.")
