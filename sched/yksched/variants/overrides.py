"""Overrides, as `--set` gives them: a path such as `nodes.gpu.count`, with a new value as the user typed it.

All overrides are validated together, because one may be valid only with another. An override holds for the whole run,
so it is also written into the events that would undo it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

from attrs import evolve

from yksched.config.editing import ConfigEditor
from yksched.config.loading import runnable, source_of, unvalidated_config
from yksched.config.model import Config, Partition
from yksched.errors import InputError, Problem
from yksched.reading.fields import Report
from yksched.reading.scalars import one_of
from yksched.rules.releases import RELEASES, Rules
from yksched.scenario.events import Event, Reconfigure, ResizePool, reconfiguration
from yksched.scenario.model import Scenario
from yksched.scenario.validation import check_references
from yksched.units import duration_text
from yksched.variants.config_settings import CONFIG_ROOTS, ConfigPaths, ConfigSetting, is_config_path
from yksched.variants.load import with_load
from yksched.variants.node_settings import NodeSetting, bounds_fault, node_resources, node_setting
from yksched.variants.protection import DO_NOT_DISRUPT, NO_ROLES, roles, with_protection
from yksched.variants.resizing import with_nodes
from yksched.variants.values import decimal, unknown

_SCENARIO_ROOTS = ("nodes", "yunikorn", "load", DO_NOT_DISRUPT)


class Variant(NamedTuple):
    """A scenario with overrides. The `notes` tell what else they changed, and where they could not apply."""

    scenario: Scenario
    notes: tuple[Problem, ...]


class _Release:
    parse = staticmethod(one_of(*RELEASES))


class _Load:
    parse = staticmethod(decimal)


class _Protection:
    parse = staticmethod(roles)


_Setting = ConfigSetting | NodeSetting | _Release | _Load | _Protection
_S = TypeVar("_S")


class _Override(NamedTuple, Generic[_S]):
    path: str
    setting: _S
    value: Any


_ConfigOverrides = Sequence[_Override[ConfigSetting]]
_NodeOverrides = Sequence[_Override[NodeSetting]]


def with_overrides(scenario: Scenario, overrides: Mapping[str, str]) -> Scenario:
    """The changed scenario. Raises InputError if an override is wrong, or if YuniKorn would refuse a config."""
    return apply_overrides(scenario, overrides).scenario


def apply_overrides(scenario: Scenario, overrides: Mapping[str, str]) -> Variant:
    """As `with_overrides`, with the notes that the user should see."""
    values: dict[str, Any] = {}
    of_config: list[_Override[ConfigSetting]] = []
    of_nodes: list[_Override[NodeSetting]] = []
    for path, text in overrides.items():
        with blaming(path):
            setting = _setting(path, scenario)
            values[path] = setting.parse(text)
        if isinstance(setting, ConfigSetting):
            of_config.append(_Override(path, setting, values[path]))
        elif isinstance(setting, NodeSetting):
            of_nodes.append(_Override(path, setting, values[path]))

    notes: list[Problem] = []
    if values.get("yunikorn", scenario.rules.release) != scenario.rules.release:
        scenario = scenario.with_rules(RELEASES[values["yunikorn"]])
    scenario = _with_configs(scenario, of_config, notes)
    if values.get("load", 1) != 1:
        scenario = with_load(scenario, values["load"], notes)
    if values.get(DO_NOT_DISRUPT):
        scenario = with_protection(scenario, values[DO_NOT_DISRUPT])
    scenario = _with_nodes(scenario, of_nodes, notes)
    return Variant(scenario, tuple(notes))


def config_with_overrides(config: Config, overrides: Mapping[str, str]) -> Config:
    """The changed config. Raises InputError if an override is wrong, or if YuniKorn would refuse the result."""
    paths = ConfigPaths([_partition_of(runnable(config))])
    parsed = []
    for path, text in overrides.items():
        with blaming(path):
            if not is_config_path(path):
                raise _not_of_the_config(path)
            setting = paths.setting(path)
            parsed.append(_Override(path, setting, setting.parse(text)))
    return _edited(config, parsed)


def check_override(scenario: Scenario, path: str, texts: Iterable[str]) -> None:
    """Raise InputError if the path names no setting, or if a value cannot be parsed. No config is validated."""
    with blaming(path):
        setting = _setting(path, scenario)
        for text in texts:
            setting.parse(text)


def current_value(scenario: Scenario, path: str, spellings: Iterable[str] = ()) -> str | None:
    """The value that a valid path has in the scenario. None if it is not set, or if an event changes it.

    If one of the `spellings` means the same, as 1024Mi does for 1Gi, that one is returned.
    """
    setting = _setting(path, scenario)
    text = _read(setting, scenario)
    if text is None:
        return None
    try:
        value = setting.parse(text)
    except ValueError:  # A property can have a value that YuniKorn ignores.
        return None
    return next((each for each in spellings if setting.parse(each) == value), text)


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Turns a ValueError into an error about this override."""
    try:
        yield
    except ValueError as error:
        raise InputError(Problem(f"--set {path}", str(error))) from None


def _setting(path: str, scenario: Scenario) -> _Setting:
    first, _, rest = path.partition(".")
    if is_config_path(path):
        return ConfigPaths(_partitions_of_run(scenario), node_resources(scenario)).setting(path)
    if first == "nodes":
        return node_setting(rest, scenario)
    if path == "yunikorn":
        return _Release()
    if path == "load":
        return _Load()
    if path == DO_NOT_DISRUPT:
        return _Protection()
    if path in ("release", "version"):
        raise ValueError("there is no such setting; did you mean 'yunikorn'?")
    raise unknown("setting", first, [*_SCENARIO_ROOTS, *CONFIG_ROOTS])


def _not_of_the_config(path: str) -> ValueError:
    first = path.partition(".")[0]
    if first in _SCENARIO_ROOTS:
        return ValueError(f"that is a setting of a scenario; a queue config has only {', '.join(CONFIG_ROOTS)}")
    return unknown("setting", first, CONFIG_ROOTS)


def _read(setting: _Setting, scenario: Scenario) -> str | None:
    if isinstance(setting, _Release):
        return scenario.rules.release
    if isinstance(setting, _Load):
        return "1"
    if isinstance(setting, _Protection):
        return NO_ROLES
    if isinstance(setting, NodeSetting):
        return setting.read(scenario)
    texts = {setting.read(each) for each in _partitions_of_run(scenario) if not setting.missing_from(each)}
    return texts.pop() if len(texts) == 1 else None


def _with_nodes(scenario: Scenario, overrides: _NodeOverrides, notes: list[Problem]) -> Scenario:
    nodes = list(scenario.nodes)
    for _, setting, value in sorted(overrides, key=lambda each: each.setting.turn):
        nodes[setting.position] = setting.written(nodes[setting.position], value, scenario)
    events = tuple(filter(None, (_with_pool_bounds(event, scenario, overrides) for event in scenario.events)))
    scenario = evolve(scenario, events=events)
    if tuple(nodes) == scenario.nodes:
        return scenario

    report = Report(scenario.file)
    for group in nodes:
        if fault := bounds_fault(group):
            report.add(group.line, "", fault)
    scenario = with_nodes(scenario, nodes, notes)
    check_references(scenario, report)
    report.raise_any()
    return scenario


def _with_pool_bounds(event: Event, scenario: Scenario, overrides: _NodeOverrides) -> Event | None:
    """None if nothing is left for the event to change."""
    change = event.change
    if not isinstance(change, ResizePool):
        return event
    for _, setting, value in overrides:
        if scenario.nodes[setting.position].name != change.name:
            continue
        if setting.key in ("min", "max") and change.max is not None:
            change = evolve(change, **{setting.key: value})
        elif setting.key == "limits" and setting.resource in change.limits:
            limits = change.limits | {setting.resource: value}
            change = evolve(change, limits={name: limit for name, limit in limits.items() if limit is not None})
    if change.min is not None and change.max is not None and change.min > change.max:
        cause = f"with --set, the pool {change.name} would get a min of {change.min}, above its max of {change.max}"
        raise InputError(Problem(scenario.file, cause, event.line, "event"))
    return evolve(event, change=change) if change.limits or change.max is not None else None


def _with_configs(scenario: Scenario, overrides: _ConfigOverrides, notes: list[Problem]) -> Scenario:
    if not overrides:
        return scenario
    first = scenario.first_config
    for cause in _gaps(first, overrides):
        notes.append(Problem(scenario.file, cause, where="the first config"))
    events = tuple(_event_with(event, scenario, overrides, notes) for event in scenario.events)
    edited = _edited(first, overrides)
    if edited != first:  # For pinned apps even the same config would be a reload, which has effects of its own.
        scenario = scenario.with_config(edited)
    return evolve(scenario, events=events)


def _event_with(event: Event, scenario: Scenario, overrides: _ConfigOverrides, notes: list[Problem]) -> Event:
    """Raises InputError if the overrides would make YuniKorn refuse a config that it takes without them."""
    if not isinstance(event.change, Reconfigure):
        return event
    where = f"the config event at {duration_text(event.at)}"
    sent = _sent_config(event.change, scenario.rules)
    change = event.change
    causes: list[str] = []
    if sent is not None:
        causes += _gaps(sent, overrides)
        try:
            change = reconfiguration(source_of(_edited(sent, overrides)), scenario.rules)
        except InputError as error:
            if event.change.config is not None:
                refusals = [f"with --set, YuniKorn would refuse it: {_fault(each)}" for each in error.problems]
                raise InputError(*(Problem(scenario.file, each, event.line, where) for each in refusals)) from None

    if change.config is None:
        causes = ["YuniKorn refuses it as before, so the config with --set stays in force"]
    elif event.change.config is None:
        causes.append("YuniKorn refused it before, but takes it with --set, so all its other changes apply too")
    notes += [Problem(scenario.file, cause, event.line, where) for cause in causes]
    return evolve(event, change=change)


def _fault(problem: Problem) -> str:
    return f"{problem.where}: {problem.cause}" if problem.where else problem.cause


def _gaps(config: Config, overrides: _ConfigOverrides) -> Iterator[str]:
    for path, setting, _ in overrides:
        if missing := setting.missing_from(_partition_of(config)):
            yield f"it has no {missing}, so --set {path} does not apply to it"


def _edited(config: Config, overrides: _ConfigOverrides) -> Config:
    """The config with those overrides that it has a place for. It is the same object if they change nothing."""
    partition = _partition_of(config)
    editor = ConfigEditor(config)
    for _, setting, value in overrides:
        if not setting.missing_from(partition):
            setting.write(editor, partition, value)
    edited = editor.finish()
    # YuniKorn skips a reload of the text that is in force, so an unchanged config must keep its text.
    return config if edited == config else edited


def _partitions_of_run(scenario: Scenario) -> list[Partition]:
    reloads = [event.change for event in scenario.events if isinstance(event.change, Reconfigure)]
    configs = [scenario.first_config, *(_sent_config(each, scenario.rules) for each in reloads)]
    return [_partition_of(config) for config in configs if config is not None]


def _sent_config(change: Reconfigure, rules: Rules) -> Config | None:
    """The config of an event, even if YuniKorn refuses it. None if it cannot be read well enough to be edited."""
    if change.config is not None:
        return change.config
    source = change.config_source()
    if source.document is None:
        return None
    try:
        return unvalidated_config(source, rules)
    except InputError:
        return None


def _partition_of(config: Config) -> Partition:
    assert config.default is not None
    return config.default
