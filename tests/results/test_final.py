"""Running on past the horizon, and what the judge makes of it. Without the shim, waits are round numbers."""

import pytest

from tests.support.building import app, config, node, pods, scenario
from yksched.results.changes import Harm, harm_of
from yksched.results.conditions import parse_conditions
from yksched.results.final import simulate_to_the_end
from yksched.results.judge import Untested, misses, ruined_apps, worst_time
from yksched.results.model import Certainty, Ending, LeftOut, Outcome, Wait
from yksched.units import HOUR, MINUTE


def final(*apps, cores=1, until="1m", shim=False, **more):
    return simulate_to_the_end(scenario(nodes=[node("n", cores)], apps=apps, until=until, shim=shim, **more))


def verdict(requirement, result):
    (condition,) = parse_conditions(requirement)
    return misses(condition, result)


FIRST = app("first", pods("p", 1, duration="10m"))
SERVICE = app("first", pods("p", 1))
SECOND = app("second", pods("p", 1, duration="10m"), at="10s")


def test_a_wait_that_is_short_at_the_horizon_meets_only_a_target_that_it_keeps_to_the_end():
    result = final(FIRST, SECOND)
    assert result.apps["second"].wait == Wait(590_000)
    assert (result.horizon_ms, result.nodes.node_hours) == (MINUTE, pytest.approx(1 / 60))
    assert verdict("longest<10m", result).is_clear
    assert [match.after for match in verdict("longest<5m", result).matches] == [Wait(590_000)]


def test_no_app_arrives_after_the_horizon():
    urgent = app("urgent", pods("p", 1, duration="1h", priority=9), at="2m")
    result = final(FIRST, SECOND, urgent)
    assert (list(result.apps), result.not_submitted) == (["first", "second"], 1)
    assert result.apps["second"].wait == Wait(590_000)


def test_an_app_that_the_shim_has_not_yet_submitted_is_judged():
    result = final(app("late", pods("p", 2), at="1m"), shim=True)
    assert harm_of(result.apps["late"]) is Harm.STARVED


def test_a_run_with_nothing_to_find_out_is_not_run_on():
    result = final(SERVICE)
    assert (result.ran_on_to_ms, result.ending, result.apps["first"].outcome) == (None, Ending.SETTLED, Outcome.RUNNING)


def test_a_pod_behind_one_that_never_ends_is_starved_and_counts_to_the_horizon():
    second = final(SERVICE, SECOND).apps["second"]
    assert (harm_of(second), second.wait) == (Harm.STARVED, Wait(50_000, Certainty.NEVER))


@pytest.mark.parametrize("event", [{"kill": "first"}, {"add_nodes": node("m", 1)}])
def test_later_events_still_happen(event):
    assert final(SERVICE, SECOND, events=[{"at": "1h"} | event]).apps["second"].wait == Wait(HOUR - 10_000)


def test_a_restart_after_the_horizon_is_followed():
    result = final(app("x", pods("p", 1, restart=True)), events=[{"at": "2h", "remove_node": "n"}])
    assert (result.apps["x"].stuck, result.apps["x"].lost.core_hours) == (1, 2)


@pytest.mark.parametrize(("cores", "harm"), [(2, Harm.STARVED), (3, None)])
def test_executors_that_are_created_after_the_horizon_are_followed(cores, harm):
    spark = app("x", pods("driver", 1, until="e"), pods("e", 2, after="driver", delay="5m", duration="1m"))
    assert harm_of(final(spark, cores=cores).apps["x"]) is harm


@pytest.mark.parametrize(("cores", "harm"), [(1, Harm.STARVED), (2, None)])
def test_a_driver_that_finishes_without_any_executor_is_starved(cores, harm):
    spark = app("x", pods("driver", 1, duration="10m"), pods("e", 1, count=3, after="driver", until="driver"))
    result = final(spark, cores=cores, shim=True)
    assert harm_of(result.apps["x"]) is harm
    assert result.left_out == LeftOut(deleted=4 - cores)


def test_an_app_that_is_killed_before_its_pods_arrive_ruins_no_run():
    result = final(app("x", pods("p", 1, delay="30s")), events=[{"at": "10s", "kill": "x"}])
    assert ruined_apps(result, baseline=None) == {}


CUT_OFF = SERVICE | {"cut_off": True}


def test_a_wait_behind_cut_off_work_is_left_out_and_is_no_starvation():
    result = final(CUT_OFF, SECOND)
    assert result.left_out == LeftOut(cut_off=1)
    assert ruined_apps(result, baseline=None) == {}
    assert worst_time(result, "root", "", "longest") == Wait(50_000, Certainty.AT_LEAST)
    assert verdict("longest<1m", result).is_clear
    assert not verdict("longest<50s", result).is_clear  # The lower bound alone misses this.


def test_a_pod_that_would_not_start_even_if_the_cut_off_work_ended_is_starved():
    result = final(CUT_OFF, app("big", pods("p", 2), at="10s"))
    assert ruined_apps(result, baseline=None) == {Harm.STARVED: ["big"]}


@pytest.mark.parametrize(("cores", "harm"), [(2, Harm.STARVED), (3, None)])
def test_a_cut_off_driver_stays_for_its_executors(cores, harm):
    spark = app("x", pods("driver", 1, originator=True), pods("e", 2, count=3, after="driver"), cut_off=True)
    assert harm_of(final(spark, cores=cores).apps["x"]) is harm


def test_short_lower_bounds_do_not_hide_a_long_known_wait():
    slow = app("slow", pods("p", 1, delay="1s"), cut_off=True)  # It starts at 10m.
    many = app("many", pods("p", 1, count=98), at="11m", cut_off=True)
    result = final(FIRST, slow, many, until="11m")
    assert result.queues["root.a"].waits.p95.ms == 0
    assert worst_time(result, "root", "", "p95") == Wait(599_000, Certainty.AT_LEAST)


def test_a_requirement_with_nothing_to_look_at_is_not_met():
    queues = config({"name": "a"}, {"name": "b"}, {"name": "idle"})
    running = app("x", pods("p", 1, running_on="n"), cut_off=True)
    result = final(running, SECOND | {"queue": "root.b"}, config=queues)
    reasons = [verdict(text, result).untested for text in ("root.idle:starved", "root.a:p95<5m", "root.b:p95<5m")]
    assert reasons == [Untested.NO_APPS, Untested.NO_WAITS, Untested.ALL_LEFT_OUT]


def test_a_run_that_could_go_on_for_years_is_stopped_and_meets_nothing(monkeypatch):
    monkeypatch.setattr("yksched.results.final.decision_limit", lambda _: 100)
    backing_off = config({"name": "a", "properties": {"application.unschedasks.backoff": "1"}})
    long_job, waiting = app("first", pods("p", 1, duration="9000h")), app("x", pods("p", 1, count=3), at="10s")
    small = {"name": "n", "capacity": {"vcore": 1}}
    nodes = [small, small | {"name": "m", "taints": ["other:NoSchedule"]}]
    result = simulate_to_the_end(scenario(config=backing_off, nodes=nodes, apps=[long_job, waiting], until="1m"))
    assert verdict("longest<9999h", result).untested is Untested.NEVER_ENDS


def test_a_rejection_ruins_a_run_only_if_it_is_new():
    rejected, accepted = final(FIRST, config=config({"name": "b"})), final(FIRST)
    assert ruined_apps(rejected, lambda: accepted) == {Harm.REJECTED: ["first"]}
    assert ruined_apps(rejected, lambda: rejected) == {}


def test_a_pod_that_never_starts_counts_to_the_horizon_however_long_the_run_goes_on():
    result = final(SERVICE, SECOND, events=[{"at": "1h", "add_nodes": node("tiny", "1m")}])
    assert result.apps["second"].wait == Wait(50_000, Certainty.NEVER)


def test_an_app_whose_workers_are_deleted_with_the_only_pod_that_ran_is_starved():
    job = app("x", pods("leader", 1, duration="10m"), pods("w", 1, until="leader"))
    assert harm_of(final(job, shim=True).apps["x"]) is Harm.STARVED


def test_an_app_that_is_killed_when_only_its_driver_has_started_is_starved():
    spark = app("x", pods("driver", 1), pods("e", 1, after="driver"))
    assert harm_of(final(spark, events=[{"at": "30s", "kill": "x"}]).apps["x"]) is Harm.STARVED


def test_a_wait_is_exact_if_the_pods_of_a_cut_off_app_have_their_ends():
    result = final(FIRST | {"cut_off": True}, SECOND)
    assert (result.apps["second"].wait, result.left_out) == (Wait(590_000), LeftOut())


def test_a_daemon_of_a_cut_off_app_still_runs_for_ever():
    daemon = app("first", pods("p", 1, required_node="n"), cut_off=True)
    assert harm_of(final(daemon, SECOND).apps["second"]) is Harm.STARVED


def test_a_quota_preemption_that_is_due_after_the_horizon_is_counted():
    def queues(vcore):
        capped = {"name": "a", "resources": {"max": {"vcore": vcore}}, "properties": {"quota.preemption.delay": "10m"}}
        return config(capped, preemption={"quotapreemptionenabled": True})

    service = app("x", pods("p", 1, count=4))
    result = final(service, cores=4, config=queues(4), events=[{"at": "30s", "config": queues(1)}])
    assert (result.queues["root.a"].preempted, result.queues["root.a"].lost.pods) == (3, 3)


def test_placeholders_that_wait_at_the_horizon_are_followed_to_their_timeout():
    gang = {"style": "hard", "task_groups": [{"name": "g", "members": 2, "resources": {"vcore": 1}}]}
    assert harm_of(final(app("x", gang=gang)).apps["x"]) is Harm.FAILED
