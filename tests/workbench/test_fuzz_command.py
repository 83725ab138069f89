import pytest

from tests.support.building import app, node, pods, scenario
from tests.support.karpenter import job, keys, pool
from tests.support.patching import skip_if_compiled
from tests.workbench.bugs import BUGS
from yksched import RELEASES, Op, Simulation, load_scenario, scenario_from_data
from yksched.cluster.karpenter import disruption
from yksched.cluster.karpenter.catalogue import Catalogue
from yksched.cluster.karpenter.state import Claim
from yksched.decisions import Cause
from yksched.scheduler import allocations
from yksched.workbench.generator import SMALL, generate
from yksched.workbench.invariants import Invariant, first_violation
from ykui.workbench.fuzzing import Hunt


@pytest.mark.parametrize("name", BUGS)
def test_a_planted_bug_is_found(name, monkeypatch):
    """After a change to the generator, `ykui fuzz` with the bug in place tells the new seed."""
    bug = BUGS[name]
    assert Hunt().case(bug.seed) is None
    bug.plant(monkeypatch)
    assert Hunt().case(bug.seed) is not None


def test_the_first_finding_is_shrunk_blamed_and_written(ykui, monkeypatch):
    bug = BUGS["a walk resumes only at nodes that have become empty"]
    with monkeypatch.context() as patch:
        bug.plant(patch)
        result = ykui("fuzz", "--jobs", 1, "-o", "found.yaml")
        assert result.code == 1
        assert f"--seed {bug.seed}." in result.out
        assert "The shortcut remember_walks is to blame" in result.out
        assert load_scenario("found.yaml").pod_count <= 8
        assert ykui("shrink", "found.yaml", "--plain", "-o", "again.yaml").code == 0
    assert "nothing to shrink" in ykui("shrink", "found.yaml", "--plain", "-o", "again.yaml").err


def test_an_exception_in_the_simulator_is_a_finding(ykui, monkeypatch):
    def fail(*_):
        raise KeyError("lost")

    skip_if_compiled()
    monkeypatch.setattr(allocations, "_hold_placeholder", fail)
    result = ykui("fuzz", "--jobs", 1, "-o", "found.yaml")
    assert (result.code, "The simulator raises KeyError('lost') at" in result.out) == (1, True)
    (app,) = load_scenario("found.yaml").apps
    assert (app.gang.members, app.pods) == (1, ())


def test_a_hunt_that_finds_nothing_writes_nothing(ykui, tmp_path):
    result = ykui("fuzz", "--runs", 5, "--seed", 10, "--jobs", 1, "-o", "found.yaml")
    assert (result.code, list(tmp_path.iterdir())) == (0, [])
    assert "In 5 scenarios, the invariants hold" in result.out
    assert "--seed 15" in result.out


def test_any_number_of_processes_finds_the_same(ykui, write, tmp_path):
    write("mine.py", "def victim_key(pod):\n    return pod.name")
    one, two = (ykui("fuzz", "--policy", "mine.py", "--jobs", jobs, "-o", "found.yaml") for jobs in (1, 2))
    assert (one.code, one.out) == (1, two.out)
    assert ykui("diff", "found.yaml", "--policy", "mine.py").code == 1


def test_two_releases_are_compared_on_configs_that_both_accept(ykui):
    result = ykui("fuzz", "--to", "1.6", "--jobs", 1, "-o", "found.yaml")
    assert result.code == 1
    assert ykui("diff", "found.yaml", "--to", "1.6").code == 1
    for seed in range(40):
        scenario_from_data(generate(seed, SMALL, [RELEASES["1.9"], RELEASES["1.6"]])).with_rules(RELEASES["1.6"])


def test_two_configs_are_compared_in_their_own_queues(ykui, write):
    text = "partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: etl%s}]}]}]"
    write("old.yaml", text % "")
    write("new.yaml", text % ", maxapplications: 1")
    assert ykui("fuzz", "--base", "old.yaml", "--config", "new.yaml", "--jobs", 1, "-o", "found.yaml").code == 1
    assert [app.queue for app in load_scenario("found.yaml").apps] == ["root.etl", "root.etl"]
    assert "needs --base" in ykui("fuzz", "--config", "new.yaml", "-o", "found.yaml").err


def test_what_could_not_be_tried_is_no_pass(ykui, write):
    result = ykui("fuzz", "--set", "nodes.nowhere.count=1", "--runs", 3, "--jobs", 1, "-o", "found.yaml")
    assert (result.code, "fit none of the scenarios" in result.err) == (2, True)
    write("mine.py", "def app_key(app):\n    return 1 / 0")
    result = ykui("fuzz", "--policy", "mine.py", "--jobs", 1, "-o", "found.yaml")
    assert (result.code, "mine.py:2" in result.err, "--seed 0" in result.err) == (2, True, True)


def test_the_scenarios_reach_every_kind_of_decision():
    runs = (Simulation(scenario_from_data(generate(seed, SMALL))).run() for seed in range(150))
    decisions = [decision for run in runs for decision in run]
    assert set(Op) - {decision.op for decision in decisions} == {Op.REJECT_CONFIG}
    assert Cause.DISPLACED_BY_PREEMPTOR in {decision.cause for decision in decisions}


@pytest.mark.parametrize(
    ("invariant", "spoil"),
    [
        (Invariant.QUEUE_USAGE, lambda run, ask: ask.app.queue.usage.update(vcore=1)),
        (Invariant.APP_USAGE, lambda run, ask: ask.app.usage.update(vcore=1)),
        (Invariant.NODE_PODS, lambda run, ask: run.scheduler.nodes.by_name[ask.node].pods.clear()),
        (Invariant.NODE_FREE, lambda run, ask: run.scheduler.nodes.by_name[ask.node].free.update(vcore=1)),
        (Invariant.RUNNING_COUNT, lambda run, ask: setattr(run.workload, "running", 2)),
        (Invariant.POOL_MEMBERS, lambda run, ask: run.workload.autoscaler.pools[0].members.setdefault("pool-7")),
    ],
)
def test_wrong_books_break_their_invariant(invariant, spoil, monkeypatch):
    fixed = node("pool", 4, count=1, autoscale={"max": 1})
    finish = Simulation._finish

    def spoil_and_finish(run):
        spoil(run, run.workload.pods["x/p-0"])
        return finish(run)

    skip_if_compiled()
    monkeypatch.setattr(Simulation, "_finish", spoil_and_finish)
    assert first_violation(scenario(nodes=[fixed], apps=[app("x", pods("p", 1))])).invariant is invariant


@pytest.mark.parametrize(
    ("invariant", "fault", "first_nodes", "apps"),
    [
        (Invariant.TAINTS_WITHIN_BUDGET, (disruption, "_within_budgets", lambda _, claims: claims), (2, 2), []),
        (Invariant.TAINTS_CANDIDATES, (Claim, "may_go_at", lambda _: 0), (16,), [job("x", 1, evictable=False)]),
        (
            Invariant.REPLACEMENT_IS_CHEAPER,
            (Catalogue, "cheaper_than_all", lambda self, _: self.all),
            (2,),
            [job("x", 1)],
        ),
        (Invariant.CLAIM_PODS, (Claim, "discard", lambda *_: None), (2,), [job("x", 1, duration="1s")]),
    ],
    ids=["budget", "protection", "price", "books"],
)
def test_a_fault_in_karpenter_breaks_its_invariant(invariant, fault, first_nodes, apps, monkeypatch):
    skip_if_compiled()
    built = scenario(**keys(pool(*first_nodes, consolidate=True), apps=apps))
    assert first_violation(built) is None
    monkeypatch.setattr(*fault)
    assert first_violation(built).invariant is invariant
