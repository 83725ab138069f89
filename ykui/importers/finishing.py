"""Makes a valid scenario of a draft, with the remarks that go with it."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from attrs import evolve, fields, frozen

from yksched.config.loading import DEFAULT_CONFIG, build_config, runnable
from yksched.config.model import Config, ConfigSource
from yksched.constraints import Constraints
from yksched.errors import InputError, Problem
from yksched.rules.releases import Rules
from yksched.scenario.model import AppGroup, NodeGroup, NodePerPod, PodGroup, Scenario, numbered
from yksched.scenario.reading import validated
from yksched.scenario.writing import scenario_to_yaml
from yksched.units import duration_text
from ykui.check.scenario_traps import workload_traps
from ykui.importers.draft import Draft, Notes, unused
from ykui.importers.install import choose_release
from ykui.importers.kubernetes.constraints import HOSTNAME
from ykui.importers.nodes.instance_types import TYPE_LABEL
from ykui.importers.nodes.option import DEFAULT_LABELS
from ykui.importers.notes import ALL_RESULTS, NO_RESULT
from ykui.wording.text import Section, harmless, natural

# WAS importers.folding
# Folds like pods, and like nodes, into groups, so that a large cluster makes a short scenario.
#
# The importers of dumps and manifests fold their pods, and `finishing.py` folds the nodes.

_LONGEST_GROUP_NAME = 63
_NUMBER_OR_HASH_AT_THE_END = re.compile(r"-[a-z]*[0-9][a-z0-9]*$")
# `_likeness` handles the first two itself. `line` is a group's line in a file, and is not compared at all.
_FIELDS_COMPARED_APART = ("resources", "constraints", "line")
_plain_fields = attrgetter(*(each.name for each in fields(PodGroup) if each.name not in _FIELDS_COMPARED_APART))


@frozen
class Pod:
    """One pod with a name of its own, before it is folded into a group.

    `age` is how long it has existed. It is None if the pod is not created yet, or must wait for its gang to gather.
    `node` is where it runs, and is None if it waits. `reserved_node` is the node that is reserved for it, if any.
    """

    name: str
    template: PodGroup
    age: int | None = None
    node: str | None = None
    reserved_node: str | None = None

    @property
    def constraints(self) -> Constraints:
        """Its constraints on nodes. A running pod needs none, unless it may be created again."""
        if self.node and not self.template.restart:
            return _NO_CONSTRAINTS
        return self.template.constraints


_NO_CONSTRAINTS = Constraints()


def fold_pods(pods: Iterable[Pod], taken_names: set[str]) -> list[PodGroup]:
    """Groups of running pods, then groups of waiting ones. The names of the groups are added to `taken_names`."""
    running: defaultdict[Hashable, list[Pod]] = defaultdict(list)
    waiting = []
    for pod in sorted(pods, key=_place_in_line):
        if pod.node:
            running[_likeness(pod)].append(pod)
        else:
            waiting.append(pod)
    batches = list(running.values())
    # Waiting pods are folded only if they follow each other in the sorted list, so that all keep their order.
    for _, neighbours in groupby(waiting, _likeness):
        batches.append(list(neighbours))

    groups = []
    for batch in batches:
        name = unused(_group_name(batch[0].name), taken_names)
        taken_names.add(name)
        groups.append(_pod_group(name, batch))
    return groups


def fold_placeholders(pods: Iterable[Pod]) -> list[PodGroup]:
    """One group for each task group. In a group, running pods come first, and then those with a reservation."""
    by_task_group: defaultdict[str | None, list[Pod]] = defaultdict(list)
    for pod in sorted(pods, key=lambda pod: (not pod.node, not pod.reserved_node, _place_in_line(pod))):
        by_task_group[pod.template.task_group].append(pod)
    return [_pod_group(f"tg-{name}", members) for name, members in by_task_group.items()]


def _likeness(pod: Pod) -> Hashable:
    """Equal for pods that can be in one group."""
    request = frozenset(pod.template.resources.items())
    return request, pod.constraints, pod.age is None, pod.reserved_node is None, _plain_fields(pod.template)


def _place_in_line(pod: Pod) -> tuple[int, int, str]:
    """A key for sorting: the highest priority first, then the oldest, then by name."""
    return -pod.template.priority, -(pod.age or 0), natural(pod.name)


def _group_name(pod_name: str) -> str:
    """Such as worker, for the pod etl/worker-12."""
    without_namespace = pod_name.rpartition("/")[2]
    return _NUMBER_OR_HASH_AT_THE_END.sub("", without_namespace)[:_LONGEST_GROUP_NAME].strip() or "pods"


def _pod_group(name: str, pods: Sequence[Pod]) -> PodGroup:
    """One group for these like pods. It lists the name, the age and the node of each."""
    ages = tuple(pod.age for pod in pods if pod.age is not None)
    if len(set(ages)) == 1:  # In a group, a single age applies to all pods.
        ages = ages[:1]
    running_on = tuple(pod.node for pod in pods if pod.node)
    reserved_on = tuple(pod.reserved_node for pod in pods if pod.reserved_node)
    last = pods[-1]  # Running pods come first. So if any pod waits and needs its constraints, the last one does.
    return evolve(
        last.template,
        name=name,
        count=len(pods),
        constraints=last.constraints,
        names=tuple(pod.name for pod in pods),
        ages=ages,
        running_on=NodePerPod(running_on, len(running_on)),
        reserved_on=NodePerPod(reserved_on, len(reserved_on)),
    )


def fold_nodes(nodes: Iterable[NodeGroup], apps: Iterable[AppGroup]) -> list[NodeGroup]:
    """One group for each set of like nodes.

    Labels that no pod selects by are dropped first. Otherwise the hostname label would make every node different.
    """
    wanted = selected_labels(apps)
    alike: defaultdict[Hashable, list[NodeGroup]] = defaultdict(list)
    for node in sorted(nodes, key=lambda node: natural(node.name)):
        node = with_only_labels(node, wanted)
        tables = tuple(frozenset(table.items()) for table in (node.capacity, node.occupied, node.labels))
        alike[tables, node.taints, node.cordoned, node.price].append(node)
    return [_node_group(batch) for batch in alike.values()]


def with_only_labels(group: NodeGroup, keys: set[str]) -> NodeGroup:
    return evolve(group, labels={key: value for key, value in group.labels.items() if key in keys})


def selected_labels(apps: Iterable[AppGroup]) -> set[str]:
    """The keys of the node labels that any pod uses in its selector or its affinity."""
    keys: set[str] = set()
    for app in apps:
        for group in app.all_groups:
            constraints = (group.daemon_set and group.daemon_set.nodes) or group.constraints
            keys.update(key for key, _ in constraints.selector)
            for term in constraints.affinity:
                keys.update(requirement.key for requirement in term)
    return keys


def _node_group(nodes: list[NodeGroup]) -> NodeGroup:
    """One group for these like nodes. It lists their names, unless those are name-0, name-1 and so on."""
    first = nodes[0]
    if len(nodes) == 1:
        return first
    names = [node.name for node in nodes]
    stem = first.name.removesuffix("-0")
    if names == numbered(stem, len(names)):
        return evolve(first, name=stem, count=len(names))
    return evolve(first, listed_names=tuple(names))


# WAS importers.finishing
# Makes a valid scenario of a draft, with the remarks that go with it.
#
# This is the last part of an import. For a history, `history/finishing.py` does this, with some of these functions.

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
        caveats=draft.notes.caveats(),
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
        notes.assume("Pods run for ever; ykui import --duration gives them a run time", touches=ALL_RESULTS)
    if draft.apps and duration is not None:
        notes.assume(
            f"Pods that end at all run for {duration_text(duration)}, from their start or from time 0",
            touches=ALL_RESULTS,
        )
    if draft.apps:
        notes.assume("A pod that is told to leave takes all of its terminationGracePeriodSeconds, 30s by default")
    if any(node.labels.keys() - {HOSTNAME, *DEFAULT_LABELS} for node in draft.nodes.values()):
        notes.omit("Node labels that no waiting pod selects by", touches=NO_RESULT)


def _warnings(scenario: Scenario) -> list[str]:
    if scenario.apps and not scenario.all_nodes:
        from ykui.importers.nodes.suggesting import suggested_options  # Loaded late, as it is seldom needed.

        options = suggested_options(scenario.apps)
        return [f"There are no nodes, so no pod can run. Import Node objects or NodePools too, or give {options}"]
    warnings = [f"{trap.where}: {trap.cause}" for trap in workload_traps(scenario)]
    if len(warnings) > _MOST_WARNINGS:
        return [*warnings[:_MOST_WARNINGS], f"And {len(warnings) - _MOST_WARNINGS:,} more, which ykui check lists."]
    return warnings
