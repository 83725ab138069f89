"""Turns changes into scenario events, exactly as a user would get them by adding them to the scenario's file.

A `Change` is something that might start a waiting pod. A `ClusterChange` is to the nodes or the apps, and its `actions`
are what its events do. A `ConfigChange` edits the queue config, and becomes a `Reconfigure` event with the new config.
"""

from collections.abc import Sequence

from yksched.config.editing import ConfigEditor
from yksched.config.model import Config
from yksched.errors import InputError
from yksched.explain.remedies.candidates import Change, ClusterChange, ConfigChange
from yksched.scenario.events import Event, Reconfigure
from yksched.scenario.model import Scenario, checked_rollout


def events_for(scenario: Scenario, changes: Sequence[Change], at: int) -> tuple[Event, ...] | None:
    """The events that make the changes at this time. None if there is no change, or if YuniKorn would refuse it."""
    events = []
    for change in changes:
        if isinstance(change, ClusterChange):
            events += [Event(at, each) for each in change.actions()]
    edits = [change for change in changes if isinstance(change, ConfigChange)]
    if not edits:
        return tuple(events) or None
    configs = _configs_from(scenario, at)
    # To reload is to give a running YuniKorn a new config. Only the first reload must be valid.
    reloads = {time: _edited(config, edits, scenario) for time, config in configs.items()}
    if reloads[at] is None:
        return None
    events += [Event(time, Reconfigure(config)) for time, config in reloads.items() if config is not None]
    return tuple(events)


def _configs_from(scenario: Scenario, at: int) -> dict[int, Config]:
    """The config in force at the time `at`, and each config that the scenario loads later, by time.

    The later ones must be edited too. Otherwise, loading one would undo the change.
    """
    configs = {at: scenario.rollout or scenario.config}
    for event in sorted(scenario.events, key=lambda event: event.at):
        if isinstance(event.change, Reconfigure) and event.change.config is not None:
            configs[max(at, event.at)] = event.change.config
    return configs


def _edited(config: Config, edits: Sequence[ConfigChange], scenario: Scenario) -> Config | None:
    """A copy of the config with the edits made. None if a running YuniKorn would refuse it."""
    try:
        editor = ConfigEditor(config)
        for edit in edits:
            edit.edit(editor)
        return checked_rollout(editor.finish(), scenario.rules)
    except InputError:
        return None
