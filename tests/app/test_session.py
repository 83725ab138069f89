"""The worker's side, with no screen."""

import threading
from itertools import count

import pytest
from attrs import evolve

from yksched import Op, load_scenario
from yksched.engine.history import END, Goal
from ykui.session.breakpoints import parse_breakpoint, parse_place
from ykui.session.frames import Status
from ykui.session.requests import Query, View
from ykui.session.simulated.cursor import Cursor
from ykui.session.simulated.pace import PACES
from ykui.session.simulated.player import Player, Programme
from ykui.session.simulated.presenter import Presenter
from ykui.shipped import FOLDER

FLAT_OUT = len(PACES) - 1
LIVELY = evolve(load_scenario(FOLDER / "spark-teams.yaml"), until=400_000)


def test_a_screen_that_never_looks_gets_one_message_and_loses_no_cycle():
    player, messages = Player(Programme(LIVELY, pace=FLAT_OUT)), count()
    worker = threading.Thread(target=player.run, args=(messages.__next__,))
    worker.start()
    while worker.is_alive() and not (player._frame and player._frame.status is Status.ENDED):
        worker.join(0.01)
    player.stop()
    worker.join()
    history = player.cursor.history
    assert next(messages) == 1
    assert sum(history.log.column("cycles", 0, len(history.log))) == history.simulation.cycle


def test_a_paused_worker_ends_if_it_is_stopped_just_as_it_clears_its_wake_up():
    player, waits = Player(Programme(LIVELY, paused=True)), []

    class Overtaken(threading.Event):
        def clear(self):
            player.stop()
            super().clear()

        def wait(self, timeout=None):
            waits.append(timeout)

    player._wake = Overtaken()
    player.run(lambda: None)
    assert waits == []


def test_every_table_and_sparkline_after_going_back_is_that_of_the_moment():
    def looks(cursor):
        presenter = Presenter(cursor, "")
        tables = ("decisions", "queues", "apps", "pending", "nodes")
        frames = [presenter.frame(View(Query(table)), Status.PAUSED, PACES[4], None) for table in tables]
        return [(each.page, each.overview, each.clock, each.cards[:2], each.cards[4]) for each in frames]

    straight, returned = Cursor(LIVELY), Cursor(LIVELY)
    returned.go_to(END)
    for cursor in (straight, returned):
        cursor.go_to(Goal("now", 201_300))
    assert looks(straight) == looks(returned)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("preempt", lambda line: line.op is Op.PREEMPT),
        ("reject expire", lambda line: line.op is Op.REJECT),
        ("op=allocate node=gpu-*", lambda line: line.op is Op.ALLOCATE and line.node.startswith("gpu-")),
        ("replace queue=root.ml", lambda line: line.pod.startswith("train-")),
        ("app=rollup-0", lambda line: line.subject.startswith("rollup-0")),
        (
            "allocate pod=*/executor-7 nodes tried > 3",
            lambda line: line.pod.endswith("/executor-7") and line.nodes_tried > 3,
        ),
    ],
)
def test_a_breakpoint_on_decisions(text, holds):
    cursor = Cursor(LIVELY)
    cursor.toggle(point := parse_breakpoint(text))
    assert cursor.advance(END, lambda: True) == point
    first = cursor.shown
    assert holds(cursor.history.decisions[first - 1])
    cursor.advance(END, lambda: True)
    assert cursor.shown > first and cursor.go_to_previous_hit(lambda: True) == point and cursor.shown == first


def test_a_threshold_stops_on_cycles_that_decide_nothing_too():
    cursor = Cursor(LIVELY)
    cursor.toggle(parse_breakpoint("nodes_tried>=0,300"))
    hits = []
    while cursor.advance(END, lambda: True):
        hits.append(cursor.history.simulation.cycle)
    rows = [
        row for row in map(cursor.history.log.__getitem__, range(len(cursor.history.log))) if row.nodes_tried >= 300
    ]
    assert hits == [row.first for row in rows] and any(row.outcome is None for row in rows)
    assert cursor.go_to_previous_hit(lambda: True) and cursor.history.simulation.cycle == hits[-1]


@pytest.mark.parametrize("text", ["", "preemt", "pod", "nodes_tried>many", "allocate pending>3", "pod>x"])
def test_a_bad_breakpoint_is_refused(text):
    with pytest.raises(ValueError, match=r"\w"):
        parse_breakpoint(text)


def test_places():
    places = [parse_place(text) for text in ("1m 30s", "14:32.1", "01:00:00", "c1,200", "#13")]
    assert places == [
        Goal("now", 90_000),
        Goal("now", 872_100),
        Goal("now", 3_600_000),
        Goal("cycle", 1200),
        Goal("decision_count", 13),
    ]
    with pytest.raises(ValueError, match="is not a time"):
        parse_place("13")
