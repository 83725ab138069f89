"""Each queue's share against its guarantee. Nobody may preempt here, so the waits follow from the durations."""

import json

import pytest

from tests.support.building import app, config, node, pods, scenario, scenario_text
from yksched.cluster.guarantees import Fairness
from yksched.results.sources import simulate
from yksched.units import MINUTE


def queues(**guaranteed):
    own = {"resources": {"guaranteed": guaranteed}} if guaranteed else {}
    return config({"name": "a", **own}, {"name": "b"}, preemption={"enabled": False})


# From 10m, a runs one pod and three wait. At 30m the hog ends, and all four run. The first ends at 40m, the rest at 1h.
HOG = app("hog", pods("p", 3, duration="30m"), queue="root.b")
OWED = app("owed", pods("p", 1, count=4, duration="30m"), at="10m")
KEYS = {"shim": False, "config": queues(vcore=2), "nodes": [node("n", 4)], "apps": [HOG, OWED], "until": "100m"}


def fairness(**changes):
    return simulate(scenario(**KEYS | changes)).fairness


def test_the_time_that_a_queue_waits_below_its_guarantee():
    # 120 core-minutes in 100 minutes are 1.2 of its 2 cores.
    assert fairness() == {"root.a": Fairness({"vcore": 2000}, pytest.approx(0.6), 20 * MINUTE, 20 * MINUTE, 0.5, False)}


def test_a_queue_at_its_guarantee_is_not_below_it():
    at_it = fairness(config=queues(vcore=1, memory="1Gi"))["root.a"]
    assert (at_it.waited_ms, at_it.waited_below_ms, at_it.share_while_waiting) == (20 * MINUTE, 0, 1)


def test_the_shims_delay_is_no_unfairness():
    assert fairness(shim=True, apps=[OWED])["root.a"].waited_ms == 0


def test_a_wait_ends_when_its_pods_are_deleted():
    assert fairness(events=[{"at": "15m", "kill": "owed"}])["root.a"].waited_below_ms == 5 * MINUTE


def test_a_guarantee_counts_only_while_the_config_has_it():
    reloads = [{"at": "20m", "config": queues(vcore=4)}, {"at": "40m", "config": queues()}]
    later = fairness(config=queues(), events=reloads)["root.a"]
    assert (later.waited_below_ms, later.mean_share) == (10 * MINUTE, (0.25 + 1) / 2)


def test_a_parent_counts_all_below_it():
    parent = {"name": "p", "parent": True, "resources": {"guaranteed": {"vcore": 8}}}
    tree = config(parent | {"queues": [{"name": "a"}, {"name": "b"}]})
    shares = fairness(config=tree, apps=[HOG | {"queue": "root.p.b"}, OWED | {"queue": "root.p.a"}])
    assert [(path, each.share_while_waiting) for path, each in shares.items()] == [("root.p", 0.5)]


def test_every_output_shows_it_and_only_where_there_is_a_guarantee(ykui, write, tmp_path):
    path = write("s.yaml", scenario_text(**KEYS))
    text = " ".join(ykui("run", path, "--until", "20m", "--report", "page.html").out.split())
    assert "guarantee mean share share while waiting waited below it root.a 2 cpu 25% 50% 10m+ nodes" in text
    assert "<td>2 cpu</td><td>25%</td><td>50%</td><td>10m+</td>" in (tmp_path / "page.html").read_text()
    assert ykui("run", path, "--json").json["fairness"]["root.a"]["waited_below_ms"] == 20 * MINUTE
    compared = " ".join(ykui("diff", path, "--set", "nodes.n.capacity.vcore=8").out.split())
    assert "root.a before 2 cpu 60% 50% 20m after 2 cpu 60% - 0s" in compared
    assert "guarantee" not in ykui("run", path, "--config", write("q.yaml", json.dumps(queues()))).out
