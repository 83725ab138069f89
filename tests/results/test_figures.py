"""The collector's figures. Each expected value is worked out by hand, in the comment beside it."""

import pickle

import pytest

from tests.support.building import app, config, node, pods, scenario
from tests.support.recorded import ROOT
from yksched import load_scenario
from yksched.results.model import Certainty, Ending, LostWork, Outcome, Wait, WaitList
from yksched.results.sources import simulate
from yksched.units import HOUR, MINUTE, SECOND

CASES = ROOT / "tests/data/results"


def gang(members, **more):
    return {"task_groups": [{"name": "w", "members": members, "resources": {"vcore": 1}}], **more}


def test_percentiles_are_the_nearest_rank():
    waits = WaitList(started=list(range(200, 0, -1))).summed_up()
    assert waits.median == Wait(100)
    assert waits.p95 == Wait(190)
    assert waits.p99 == Wait(198)
    assert waits.longest == Wait(200)


def test_a_figure_says_whether_pods_that_have_not_started_could_change_it():
    waits = WaitList(started=[10] * 90, unfinished=[50] * 8, never=[0, 0]).summed_up()
    assert waits.median == Wait(10, Certainty.EXACT)
    assert waits.p95 == Wait(50, Certainty.AT_LEAST)
    assert waits.p99.certainty is Certainty.NEVER
    assert waits.mean.certainty is Certainty.NEVER


def test_a_wait_includes_the_time_that_the_gang_took_to_gather():
    # The second placeholder gets its core at 62.5s. The real pods come at the next tick. The gang came at 10s.
    first = app("first", pods("p", 1, duration="60s"))
    second = app("gang", pods("w", 1, count=2, task_group="w", duration="30s"), at="10s", gang=gang(2))
    result = simulate(scenario(nodes=[node("n", 2)], apps=[first, second]))
    gathered = result.apps["gang"]
    assert (gathered.submitted_ms, gathered.started_ms, gathered.finished_ms) == (10_000, 63_500, 93_501)
    assert gathered.wait == Wait(53_500)
    assert gathered.started == 2  # Placeholders are not its pods.
    assert result.queues["root.a"].waits.longest == Wait(53_500)


def test_pods_that_a_gang_still_holds_back_are_waiting():
    apps = [app("first", pods("p", 1)), app("gang", pods("w", 1, count=2, task_group="w"), at="10s", gang=gang(2))]
    held = simulate(scenario(nodes=[node("n", 2)], apps=apps, until="1m")).apps["gang"]
    assert (held.waiting, held.wait) == (2, Wait(50 * SECOND, Certainty.AT_LEAST))


def test_every_outcome():
    apps = [
        app("done", pods("p", 1, duration="10s")),
        app("service", pods("p", 1)),
        app("pausing", pods("p", 1, duration="1s"), pods("later", 1, delay="1h")),
        app("half", pods("small", 1), pods("large", 99)),
        app("huge", pods("p", 99)),
        app("gang", pods("w", 1, count=20, task_group="w"), at="20s", gang=gang(20, style="hard", timeout="10s")),
        app("stranger", pods("p", 1), queue="root.nowhere"),
        app("tomorrow", pods("p", 1), at="24h"),
    ]
    result = simulate(scenario(nodes=[node("n", 8)], apps=apps, until="1m"))
    assert {app_id: each.outcome for app_id, each in result.apps.items()} == {
        "done": "finished",
        "service": "running",
        "pausing": "running",
        "half": "waiting",
        "huge": "never started",
        "gang": "failed",
        "stranger": "rejected",
    }
    assert result.not_submitted == 1
    assert result.queues["root.a"].outcomes[Outcome.RUNNING] == 2
    assert result.apps["gang"].wait == Wait(40 * SECOND, Certainty.NEVER)  # From 20s to the horizon, not to 30s.


def test_a_pod_that_is_killed_while_it_waits_has_waited_until_then():
    events = [{"at": "5m", "kill": "huge"}]
    result = simulate(scenario(nodes=[node("n", 1)], apps=[app("huge", pods("p", 2))], events=events, until="1h"))
    killed = result.apps["huge"]
    assert (killed.outcome, killed.waiting) == (Outcome.NEVER_STARTED, 0)
    assert killed.wait == Wait(5 * MINUTE, Certainty.AT_LEAST)


def test_a_lost_node_costs_core_hours_and_gpu_hours():
    request = {"vcore": 4, "nvidia.com/gpu": 1}
    workers = {"name": "w", "count": 2, "resources": request, "duration": "10h"}
    nodes = [{"name": "n", "capacity": {"vcore": 8, "nvidia.com/gpu": 2}}]
    result = simulate(scenario(nodes=nodes, apps=[app("x", workers)], events=[{"at": "3h2500ms", "remove_node": "n"}]))
    # Two pods, each with 4 cores and 1 GPU, had run for 3 hours since their start at 2.5s.
    assert result.apps["x"].lost == result.queues["root.a"].lost == LostWork(pods=2, core_hours=24, gpu_hours=6)
    assert result.apps["x"].setback_ms == 3 * HOUR  # They were lost together.
    assert result.queues["root.a"].preempted == 0


def test_preemptions_count_for_the_victims_app_and_queue():
    queues = config({"name": "a"}, {"name": "b", "resources": {"guaranteed": {"vcore": 2}}})
    apps = [app("hog", pods("p", 1, count=4)), app("owed", pods("p", 1, count=2), queue="root.b", at="1m")]
    result = simulate(scenario(config=queues, nodes=[node("n", 4)], apps=apps, until="10m"))
    assert [queue.preempted for queue in result.queues.values()] == [2, 0]
    assert [each.preempted for each in result.apps.values()] == [2, 0]


@pytest.mark.parametrize(("policy", "mean", "peak"), [("fair", 1.5, 4), ("binpacking", 0.375, 1)])
def test_nodes_in_use_show_bin_packing_and_leave_daemons_out(policy, mean, peak):
    # Four pods run for 3 of 8 minutes, on four nodes or on one. They end 1 ms apart.
    daemons = [pods(f"d{number}", "1m", required_node=f"n-{number}") for number in range(4)]
    apps = [app("agents", *daemons), app("x", pods("p", 1, count=4, duration="3m"))]
    queues = config({"name": "a"}, nodesortpolicy={"type": policy})
    cluster = simulate(scenario(config=queues, nodes=[node("n", 8, count=4)], apps=apps, until="8m")).cluster
    assert (cluster.mean_nodes_in_use, cluster.peak_nodes_in_use) == (pytest.approx(mean, abs=1e-4), peak)


def test_a_horizon_cuts_a_run_short_or_draws_it_out():
    built = scenario(nodes=[node("n", 1)], apps=[app("x", pods("p", 1, duration="10s"))])
    assert simulate(built, horizon=5 * SECOND).apps["x"].outcome is Outcome.RUNNING
    usage = simulate(built, horizon=100 * SECOND).queues["root.a"].mean_usage
    assert usage == {"vcore": 100, "pods": 0.1}  # 1000 for 10 of 100s.


def test_a_run_can_be_stopped_early():
    built = scenario(nodes=[node("n", 1)], apps=[app("x", pods("p", 1, count=2000, duration="1s"))])
    result = simulate(built, stop_if=lambda so_far: so_far.queues["root.a"].waits.p95.ms > MINUTE)
    assert result.ending is Ending.UNFINISHED
    assert MINUTE < result.horizon_ms < 2000 * SECOND


def test_a_result_can_be_pickled_and_cannot_be_changed():
    result = simulate(load_scenario(CASES / "gang-fails.yaml"))
    assert pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(AttributeError):
        result.horizon_ms = 0


def test_pods_that_still_wait_make_the_median_a_lower_bound():
    result = simulate(load_scenario(CASES / "slow-cycles.yaml"))
    # Of 46 pods, 4 start at once. Ten each wait from 3m30s, 3m, 2m30s and 2m, and two from 1m. The 23rd waits 7m.
    assert result.queues["root.ray"].waits.median == Wait(7 * MINUTE, Certainty.AT_LEAST)
