"""ykui must write the real scheduler's traces, in every release, with each shortcut on and off."""

import os

import pytest
from attrs import evolve, fields

from tests.support.building import trace
from tests.support.recorded import ALL_SCENARIOS, SCENARIOS, label, recorded_trace
from yksched import InputError, load_scenario, scenarios_in
from yksched.blame import PLAIN_BUT_FOR_IDLE_CYCLES
from yksched.rules.releases import RELEASES
from yksched.scheduler.caches.switches import ALL_SHORTCUTS, PLAIN, Shortcuts
from ykui.shipped import FOLDER

EACH_OFF = [evolve(ALL_SHORTCUTS, **{field.name: False}) for field in fields(Shortcuts)]
THOROUGH = os.environ.get("HYPOTHESIS_PROFILE") == "thorough"


def runs_to_sample(every):
    """Each scenario on one release, in turn. Unless the run is thorough, only one scenario in `every` so many."""
    if THOROUGH:
        runs = [(path, release) for path in ALL_SCENARIOS for release in RELEASES]
    else:
        releases = list(RELEASES)
        runs = [(path, releases[number % len(releases)]) for number, path in enumerate(ALL_SCENARIOS[::every])]
    return [pytest.param(*run, id=f"{label(run[0])}@{run[1]}") for run in runs if recorded_trace(*run) is not None]


def test_the_whole_corpus_is_here():
    assert (len(SCENARIOS), len(ALL_SCENARIOS)) == (343, 423)


@pytest.mark.parametrize("path", ALL_SCENARIOS, ids=label)
def test_the_trace_is_that_of_each_real_release_byte_for_byte(path):
    for release, rules in RELEASES.items():
        expected = recorded_trace(path, release)
        if expected is None:
            with pytest.raises(InputError):
                load_scenario(path, rules)
        else:
            assert trace(load_scenario(path, rules)) == expected, release


@pytest.mark.parametrize("path", ALL_SCENARIOS, ids=label)
def test_the_plain_rules_give_each_different_trace_too(path):
    seen = [None]
    for release in reversed(RELEASES):
        expected = recorded_trace(path, release)
        if expected not in seen:
            seen.append(expected)
            assert trace(load_scenario(path, RELEASES[release]), PLAIN_BUT_FOR_IDLE_CYCLES) == expected, release


@pytest.mark.parametrize(("path", "release"), runs_to_sample(every=9))
def test_so_does_a_run_that_skips_no_cycle(path, release):
    assert trace(load_scenario(path, RELEASES[release]), PLAIN) == recorded_trace(path, release)


@pytest.mark.parametrize(("path", "release"), runs_to_sample(every=4))
def test_and_a_run_with_any_one_shortcut_off(path, release):
    scenario = load_scenario(path, RELEASES[release])
    for shortcuts in EACH_OFF:
        if shortcuts.skip_idle_cycles or THOROUGH:  # It takes long to do without that one.
            assert trace(scenario, shortcuts) == recorded_trace(path, release), shortcuts


@pytest.mark.parametrize("scenario", scenarios_in(FOLDER), ids=lambda path: path.stem)
def test_a_shipped_scenario_matches_its_golden(scenario, yk_golden):
    yk_golden(scenario, strict=True)
