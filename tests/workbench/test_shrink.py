import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.building import app, config, node, pods, scenario, scenario_text
from tests.support.recorded import ROOT
from yksched import Op, Simulation, load_scenario, scenario_from_data, scenario_to_yaml
from yksched.workbench.generator import SMALL, generate
from yksched.workbench.renaming import Renaming
from yksched.workbench.shrinking import Shrinker
from ykui.workbench.findings import SidesDiffer

SECRETS = ROOT / "tests/data/workbench/secrets.yaml"
PACKING = "def node_score(node, pod):\n    return node.free['vcore']"


def see_it(ykui, result):
    """Runs the command that a result ends with."""
    return ykui(*shlex.split(result.out.rpartition("See it: ykui")[2]))


def sizes(built):
    return sum(each.size for each in built.apps), built.pod_count, sum(each.size for each in built.nodes)


def test_a_policy_for_nodes_needs_two_pods_and_two_nodes(ykui, write):
    write("mine.py", PACKING)
    result = ykui("shrink", "spark-teams", "--until", "10m", "--policy", "mine.py", "-o", "small.yaml")
    assert "decisions to 6. Wrote small.yaml, with 1 app, 2 pods and 2 nodes." in result.out
    small = load_scenario("small.yaml")
    assert (result.code, sizes(small), small.events, small.until) == (0, (1, 2, 2), (), 2500)
    assert see_it(ykui, result).code == 1


def test_one_app_and_one_node_are_picked_out_of_their_entries():
    def third_runs_on_fifth(built):
        return any(
            each.pod and each.pod.startswith("job-2/") and each.node == "n-4" for each in Simulation(built).run()
        )

    built = scenario(
        nodes=[node("n", 1, count=8)],
        apps=[app("job", pods("p", 1, count=8, duration="1s"), count=9, every="5s")],
        events=[{"at": "1h", "remove_node": "n-0"}, {"at": "1h", "kill": "job-0"}],
    )
    small = Shrinker(built, third_runs_on_fifth).run()
    assert (sizes(small), small.apps[0].ids(), small.nodes[0].names()) == ((1, 1, 1), ["job-2"], ["n-4"])


def test_a_listed_pod_keeps_its_own_node_and_time():
    names, nodes = list("abcd"), ["n-0", "n-1", "n-2"]
    group = pods("p", 1, names=names, duration=["1s", "2s", "3s", "4s"], running_on=nodes)
    built = scenario(shim=False, nodes=[node("n", 4, count=3)], apps=[app("x", group, pinned=True)])

    def c_ends_at_3s(candidate):
        return (3000, Op.RELEASE, "c", "n-2") in [(d.t, d.op, d.pod, d.node) for d in Simulation(candidate).run()]

    assert sizes(Shrinker(built, c_ends_at_3s).run()) == (1, 1, 1)


def test_another_config_keeps_the_queue_that_matters_on_both_sides(ykui, write):
    apps = [app(name, pods("p", 1, count=4, duration="1m"), queue=f"root.{name}") for name in ("sales", "tax", "web")]
    queues = [{"name": each["id"]} for each in apps]
    write("cluster.yaml", scenario_text(config=config(*queues), nodes=[node("n", 16)], apps=apps))
    queues[1] = {"name": "tax", "resources": {"max": {"vcore": 2}}}
    write("new.yaml", json.dumps(config(*queues)))
    arguments = "shrink", "cluster.yaml", "--config", "new.yaml", "--fail-if", "root.tax:p95>+10s", "-o", "small.yaml"
    result = ykui(*arguments)
    small = load_scenario("small.yaml")
    assert [path for path, _ in small.config.default.root.walk()] == ["root", "root.tax"]
    assert (sizes(small), see_it(ykui, result).code) == ((1, 3, 1), 1)

    result = ykui(*arguments, "--rename")
    written = Path("small.yaml").read_text() + Path("small.config.yaml").read_text() + result.out
    assert not re.search("sales|tax|web", written)
    assert "Failed, because these conditions hold" in see_it(ykui, result).out


def test_a_setting_is_renamed_with_what_it_names(ykui):
    result = ykui("shrink", SECRETS, "--set", "queues.root.secret-a.max.secret.io/fpga=0", "--rename", "-o", "s.yaml")
    assert "--set queues.root.queue1.max.resource1=0" in result.out
    assert see_it(ykui, result).code == 1


def outline(built):
    return [(each.t, each.op, each.apps_tried, each.nodes_tried) for each in Simulation(built).run()]


def test_renaming_leaves_no_name_and_the_same_run():
    original = load_scenario(SECRETS)
    renamed = Renaming(original).scenario()
    assert re.findall(r"(?i).*(?:secret|123456).*", scenario_to_yaml(renamed)) == []
    assert outline(renamed) == outline(original)
    assert [each.op for each in Simulation(renamed).run()].count(Op.ALLOCATE) >= 10


@pytest.mark.parametrize("seed", range(20))
def test_new_names_break_ties_as_the_old_ones_did(seed):
    original = scenario_from_data(generate(seed, SMALL))
    assert outline(Renaming(original).scenario()) == outline(original)


def test_a_difference_that_needs_a_name_is_not_written_without_it(ykui, write, tmp_path):
    write("mine.py", "def node_score(node, pod):\n    return node.name != 'zed'")
    write("x.yaml", scenario_text(nodes=[node("abe", 1), node("zed", 1)], apps=[app("x", pods("p", 1))]))
    result = ykui("shrink", "x.yaml", "--policy", "mine.py", "--rename", "-o", "small.yaml")
    assert (result.code, "lost under other names" in result.err) == (2, True)
    assert not (tmp_path / "small.yaml").exists()


@pytest.mark.parametrize(("command", "code"), [("grep -q daemon {}", 0), ("! grep -q daemon {}", 1)])
def test_while_keeps_the_exit_code(ykui, write, tmp_path, command, code):
    hostile = app("$(touch hacked)", pods("daemon", 1), pods("other", 1))
    write("a b.yaml", scenario_text(nodes=[node("n", 1)], apps=[app("x", pods("p", 1)), hostile]))
    result = ykui("shrink", "a b.yaml", "--while", command, "-o", "small.yaml")
    assert f"still exits with {code}" in result.out
    assert sizes(load_scenario("small.yaml")) == (1, 1, 0)
    assert not (tmp_path / "hacked").exists()


def test_after_ctrl_c_the_smallest_so_far_is_written(ykui, write, monkeypatch):
    shows_in, tries = SidesDiffer.shows_in, iter(range(12))

    def until_interrupted(finding, candidate):
        if next(tries, None) is None:
            raise KeyboardInterrupt
        return shows_in(finding, candidate)

    monkeypatch.setattr(SidesDiffer, "shows_in", until_interrupted)
    write("mine.py", PACKING)
    result = ykui("shrink", "spark-teams", "--until", "1m", "--policy", "mine.py", "-o", "small.yaml")
    assert (result.code, "interrupted" in result.out, see_it(ykui, result).code) == (130, True, 1)
    assert load_scenario("small.yaml").pod_count < 1000  # Of 6,159.


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either --while, or what to compare"),
        (["--plain", "--while", "true {}"], "give either --while"),
        (["--while", "true"], "needs {}"),
        (["--while", "true {}"], "for an empty one, so it shows nothing"),
        (["--while", "no-such-program {}"], "cannot be run"),
        (["--to", "1.8"], "the two sides make the same decisions"),
        (["--plain", "--fail-if", "starved"], "--fail-if needs two sides"),
        (["--set", "load=2", "--fail-if", "rejected"], "no condition of --fail-if holds"),
        (["--set", "nodes.nowhere.count=1"], "nowhere"),
        (["--plain", "-o", "precious.yaml"], "already exists"),
        (["--plain", "-o", "missing/small.yaml"], "cannot be written"),
    ],
)
def test_refusals(ykui, write, tmp_path, arguments, message):
    precious = write("precious.yaml", "mine")
    result = ykui("shrink", "pod-slots", "-o", "small.yaml", *arguments)
    assert (result.code, message in result.err) == (2, True), result.err
    assert (list(tmp_path.iterdir()), precious.read_text()) == ([precious], "mine")
