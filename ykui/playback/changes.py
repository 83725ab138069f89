"""Makes a change to a run on top of the earlier ones, and keeps track of them all so that they can be saved."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from yksched.config.editing import LeftOut, carry_over, left_out
from yksched.config.loading import load_config, parse_config, source_of
from yksched.config.model import Config
from yksched.config.writing import config_to_yaml
from yksched.errors import InputError, Problem
from yksched.scenario.events import Event, Reconfigure, reconfiguration
from yksched.scenario.model import Scenario
from yksched.variants.config_settings import is_config_path
from ykui.diff.settings import changed_settings, values_of
from ykui.playback.setup import Changes, RunSetup
from ykui.wording.clock import Clock
from ykui.wording.text import listing


class Trial(NamedTuple):
    setup: RunSetup
    warnings: Sequence[str] = ()  # Where the change does not hold.


def changes_by_overrides(original: Scenario, changed: Scenario, overrides: Mapping[str, str]) -> Changes:
    """What `--set` has done to a scenario."""
    config = changed.first_config
    beyond = [f"--set {path}={value}" for path, value in overrides.items() if not is_config_path(path)]
    only_later: dict[str, None] = {}
    for before, after in zip(_later_configs(original), _later_configs(changed), strict=True):
        if before and after:
            only_later |= dict.fromkeys(missing_from(before, after, config))
    return Changes(original.first_config, config, (*beyond, *(f"--set for the {each}" for each in only_later)))


def config_text(setup: RunSetup) -> str:
    """The queue config with all changes so far."""
    changes = _changes_of(setup)
    return changes.typed or config_to_yaml(changes.config)


def with_edited_config(setup: RunSetup, text: str) -> Trial:
    """`text` is `config_text` after the user's edit. Raises InputError."""
    edited = parse_config(text, "the edited config", setup.scenario.rules)
    return _with_config_change(setup, _changes_of(setup).config, edited, typed=text)


def with_config_file(setup: RunSetup, path: Path) -> Trial:
    """The file takes the place of the run's first config. Earlier remedies stay. Raises InputError."""
    return _with_config_change(setup, setup.scenario.first_config, load_config(path, setup.scenario.rules))


def with_remedy(setup: RunSetup, events: Sequence[Event], description: str) -> Trial:
    scenario, changes = setup.scenario, _changes_of(setup)
    reloads = [(event.at, config) for event in events if (config := _loaded_by(event))]
    fits_in_config = len(reloads) == len(events)
    if reloads:
        at, after = min(reloads, key=lambda reload: reload[0])
        before = _config_in_force(scenario, at)
        try:
            changes = evolve(changes, config=_carried(before, after, changes.config), typed=None)
            fits_in_config &= not missing_from(before, after, changes.config)
        except InputError:  # The remedy is valid only on top of a later config.
            fits_in_config = False
    if not fits_in_config:
        changes = evolve(changes, beyond_config=(*changes.beyond_config, description))
    return Trial(_changed(setup, evolve(scenario, events=(*scenario.events, *events)), changes, description))


def missing_from(before: Config, after: Config, target: Config) -> list[str]:
    """What the target lacks in order to take the whole change, such as "queue root.ml"."""
    return [_entry_name(each) for each in left_out(before, after, target)]


def _entry_name(missing: LeftOut) -> str:
    match missing.key:
        case "queues":
            return f"queue {missing.queue}"
        case "limits":
            whom = [*(missing.entry.get("users") or ()), *(missing.entry.get("groups") or ())]
            return f"limit for {listing([str(each) for each in whom])} in {missing.queue}"
        case "placementrules":
            return f"placement rule {missing.entry.get('name')}"
    return f"partition {missing.entry.get('name')}"


def _with_config_change(setup: RunSetup, before: Config, after: Config, typed: str | None = None) -> Trial:
    """Make the change from `before` to `after` in every config of the run, so that no reload undoes it."""
    scenario, changes = setup.scenario, _changes_of(setup)
    try:
        first = _carried(before, after, scenario.first_config)
    except InputError:  # The edit relies on a remedy, which must then hold from the start too.
        first = after
    warnings: list[str] = []
    events = tuple(_event_with(event, before, after, scenario, warnings) for event in scenario.events)
    scenario = evolve(scenario.with_config(first), events=events)
    changes = evolve(changes, config=_carried(before, after, changes.config), typed=typed)
    return Trial(_changed(setup, scenario, changes, _in_words(before, after)), warnings)


def _event_with(event: Event, before: Config, after: Config, scenario: Scenario, warnings: list[str]) -> Event:
    if not isinstance(event.change, Reconfigure):
        return event
    sent = event.change.config or event.change.unbuildable_config
    if sent is None:  # YuniKorn refuses it, so the change stays in force.
        return event
    where = f"the config event at {Clock.of(scenario).in_prose(event.at)}"
    try:
        change = reconfiguration(source_of(_carried(before, after, sent)), scenario.rules)
        if event.change.config and not change.config:
            raise InputError(*change.problems)
    except InputError as error:
        causes = (f"with this change, YuniKorn would refuse it: {each.where}: {each.cause}" for each in error.problems)
        raise InputError(*(Problem(scenario.file, cause, where=where) for cause in causes)) from None
    if missing := missing_from(before, after, sent):
        warnings.append(f"Part of the change ends with {where}, which has no {listing(missing)}.")
    return evolve(event, change=change)


def _carried(before: Config, after: Config, target: Config) -> Config:
    """YuniKorn skips a reload of the text that is in force, so equal configs must keep equal texts."""
    if target == before:
        return after
    carried = carry_over(before, after, target)
    return target if carried == target else carried


def _changed(setup: RunSetup, scenario: Scenario, changes: Changes, description: str) -> RunSetup:
    """The golden belongs to the unchanged run, so it is dropped."""
    changes = evolve(changes, tried=(*changes.tried, description))
    return evolve(setup, scenario=scenario, changes=changes, golden=None, golden_file=None, introduction=None)


def _changes_of(setup: RunSetup) -> Changes:
    config = setup.scenario.first_config
    return setup.changes or Changes(config, config)


def _loaded_by(event: Event) -> Config | None:
    return event.change.config if isinstance(event.change, Reconfigure) else None


def _later_configs(scenario: Scenario) -> list[Config | None]:
    return [event.change.config for event in scenario.events if isinstance(event.change, Reconfigure)]


def _config_in_force(scenario: Scenario, time: int) -> Config:
    config = scenario.first_config
    for event in sorted(scenario.events, key=lambda event: event.at):
        if event.at <= time:
            config = _loaded_by(event) or config
    return config


def _in_words(before: Config, after: Config) -> str:
    """Such as "root.ml guaranteed.vcore: 192 → 256"."""
    parts = []
    for change in changed_settings(before, after):
        name = " ".join(filter(None, (change.queue, change.key)))
        parts.append(f"{name}: {' → '.join(values_of(change))}")
    return listing(parts) or "a config with the same settings"
