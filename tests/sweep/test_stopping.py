"""When a run is given up as hopeless."""

import pytest

from tests.support.building import app, config, node, pods, scenario
from yksched import Simulation
from yksched.results.collector import Collector
from ykui.sweep.goals import read_goals
from ykui.sweep.stopping import EarlyStop

QUEUES = config({"name": "a"}, {"name": "b"})


def is_hopeless(target, *, later_pods, restart=False, required_node=None, **more):
    """After 45m. Five pods in root.b have then waited 0, 10m, 20m, 30m and 40m."""
    late = pods("p", "1m", count=later_pods) | ({"required_node": required_node} if required_node else {})
    apps = [
        app("idle", queue="root.a"),
        app("early", pods("p", 1, count=5, duration="10m", restart=restart), queue="root.b"),
        app("late", late, queue="root.b", at="5h"),
    ]
    built = scenario(**{"config": QUEUES, "nodes": [node("n", 1)], "apps": apps, "shim": False} | more)
    simulation, collector = Simulation(built), Collector(built)
    while simulation.now < 45 * 60_000:
        collector.step(simulation)
    return bool(EarlyStop(built, read_goals(f"root.b:{target}", "node_hours")).reason(collector, simulation))


@pytest.mark.parametrize(
    ("figure", "later_pods", "minutes"),
    [
        ("median", 0, 20),  # The 3rd of 5.
        ("median", 2, 10),  # The 4th of 7, after two more that do not wait.
        ("median", 5, 0),
        ("p95", 15, 30),  # The 19th of 20.
        ("p95", 14, 40),  # The 19th of 19.
        ("p99", 195, 20),  # The 198th of 200.
        ("p95", 195, 0),
        ("longest", 195, 40),
    ],
)
def test_a_percentile_is_out_of_reach_only_if_it_is_missed_when_no_later_pod_waits(figure, later_pods, minutes):
    assert is_hopeless(f"{figure}<{minutes}m", later_pods=later_pods)
    assert not is_hopeless(f"{figure}<={minutes * 60_000 + (9 if minutes else 0)}ms", later_pods=later_pods)


@pytest.mark.parametrize(
    "risk",
    [
        {"events": [{"at": "9h", "remove_node": "n"}]},
        {"events": [{"at": "9h", "config": QUEUES}]},
        {"config": config({"name": "a", "resources": {"guaranteed": {"vcore": 1}}}, {"name": "b"})},
        {"required_node": "n"},
    ],
)
def test_any_number_of_short_waits_may_follow_if_pods_can_be_lost_and_restarted(risk):
    assert not is_hopeless("mean<1m", later_pods=1, restart=True, **risk)
    assert is_hopeless("mean<1m", later_pods=1, **risk)
    assert is_hopeless("mean<1m", later_pods=1, restart=True)
