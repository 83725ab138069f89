"""What --config does to a scenario, in every command that has the option."""

from attrs import evolve

from yksched.config.loading import source_of
from yksched.config.model import Config
from yksched.scenario.events import Event, Reconfigure, reconfiguration
from yksched.scenario.model import Scenario
from ykui.wording.clock import Clock
from ykui.wording.text import listing, plural


def under_one_config(scenario: Scenario, config: Config, option: str = "--config") -> tuple[Scenario, list[str]]:
    """The scenario with this config for the whole run, and a note if that replaces any event.

    Such an event sends this config again, which changes nothing, and keeps two runs comparable step by step.
    """
    clock = Clock.of(scenario)
    times = [clock.in_prose(event.at) for event in scenario.events if changes_the_config(event)]
    if not times:
        return scenario.with_config(config), []
    again = reconfiguration(source_of(config), scenario.rules)
    events = tuple(evolve(event, change=again) if changes_the_config(event) else event for event in scenario.events)
    replaced = plural(len(times), "config event")
    note = f"{option} holds for the whole run, so it also replaces {replaced}, at {listing(times)}."
    return evolve(scenario.with_config(config), events=events), [note]


def changes_the_config(event: Event) -> bool:
    change = event.change
    return isinstance(change, Reconfigure) and bool(change.config or change.unbuildable_config)
