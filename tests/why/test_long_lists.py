"""A list that is cut short says so."""

from tests.support.building import app, pods, scenario
from tests.support.panes import explained
from yksched.engine.time_machine import END
from ykui.playback.cursor import Cursor
from ykui.playback.state import Subject


def ended(apps, vcore):
    cursor = Cursor(scenario(nodes=[{"name": "n", "capacity": {"vcore": vcore, "pods": 200}}], apps=apps))
    cursor.go_to(END)
    return cursor


def test_a_node_with_more_than_120_pods():
    cursor = ended([app("x", pods("p", 1, count=123))], vcore=123)
    assert str(explained(cursor, Subject("node", "n"))).endswith("  and 3 more")


def test_an_order_of_seven_apps_of_which_six_are_shown():
    cursor = ended([app("x", pods("p", 1), count=7)], vcore=7)
    first = next(number for number, each in enumerate(cursor.time_machine.decisions, 1) if each.op == "allocate")
    assert "of 7 waiting" in str(explained(cursor, Subject("decision", str(first))))
