"""Turns changes into what a user can keep: events for the scenario's file, and overrides for `ykui edit`."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from yksched.config.editing import ConfigEditor, carry_over
from yksched.config.model import Config
from yksched.errors import InputError
from yksched.explain.remedies.model import Change, ClusterChange, ConfigChange, ConfigEdit
from yksched.reading.fields import Report
from yksched.scenario.events import Event, Reconfigure
from yksched.scenario.model import Scenario, checked_rollout
from yksched.scenario.validation import check_references
from yksched.variants.overrides import config_with_overrides


def events_for(scenario: Scenario, changes: Sequence[Change], at: int) -> tuple[Event, ...] | None:
    """The events that make the changes at this time. None if there are none, or if YuniKorn would refuse one."""
    events = [Event(at, action) for each in changes if isinstance(each, ClusterChange) for action in each.actions()]
    if edits := _config_changes(changes):
        try:
            events += _reloads(scenario, edits, at)
        except InputError:
            return None
    return tuple(events) or None


def can_be_saved(scenario: Scenario, events: Sequence[Event]) -> bool:
    """A trial runs events that a scenario's file may not hold, such as those that go past a limit."""
    report = Report(scenario.file)
    try:
        check_references(evolve(scenario, events=(*scenario.events, *events)), report)
        report.raise_any()
    except InputError:
        return False
    return True


def config_edit(scenario: Scenario, changes: Sequence[Change], at: int) -> ConfigEdit | None:
    """None if the config does not change, or if `--set` cannot give exactly the config that was tried."""
    edits = _config_changes(changes)
    if not edits:
        return None
    config = _configs_from(scenario, at)[at]
    overrides = {path: text for edit in edits for path, text in edit.overrides().items()}
    try:
        if config_with_overrides(config, overrides) != _edited(config, edits):
            return None
    except InputError:
        return None
    has_own_file = config.file != scenario.file and Path(config.file).is_file()
    return ConfigEdit(overrides, config.file if has_own_file else None)


def _config_changes(changes: Sequence[Change]) -> list[ConfigChange]:
    return [change for change in changes if isinstance(change, ConfigChange)]


def _reloads(scenario: Scenario, edits: Sequence[ConfigChange], at: int) -> list[Event]:
    """Each config that the scenario loads later gets the change too, since it would otherwise undo it."""
    configs = _configs_from(scenario, at)
    before = configs.pop(at)
    after = _edited(before, edits)
    changed = {at: after} | {time: carry_over(before, after, later) for time, later in configs.items()}
    return [Event(time, Reconfigure(checked_rollout(config, scenario.rules))) for time, config in changed.items()]


def _configs_from(scenario: Scenario, at: int) -> dict[int, Config]:
    """By time, the config in force at `at` and those that come later."""
    configs = {at: scenario.first_config}
    for event in sorted(scenario.events, key=lambda event: event.at):
        if isinstance(event.change, Reconfigure) and event.change.config is not None:
            configs[max(at, event.at)] = event.change.config
    return configs


def _edited(config: Config, edits: Sequence[ConfigChange]) -> Config:
    editor = ConfigEditor(config)
    for edit in edits:
        edit.edit(editor)
    return editor.finish()
