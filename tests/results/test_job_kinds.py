"""The figures and verdicts of Spark jobs and of pods that work together."""

import pytest

from tests.diff.test_apps import diff_of_scenarios
from tests.support.building import app, config, node, pods, scenario
from yksched.results.changes import harm_of
from yksched.results.final import simulate_to_the_end
from yksched.results.model import Certainty, LostWork, Outcome
from yksched.results.sources import simulate
from yksched.units import MINUTE, SECOND

ABOUT = 10 * SECOND  # An executor takes a few seconds to be asked for and to register.


def spark(cores, **more):
    """Eight tasks of 10m, and four executors with one slot each."""
    executors = pods("executor", 1, count=4, spark={"stages": ["8 x 10m"], "max_wait": "0s"})
    return {"shim": False, "nodes": [node("n", 1, count=cores)], "apps": [app("etl", executors)], **more}


def test_a_job_on_fewer_executors_is_slower_and_not_starved(ykui, write):
    result = diff_of_scenarios(
        ykui, write, spark(4), spark(2), "--fail-if", "starved,failed,runtime>+10%", "--json"
    ).json
    (match,) = result["fail_if"]
    assert (match["before"], match["after"]) == pytest.approx((20 * MINUTE, 40 * MINUTE), abs=ABOUT)
    after = result["apps"]["etl"]["after"]
    assert (after["outcome"], after["started"], after["waiting"], after["never_start"]) == ("finished", 2, 0, 0)
    assert (result["untested"], result["left_out"]["after"]["deleted"]) == ([], 0)


def test_a_withdrawn_executor_has_waited_until_then():
    guaranteed = config({"name": "a", "resources": {"guaranteed": {"vcore": 4}}})
    result = simulate(scenario(**spark(2, config=guaranteed)))
    waits = result.queues["root.a"].waits
    assert (waits.median.ms, waits.longest.certainty) == (0, Certainty.EXACT)
    assert waits.longest.ms == pytest.approx(40 * MINUTE, abs=ABOUT)
    assert result.fairness["root.a"].waited_below_ms == waits.longest.ms


def test_the_pending_executors_of_a_killed_job_have_waited():
    waits = simulate(scenario(**spark(2, events=[{"at": "15m", "kill": "etl"}]))).queues["root.a"].waits
    assert (waits.longest.ms, waits.longest.certainty) == (pytest.approx(15 * MINUTE, abs=ABOUT), Certainty.AT_LEAST)


def test_a_pending_pod_that_goes_with_its_driver_has_waited():
    # The worker has no room until the driver's node is replaced by a larger one, and the app starts over.
    driver = pods("driver", 1, originator=True, until="worker")
    job = app("etl", driver, pods("worker", 2, after="driver", duration="1m"), restart=True)
    events = [{"at": "10m", "add_nodes": node("large", 3)}, {"at": "10m", "remove_node": "small"}]
    result = simulate(scenario(nodes=[node("small", 1)], apps=[job], events=events))
    assert result.queues["root.a"].waits.longest.ms == pytest.approx(10 * MINUTE, abs=ABOUT)


def test_a_pending_pod_that_a_gangs_timeout_takes_is_starved():
    gang = {"style": "soft", "timeout": "10s", "task_groups": [{"name": "g", "members": 2, "resources": {"vcore": 2}}]}
    groups = pods("a", 1, duration="1m", task_group="g"), pods("old", 5, age="1h", duration="1m")
    job = app("etl", *groups, gang=gang, deadline="1h")
    etl = simulate_to_the_end(scenario(shim=False, nodes=[node("n", 2)], apps=[job])).apps["etl"]
    assert (etl.started, etl.stuck, harm_of(etl), etl.is_late) == (1, 1, "starved", True)


def test_the_judge_runs_a_job_on_although_no_end_is_planned():
    etl = simulate_to_the_end(scenario(**spark(4, until="1m"))).apps["etl"]
    assert (etl.runtime.ms, etl.runtime.is_lower_bound) == (pytest.approx(20 * MINUTE, abs=ABOUT), False)


def test_a_job_with_no_pod_between_its_stages_is_not_finished():
    work = {"dynamic": {"idle_timeout": "10s"}, "stages": ["1 x 1m", {"tasks": "1 x 1m", "after": "0", "delay": "30m"}]}
    built = scenario(**spark(1, until="20m") | {"apps": [app("etl", pods("executor", 1, count=0, spark=work))]})
    at_the_horizon = simulate(built).apps["etl"]
    assert (at_the_horizon.running, at_the_horizon.outcome) == (0, Outcome.RUNNING)
    assert simulate_to_the_end(built).apps["etl"].runtime.ms == pytest.approx(32 * MINUTE, abs=2 * ABOUT)


def test_a_lost_executor_loses_only_its_running_task():
    etl = simulate(scenario(**spark(4, events=[{"at": "16m", "remove_node": "n-0"}]))).apps["etl"]
    assert (etl.lost.pods, etl.lost.core_hours) == (1, pytest.approx(0.1, abs=0.003))
    assert (harm_of(etl), etl.runtime.ms) == (None, pytest.approx(30 * MINUTE, abs=ABOUT))


def ranks(cores, **more):
    group = pods("rank", 1, count=2, duration="1h", together=True, **more)
    return {"shim": False, "nodes": [node("n", 1, count=cores)], "apps": [app("train", group, deadline="2h")]}


def test_a_rank_that_runs_alone_for_ever_is_starved_and_late():
    train = simulate_to_the_end(scenario(**ranks(1), until="1m")).apps["train"]
    assert (harm_of(train), train.is_late, train.runtime.certainty) == ("starved", True, Certainty.NEVER)


def test_a_rank_that_restarts_loses_no_work_but_one_that_does_not_loses_all():
    events = [{"at": "30m", "remove_node": "n-0"}, {"at": "45m", "add_nodes": node("spare", 1)}]
    train = simulate_to_the_end(scenario(**ranks(2, restart=True), events=events, until="50m")).apps["train"]
    assert (train.lost, train.runtime.ms) == (LostWork(pods=1), 75 * MINUTE)
    train = simulate(scenario(**ranks(2), events=events, grace="0s")).apps["train"]
    assert (train.outcome, train.lost) == (Outcome.FAILED, LostWork(pods=2, core_hours=1))
