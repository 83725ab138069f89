"""The keys by which an import tells of DaemonSets, caveats and work that was cut off."""

import pytest

from tests.support.building import app, node, pods, scenario, trace
from yksched import InputError, parse_scenario, scenario_to_yaml
from yksched.constraints import Constraints, Toleration
from yksched.scenario.apps import DaemonSet
from yksched.scenario.model import Caveat, Topic

CAVEATS = [
    {"text": "Pods run for 30m."},
    {"text": "Prices are\n  guesses.", "touches": "cost"},
    {"text": "Gangs are soft.", "touches": ["waits", "preemptions"], "queues": ["root.a"], "apps": ["ops"]},
]


def with_daemon(daemon_set=None, cut_off=None, **keys):
    agent = pods("agent", 1, required_node="n", daemon_set=daemon_set)
    return scenario(nodes=[node("n", 2)], apps=[app("ops", agent, cut_off=cut_off)], **keys)


@pytest.mark.parametrize(
    ("written", "nodes"),
    [
        ("agent", None),
        ({"name": "agent"}, None),
        ({"name": "agent", "nodes": {}}, Constraints()),
        (
            {"name": "agent", "nodes": {"node_selector": {"disk": "ssd"}, "tolerations": ["spot"]}},
            Constraints(selector=(("disk", "ssd"),), tolerations=(Toleration("spot"),)),
        ),
    ],
)
def test_a_daemon_set_is_read_and_written(written, nodes):
    built = with_daemon(written)
    assert built.apps[0].pods[0].daemon_set == DaemonSet("agent", nodes)
    assert parse_scenario(scenario_to_yaml(built)) == built


def test_only_an_empty_group_of_a_daemon_set_needs_no_node():
    assert scenario(apps=[app("ops", pods("agent", 1, count=0, daemon_set="agent"))]).pod_count == 0
    with pytest.raises(InputError, match="app ops, pods agent: a DaemonSet's pod needs a required_node"):
        scenario(apps=[app("ops", pods("agent", 1, daemon_set="agent"))])


def test_caveats_and_work_that_was_cut_off_are_read_and_written():
    built = with_daemon(cut_off=True, caveats=CAVEATS)
    assert built.apps[0].cut_off
    assert built.caveats == (
        Caveat("Pods run for 30m.", (Topic.WAITS, Topic.COST, Topic.PREEMPTIONS)),
        Caveat("Prices are guesses.", (Topic.COST,)),
        Caveat("Gangs are soft.", (Topic.WAITS, Topic.PREEMPTIONS), ("root.a",), ("ops",)),
    )
    assert parse_scenario(scenario_to_yaml(built)) == built


@pytest.mark.parametrize(
    ("caveat", "message"),
    [
        ({"touches": ["cost"]}, "caveat: 'text' is missing"),
        ({"text": "x", "touches": ["price"]}, "caveat: touches: 'price' is not one of waits, cost, preemptions"),
    ],
)
def test_a_faulty_caveat_is_refused(caveat, message):
    with pytest.raises(InputError, match=message):
        scenario(caveats=[caveat])


def test_the_marks_change_no_trace():
    marked = trace(with_daemon("agent", cut_off=True, caveats=CAVEATS))
    assert any("allocate" in line for line in marked)
    assert marked == trace(with_daemon())
