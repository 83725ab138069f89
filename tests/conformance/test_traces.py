import os

import pytest
from attrs import evolve, fields

from tests.support.building import trace
from tests.support.recorded import SCENARIOS, label
from yksched import assert_matches_golden, load_scenario, read_trace, scenarios_in
from yksched.golden import golden_path
from yksched.scheduler.shortcuts.switches import ALL_SHORTCUTS, PLAIN, Shortcuts
from ykui.shipped import FOLDER, LIVELY

EACH_OFF = [evolve(ALL_SHORTCUTS, **{field.name: False}) for field in fields(Shortcuts)]


def recorded(path):
    return path.with_suffix(".jsonl").read_text().splitlines()[1:]


def test_the_whole_corpus_is_here():
    assert len(SCENARIOS) == 343


@pytest.mark.parametrize("path", SCENARIOS, ids=label)
def test_the_trace_is_the_real_schedulers_byte_for_byte(path):
    assert trace(load_scenario(path)) == recorded(path)


@pytest.mark.parametrize("path", SCENARIOS, ids=label)
def test_so_is_that_of_the_plain_mode(path):
    assert trace(load_scenario(path), PLAIN) == recorded(path)


@pytest.mark.parametrize("path", SCENARIOS, ids=label)
def test_and_with_any_one_shortcut_off(path):
    """Skipping is the one that takes long to do without, and the plain mode has covered that."""
    thorough = os.environ.get("HYPOTHESIS_PROFILE") == "thorough"
    for shortcuts in (each for each in EACH_OFF if each.skip_idle_cycles or thorough):
        assert trace(load_scenario(path), shortcuts) == recorded(path), shortcuts


@pytest.mark.parametrize("scenario", scenarios_in(FOLDER), ids=lambda path: path.stem)
def test_shipped_scenario_matches_its_golden(scenario):
    assert_matches_golden(scenario, strict=True)


def test_every_story_ships_with_the_real_schedulers_trace():
    stories = [path for path in SCENARIOS if path.parent.name == "stories"]
    assert {path.stem for path in scenarios_in(FOLDER)} == {LIVELY, *(path.stem for path in stories)}
    for story in stories:
        golden = golden_path(FOLDER / story.name)
        assert golden.read_text().splitlines()[1:] == recorded(story)
        assert read_trace(golden).recorded_by == "yunikorn-core be3bb487"
    assert read_trace(golden_path(FOLDER / f"{LIVELY}.yaml")).recorded_by == "ykui"
