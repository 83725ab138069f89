"""What keeps the keys quick in a long run must not change what is shown."""

import gc
from collections import Counter

import pytest
from attrs import evolve

from tests.support.panes import TABLE_REQUESTS, explained, state_of
from yksched import load_scenario
from yksched.engine import time_machine as time_machine_module
from yksched.engine.checkpoints import Checkpoint, thinned
from yksched.engine.time_machine import END, Goal
from yksched.explain.blockers import Blockers, pending_by_reason
from yksched.scheduler.state.apps import App
from ykui.playback import rewind
from ykui.playback.cursor import Cursor
from ykui.playback.state import Subject
from ykui.shipped import FOLDER
from ykui.tui.panes import results
from ykui.tui.panes.side import SideRequest
from ykui.tui.widgets import table_model
from ykui.tui.widgets.table_model import Query

LIVELY = evolve(load_scenario(FOLDER / "spark-teams.yaml"), until=400_000)


def always():
    return True


def cursor_at(decision_count):
    """It has been to the end, and has come back."""
    cursor = Cursor(LIVELY)
    cursor.go_to(END)
    cursor.go_to(Goal("decision_count", decision_count))
    return cursor


def test_thinning_takes_the_checkpoints_that_stand_closest_together():
    checkpoints = [Checkpoint(work, 0, 0, 0, b"x", [], work=work) for work in (0, 10, 11, 20, 29, 30, 40)]
    assert [each.work for each in thinned(checkpoints, limit=5)] == [0, 10, 20, 30, 40]


def test_a_compressed_checkpoint_is_smaller_and_goes_on_in_the_same_way():
    simulation = cursor_at(300).time_machine.simulation
    checkpoint = Checkpoint.of(simulation)
    assert checkpoint.compressed().size < checkpoint.size / 2
    assert list(checkpoint.compressed().restore().run()) == list(simulation.run())


def test_a_step_back_starts_from_an_extra_checkpoint_and_gives_the_same_state(monkeypatch):
    monkeypatch.setattr(time_machine_module, "_SHORTEST_GAP", 1000)  # The time machine keeps only the start of the run.
    monkeypatch.setattr(time_machine_module.TimeMachine, "has_long_gaps", True)
    monkeypatch.setattr(rewind, "_SHORTEST_GAP", 0)
    prepared, plain = cursor_at(300), cursor_at(300)
    time_machine = prepared.time_machine
    rewind.RewindCache(time_machine).prepare_many_steps(always)
    ticks = [checkpoint.tick for checkpoint in time_machine.extra_checkpoints]
    assert ticks and max(ticks) <= time_machine.simulation.tick

    time_machine.checkpoints[0] = evolve(time_machine.checkpoints[0], data=b"")  # This one cannot be restored any more.
    for cursor in (prepared, plain):
        cursor.step(-20)
    assert list(prepared.time_machine.simulation.run()) == list(plain.time_machine.simulation.run())


def test_a_step_back_and_its_explanation_take_spares_and_restore_nothing():
    prepared, plain = cursor_at(300), cursor_at(300)
    time_machine = prepared.time_machine
    time_machine.checkpoints = time_machine.checkpoints[:1]  # The wall clock may have put one after the spares.
    rewind.RewindCache(time_machine).prepare_one_step(prepared.shown, always)
    assert len(time_machine.spares) == 2

    # None can be restored any more.
    time_machine.checkpoints = [evolve(each, data=b"") for each in time_machine.checkpoints]
    earlier = max(number for number in range(300) if time_machine.ticks[number - 1] < time_machine.ticks[299])
    for cursor in (prepared, plain):
        cursor.step(earlier - 300)
    subject = Subject("decision", str(earlier))
    assert explained(prepared, subject) == explained(plain, subject)
    assert time_machine.spares == []
    assert list(time_machine.simulation.run()) == list(plain.time_machine.simulation.run())


@pytest.mark.parametrize("subject", [Subject("decision", "100"), Subject("cycle", "40"), Subject("cycle", "1")])
def test_a_slow_replay_comes_after_the_answer_and_gives_way_to_keys(monkeypatch, subject):
    cursor = cursor_at(300)
    at_once = explained(cursor, subject)

    monkeypatch.setattr(time_machine_module.TimeMachine, "is_slow_to_replay", True)
    cursor.time_machine.checkpoints = cursor.time_machine.checkpoints[:1]
    state, request = state_of(cursor, subject), SideRequest()
    state.run.rewind_cache = rewind.RewindCache(cursor.time_machine)
    assert request.answer(state).answer.explanation.headline == "Replaying that moment…"
    if subject.name != "1":
        one_step = iter([True, True, False])
        assert not request.follow_up(state, one_step.__next__)
    assert request.follow_up(state, always)
    assert request.answer(state).answer.explanation == at_once


def test_the_copy_that_a_step_back_leaves_behind_is_freed_without_the_garbage_collector():
    def apps_in_memory():
        return {id(each) for each in gc.get_objects() if isinstance(each, App)}

    cursor = cursor_at(300)
    gc.collect()
    gc.disable()
    try:
        left_behind = set(map(id, cursor.time_machine.simulation.scheduler.apps.values()))
        assert len(left_behind & apps_in_memory()) > 5
        cursor.step(-20)
        assert left_behind & apps_in_memory() <= set(map(id, cursor.time_machine.simulation.scheduler.apps.values()))
    finally:
        gc.enable()


def test_summing_up_gives_way_to_keys():
    cursor = cursor_at(300)
    state = state_of(cursor)
    until_the_first_app = iter([True, True, False])
    assert not results.update_result(state, until_the_first_app.__next__)
    assert results.result_cache(state).result is None
    assert results.update_result(state, always)
    assert results.result_so_far(state) == results.result_so_far(state_of(cursor))


@pytest.mark.parametrize("table", ["decisions", "cycles"])
@pytest.mark.parametrize("query", [Query(filter="allocate"), Query(sort_column=3, descending=True)])
def test_a_log_that_is_read_in_batches_ends_as_if_it_were_read_at_once(monkeypatch, table, query):
    cursor = cursor_at(300)
    request = TABLE_REQUESTS[table](evolve(query, top=0, height=1000))
    at_once = request.answer(state_of(cursor))

    monkeypatch.setattr(table_model, "_RECORDS_IN_A_BATCH", 10)
    cursor.go_to(END)
    state = state_of(cursor)
    assert request.answer(state).unread > 0
    while request.follow_up(state, always):
        request.answer(state)
    cursor.go_to(Goal("decision_count", 300))
    assert request.answer(evolve(state, version=1)) == at_once


def test_many_decisions_are_counted_after_the_answer_and_the_count_gives_way_to_keys(monkeypatch):
    cursor = cursor_at(300)
    at_once = results.result_so_far(state_of(cursor))

    monkeypatch.setattr(results, "_DECISIONS_IN_A_BATCH", 10)
    state = state_of(cursor)
    assert results.result_so_far(state) is None
    two_batches = iter([True, True, False])
    assert not results.update_result(state, two_batches.__next__)
    assert results.update_result(state, always)
    assert results.result_so_far(state) == at_once


def test_the_overview_counts_the_same_reasons_as_the_whole_explanation():
    cursor = Cursor(LIVELY)
    seen = set()
    for time in range(0, 400_000, 20_000):
        cursor.go_to(Goal("now", time))
        scheduler = cursor.time_machine.simulation.scheduler
        reasons = Counter(Blockers(scheduler).of(ask).reason for app in scheduler.apps.values() for ask in app.pending)
        assert pending_by_reason(scheduler) == reasons
        seen.update(reasons)
    assert len(seen) > 1
