"""--policy and --plain on the command line, and what the shipped policies gain."""

import json

import pytest

from tests.support.building import app, node, pods, scenario_text
from yksched import assert_matches_golden, load_policy, load_scenario, simulate
from ykui.shipped import find_policy, find_scenario

LAST_NODE = "def node_score(node, pod):\n    return -ord(node.name)\n"


@pytest.fixture
def folder(write):
    write("last.py", LAST_NODE)
    write("same.py", "def node_score(node, pod):\n    return node.yunikorn_score\n")
    apps = [app("x", pods("w", 1, count=2))]
    return write("s.yaml", scenario_text(nodes=[node("a", 4), node("b", 4)], apps=apps)).parent


def under(policy, name):
    return simulate(load_scenario(find_scenario(name)).with_policy(policy and find_policy(policy)))


@pytest.mark.parametrize(
    ("policy", "name", "queue", "before", "after"),
    [
        ("pack-gpus", "gpus-are-scattered", "root.training", 4_802_500, 2500),
        ("keep-apps-together", "fragmented-night", "root.ml", 2_114_500, 3500),
    ],
)
def test_the_longest_wait_that_a_shipped_policy_saves(policy, name, queue, before, after):
    assert [under(each, name).queues[queue].waits.longest.ms for each in (None, policy)] == [before, after]


def test_on_spark_teams_one_policy_saves_preemptions_and_another_has_its_price():
    usual, largest, together = (under(each, "spark-teams") for each in (None, "largest-victims", "keep-apps-together"))
    assert [sum(queue.preempted for queue in each.queues.values()) for each in (usual, largest)] == [212, 168]
    assert [round(each.queues["root.etl"].waits.longest.ms / 60_000) for each in (usual, together)] == [3, 40]


def test_a_trace_names_its_policy(ykui, folder):
    header, *lines = ykui("run", "s.yaml", "--policy", "last.py", "--trace", "-").out.splitlines()
    assert json.loads(header)["policy"] == "last"
    assert [line["node"] for line in map(json.loads, lines) if line["op"] == "allocate"] == ["b", "b"]
    assert ykui("run", "s.yaml", "--policy", "last.py", "--trace", "last.py", "--force").code == 2


def test_plain_decides_the_same(ykui, folder):
    fast, plain = (ykui("run", "s.yaml", "--trace", "-", *more).out for more in ([], ["--plain"]))
    assert fast == plain


def test_why_gives_the_usage_and_the_policys_score_and_keys(ykui, folder, write):
    write("all.py", LAST_NODE + "def app_key(app): return app.pending\ndef queue_key(queue): return queue.name, 0.5\n")
    out = ykui("why", "s.yaml", "x/w-1", "--policy", "all.py").out
    assert "b was 25% used. The policy's node_score gave it -98, the lowest of the nodes with no veto." in out
    assert "▸ root.a  key (a, 0.5)" in out and "▸ x  the policy's key 1" in out
    assert "emptiest" not in out and "lowest share" not in out


def test_why_does_not_give_yunikorns_order_of_victims(ykui, write):
    write("first.py", "def victim_key(pod): return 0\n")
    out = ykui("why", "who-was-preempted", "borrower/worker-0", "--policy", "first.py").out
    assert "(in the order of the policy's victim_key)" in out and "youngest" not in out


def test_in_a_diff_the_policy_is_the_second_sides(ykui, folder):
    result = ykui("diff", "s.yaml", "--policy", "last.py", "--json")
    assert result.code == 1
    difference = result.json["first_difference"]
    assert (difference["before"]["node"], difference["after"]["node"]) == ("a", "b")
    assert "--policy last.py" in result.json["open"]
    assert ykui("diff", "s.yaml", "s.yaml", "--policy", "same.py").code == 0


def test_a_sweeps_workers_run_the_policy_and_report_its_failure(ykui, write):
    sweep = ("sweep", "gpus-are-scattered", "--set", "nodes.a100.count=3,4", "--require", "longest<1m", "--jobs", 2)
    assert ykui(*sweep).code == 1
    assert "Best: nodes.a100.count=4" in ykui(*sweep, "--policy", "pack-gpus").out
    write("bad.py", "def app_key(app):\n    return 1 / 0\n")
    result = ykui(*sweep, "--policy", "bad.py")
    assert result.code == 2 and result.err.startswith("bad.py:2: ")


def test_a_sweep_cannot_resume_from_the_runs_of_an_edited_policy(write):
    before, again, after = (repr(load_policy(write("p.py", LAST_NODE + end))) for end in ("", "", "    # edited"))
    assert before == again != after


def test_a_policy_has_a_golden_of_its_own(ykui, folder):
    assert ykui("verify", "s.yaml", "--update").code == 0
    yunikorns = (folder / "s.jsonl").read_text()
    against_yunikorn = ykui("verify", "s.yaml", "--policy", "last.py")
    assert against_yunikorn.code == 1 and "The golden is YuniKorn's own" in against_yunikorn.out
    assert "wrote s+last.jsonl" in ykui("verify", "s.yaml", "--policy", "last.py", "--update").out
    assert (ykui("verify", ".", "--policy", "last.py").code, ykui("verify", ".").code) == (0, 0)
    assert ykui("verify", "s.yaml", "--policy", "last.py", "--update", "--golden", "s.jsonl").code == 1
    assert (folder / "s.jsonl").read_text() == yunikorns


def test_a_golden_of_a_policy_never_passes_for_yunikorns_even_with_the_same_decisions(ykui, folder):
    assert ykui("run", "s.yaml", "--policy", "same.py", "--trace", "s.jsonl").code == 0
    result = ykui("verify", "s.yaml")
    assert result.code == 1 and "was made under the policy same" in result.out
    assert ykui("verify", "s.yaml", "--update").code == 1
    assert "was made under the policy same" in ykui("watch", "s.yaml").err
    assert "was made under the policy same" in ykui("diff", "s.jsonl", "s.jsonl").out
    with pytest.raises(AssertionError, match="under the policy same"):
        assert_matches_golden("s.yaml")
    assert_matches_golden("s.yaml", policy="same.py")
