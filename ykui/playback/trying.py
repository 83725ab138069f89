"""Makes the setup of a run that has one change, to compare with the run as it is.

The keys t and r call this, and send the new setup to the player. `change` is the change in words, for the header.
A `RunSetup` is what a run is started from: the scenario, its golden, and the options for playing it.
"""

from attrs import evolve

from yksched.config import Config, config_to_yaml
from yksched.scenario import Event, Reconfigure, Scenario
from ykui.playback.setup import RunSetup


def config_text(setup: RunSetup) -> str:
    """The queue config to edit: the one that is being tried, or else the scenario's."""
    return setup.tried_config or config_to_yaml(setup.scenario.rollout or setup.scenario.config)


def with_config(setup: RunSetup, config: Config, change: str, text: str | None = None) -> RunSetup:
    """The run under another config from its start. `text` is the config as the user typed it. Raises InputError."""
    return _changed(setup, setup.scenario.with_config(config), change, text or config_to_yaml(config))


def with_events(setup: RunSetup, events: tuple[Event, ...], change: str) -> RunSetup:
    """The run with the events of a remedy added. A `Reconfigure` is an event that changes the config."""
    scenario = evolve(setup.scenario, events=(*setup.scenario.events, *events))
    configs = [event.change.config for event in events if isinstance(event.change, Reconfigure)]
    text = None
    # The key w can save the change as a config, but only if the remedy changes nothing else.
    if len(configs) == len(events) and configs[-1] is not None:
        text = config_to_yaml(configs[-1])
    return _changed(setup, scenario, change, text)


def _changed(setup: RunSetup, scenario: Scenario, change: str, tried_config: str | None) -> RunSetup:
    """The setup with another scenario. The golden belongs to the unchanged run, so it is dropped."""
    if setup.change:
        change = f"{setup.change}; {change}"
    return evolve(setup, scenario=scenario, golden=None, change=change, tried_config=tried_config, introduction=None)
