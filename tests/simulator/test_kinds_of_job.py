"""Pods that work together, apps that come after others, and what the loss of a pod does to its app."""

import pytest

from tests.support.building import app, config, node, pods, scenario, trace
from yksched import Op, Simulation
from yksched.cluster.jobs import Failure, Fatal
from yksched.cluster.waits import unsubmitted
from yksched.decisions import Why
from yksched.engine.checkpoints import Checkpoint
from yksched.results.model import Ending, Outcome
from yksched.results.sources import simulate
from yksched.scheduler.caches.switches import PLAIN
from yksched.trace import to_line
from ykui.wording.clock import SINCE_START
from ykui.wording.results import wait_columns

with_and_without_the_shim = pytest.mark.parametrize("shim", [True, False])
TWO_NODES = [node("n0", 2), node("n1", 2)]
LOSE_N0 = {"at": "30s", "remove_node": "n0"}
NEW_NODE = {"at": "50s", "add_nodes": node("n2", 2)}
GUARANTEED = config({"name": "a"}, {"name": "b", "resources": {"guaranteed": {"vcore": 2}}})
URGENT = app("y", pods("p", 2, duration="10s"), queue="root.b", at="1s")


def built(*apps, nodes=TWO_NODES, shim=False, **keys):
    return scenario(nodes=nodes, apps=apps, shim=shim, **keys)


def finished(case):
    simulation = Simulation(case)
    list(simulation.run())
    return simulation.workload


def times(case, op):
    return {each.subject: each.t for each in Simulation(case).run() if each.op is op}


def ends(case):
    return {each.pod: (each.t, each.why) for each in Simulation(case).run() if each.op is Op.RELEASE}


def job(name, duration="10s", **more):
    return app(name, pods("p", 1, duration=duration), **more)


def ranks(count=2, **more):
    return pods("r", 2, count=count, together=True, **({"duration": "60s"} | more))


# Together


def test_the_first_rank_waits_for_the_last():
    case = built(app("other", pods("p", 2, duration="25s")), app("x", ranks(), at="1s"))
    assert times(case, Op.ALLOCATE) == {"other/p-0": 0, "x/r-0": 1000, "x/r-1": 25_000}
    assert ends(case)["x/r-0"] == ends(case)["x/r-1"] == (85_000, "finished")


def test_ranks_of_several_groups_wait_for_each_other_and_other_pods_do_not():
    lead = pods("lead", 1, together=True, duration="10s")
    rest = pods("rest", 1, together=True, duration="20s", delay="5s")
    case = built(app("x", lead, rest, pods("side", 1, duration="3s")), shim=True)
    assert times(case, Op.RELEASE) == {"x/side-0": 5500, "x/lead-0": 15_500, "x/rest-0": 25_500}


@with_and_without_the_shim
def test_ranks_that_never_all_fit_never_finish_and_the_run_ends(shim):
    result = simulate(built(app("x", ranks(4)), shim=shim))
    assert result.ending is Ending.SETTLED
    assert (result.apps["x"].outcome, result.apps["x"].running, result.apps["x"].stuck) == (Outcome.WAITING, 2, 2)


@pytest.mark.parametrize(("shim", "end"), [(False, 80_000), (True, 82_500)])
def test_a_lost_rank_stops_the_rest_until_it_is_replaced(shim, end):
    case = built(app("x", ranks(restart=True)), events=[LOSE_N0, NEW_NODE], shim=shim)
    assert times(case, Op.RELEASE) == {"x/r-0": 30_000, "x/r-1": end, "x/r-2": end + shim}


def test_work_stops_when_a_rank_is_told_to_leave():
    case = built(app("x", ranks(restart=True, grace="20s")), URGENT, config=GUARANTEED)
    [preempted_at] = times(case, Op.PREEMPT).values()
    # It leaves for 20 s, and the other app then runs for 10 s.
    assert preempted_at < 60_000
    assert max(times(case, Op.RELEASE).values()) == 90_000


@with_and_without_the_shim
def test_a_lost_rank_that_nothing_replaces_fails_its_app(shim):
    case = built(app("x", ranks()), events=[LOSE_N0], shim=shim)
    assert ends(case) == {"x/r-0": (30_000, "node_removed"), "x/r-1": (31_000, "owner_deleted")}
    assert finished(case).jobs["x"].failure == Failure(Fatal.RANK, 30_000, "x/r-0", Why.NODE_REMOVED)
    assert simulate(case).apps["x"].outcome is Outcome.FAILED


@pytest.mark.parametrize(("shim", "end"), [(False, 85_000), (True, 85_100)])
def test_workers_that_run_until_a_launcher_hold_it_up(shim, end):
    launcher = pods("launcher", 1, together=True, duration="60s")
    workers = pods("w", 1, count=3, together=True, until="launcher")
    case = built(job("other", "22500ms" if shim else "25s"), app("x", launcher, workers, at="1s"), shim=shim)
    assert times(case, Op.RELEASE)["x/launcher-0"] == 85_000
    assert times(case, Op.RELEASE)["x/w-0"] == end


# After


def test_an_app_is_submitted_a_delay_after_the_last_that_it_waits_for():
    case = built(job("c", after=["a", "b"], delay="5s"), job("a"), job("b", "20s"), job("d", after="c"))
    assert times(case, Op.ACCEPT) == {"a": 0, "b": 0, "c": 25_000, "d": 35_000}
    assert simulate(case).apps["d"].submitted_ms == 35_000


def test_with_the_shim_each_link_takes_its_ticks():
    case = built(job("a"), job("b", after="a"), shim=True)
    assert times(case, Op.ALLOCATE) == {"a/p-0": 2500, "b/p-0": 15_500}
    assert simulate(case).apps["b"].submitted_ms == 12_500


def test_it_does_not_come_before_its_own_time():
    assert times(built(job("a"), job("b", after="a", at="1m")), Op.ACCEPT)["b"] == 60_000


def test_an_entry_with_a_count_stands_for_all_its_apps():
    case = built(job("map", count=5), job("reduce", after="map", count=2), job("peek", after="map-0", at="11s"))
    accepted = times(case, Op.ACCEPT)
    assert (accepted["peek"], accepted["reduce-0"], accepted["reduce-1"]) == (11_000, 20_000, 20_000)


def test_steps_that_recur_follow_each_other_run_by_run():
    case = built(job("a", count=2, every="1h"), job("b", count=2, after="a"), job("c", count=2, after="b"))
    accepted = times(case, Op.ACCEPT)
    assert [accepted[name] for name in ("b-0", "c-0", "b-1", "c-1")] == [10_000, 20_000, 3_610_000, 3_620_000]


@with_and_without_the_shim
def test_an_app_without_pods_finishes_at_once(shim):
    assert "b" in times(built(app("a"), job("b", after="a"), shim=shim), Op.ACCEPT)


HUGE_GANG = {"style": "hard", "timeout": "5s", "task_groups": [{"name": "g", "members": 9, "resources": {"vcore": 1}}]}


@with_and_without_the_shim
@pytest.mark.parametrize(
    ("first", "events", "culprit"),
    [
        (job("a", queue="root.nowhere"), [], "a"),
        (job("a", gang=HUGE_GANG), [], "a"),
        (job("a", "1h"), [{"at": "5s", "kill": "a"}], "a"),
        (job("a", "1h", backoff_limit=0), [LOSE_N0], "a"),
        (job("a", "1h"), [LOSE_N0], "a"),
        (job("a", None), [], None),
        (app("a", pods("p", 99)), [], None),
    ],
    ids=["rejected", "gang fails", "killed", "fails", "loses a pod", "never ends", "never starts"],
)
def test_nothing_comes_after_an_app_that_does_not_finish(first, events, culprit, shim):
    workload = finished(built(first, job("b", after="a"), job("c", after="b"), events=events, shim=shim))
    assert [(each.job.id, each.culprit) for each in unsubmitted(workload, 0)] == [("b", culprit), ("c", culprit)]


def test_a_kill_after_the_end_calls_nothing_off():
    case = built(job("a"), job("b", after="a", delay="1m"), events=[{"at": "20s", "kill": "a"}])
    assert times(case, Op.ACCEPT)["b"] == 70_000


def test_past_the_horizon_a_pipeline_that_has_begun_goes_on_whole():
    simulation = Simulation(built(job("a", count=2, every="1h"), job("b", count=2, after="a"), until="5s"))
    list(simulation.run())
    simulation.run_on()
    assert [each.app for each in simulation.run() if each.op is Op.ACCEPT] == ["b-0"]


# Losses


@with_and_without_the_shim
def test_an_app_fails_when_it_loses_more_pods_than_its_limit(shim):
    def case(limit):
        batch = app("x", pods("p", 1, count=5, duration="1m", restart=True), backoff_limit=limit)
        return built(batch, events=[LOSE_N0], shim=shim)

    assert simulate(case(2)).apps["x"].outcome is Outcome.FINISHED
    assert simulate(case(1)).apps["x"].outcome is Outcome.FAILED
    assert sorted(why for _, why in ends(case(1)).values()) == ["node_removed"] * 2 + ["owner_deleted"] * 2
    assert finished(case(1)).jobs["x"].failure == Failure(Fatal.BACKOFF_LIMIT, 30_000, "x/p-2", Why.NODE_REMOVED)
    assert not finished(case(1)).pods


def test_an_app_that_ignores_disruptions_fails_only_by_preemption():
    batch = app("x", pods("p", 2, count=2, duration="2m", restart=True), backoff_limit=0, ignores_disruptions=True)
    assert simulate(built(batch, events=[LOSE_N0])).apps["x"].outcome is Outcome.FINISHED
    assert finished(built(batch, URGENT, config=GUARANTEED)).jobs["x"].failure.why is Why.PREEMPTED


def test_a_failed_app_gives_its_resource_quota_back():
    batch = app("x", pods("p", 1, count=3, duration="1h"), backoff_limit=0)
    quotas = [{"name": "q", "requests": {"pods": 2}}]
    case = built(batch, job("y", at="5s"), events=[LOSE_N0], resource_quotas=quotas, shim=True)
    assert times(case, Op.ALLOCATE) == {"x/p-0": 2500, "x/p-1": 2500, "y/p-0": 30_500}


def test_an_app_with_restart_gets_a_new_driver_and_then_new_executors():
    stream = app("x", pods("d", 2, originator=True), pods("e", 2, count=2, after="d"), restart=True)
    case = built(stream, events=[LOSE_N0, NEW_NODE | {"add_nodes": node("n2", 4)}], shim=True)
    starts = {"x/d-0": 2500, "x/e-0": 3500, "x/d-1": 31_000, "x/e-2": 50_000, "x/e-3": 50_000}
    assert times(case, Op.ALLOCATE) == starts
    result = simulate(case).apps["x"]
    assert (result.outcome, result.running, result.not_started) == (Outcome.RUNNING, 3, 0)


def test_without_the_shim_only_its_driver_is_replaced():
    stream = app("x", pods("d", 2, originator=True), pods("e", 2, after="d"), restart=True)
    assert times(built(stream, events=[LOSE_N0, NEW_NODE]), Op.ALLOCATE) == {"x/d-0": 0, "x/e-0": 0, "x/d-1": 50_000}


@pytest.mark.parametrize(("shim", "end"), [(False, 70_000), (True, 72_600)])
def test_pods_linger_after_their_until_group(shim, end):
    case = built(app("x", pods("work", 1, duration="10s"), pods("head", 1, until="work", linger="1m")), shim=shim)
    assert ends(case)["x/head-0"] == (end, "finished")


def test_an_app_finishes_while_its_pods_linger():
    lingering = app("x", pods("work", 1, duration="10s"), pods("head", 1, until="work", linger="1m"), deadline="15s")
    apps = simulate(built(lingering, job("y", after="x"), until="30s")).apps
    assert (apps["x"].outcome, apps["x"].finished_ms, apps["x"].running) == (Outcome.FINISHED, 10_000, 1)
    assert (apps["x"].runtime.ms, apps["x"].is_late, apps["y"].finished_ms) == (10_000, False, 20_000)


def test_a_queue_with_a_failed_app_has_not_finished():
    doomed = app("x", pods("p", 1, duration="1m"), backoff_limit=0)
    (queue,) = simulate(built(doomed, job("y"), events=[LOSE_N0])).queues.values()
    assert (queue.finished_ms, queue.last_end_ms) == (None, 30_000)
    assert wait_columns(SINCE_START)[-1].cell(queue) == "1 failed"


# Going back, and the plain rules


def all_kinds(shim):
    """Ranks lose a node, a preemption fails an app and so its follower, and a pipeline runs to its end."""
    apps = [
        app("ranks", ranks(restart=True), queue="root.a"),
        app("batch", pods("p", 1, count=2, duration="1m", restart=True), backoff_limit=0, queue="root.a"),
        URGENT | {"at": "5s"},
        job("never", after="batch", queue="root.a"),
        job("next", after=["ranks", "y"], delay="3s", queue="root.a"),
    ]
    nodes = [*TWO_NODES, node("n3", 2)]
    events = [{"at": "45s", "remove_node": "n3"}, {"at": "46s", "remove_node": "n1"}, NEW_NODE]
    return built(*apps, nodes=nodes, config=GUARANTEED, events=events, shim=shim)


@with_and_without_the_shim
def test_the_plain_rules_agree(shim):
    case = all_kinds(shim)
    assert trace(case) == trace(case, PLAIN)
    apps = simulate(case).apps
    assert (apps["batch"].outcome, apps["never"].submitted_ms) == (Outcome.FAILED, None)
    assert (apps["ranks"].restarts, apps["next"].outcome) == (1, Outcome.FINISHED)


@with_and_without_the_shim
def test_a_checkpoint_from_any_step_goes_on_in_the_same_way(shim):
    case = all_kinds(shim)
    whole, simulation = trace(case), Simulation(case)
    while not simulation.finished:
        restored = Checkpoint.of(simulation).restore()
        assert list(map(to_line, restored.run())) == whole[simulation.decision_count :]
        restored.close()
        simulation.step()
