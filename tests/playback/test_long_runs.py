"""What keeps the keys quick in a long run must not change what is shown."""

from collections import Counter

import pytest
from attrs import evolve

from tests.support.scenes import TABLE_REQUESTS, scene_of
from yksched import load_scenario
from yksched.engine import history as history_module
from yksched.engine.checkpoints import Checkpoint, thinned
from yksched.engine.history import END, Goal
from yksched.explain import Blockers, pending_by_reason
from ykui.panes.base import results
from ykui.panes.table import order
from ykui.panes.table.model import Query
from ykui.playback import way_back
from ykui.playback.cursor import Cursor
from ykui.shipped import FOLDER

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
    simulation = cursor_at(300).history.simulation
    checkpoint = Checkpoint.of(simulation)
    assert checkpoint.compressed().size < checkpoint.size / 2
    assert list(checkpoint.compressed().restore().run()) == list(simulation.run())


def test_a_step_back_starts_from_an_extra_checkpoint_and_gives_the_same_state(monkeypatch):
    monkeypatch.setattr(history_module, "_SHORTEST_GAP", 1000)  # The history keeps only the start of the run.
    monkeypatch.setattr(history_module.History, "has_long_gaps", True)
    monkeypatch.setattr(way_back, "_SHORTEST_GAP", 0)
    prepared, plain = cursor_at(300), cursor_at(300)
    history = prepared.history
    way_back.WayBack(history).prepare_many_steps(always)
    ticks = [checkpoint.tick for checkpoint in history.extra_checkpoints]
    assert ticks and max(ticks) <= history.simulation.tick

    history.checkpoints[0] = evolve(history.checkpoints[0], data=b"")  # This one cannot be restored any more.
    for cursor in (prepared, plain):
        cursor.step(-20)
    assert list(prepared.history.simulation.run()) == list(plain.history.simulation.run())


@pytest.mark.parametrize("table", ["decisions", "cycles"])
@pytest.mark.parametrize("query", [Query(filter="allocate"), Query(sort_column=3, descending=True)])
def test_a_log_that_is_read_in_batches_ends_as_if_it_were_read_at_once(monkeypatch, table, query):
    cursor = cursor_at(300)
    request = TABLE_REQUESTS[table](evolve(query, top=0, height=1000))
    at_once = request.answer(scene_of(cursor))

    monkeypatch.setattr(order, "_RECORDS_IN_A_BATCH", 10)
    cursor.go_to(END)
    scene = scene_of(cursor)
    assert request.answer(scene).unread > 0
    while request.follow_up(scene, always):
        request.answer(scene)
    cursor.go_to(Goal("decision_count", 300))
    assert request.answer(evolve(scene, version=1)) == at_once


def test_many_decisions_are_counted_after_the_answer_and_the_count_gives_way_to_keys(monkeypatch):
    cursor = cursor_at(300)
    at_once = results.result_so_far(scene_of(cursor))

    monkeypatch.setattr(results, "_DECISIONS_IN_A_BATCH", 10)
    scene = scene_of(cursor)
    assert results.result_so_far(scene) is None
    two_batches = iter([True, True, False])
    assert not results.update_result(scene, two_batches.__next__)
    assert results.update_result(scene, always)
    assert results.result_so_far(scene) == at_once


def test_the_overview_counts_the_same_reasons_as_the_whole_explanation():
    cursor = Cursor(LIVELY)
    seen = set()
    for time in range(0, 400_000, 20_000):
        cursor.go_to(Goal("now", time))
        scheduler = cursor.history.simulation.scheduler
        reasons = Counter(Blockers(scheduler).of(ask).reason for app in scheduler.apps.values() for ask in app.pending)
        assert pending_by_reason(scheduler) == reasons
        seen.update(reasons)
    assert len(seen) > 1
