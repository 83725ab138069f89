"""The worker's side, with no screen."""

import threading
from itertools import count

import pytest
from attrs import evolve

from tests.support.panes import TABLE_REQUESTS, state_of
from yksched import Op, load_scenario
from yksched.engine.time_machine import END, Goal
from ykui.playback.breakpoints import parse_breakpoint
from ykui.playback.commands import parse_place
from ykui.playback.cursor import Cursor, Stop
from ykui.playback.pace import PACES
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup
from ykui.playback.state import Status
from ykui.shipped import FOLDER
from ykui.tui.panes.cards import CardsRequest
from ykui.tui.panes.header import HeaderRequest
from ykui.tui.panes.side import SideRequest
from ykui.wording.clock import SINCE_START

FLAT_OUT = len(PACES) - 1
LIVELY = evolve(load_scenario(FOLDER / "spark-teams.yaml"), until=400_000)


def test_a_screen_that_never_looks_gets_one_message_and_loses_no_cycle():
    player, messages = Player(RunSetup(LIVELY, pace=FLAT_OUT)), count()
    worker = threading.Thread(target=player.run, args=(messages.__next__,))
    worker.start()
    while worker.is_alive() and not (player._frame and player._frame.status is Status.ENDED):
        worker.join(0.01)
    player.stop()
    worker.join()
    time_machine = player.cursor.time_machine
    assert next(messages) == 1
    assert sum(time_machine.log.column("cycles", 0, len(time_machine.log))) == time_machine.simulation.cycle


def test_a_paused_worker_ends_if_it_is_stopped_just_as_it_clears_its_wake_up():
    player, waits = Player(RunSetup(LIVELY, paused=True)), []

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
        state = state_of(cursor)
        # The Cycles tab and two of the cards hold this machine's times.
        pages = [request().answer(state) for name, request in TABLE_REQUESTS.items() if name != "cycles"]
        apps_tried, nodes_tried, _, _, allocations = CardsRequest().answer(state).cards
        return pages, SideRequest().answer(state), HeaderRequest().answer(state), apps_tried, nodes_tried, allocations

    straight, returned = Cursor(LIVELY), Cursor(LIVELY)
    returned.go_to(END)
    for cursor in (straight, returned):
        cursor.go_to(Goal("now", 201_300))
    assert looks(straight) == looks(returned)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("preempt", lambda decision: decision.op is Op.PREEMPT),
        ("reject expire", lambda decision: decision.op is Op.REJECT),
        ("op=allocate node=gpu-*", lambda decision: decision.op is Op.ALLOCATE and decision.node.startswith("gpu-")),
        ("replace queue=root.ml", lambda decision: decision.pod.startswith("train-")),
        ("app=rollup-0", lambda decision: decision.subject.startswith("rollup-0")),
        (
            "allocate pod=*/executor-7 nodes tried > 3",
            lambda decision: decision.pod.endswith("/executor-7") and decision.nodes_tried > 3,
        ),
    ],
)
def test_a_breakpoint_on_decisions(text, holds):
    cursor = Cursor(LIVELY)
    cursor.toggle(point := parse_breakpoint(text))
    assert cursor.advance(END, lambda: True) == Stop(point)
    first = cursor.shown
    assert holds(cursor.time_machine.decisions[first - 1])
    cursor.advance(END, lambda: True)
    assert cursor.shown > first
    assert cursor.go_to_previous_hit(lambda: True) == Stop(point)
    assert cursor.shown == first


def test_a_threshold_stops_on_cycles_that_decide_nothing_too():
    cursor = Cursor(LIVELY)
    cursor.toggle(parse_breakpoint("nodes_tried>=0,300"))
    hits = []
    while cursor.advance(END, lambda: True):
        hits.append(cursor.time_machine.simulation.cycle)
    rows = [
        row
        for row in map(cursor.time_machine.log.__getitem__, range(len(cursor.time_machine.log)))
        if row.nodes_tried >= 300
    ]
    assert hits == [row.first for row in rows] and any(row.outcome is None for row in rows)
    assert cursor.go_to_previous_hit(lambda: True) and cursor.time_machine.simulation.cycle == hits[-1]


@pytest.mark.parametrize("text", ["", "preemt", "pod", "nodes_tried>many", "allocate pending>3", "pod>x"])
def test_a_bad_breakpoint_is_refused(text):
    with pytest.raises(ValueError, match=r"\w"):
        parse_breakpoint(text)


def test_places():
    places = [parse_place(text, SINCE_START) for text in ("1m 30s", "14:32.1", "01:00:00", "c1,200", "#13")]
    assert places == [
        Goal("now", 90_000),
        Goal("now", 872_100),
        Goal("now", 3_600_000),
        Goal("cycle", 1200),
        Goal("decision_count", 13),
    ]
    with pytest.raises(ValueError, match="is not a time"):
        parse_place("13", SINCE_START)
